"""A reader's PyTorch code on a GPU that CuPy does not reach."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fake_gpu import FakeGpu

import cpu_vs_gpu as lab
from cpu_vs_gpu.hardware.accelerator import Accelerator
from cpu_vs_gpu.recordings.context import current
from cpu_vs_gpu.recordings.recorder import Recorder

pytestmark = pytest.mark.usefixtures("no_gpu")


@pytest.fixture
def waits(monkeypatch):
    """PyTorch's CPU stands in for the accelerator."""
    waits = []
    module = SimpleNamespace(
        get_device_name=lambda: "Apple M9", synchronize=lambda: waits.append(1), empty_cache=list
    )
    monkeypatch.setattr(torch, "get_device_module", lambda device: module)
    monkeypatch.setattr(current(), "accelerator", Accelerator(torch, torch.device("cpu")))
    return waits


def race_of(function=torch.sin):
    race = lab.Race("accelerated", lambda n: np.linspace(0, 9, n, dtype="float32"), [1000])
    race.cpu("NumPy", np.sin)
    race.gpu("mine", function, arrays="torch")
    return race


def by_clock(results, column="status"):
    return {row["clock"]: row[column] for row in results.rows if row["contender"] == "mine"}


def test_unrecorded_code_runs_by_the_wall_clocks(waits):
    results = race_of().run(budget=0)
    assert [*by_clock(results).values()][:3] == ["skipped", "ok", "ok"] and waits
    assert "the Apple M9's “mine”" in results.verdict and "wall clocks" in results.verdict


def test_what_fails_there_is_a_marked_row(waits):
    def needs_float64(x):
        raise TypeError("Cannot convert a MPS Tensor to float64")

    results = race_of(needs_float64).run(budget=0)
    assert {*by_clock(results).values()} == {"failed"} and "float64" in results.verdict


@pytest.mark.parametrize("kind", ["mps", "xpu", "cuda"])
def test_reused_buffers_are_host_memory_and_pinned_except_on_apple(kind, waits, monkeypatch):
    pinned, empty = [], torch.empty

    def empty_as_there(size, dtype, pin_memory):
        pinned.append(pin_memory)
        return empty(size, dtype=dtype, device="meta" if kind == "mps" else "cpu")

    monkeypatch.setattr(torch, "empty", empty_as_there)
    memory = Accelerator(torch, torch.device(kind)).pinned(24)
    assert isinstance(memory, np.ndarray) and memory.nbytes == 24 and memory.flags.writeable
    assert pinned == ([] if kind == "mps" else [True])


def test_recorded_code_still_replays(waits, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(current(), "backend", FakeGpu())
        patch.setattr(current(), "recorder", Recorder(tmp_path, current().origin))
        race_of(lambda x: x).run(budget=0)
        current().recorder.save()
    monkeypatch.setenv("CPU_VS_GPU_RECORDING", str(tmp_path))
    assert {*by_clock(race_of(lambda x: x).run(budget=0), "source").values()} == {"recorded"}
    assert not waits


def test_a_pytorch_with_no_code_for_the_card_is_named_in_a_lesson(fake_gpu, capsys):
    def fail(x=None):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    assert "PyTorch has no code for your GPU" in race_of(fail).run(budget=0).verdict
    lab.experiment("unrunnable")(fail)()
    assert "so it is replayed: this build of PyTorch has no code" in capsys.readouterr().err


@pytest.mark.gpu
def test_with_cupy_hidden_a_real_card_is_reached():
    results = race_of(lambda x: x.sin() * x.is_cuda).run(budget=0.02)
    assert [*by_clock(results).values()] == ["skipped", "ok", "ok", "ok"]
    assert f"the {torch.cuda.get_device_name()}'s “mine”" in results.verdict
