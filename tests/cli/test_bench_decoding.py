"""The decoding benchmark's own code, on the CPU and on a tiny shape."""

from unittest.mock import Mock

import pytest
from simulated_card import SimulatedCard

from cpu_vs_gpu.cli.bench import decoding
from cpu_vs_gpu.cli.bench.case import COPY_RATE, Unavailable

pytest.importorskip("transformers")
pytestmark = pytest.mark.slow


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(decoding, "cp", SimulatedCard(monkeypatch))
    monkeypatch.setattr(decoding, "_DEVICE", "cpu")
    monkeypatch.setattr(decoding, "Cuda", lambda: Mock(free_bytes=lambda: 15 * 10**9))


@pytest.fixture
def tiny(card, monkeypatch):
    monkeypatch.setitem(decoding._SHAPES, "8B", (1, 64, 72, 2, 1, 50, False, 50.0))


def test_we_and_both_peers_write_the_same_text(tiny):
    case = decoding._case("8B", 16, 3)
    made = case.ours()
    assert case.check(made).startswith("3 of 3")
    for peer in [*case.peers.values()] * 2:
        assert peer()[0].tolist() == [1, *made]
    assert case.goals.keys() <= {COPY_RATE, *case.peers}
    with pytest.raises(AssertionError, match="below the best"):
        case.check([(token + 1) % 50 for token in made])


def test_rounded_weights_are_judged_by_rounded_weights(tiny, monkeypatch):
    model = decoding._random_model("8B")
    monkeypatch.setattr(decoding, "_random_model", lambda shape: model)
    case = decoding._case("8B", 4, 1)
    assert len(model.lm_head.weight[0].unique()) <= 16
    assert case.check(case.ours()).startswith("1 of 1")
    assert case.goals.keys() == {"copy rate", *case.peers}


def test_what_is_lacking_is_named(card, monkeypatch):
    with pytest.raises(Unavailable, match=r"needs 4\d\S* Gi?B"):
        decoding._case("8B", 16, 3)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(Unavailable, match="pip install transformers"):
        decoding._case("135M", 16, 3)


def test_the_first_token_is_judged_by_its_logits(tiny):
    case = decoding.prompt_case(2)
    made = case.ours()
    assert case.check(made).startswith("logits within")
    assert case.peers["transformers"]()[0, -1:].tolist() == made
    with pytest.raises(AssertionError, match="not the best"):
        case.check([made[0] + 1])
