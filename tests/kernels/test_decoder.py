"""`Decoder` against lesson 12's plain decoder: in the simulator, and on a card if there is one."""

import functools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from simulated_card import SimulatedCard

from cpu_vs_gpu.cli.bench.lesson_code import benchmarked_names
from cpu_vs_gpu.hardware import cupy as cp
from cpu_vs_gpu.hardware.arrays import to_numpy
from cpu_vs_gpu.kernels import Decoder, decoding, prefill, quantize


@functools.cache
def plain():
    return type("Lesson", (), benchmarked_names("12_language_models"))


def model(layers, width, hidden, heads, kv_heads, vocabulary, tied=False):
    """Weights large enough that attention picks favourites, and every step shows in the logits."""
    shape = plain().Shape(layers, width, hidden, heads, kv_heads, vocabulary, tied, 300.0)
    noise = torch.Generator().manual_seed(width)
    weights = plain().random_weights(shape, "cpu", torch.float16)
    for name, old in weights.items():
        new = torch.randn(old.shape, generator=noise)
        weights[name] = (1 + new / 4 if new.ndim == 1 else 1.3 * new / new.shape[1] ** 0.5).half()
    if tied:
        del weights["lm_head.weight"]
    return shape, weights


def assert_decodes_as_plain(shape, weights, bits, prompt, count):
    context = len(prompt) + count - 1
    fast = Decoder(weights, heads=shape.heads, rope_theta=300, bits=bits, context=context)
    made = fast.generate(prompt, count)
    exact = {"lm_head.weight": weights["model.embed_tokens.weight"]} | weights
    for name, array in exact.items():
        array = array.cpu()
        if bits < 16 and array.ndim == 2 and "embed" not in name:
            array = torch.from_numpy(quantize(array.numpy(), bits).unpack())
        exact[name] = array.float()
    cache = plain().new_cache(shape, exact, 1, context)
    text, positions = torch.tensor([prompt + made[:-1]]), torch.arange(context)
    vectors = plain().forward(shape, exact, cache, text, positions)
    logits = plain().logits(exact, vectors)[0, -count:].numpy()
    assert len(made) == count
    np.testing.assert_allclose(to_numpy(fast.logits), logits[-1], atol=0.02)
    np.testing.assert_allclose(logits[range(count), made], logits.max(axis=1), atol=0.02)
    return fast, made


@pytest.fixture
def card(monkeypatch):
    return SimulatedCard(monkeypatch)


@pytest.fixture
def idle_card(card):
    card.launch = lambda *launch: None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bits", "sizes"),
    [
        (16, (2, 128, 1030, 4, 2, 101)),
        (8, (1, 192, 140, 3, 1, 37, True)),
        (4, (1, 192, 140, 3, 3, 1030)),
    ],
)
def test_the_whole_graph_is_sound_and_right_on_the_simulator(card, bits, sizes):
    fast, _ = assert_decodes_as_plain(*model(*sizes), bits, [7, 30], 2)
    assert fast.launches == 5 * sizes[0] + 3


@pytest.mark.slow
def test_a_prompt_is_read_in_passes_and_bands(card, monkeypatch):
    monkeypatch.setattr(prefill, "_TOKENS_A_PASS", 8)
    monkeypatch.setattr(prefill, "_TOKENS_A_BAND", 4)
    assert_decodes_as_plain(*model(2, 128, 35, 4, 2, 11), 4, [3, 1, 4, 1, 5, 9, 2, 6, 5, 3], 1)


@pytest.mark.slow
def test_odd_sizes_give_the_logits_of_transformers(card):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 70, "intermediate_size": 33, "head_dim": 32, "vocab_size": 13}
    config = transformers.LlamaConfig(
        **sizes, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.15
    )
    torch.manual_seed(0)
    theirs = transformers.LlamaForCausalLM(config).half().float().requires_grad_(False)
    fast = Decoder(theirs.state_dict(), heads=2, rope_theta=1e4, eps=config.rms_norm_eps, context=3)
    fast.generate([3, 10, 4], 1)
    expected = theirs(torch.tensor([[3, 10, 4]])).logits[0, -1]
    np.testing.assert_allclose(fast.logits, expected, atol=0.01)


@pytest.mark.slow
def test_a_long_text_is_shared_among_blocks(card):
    rng, heads, context = np.random.default_rng(0), 2, 600
    queries = 3 * rng.standard_normal((heads, 128), "float32")
    parts, finished = np.zeros((heads, 3, 130), "float32"), np.zeros(heads, "uint32")
    for now in 599, 256:
        cache = rng.standard_normal((2, context, 128)).astype("float16")
        cache[:, now + 1 :], mixed = np.nan, np.full_like(queries, np.nan)
        args = queries, cache, np.int32([now]), 1, context, parts, finished, mixed
        card.launch(decoding._attend[128], (heads, 3), (512,), (*args, np.uint8([0]), 0, 0))
        keys, values = cache[:, : now + 1].astype("float64")
        weights = np.exp(queries @ keys.T / 128**0.5)
        np.testing.assert_allclose(mixed, weights @ values / weights.sum(1)[:, None], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("usual", "best", "expected"), [(-9, -2, 700), (np.nan, np.nan, 0)])
def test_a_tie_goes_to_the_first_and_no_logits_lead_astray(card, usual, best, expected):
    logits, tokens = np.full(2100, usual, "float32"), np.int32([5, -1])
    logits[[700, 1030, 1724]] = best
    card.launch(
        decoding._choose, (1,), (1024,), (logits, 2100, np.int32([1]), np.int32([0]), tokens)
    )
    assert tokens.tolist() == [5, expected]


@pytest.mark.parametrize(
    ("bits", "bytes_a_weight"), [(16, 2), (8, 1 + 2 / 128), (4, 0.5 + 2 / 128)]
)
def test_bytes_read_leave_out_the_embedding(idle_card, bits, bytes_a_weight):
    _, weights = model(1, 128, 256, 2, 1, 64)
    matrices = sum(w.numel() for name, w in weights.items() if w.ndim == 2 and "embed" not in name)
    assert Decoder(weights, heads=2, rope_theta=1e4, bits=bits).nbytes == matrices * bytes_a_weight


@given(st.integers(1, 2**29), st.integers(1, 2_000))
def test_prefetched_slices_are_aligned_apart_and_inside_the_matrix(length, count):
    later = range(length)
    first, stride, size = decoding._slices(later, count, 0)
    second, _, other_size = decoding._slices(later, count, 1)
    assert not any(number % 16 for number in (second.start, stride, size, other_size))
    assert first.start + size <= second.start <= stride - other_size
    assert count * stride <= length


LAYER = "model.layers.0"


@pytest.mark.parametrize(
    ("changed", "options", "words"),
    [
        ({}, {"bits": 2}, "16, 8 or 4"),
        ({}, {"context": 0}, "context must be"),
        ({}, {"eps": 0}, "eps above 0"),
        ({}, {"heads": 3}, "head's size"),
        ({}, {"heads": 0}, "head's size"),
        ({}, {"heads": 1}, "cannot share"),
        ({"model.norm.weight": None}, {}, "no 'model.norm.weight'"),
        ({f"{LAYER}.self_attn.q_proj.bias": torch.ones(128)}, {}, "no '.*q_proj.bias'"),
        ({f"{LAYER}.mlp.down_proj.weight": torch.ones(40, 128)}, {}, r"shape \(128, 40\)"),
        ({"model.embed_tokens.weight": torch.ones(128)}, {}, "must be a matrix"),
        ({"lm_head.weight": np.ones((9, 128), "int8")}, {}, "array of floats"),
        ({"lm_head.weight": torch.full((9, 128), 1e6).bfloat16()}, {}, "finite in float16"),
    ],
)
def test_a_model_that_it_cannot_take_is_named(idle_card, changed, options, words):
    weights = {k: v for k, v in (model(1, 128, 40, 2, 1, 9)[1] | changed).items() if v is not None}
    with pytest.raises((TypeError, ValueError), match=words):
        Decoder(weights, **{"heads": 2, "rope_theta": 1e4} | options)


def test_a_text_that_it_cannot_take_is_named(idle_card):
    fast = Decoder(model(1, 128, 40, 2, 1, 9)[1], heads=2, rope_theta=1e4, context=4)
    for prompt, count, words in [
        ([], 1, "one or more"),
        ([9], 1, "from 0 to 8"),
        ([-1], 1, "from 0 to 8"),
        ("Hello", 1, "integer"),
        ([1], -1, "0 or more"),
        ([1, 2], 4, "context=5"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            fast.generate(prompt, count)
    with pytest.raises(ValueError, match="from 0 to 3"):
        fast.step(4)
    assert fast.generate([1], 0) == []


@pytest.mark.gpu
@pytest.mark.parametrize("bits", [16, 8, 4])
@pytest.mark.parametrize(
    ("sizes", "length"),
    [
        ((2, 576, 1536, 9, 3, 2001, True), 600),
        ((1, 256, 4500, 2, 1, 99), 300),
        ((3, 96, 35, 3, 3, 99), 2050),
        ((2, 256, 300, 2, 1, 99), 5),
    ],
)
def test_a_card_decodes_as_the_plain_decoder(bits, sizes, length):
    shape, weights = model(*sizes)
    weights = {name: array.cuda() for name, array in weights.items()}
    prompt = [token % shape.vocabulary for token in range(3, 7 * length, 7)]
    fast, made = assert_decodes_as_plain(shape, weights, bits, prompt, 20)
    first = fast.logits.copy()
    fast.step(5)
    assert fast.generate(prompt, 20) == made
    assert cp.array_equal(fast.logits, first)
