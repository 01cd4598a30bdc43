"""Weights in 8 or 4 bits, and their product with a vector: launches `matvec.cu`."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..hardware import cupy as cp
from .arguments import require_array
from .cuda import CudaKernel, Dimensions, cuda_kernel, read_source

GROUP = 128  # weights that share a scale
_FLOAT16 = (np.dtype(np.float16),)
_ROWS = 4  # whose scales lie together, as in matvec.cu
_TEAMS = 8, 32, 128, 512  # threads that share a row
_LEAST_BLOCK = 128
_BUSY = 2**16  # threads that keep a large card busy
_SOURCE = read_source("matvec")
_kernels = {
    (bits, rows, team): cuda_kernel(
        _SOURCE, f"matvec<{bits}, {rows}, {team}, {max(team, _LEAST_BLOCK)}>"
    )
    for bits, rows, team in itertools.product((8, 4), (1, _ROWS), _TEAMS)
}
_MOST_COLUMNS, _MOST_ROWS = 2**24, 2**30
_WEIGHTS_AT_A_TIME = 2**24  # keeps the temporaries small beside a large matrix


@dataclass(frozen=True)
class Packed:
    """Made by `quantize`, which pads rows and columns with zeros."""

    codes: Any  # uint8; with 4 bits, the earlier of two weights is in the low half
    block_scales: Any  # float16, (rows / 4, groups, 4)
    shape: tuple[int, int]
    bits: int

    @property
    def scales(self) -> Any:
        """A row of them for each row of codes."""
        return self.block_scales.swapaxes(1, 2).reshape(len(self.codes), self.block_scales.shape[1])

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.block_scales.nbytes

    def unpack(self) -> Any:
        """The weights that the codes stand for, in float32."""
        codes = self.codes
        if self.bits == 4:
            codes = np.stack([codes & 15, codes >> 4], axis=-1)
        steps = codes.reshape(*self.scales.shape, GROUP).astype("float32") - 2 ** (self.bits - 1)
        weights = (steps * self.scales[..., None]).reshape(len(codes), self.scales.shape[1] * GROUP)
        return weights[: self.shape[0], : self.shape[1]]


def quantize(weights: Any, bits: int) -> Packed:
    """Round a float16 matrix, NumPy's or CuPy's, to whole steps of a scale per 128 in a row."""
    xp = np if isinstance(weights, np.ndarray) else cp
    if xp is cp:
        require_array("weights", weights, _FLOAT16)
    if weights.dtype not in _FLOAT16 or weights.ndim != 2:
        raise ValueError(f"weights must be 2-D float16, not {weights.dtype} {weights.shape}.")
    if bits not in (8, 4):
        raise ValueError(f"bits must be 8 or 4, not {bits!r}.")
    (rows, columns), bits = weights.shape, int(bits)
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise ValueError(f"quantize takes up to {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} weights.")
    groups, zero = -(-columns // GROUP), 2 ** (bits - 1)
    scales = xp.zeros((-(-rows // _ROWS) * _ROWS, groups), "float16")
    codes = xp.zeros((len(scales), groups * GROUP * bits // 8), "uint8")
    step = max(1, _WEIGHTS_AT_A_TIME // max(1, columns))
    for top in range(0, rows if columns else 0, step):
        part = slice(top, min(top + step, rows))
        values = xp.zeros((part.stop - top, groups, GROUP), "float32")
        values.reshape(len(values), -1)[:, :columns] = weights[part]
        # A little over, so that rounding the scale to float16 cannot clip the largest weight.
        scales[part] = abs(values).max(axis=-1) * (1.001 / (zero - 1)) + 2.0**-24
        steps = xp.rint(values / scales[part, :, None]) + zero
        if not xp.isfinite(steps).all():
            raise ValueError("weights must be finite.")
        whole = steps.astype("uint8").reshape(len(values), -1)
        codes[part] = whole if bits == 8 else whole[:, ::2] | whole[:, 1::2] << 4
    by_block = scales.reshape(len(scales) // _ROWS, _ROWS, groups).swapaxes(1, 2).copy()
    return Packed(codes, by_block, (rows, columns), bits)


def matvec(packed: Packed, x: Any) -> Any:
    """`packed.unpack() @ x` for a float16 CuPy vector: summed in float32, returned in float16."""
    if not (isinstance(packed, Packed) and isinstance(codes := packed.codes, cp.ndarray)):
        raise TypeError("packed must be what quantize(weights, bits) makes of a CuPy array.")
    require_array("x", x, _FLOAT16)
    rows, columns = packed.shape
    if x.shape != (columns,):
        raise ValueError(f"x must have shape ({columns},), not {x.shape}.")
    if columns % 8 or x.data.ptr % 16 or x.strides != (2,):  # it is read eight at a time
        x = cp.concatenate([x, cp.zeros(-columns % 8, x.dtype)])
    y = cp.cuda.alloc(2 * rows)
    if rows:
        kernel, grid, block, sizes = _plan(rows, columns, packed.bits)
        kernel(grid, block, (codes, packed.block_scales, x, y, *sizes))
    # Making an array takes microseconds, so that is done while the kernel starts.
    return cp.ndarray((rows,), x.dtype, y)


@functools.lru_cache(maxsize=256)
def _plan(
    rows: int, columns: int, bits: int
) -> tuple[CudaKernel, Dimensions, Dimensions, tuple[Any, ...]]:
    """The smallest team that leaves a thread one load of each row, or a few on a busy card."""
    loads = -(-columns // GROUP) * bits
    for team in _TEAMS:
        is_busy = rows // _ROWS * team >= _BUSY
        if loads <= team * (team // 8 if is_busy else 1):
            break
    together = _ROWS if rows * team > _BUSY else 1
    threads = max(team, _LEAST_BLOCK)
    grid = (-(-rows // (together * threads // team)),)
    return _kernels[bits, together, team], grid, (threads,), (np.int32(rows), np.int32(columns))
