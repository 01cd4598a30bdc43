"""`Decoder` against `transformers.generate`, on the same random weights of real shapes."""

import functools
import gc
import importlib.util
from typing import Any

from ... import units
from ...hardware import cupy as cp
from ...hardware import release_gpu_memory
from ...hardware.cuda import Cuda
from ...kernels import Decoder, quantize
from .case import COPY_RATE, Benchmark, Case, Unavailable

_DEVICE = "cuda"
_PROMPT = [1]  # so that every pass makes a token, and reading a prompt plays no part
_TOKENS = 64
PROMPT_GOAL = 0.8
_DEFAULT, _COMPILED, _UNPACKED = "transformers", "transformers, compiled", "ours, 16 bits"
_FIELDS = (
    *("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads"),
    *("num_key_value_heads", "vocab_size", "tie_word_embeddings", "rope_theta"),
)
_SHAPES = {
    "135M": (30, 576, 1536, 9, 3, 49_152, True, 1e5),  # SmolLM2's
    "8B": (32, 4096, 14_336, 32, 8, 128_256, False, 5e5),  # Llama 3's
}
_GOALS = {
    ("135M", 16): {_DEFAULT: 12.0},
    ("8B", 16): {COPY_RATE: 0.7, _DEFAULT: 4.0},
    ("8B", 8): {},
    ("8B", 4): {COPY_RATE: 0.85, _UNPACKED: 1.6},
}


def _random_model(shape: str) -> Any:
    if not importlib.util.find_spec("transformers"):
        raise Unavailable("its peer needs `pip install transformers`")
    import torch
    from transformers import AutoModelForCausalLM, LlamaConfig

    sizes: dict[str, Any] = dict(zip(_FIELDS, _SHAPES[shape], strict=True))
    config = LlamaConfig(**sizes, rms_norm_eps=1e-5, eos_token_id=None)
    build = functools.partial(AutoModelForCausalLM.from_config, config, dtype=torch.float16)
    with torch.device("meta"):
        size = sum(weight.nbytes for weight in build().parameters())
    needed = 3 * size  # theirs, and two of ours
    gc.collect()  # a compiled model refers to itself, so the last one may still be there
    release_gpu_memory()
    if needed > Cuda().free_bytes():
        raise Unavailable(f"it needs {units.nbytes(needed)} of the card's memory")
    torch.manual_seed(0)
    with torch.device(_DEVICE):
        return build().eval().requires_grad_(False)


def _transformers(model: Any, tokens: int) -> dict[str, Any]:
    import torch
    from transformers import StaticCache

    prompt = torch.tensor([_PROMPT], device=_DEVICE)
    default = functools.partial(model.generate, prompt, max_new_tokens=tokens, do_sample=False)
    cache = StaticCache(config=model.config, max_cache_len=len(_PROMPT) + tokens)

    def compiled() -> Any:
        # Given a static cache, `generate` compiles its step and replays it as a CUDA graph.
        # It is the same cache each time, so that the graph need not be captured again.
        cache.reset()
        return default(past_key_values=cache)

    return {_DEFAULT: default, _COMPILED: compiled}


def _decoder(model: Any, context: int, bits: int = 16) -> Decoder:
    heads, theta = model.config.num_attention_heads, model.config.rope_parameters["rope_theta"]
    return Decoder(model.state_dict(), heads=heads, rope_theta=theta, bits=bits, context=context)


def _case(shape: str, bits: int, tokens: int) -> Case:
    import torch

    model = _random_model(shape)
    ours = _decoder(model, tokens, bits)
    if bits == 16:
        peers = _transformers(model, tokens)
    else:
        peers = {_UNPACKED: functools.partial(_decoder(model, tokens).generate, _PROMPT, tokens)}
        for layer in model.modules():  # to be the judge, it needs the same rounded weights
            if isinstance(layer, torch.nn.Linear):
                rounded = quantize(cp.from_dlpack(layer.weight.detach()), bits).unpack()
                layer.weight.copy_(torch.from_dlpack(rounded))

    def check(made: list[int]) -> str:
        """After one near-tie two texts part for good, so each token is judged on our own text."""
        text = torch.tensor(_PROMPT + made, device=_DEVICE)
        logits = model(text[None, :-1]).logits[0].float()
        shortfall = (logits.amax(1) - logits.gather(1, text[1:, None])[:, 0]) / logits.std()
        worst, same = float(shortfall.max()), int((shortfall == 0).sum())
        assert worst < 0.1, f"a token's logit is {worst:.2f} standard deviations below the best"
        return f"{same} of {tokens} tokens are transformers' choice, and any others near-ties"

    return Case(
        ours=functools.partial(ours.generate, _PROMPT, tokens),
        peers=peers,
        check=check,
        goals=_GOALS[shape, bits],
        bytes_moved=tokens * ours.nbytes,
        clock="resident",
    )


def prompt_case(length: int) -> Case:
    """The time to the first token."""
    import torch

    model = _random_model("8B")
    ours = _decoder(model, length)
    prompt = torch.randint(model.config.vocab_size, (1, length), device=_DEVICE)

    def check(made: list[int]) -> str:
        theirs = model(prompt, logits_to_keep=1).logits[0, -1].float()
        error = float((torch.from_dlpack(ours.logits) - theirs).norm() / theirs.norm())
        assert error < 0.05, f"its logits differ from transformers' by {error:.1%}"
        assert made == [int(ours.logits.argmax())], "its token is not the best by its own logits"
        return f"logits within {error:.1%} of transformers'"

    default = functools.partial(model.generate, prompt, max_new_tokens=1, do_sample=False)
    return Case(
        ours=functools.partial(ours.generate, prompt[0].tolist(), 1),
        peers={_DEFAULT: default},
        check=check,
        goals={_DEFAULT: PROMPT_GOAL},
        clock="resident",
    )


BENCHMARKS = [
    Benchmark(
        f"decode {shape}, {bits} bits",
        functools.partial(_case, shape, bits),
        _TOKENS,
        "{size} tokens",
        own_kernel=False,
    )
    for shape, bits in _GOALS
] + [Benchmark("prompt 8B", prompt_case, 1_024, "{size:,} tokens", own_kernel=False)]
