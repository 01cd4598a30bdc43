"""The machine's limits, measured: the rates that every estimate in the course divides by."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import units
from ..hardware import cupy as cp
from ..recordings.experiment import experiment
from ..recordings.measurements import Row, chips_of, provenance_of
from ..recordings.replay import is_here
from ..text import small_print
from ..timing import measure

_DTYPES = ("float32", "float64")
_LONG_ENOUGH = 0.02  # seconds: a product this long runs at the device's full rate
_LARGEST_SIDE = 8192


@dataclass(frozen=True)
class DeviceLimits:
    launch_seconds: float  # the smallest operation, from the call until its result exists
    bytes_per_second: float  # a pass over a large array, counting bytes read and bytes written
    flops_per_second: dict[str, float]  # a large matrix product, by dtype


@dataclass(frozen=True)
class LinkLimits:
    """Copies between host and GPU. Rates are from ordinary NumPy arrays unless pinned."""

    up_seconds: float
    down_seconds: float
    up_bytes_per_second: float
    down_bytes_per_second: float
    pinned_up_bytes_per_second: float
    pinned_down_bytes_per_second: float


@dataclass(frozen=True, repr=False)
class Limits:
    cpu: DeviceLimits
    gpu: DeviceLimits
    link: LinkLimits
    provenance: str
    chips: dict[str, str] = field(default_factory=dict)  # the name of each device

    def _lines(self) -> list[tuple[str, str, str]]:
        devices, link, rate = (self.cpu, self.gpu), self.link, units.bytes_per_second

        def both(up: float, down: float, show: Any) -> tuple[str, str]:
            return "", f"{show(up)} up, {show(down)} down"

        lines: list[Any] = [
            ("smallest operation", *(units.seconds(d.launch_seconds) for d in devices)),
            ("memory bandwidth", *(rate(d.bytes_per_second) for d in devices)),
        ]
        for dtype in _DTYPES:
            rates = (units.flops_per_second(d.flops_per_second[dtype]) for d in devices)
            lines.append((f"{dtype} arithmetic", *rates))
        pinned = link.pinned_up_bytes_per_second, link.pinned_down_bytes_per_second
        return [
            *lines,
            ("smallest copy", *both(link.up_seconds, link.down_seconds, units.seconds)),
            ("large copy", *both(link.up_bytes_per_second, link.down_bytes_per_second, rate)),
            ("large copy, pinned", *both(*pinned, rate)),
        ]

    def __repr__(self) -> str:
        lines = [("", "CPU", "GPU"), *self._lines()]
        return "\n".join([*(f"{a:20}{b:16}{c}" for a, b, c in lines), f"{self.provenance}."])

    def _repr_html_(self) -> str:
        lines = "".join(
            f"<tr><th>{a}</th><td>{b}</td><td>{c}</td></tr>" for a, b, c in self._lines()
        )
        return (
            '<table style="font-size:100%;margin-left:0"><thead><tr><th>measured limit</th>'
            f"<th>CPU</th><th>GPU</th></tr></thead><tbody>{lines}</tbody></table>"
        ) + small_print(f"{self.provenance}.")


def _shortest(*call: Any, **options: Any) -> float:
    """A limit is what the hardware can do when nothing else gets in its way."""
    return min(measure(*call, **{"budget": 0.1} | options).samples)  # type: ignore[arg-type]


def _arithmetic(multiply: Any, random_matrix: Any) -> Iterator[tuple[str, float]]:
    for dtype in _DTYPES:
        side, best = 512, 0.0
        while True:
            matrix = random_matrix(side, dtype)
            # Into an array that exists, or page faults would be counted as arithmetic.
            seconds = _shortest(functools.partial(multiply, out=matrix * 1), matrix, matrix)
            best = max(best, 2 * side**3 / seconds)
            if seconds > _LONG_ENOUGH or side == _LARGEST_SIDE:
                break
            side *= 2
        yield f"{dtype}_flops_per_second", best


@experiment("CPU limits", device="cpu")
def _cpu_limits() -> Row:
    import torch

    def numpy_matrix(side: int, dtype: str) -> np.ndarray:
        return np.random.default_rng(0).random((side, side)).astype(dtype)

    one = np.ones(1, "float32")
    # Beyond the last-level cache, and on all cores. A CPU copies more slowly than it reads,
    # since it must fetch a line before it writes there.
    large = torch.from_numpy(np.ones(2**27, "float32"))  # NumPy asks for huge pages
    passes: list[Any] = [
        (1, torch.sum, large),
        (2, large.mul_, 1.0),
        (1, torch.Tensor.copy_, *large.chunk(2)),
    ]
    rates = [n * large.nbytes / _shortest(*call) for n, *call in passes]
    # Which library's matrix product is faster depends on the CPU's maker.
    by_numpy = dict(_arithmetic(np.matmul, numpy_matrix))
    by_torch = _arithmetic(torch.matmul, lambda *args: torch.from_numpy(numpy_matrix(*args)))
    return {
        "launch_seconds": measure(np.add, one, one, budget=0.02).seconds,
        "bytes_per_second": max(rates),
    } | {name: max(rate, by_numpy[name]) for name, rate in by_torch}


@experiment("GPU limits")
def _gpu_limits() -> Row:
    import cupyx

    rng = cp.random.default_rng(0)
    one, host_one = cp.ones(1, "float32"), np.ones(1, "float32")
    source = rng.random(2**27, dtype="float32")
    copy = _shortest(cp.copyto, cp.empty_like(source), source, clock="kernel")
    sent, host = source[: 2**24], np.ones(2**24, "float32")
    pinned = cupyx.empty_like_pinned(host)
    pinned[:] = host
    return {
        "launch_seconds": measure(cp.add, one, one).seconds,
        "bytes_per_second": 2 * source.nbytes / copy,
        "up_seconds": measure(one.set, host_one).seconds,
        "down_seconds": measure(one.get).seconds,
        "up_bytes_per_second": host.nbytes / measure(sent.set, host).seconds,
        "down_bytes_per_second": host.nbytes / measure(sent.get).seconds,
        "pinned_up_bytes_per_second": host.nbytes / measure(sent.set, pinned).seconds,
        "pinned_down_bytes_per_second": host.nbytes / measure(lambda: sent.get(out=pinned)).seconds,
    } | dict(_arithmetic(cp.matmul, lambda side, dtype: rng.random((side, side), dtype=dtype)))


def limits(*, one_machine: bool = False) -> Limits:
    """Measured once a process, in a few seconds. Without a GPU, the GPU's are the recorded ones.

    With `one_machine`, the CPU's then come from the recorded machine too.
    """
    return _limits(not is_here("cpu", one_machine))


@functools.cache
def _limits(one_machine: bool) -> Limits:
    cpu, gpu = _cpu_limits(one_machine=one_machine), _gpu_limits()
    link = LinkLimits(**{name: gpu.value(name) for name in LinkLimits.__dataclass_fields__})
    on_cpu, on_gpu = (
        DeviceLimits(
            measured.value("launch_seconds"),
            measured.value("bytes_per_second"),
            {dtype: measured.value(f"{dtype}_flops_per_second") for dtype in _DTYPES},
        )
        for measured in (cpu, gpu)
    )
    return Limits(on_cpu, on_gpu, link, provenance_of(cpu, gpu), chips_of(cpu) | chips_of(gpu))
