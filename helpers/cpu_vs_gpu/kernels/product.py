"""The float32 matrix product: launches `matmul.cu`."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ..hardware import cupy as cp
from .arguments import FLOAT32, require_array
from .cuda import cuda_kernel, read_source


class Tile(NamedTuple):
    """The template's parameters, and then what a block costs a busy SM of an H100, in µs."""

    rows: int
    columns: int
    depth: int
    my_rows: int
    my_columns: int
    teams: int
    width: int
    blocks: int
    a_slice: float
    ends: float


_TILES = (
    Tile(128, 128, 8, 8, 16, 1, 4, 2, 0.626, 1.79),
    Tile(64, 128, 16, 8, 8, 1, 4, 3, 0.647, 0.76),
    Tile(64, 128, 16, 8, 8, 1, 1, 3, 0.677, 1.59),
    Tile(128, 32, 16, 4, 8, 1, 1, 4, 0.400, 0.59),
    Tile(64, 64, 16, 4, 8, 1, 1, 4, 0.360, 0.57),
    Tile(32, 128, 8, 4, 8, 1, 1, 5, 0.175, 0.40),
    Tile(32, 64, 32, 8, 8, 4, 1, 3, 0.378, 0.56),
    Tile(32, 32, 32, 4, 4, 2, 1, 4, 0.193, 0.26),
    Tile(16, 32, 64, 4, 4, 4, 1, 4, 0.236, 0.20),
    Tile(8, 128, 16, 4, 4, 2, 1, 4, 0.118, 0.09),
    Tile(16, 4, 128, 4, 4, 32, 1, 4, 0.172, 0.17),
)
_SOURCE = read_source("matmul")
_kernels = {t: cuda_kernel(_SOURCE, f"matmul<{', '.join(map(str, t[:8]))}>") for t in _TILES}
_add_parts = cuda_kernel(_SOURCE, "add_parts")
_THREADS = 128  # of every tile's block
_MOST_IN_PARTS = 2**24  # floats
_LONGEST_ROW = 2**24 - 1  # offsets within a tile are 32-bit
_MOST_ROWS = 2**31 - 129


def matmul(a: Any, b: Any) -> Any:
    """`a @ b` for 2-D float32 CuPy arrays, with neither tensor cores nor cuBLAS.

    An operand that is not C-contiguous is copied first.
    """
    require_array("a", a, FLOAT32)
    require_array("b", b, FLOAT32)
    of_a, of_b = a.shape, b.shape
    if len(of_a) != 2 or len(of_b) != 2 or of_a[1] != of_b[0]:
        raise ValueError(f"a and b must have shapes (m, k) and (k, n), not {of_a} and {of_b}.")
    (m, k), n = of_a, of_b[1]
    if k > _LONGEST_ROW or n > _LONGEST_ROW or m > _MOST_ROWS:
        raise ValueError(
            f"matmul takes up to {_MOST_ROWS:,} rows of up to {_LONGEST_ROW:,} numbers, "
            f"not {a.shape} and {b.shape}: use a @ b."
        )
    if not (m and n and k):
        return cp.zeros((m, n), np.float32)
    if a.strides != (4 * k, 4) or b.strides != (4 * n, 4):
        a, b = cp.ascontiguousarray(a), cp.ascontiguousarray(b)
    is_aligned = not ((k | n) % 4 or (a.data.ptr | b.data.ptr) % 16)
    return _multiply(a, b, *_plan(m, k, n, is_aligned, cp.cuda.runtime.getDevice()))


def _multiply(a: Any, b: Any, tile: Tile, span: int) -> Any:
    """Each `span` of k makes a part of the result."""
    (m, k), n = a.shape, b.shape[1]
    count, size = -(-k // span), m * n
    c = parts = cp.cuda.alloc(4 * count * size)
    _kernels[tile]((_tiles(m, n, tile), count), (_THREADS,), (a, b, parts.ptr, m, n, k, span))
    if count > 1:
        c, sharing = cp.cuda.alloc(4 * size), 1 if count <= 8 else 8 if count <= 128 else 32
        across = 256 // sharing
        _add_parts((-(-size // across),), (across, sharing), (parts.ptr, c.ptr, size, count))
    # Making an array takes microseconds, so that is done while the kernel starts.
    return cp.ndarray((m, n), a.dtype, c)


@functools.lru_cache(maxsize=1024)
def _plan(m: int, k: int, n: int, is_aligned: bool, device: int) -> tuple[Tile, int]:
    """The tile and span with the least estimated time, of those that fill the SMs evenly."""
    sms = cp.cuda.Device(device).attributes["MultiProcessorCount"]
    plans = []
    for tile in _TILES:
        if is_aligned or tile.width == 1:
            even = [int(each * sms / _tiles(m, n, tile)) for each in (0.5, 1, 2, 3, 4, 8)]
            for count in {1, 2, 3, *even} - {0}:
                if count == 1 or count * m * n <= _MOST_IN_PARTS:
                    plans.append((tile, -(-k // (count * tile.depth)) * tile.depth))
    return min(plans, key=lambda plan: _microseconds(m, k, n, plan, sms))


def _microseconds(m: int, k: int, n: int, plan: tuple[Tile, int], sms: int) -> float:
    """Fitted on an H100. Only the order that it gives to the plans matters."""
    tile, span = plan
    count, slices = -(-k // span), span // tile.depth
    blocks = -(-_tiles(m, n, tile) * count // sms)  # of the busiest SM
    waves = -(-blocks // tile.blocks)
    gaps = waves * tile.blocks - blocks if waves > 1 else 0  # a last wave is shared out unevenly
    working = (blocks + gaps / 5) * (slices * tile.a_slice + tile.ends)
    waiting = waves * (slices * 0.51 + 0.89)  # for each slice to arrive
    moving = (m * k + k * n + m * n) / 725_000
    adding = 3.6 + count * (0.004 + m * n / 560_000) if count > 1 else 0
    return math.hypot(working, waiting, moving) + adding


def _tiles(m: int, n: int, tile: Tile) -> int:
    return -(-m // tile.rows) * -(-n // tile.columns)
