"""Whatever GPU PyTorch reaches where CuPy reaches none: Apple's, Intel's, AMD's."""

import platform
import sys
from typing import Any

import numpy as np

from .backend import Backend, Call, ClockUnavailable, DeviceTimer


class Accelerator(Backend):
    def __init__(self, torch: Any, device: Any) -> None:
        self.torch, self.device = torch, device
        self.module = torch.get_device_module(device)
        named = getattr(self.module, "get_device_name", None) or torch.backends.mps.get_name
        self.name = named()

    def stamp(self) -> dict[str, str]:
        return {"device": "gpu", "device_name": self.name}

    def place(self, array: np.ndarray, library: str) -> Any:
        return self.torch.from_numpy(array).to(self.device, copy=True)

    def pinned(self, nbytes: int) -> np.ndarray:
        # Apple's GPUs share the CPU's memory, and there pin_memory=True can give a GPU tensor.
        if self.device.type == "mps":
            return super().pinned(nbytes)
        return self.torch.empty(nbytes, dtype=self.torch.uint8, pin_memory=True).numpy()

    def waiter(self) -> Call:
        return self.module.synchronize

    def timer(self) -> DeviceTimer:
        raise ClockUnavailable("on this GPU, PyTorch is timed by the wall clocks alone")

    def release(self) -> None:
        if not self.has_crashed():
            self.module.empty_cache()

    def has_crashed(self) -> bool:
        try:
            self.module.synchronize()
        except RuntimeError:
            return True
        return False


def detect() -> Backend | None:
    import torch

    device = torch.accelerator.current_accelerator(check_available=True)
    if device and (problem := torch_kernel_problem(device)):
        print(problem, file=sys.stderr)
        return None
    return Accelerator(torch, device) if device else None


def torch_kernel_problem(device: Any = "cuda") -> str | None:
    """PyTorch calls a card available even when its build has no code for it."""
    import torch

    try:
        ones = torch.ones(2, 2, dtype=torch.float32, device=device)
        (ones @ ones).sum().item()  # its own kernels and cuBLAS's; item() waits for their errors
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        if "no kernel image" in cause:
            remedy = "This build has no code for the card. " + (
                "On Arm, PyTorch's builds need a compute capability of 8.0 or more, and a Jetson "
                "Orin needs JetPack 7.2 or NVIDIA's own build of PyTorch."
                if platform.machine() == "aarch64"
                else "The RTX 50 series needs driver 580 and a CUDA 13 build; cards before the T4 "
                "need the CUDA 12.6 build."
            )
        elif "out of memory" in cause:
            remedy = "Close the programs that hold the card's memory. `nvidia-smi` lists them."
        else:
            remedy = "Reinstall it: delete .venv and run `python start.py`, or see pytorch.org."
        return f"PyTorch could not run a kernel ({cause}). {remedy}"
    return None
