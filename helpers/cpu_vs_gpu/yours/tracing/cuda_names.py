"""What the user's code finds in `torch.cuda` during a trace. Libraries find the real thing."""

import contextlib
import time
from collections.abc import Callable
from sys import _getframe
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from ...cards import Card
from .ledger import Ledger, role_of
from .libraries import Hooks


def is_cuda(device: Any) -> bool:
    return type(device) is int or str(device).startswith("cuda")


class CudaType:
    """As `torch.cuda.FloatTensor`, which older programs use."""

    def __init__(self, on_cpu: Any) -> None:
        self._on_cpu, self.dtype = on_cpu, on_cpu.dtype

    def __call__(self, *args: Any) -> Any:
        return self._on_cpu(*args).cuda()


def show_a_gpu(
    hooks: Hooks, ledger: Ledger, wait: Callable[..., None], set_default: Callable[[Any], None]
) -> None:
    class Event:
        """Its times are the CPU's."""

        def __init__(self, *_: Any, **__: Any) -> None:
            self.record()

        def record(self, *_: Any) -> None:
            self.time = time.perf_counter()

        def elapsed_time(self, end: "Event") -> float:
            return 1e3 * (end.time - self.time)

        synchronize, wait_event, wait_stream = wait, _gives(None), _gives(None)
        __enter__ = __exit__ = _gives(None)

    class LikeGenerator(type):
        def __call__(cls, device: Any = "cpu") -> Any:
            return generator("cpu" if is_cuda(device) else device)

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, generator)

    def eager(function: Any = None, **_: Any) -> Any:
        ledger.asked_to_compile = True
        return eager if function is None else function

    memory, about, generator = ledger.memory, _properties(ledger.card), torch.Generator
    both = {"is_available": _gives(True), "device_count": _gives(1), "synchronize": wait}
    answers = {
        "current_device": 0,
        "memory_summary": "",
        "is_bf16_supported": ledger.card.has_bfloat16,
        "get_device_name": about.name,
        "get_device_capability": (about.major, about.minor),
        "get_device_properties": about,
        "mem_get_info": (about.total_memory,) * 2,
        "current_stream": Event(),
        **dict.fromkeys(["set_device", "reset_peak_memory_stats", "empty_cache"]),
        **dict.fromkeys(["device", "stream"], contextlib.nullcontext()),
    }
    names = both | {name: _gives(answer) for name, answer in answers.items()}
    for how in "allocated", "reserved":
        names[f"memory_{how}"] = lambda *_, **__: memory.live_bytes
        names[f"max_memory_{how}"] = lambda *_, **__: memory.peak_bytes
    for kind in "Float", "Double", "Half", "Long", "Int", "Byte", "Bool":
        names[f"{kind}Tensor"] = CudaType(getattr(torch, f"{kind}Tensor"))
    _show(hooks, torch.cuda, names | {"Event": Event, "Stream": Event})
    _show(hooks, torch.cuda.nvtx, dict.fromkeys(["range_push", "range_pop"], _gives(None)))
    _show(hooks, torch.accelerator, both | {"current_accelerator": _gives(torch.device("cuda"))})
    names = {"compile": eager, "Generator": LikeGenerator("Generator", (), {})}
    _show(hooks, torch, names | {"set_default_device": set_default})

    def restoring(storage: Any, where: str) -> Any:
        """For `torch.load`."""
        if is_cuda(where):
            ledger.take_at_its_word()
            ledger.copy(ledger.line_here(), "upload", memory.hold(storage, storage.nbytes()).nbytes)
        return restore(storage, "cpu" if is_cuda(where) else where)

    restore = torch.serialization.default_restore_location
    hooks.wrap(torch.serialization, "default_restore_location", restoring)


def _gives(answer: Any) -> Any:
    return lambda *_, **__: answer


def _properties(card: Card) -> SimpleNamespace:
    major, minor = map(int, card.compute_capability.split("."))
    return SimpleNamespace(
        name=card.name,
        major=major,
        minor=minor,
        total_memory=int(card.memory_bytes),
        multi_processor_count=card.multiprocessors,
    )


def _show(hooks: Hooks, module: ModuleType, names: dict[str, Any]) -> None:
    def seen(name: str) -> property:
        def get(_: Any) -> Any:
            is_user = role_of(_getframe(1).f_code.co_filename) == "user"
            return names[name] if is_user else vars(module)[name]

        return property(get, lambda _, value: vars(module).update({name: value}))

    hooks.patch(module, "__class__", type("module", (type(module),), {n: seen(n) for n in names}))
