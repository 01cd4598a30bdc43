"""cos(a) + sin(b) in one pass over memory."""

from typing import Any

from ..hardware import cupy as cp
from .arguments import FLOAT32, require_array
from .cuda import cuda_kernel, read_source

_THREADS = 256
_FILLS_THE_CARD = 2**19  # elements: fewer are done sooner by a thread each

_SOURCE = read_source("cos_plus_sin")
_aligned = cuda_kernel(_SOURCE, "cos_plus_sin")
_singly = {each: cuda_kernel(_SOURCE, f"cos_plus_sin_singly<{each}>") for each in (1, 4)}


def cos_plus_sin(a: Any, b: Any, out: Any = None) -> Any:
    """`cos(a) + sin(b)` for float32 CuPy arrays of one shape, written to `out` if it is given.

    The error is at most 1e-6 for every finite input; infinity and NaN give NaN. `out` may
    overlap the inputs. An array that is not C-contiguous costs an extra copy.
    """
    require_array("a", a, FLOAT32)
    shape = a.shape
    _require_like_a("b", b, shape)
    if not (a.flags.c_contiguous and b.flags.c_contiguous):
        a, b = cp.ascontiguousarray(a), cp.ascontiguousarray(b)
    if out is None:
        memory = cp.cuda.alloc(a.nbytes)
        _launch(a, b, memory)
        # Making an array takes microseconds, so that is done while the kernel starts.
        return cp.ndarray(shape, a.dtype, memory)
    _require_like_a("out", out, shape)
    if not out.flags.c_contiguous or _overlaps_shifted(out, a) or _overlaps_shifted(out, b):
        out[...] = cos_plus_sin(a, b)
    else:
        _launch(a, b, out.data)
    return out


def _launch(a: Any, b: Any, out: Any) -> None:
    if n := a.size:
        each = 1 if n < _FILLS_THE_CARD else 4
        in_fours = each == 4 and not (a.data.ptr | b.data.ptr | out.ptr) % 16
        kernel = _aligned if in_fours else _singly[each]
        kernel((-(-n // (each * _THREADS)),), (_THREADS,), (a, b, out, n))


def _require_like_a(name: str, value: Any, shape: tuple[int, ...]) -> None:
    require_array(name, value, FLOAT32)
    if value.shape != shape:
        raise ValueError(f"{name} must have the shape of a, {shape}, not {value.shape}.")


def _overlaps_shifted(out: Any, source: Any) -> bool:
    """Whether one thread would overwrite another's input. Overwriting its own is harmless."""
    return 0 < abs(out.data.ptr - source.data.ptr) < out.nbytes
