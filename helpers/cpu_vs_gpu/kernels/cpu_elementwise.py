"""Elementwise work at the CPU's best: compiled, in vector instructions, and on every core."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .all_cores import on_all_cores
from .cpu_instructions import use_widest_vectors
from .past_cache import BEYOND_THE_CACHE, write_past_cache

_WORTH_A_CORE = 2**19  # FLOPs: less work is done sooner than another core starts
_PIECE = 128  # float32 numbers: eight of AVX-512's registers


def cos_plus_sin(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill `out` with cos(a) + sin(b), within 1e-6 for angles up to 1e9 radians."""
    return _share_out(_cos_plus_sin, 40, a, b, out)


def multiply_adds(a: np.ndarray, b: np.ndarray, out: np.ndarray, steps: int) -> np.ndarray:
    """Fill `out` with x, which starts as `a` and becomes 0.999 x + b, `steps` times."""
    return _share_out(_multiply_adds, 16 + 2 * steps, a, b, out, steps)


def _share_out(loop: Callable[..., None], flops: int, *args: Any) -> np.ndarray:
    """An element costs `flops`."""
    a, b, out = args[:3]
    alike = all(x.dtype == "float32" and x.shape == (a.size,) for x in (a, b, out))
    if not (alike and a.flags.contiguous and b.flags.contiguous and out.flags.carray):
        raise ValueError("a, b and out must be contiguous 1-D float32 arrays of one length.")
    on_all_cores(loop, a.size, *args, least=max(_PIECE, _WORTH_A_CORE // flops))
    return out


@numba.njit(inline="always")
def _in_turns(radians: Any) -> Any:
    """The angle, less its whole turns. float64 keeps enough digits of a large one."""
    turns = np.float64(radians) * (0.5 / math.pi)
    return np.float32(turns - np.rint(turns))


@numba.njit(inline="always")
def _sine(turns: Any) -> Any:
    """A polynomial fitted to the sine between -1/4 and 1/4 of a turn."""
    square = turns * turns
    total = np.float32(39.3610535) * square - np.float32(76.5237732)
    total = total * square + np.float32(81.5996857)
    total = total * square - np.float32(41.341629)
    return (total * square + np.float32(6.28318501)) * turns


@numba.njit(inline="always")
def _piece_length(out: Any, at: int, stop: int, most: int) -> Any:
    """A piece ends where a cache line of `out` does."""
    return min(stop - at, most - (np.int64(out.ctypes.data) // 4 + at) % 16)


@numba.njit(inline="always")
def _write(out: Any, at: int, piece: Any, count: int) -> None:
    if out.nbytes >= BEYOND_THE_CACHE:
        write_past_cache(out, at, piece, count)
    else:
        for i in range(count):
            out[np.uint64(at + i)] = piece[i]


@numba.njit(nogil=True, fastmath={"contract"})
def _cos_plus_sin(at: int, stop: int, a: Any, b: Any, out: Any) -> None:
    use_widest_vectors()
    quarter, piece = np.float32(0.25), np.empty(2 * _PIECE, np.float32)
    while at < stop:
        count = _piece_length(out, at, stop, piece.size)
        for i in range(count):  # with no call and no branch in it, this loop is vectorised
            x, y = _in_turns(a[np.uint64(at + i)]), _in_turns(b[np.uint64(at + i)])
            y = np.copysign(quarter - abs(quarter - abs(y)), y)  # the same sine, nearer to zero
            piece[i] = _sine(quarter - abs(x)) + _sine(y)
        _write(out, at, piece, count)
        at += count


@numba.njit(nogil=True, fastmath={"contract"})
def _multiply_adds(at: int, stop: int, a: Any, b: Any, out: Any, steps: int) -> None:
    piece = np.empty(_PIECE, np.float32)
    while at < stop:
        count = _piece_length(out, at, stop, _PIECE)
        if at + _PIECE <= a.size:
            _step_piece(a.ctypes.data + 4 * at, b.ctypes.data + 4 * at, piece.ctypes.data, steps)
        else:
            piece[:count] = a[at : at + count]
            for _ in range(steps):
                for i in range(count):
                    piece[i] = np.float32(0.999) * piece[i] + b[at + i]
        _write(out, at, piece, count)
        at += count


@intrinsic
def _step_piece(context: Any, a: Any, b: Any, out: Any, steps: Any) -> Any:
    """Every step for one piece, in eight or more vector registers that do not wait for each other.

    Numba's own loops would load and store at each step.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = _PIECE if "+avx512f" in context.codegen().magic_tuple()[2] else _PIECE // 2
        vector = ir.VectorType(ir.FloatType(), lanes)
        keep = vector([ir.FloatType()(0.999)] * lanes)
        for offset in range(0, 4 * _PIECE, 4 * lanes):
            a, b, out = (
                builder.inttoptr(builder.add(each, each.type(offset)), vector.as_pointer())
                for each in args[:3]
            )
            x = cgutils.alloca_once_value(builder, builder.load(a, align=4))
            y = builder.load(b, align=4)
            with cgutils.for_range(builder, args[3]):
                product = builder.fmul(keep, builder.load(x), flags=["contract"])
                builder.store(builder.fadd(product, y, flags=["contract"]), x)
            builder.store(builder.load(x), out, align=4)

    return numba.void(numba.uintp, numba.uintp, numba.uintp, numba.intp), generate
