"""Whatever GPU PyTorch reaches where CuPy reaches none: Apple's, Intel's, AMD's."""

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
    return Accelerator(torch, device) if device else None
