"""`cpu-vs-gpu doctor`: what is here, and what to do about what is not."""

import argparse
import shutil

from ..hardware import accelerator, cupy, this_machine
from ..recordings.context import recorded_machine
from .opencl_advice import opencl_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> int:
    machine = this_machine()
    print(machine)
    recorded = recorded_machine().gpu_name  # a mistyped CPU_VS_GPU_RECORDING shows here
    print(f"\n{opencl_report()}")
    if not machine.gpu:
        if shutil.which("nvidia-smi"):
            accelerator.detect()  # it says so if PyTorch sees a card and cannot use it
        print(
            "\nThe lessons work: your CPU is measured, and GPU times come from a recorded "
            f"{recorded}."
        )
        return 0
    import torch

    cupy_cuda = cupy.cuda.runtime.runtimeGetVersion() // 1000
    problem = torch_problem(torch.version.cuda, torch.cuda.is_available(), cupy_cuda)
    if problem := problem or accelerator.torch_kernel_problem():
        print(f"\n{problem}")
        return 1
    print("\nCuPy and PyTorch have each run a kernel: everything is measured on this machine.")
    return 0


def torch_problem(torch_cuda: str | None, sees_gpu: bool, cupy_cuda: int) -> str | None:
    remedy = f"Install a CUDA {cupy_cuda} build of PyTorch, with the command from pytorch.org."
    if torch_cuda is None:
        return f"This PyTorch is a CPU-only build, so its GPU code will fail. {remedy}"
    if int(torch_cuda.partition(".")[0]) != cupy_cuda:
        return f"PyTorch uses CUDA {torch_cuda} and CuPy CUDA {cupy_cuda}, which clash. {remedy}"
    if not sees_gpu:
        return f"PyTorch cannot reach the GPU: its CUDA {torch_cuda} may need a newer driver."
    return None
