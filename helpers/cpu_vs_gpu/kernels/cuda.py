"""CUDA C as a Python object that compiles on its first launch."""

import functools
import shutil
import sys
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..hardware import cupy
from ..hardware.kernel import Kernel

if TYPE_CHECKING:
    from ..cards import Card
    from ..simulator import Estimate, Run

Dimensions = tuple[int, ...]
_STANDARD = Path(__file__).parents[1] / "simulator" / "include" / "standard"

# Lets the tests compile every kernel that a module or a lesson defines, without a GPU.
defined: "weakref.WeakSet[CudaKernel]" = weakref.WeakSet()


class CudaKernel(Kernel):
    """Called like `cupy.RawKernel`: `kernel(grid, block, args)`."""

    def __init__(self, source: str, name: str, options: tuple[str, ...]) -> None:
        self.source = source
        self.name = name
        self.options = ("--std=c++17", *options)
        defined.add(self)

    @functools.cached_property
    def compiled(self) -> Any:
        # A name expression finds C++ kernels and template instances as well as extern "C" ones.
        options = (*self.options, *header_options(self.source))
        module = cupy.RawModule(code=self.source, options=options, name_expressions=[self.name])
        return module.get_function(self.name)

    def __call__(
        self, grid: Dimensions, block: Dimensions, args: tuple[Any, ...], shared_mem: int = 0
    ) -> None:
        # Calling `compiled` itself is slower, because it passes on keyword arguments.
        self.compiled.kernel(grid, block, args, shared_mem)

    def simulate(
        self, grid: Dimensions, block: Dimensions, args: tuple[Any, ...], shared_mem: int = 0
    ) -> "Run":
        """Run it on the CPU, on NumPy arrays, to find its faults and count its memory traffic."""
        from ..simulator import simulate

        return simulate(self.source, self.name, self.options, grid, block, args, shared_mem)

    def estimate(
        self,
        grid: Dimensions,
        block: Dimensions,
        args: tuple[Any, ...],
        shared_mem: int = 0,
        *,
        card: "str | Card" = "H100",
    ) -> "Estimate":
        """The time of a launch at its real size, from a sample of its blocks. No array changes."""
        from ..simulator import estimate

        return estimate(self.source, self.name, self.options, grid, block, args, shared_mem, card)

    def __repr__(self) -> str:
        return f"<CUDA kernel {self.name}>"


def cuda_kernel(source: str, name: str, options: tuple[str, ...] = ()) -> CudaKernel:
    """The `__global__` function `name` in `source`; `name` may be a template instance.

    Scalars are passed as they are: a Python int is a `long long` and a Python float a `double`.
    For other parameter types pass NumPy scalars, such as `np.float32(0.5)`.
    """
    if not isinstance(source, str) or not isinstance(name, str):
        given = f"{type(source).__name__} and {type(name).__name__}"
        raise TypeError(f"cuda_kernel takes CUDA C and a kernel's name as strings, not {given}.")
    if name.partition("<")[0] not in source:
        raise ValueError(f"The CUDA source defines no kernel called {name!r}.")
    return CudaKernel(source, name, tuple(options))


def header_options(source: str) -> list[str]:
    """NVRTC has no standard headers, so it gets the same stand-ins as the simulator."""
    options = [f"-I{_STANDARD}", f"--pre-include={_STANDARD / 'mixed_arguments.h'}"]
    # Only where it is needed, since a toolkit's headers would hide those that CuPy chose.
    return options + _toolkit_headers() if "mma.h" in source else options


def _toolkit_headers() -> list[str]:
    """Where NVRTC finds the half of `mma.h` that ships with NVIDIA's compiler, not with CuPy."""
    roots = [Path(entry, "nvidia", wheel) for entry in sys.path for wheel in ("cuda_nvcc", "cu13")]
    roots += [*Path(sys.prefix).glob("targets/*"), Path(sys.prefix, "Library")]  # conda's
    if nvcc := shutil.which("nvcc"):
        roots.append(Path(nvcc).resolve().parents[1])
    roots.append(Path("/usr/local/cuda"))
    folders = [root / "include" for root in roots]
    return [f"-I{folder}" for folder in folders if (folder / "crt" / "mma.h").is_file()][:1]


def read_source(stem: str) -> str:
    """The text of one of this package's `.cu` files."""
    return Path(__file__).with_name(f"{stem}.cu").read_text(encoding="utf-8")
