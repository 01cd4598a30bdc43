from dataclasses import replace
from types import SimpleNamespace

import pytest

from cpu_vs_gpu.cli import main, opencl_advice
from cpu_vs_gpu.hardware import accelerator, this_machine
from cpu_vs_gpu.hardware.accelerator import torch_kernel_problem


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("CUDA error: no kernel image is available for execution on the device\nHint", "580"),
        ("CUDA error: out of memory", "nvidia-smi"),
        ("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED", "Reinstall"),
    ],
)
def test_a_pytorch_that_cannot_run_a_kernel_is_explained_in_a_line(error, remedy, monkeypatch):
    def fail(*_):
        raise RuntimeError(error)

    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    assert torch_kernel_problem("cpu") is None
    monkeypatch.setattr("torch.Tensor.item", fail)
    [line] = torch_kernel_problem("cpu").splitlines()
    assert error.splitlines()[0] in line and remedy in line


def test_on_arm_a_card_without_code_is_explained_and_left_alone(no_opencl, monkeypatch, capsys):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    without_cupy = replace(this_machine(), gpu=None)
    monkeypatch.setattr("cpu_vs_gpu.cli.doctor.this_machine", lambda: without_cupy)
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda check_available: "cuda")
    monkeypatch.setattr("torch.ones", fail)
    assert main(["doctor"]) == 0
    said = capsys.readouterr().err
    assert "no code for the card" in said and "Jetson Orin" in said and "RTX" not in said
    assert accelerator.detect() is None


@pytest.mark.gpu
def test_both_libraries_run_a_kernel(capsys):
    assert main(["doctor"]) == 0
    assert "have each run a kernel" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("system", "shown", "hidden"),
    [
        ("linux", "mesa-opencl-icd", "intel"),
        ("win32", "own site", "icd"),
        ("darwin", "macOS", "icd"),
    ],
)
def test_with_no_opencl_it_names_the_driver(
    system, shown, hidden, no_opencl, tmp_path, monkeypatch
):
    for slot, (vendor, kind) in enumerate([("0x1002", "0x030000"), ("0x8086", "0x060000")]):
        (tmp_path / str(slot)).mkdir()
        (tmp_path / str(slot) / "vendor").write_text(f"{vendor}\n")
        (tmp_path / str(slot) / "class").write_text(f"{kind}\n")
    monkeypatch.setattr(opencl_advice, "_PCI_DEVICES", tmp_path)
    monkeypatch.setattr(opencl_advice, "sys", SimpleNamespace(platform=system))
    report = opencl_advice.opencl_report()
    assert shown in report and hidden not in report


def test_an_opencl_gpu_is_tried_and_needs_no_advice(laptop_gpu):
    report = opencl_advice.opencl_report()
    assert "Laptop GPU, in use, has run a kernel" in report and "install" not in report
