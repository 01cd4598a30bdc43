"""A pretend GPU, on which `cp` is NumPy and a launch is simulated."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from ...hardware import cupy
from ...hardware.backend import Backend
from ...hardware.gpu import stand_in
from ...simulator import Counts, Fault, Run, simulate
from ...simulator.run import NOT_JUDGED
from ...text import describe_error

MOST_STEPS = 8_000_000  # a launch, so that a slider still answers
_MOST_LAUNCHES = 16
_TAKE_A_SHAPE = {"empty", "zeros", "ones", "full", "standard_normal", "random"}
TOO_LARGE = "its launch is too large to simulate"


class Curtain(BaseException):
    """Ends a rehearsal, past any `except Exception` in the code that it runs."""


class DeviceArray(np.ndarray):
    def get(self, stream: Any = None, order: Any = "C", out: Any = None, **_: Any) -> np.ndarray:
        if out is None:
            return np.array(self, order=order)
        np.copyto(out, self)
        return out

    def set(self, array: np.ndarray, stream: Any = None) -> None:
        np.copyto(self, array, casting="no")


class Pretend(Backend):
    def place(self, array: np.ndarray, library: str) -> Any:
        if library == "torch":
            raise NotImplementedError("PyTorch's GPU cannot be simulated")
        return array.copy("K").view(DeviceArray if library == "cupy" else np.ndarray)


class _Queue:
    """A stream or a device. Everything here is finished as soon as it is asked for."""

    def __init__(self, *_: Any, **__: Any) -> None:
        self.null = self

    def synchronize(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


@dataclass
class Stage:
    """Stands for the `cupy` module. `sources` replaces the code of the kernels that it names."""

    sources: dict[str, str] = field(default_factory=dict)
    most_steps: int = MOST_STEPS
    runs: list[Run] = field(default_factory=list)
    fault: Fault | None = None  # of the kernel
    obstacle: str = ""  # why the simulator cannot tell
    error: Exception | None = None

    most_elements = 2**25
    rubbish = 0xFF  # in an empty array, where it shows what the kernel leaves unwritten
    ndarray = DeviceArray
    cuda = SimpleNamespace(Stream=_Queue, Device=_Queue, get_current_stream=_Queue)
    cuda.runtime = SimpleNamespace(deviceSynchronize=lambda: None)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = stand_in.set(self)
        try:
            with suppress(Curtain):
                yield
        except Exception as error:
            self.error, self.obstacle = error.with_traceback(None), describe_error(error)
        finally:
            stand_in.reset(token)

    @property
    def counts(self) -> Counts:
        return sum((run.counts for run in self.runs), Counts())

    def launch(self, source: str, name: str, options: Any, *launch: Any) -> None:
        if len(self.runs) == _MOST_LAUNCHES:
            self.give_up(f"it makes over {_MOST_LAUNCHES} launches")
        grid, block, args, shared_mem = launch
        if any(type(arg) is np.ndarray and arg.size > 1 for arg in args):
            self.fault = Fault("arguments", "A launch takes CuPy arrays, and got one of NumPy's.")
            raise Curtain
        source = self.sources.get(name, source)
        run = simulate(source, name, options, grid, block, args, shared_mem, self.most_steps)
        self.runs.append(run)
        self.fault = next((fault for fault in run.faults if fault.kind not in NOT_JUDGED), None)
        if self.fault:
            raise Curtain
        if run.faults:
            self.give_up(TOO_LARGE if run.faults[0].kind == "limit" else run.faults[0].message)

    def give_up(self, why: str) -> None:
        self.obstacle = why
        raise Curtain

    def RawKernel(self, code: str, name: str, options: Any = (), **_: Any) -> Callable[..., None]:
        # A kernel keeps this function, so it must find the stage of its own day.
        def launch(grid: Any, block: Any, args: Any, shared_mem: int = 0) -> None:
            if stage := stand_in.get():
                stage.launch(code, name, tuple(options), grid, block, args, shared_mem)
            else:
                cupy.RawKernel(code, name, options)(grid, block, args, shared_mem=shared_mem)

        vars(launch)["kernel"] = launch  # as in CuPy, where it is the quicker one to call
        return launch

    def RawModule(self, code: str, options: Any = (), **_: Any) -> Any:
        return SimpleNamespace(get_function=lambda name: self.RawKernel(code, name, options))

    def asnumpy(self, array: Any) -> np.ndarray:
        return np.array(array)

    def from_dlpack(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor).view(DeviceArray)

    def __getattr__(self, name: str) -> Any:
        return _Library(self, np.random.default_rng(0)) if name == "random" else self.of(np, name)

    def of(self, library: Any, name: str) -> Any:
        if not hasattr(library, name):
            raise NotImplementedError(f"CuPy's {name} needs a real GPU")
        found = getattr(library, name)
        if isinstance(found, type) or not callable(found):
            return found

        def on_device(*args: Any, **named: Any) -> Any:
            if name in _TAKE_A_SHAPE and args and np.size(args[0]):
                first, *rest = np.atleast_1d(args[0]).tolist()
                args = (self.rows_that_fit(first, math.prod(rest)), *rest), *args[1:]
            made = found(*args, **named)
            if not isinstance(made, np.ndarray | np.generic):
                return made
            if isinstance(made, np.ndarray) and made.size and made.ndim:
                made = made[: self.rows_that_fit(len(made), made.size // len(made))]
            if name.startswith("empty"):
                made.ravel("K").view("u1").fill(self.rubbish)
            return made if isinstance(made, DeviceArray) else np.array(made).view(DeviceArray)

        return on_device

    def rows_that_fit(self, rows: int, row_size: int) -> int:
        if rows * row_size > self.most_elements:
            self.give_up(TOO_LARGE)
        return rows


@dataclass
class _Library:
    stage: Stage
    stands_for: Any

    def __getattr__(self, name: str) -> Any:
        return self.stage.of(self.stands_for, name)
