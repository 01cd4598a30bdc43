"""Numba loops that write memory with non-temporal stores.

A plain store reads its line into the cache, only to overwrite it. These skip that read, and neither
NumPy nor PyTorch offers them.
"""

from typing import Any

import numba
import numpy as np

from .cpu_instructions import load, prefetch, store_past_cache

BEYOND_THE_CACHE = 2**25  # bytes: a result of this size is not worth keeping in the cache
LINE = 64
_PAGE = 4096
BLOCK = 2 * _PAGE  # read side by side, which is faster; four at once are far slower on AMD


@numba.njit(nogil=True)
def copy_blocks(first: int, last: int, target: Any, source: Any) -> None:
    for block in range(first, last):
        for line in range(block * BLOCK, block * BLOCK + _PAGE, LINE):
            for at in range(line, line + BLOCK, _PAGE):
                prefetch(source, at + BLOCK)
                store_past_cache(target, at, load(source, at))


@numba.njit(nogil=True, inline="always")
def write_past_cache(target: Any, at: int, source: Any, count: int) -> None:
    """Inside a Numba loop: copy `count` items to a contiguous 1-D array, from index `at` on."""
    a_line = LINE // target.itemsize
    start = min(count, (-np.int64(target.ctypes.data) // target.itemsize - at) % a_line)
    stop = count - (count - start) % a_line
    for i in range(start):
        target[at + i] = source[i]
    for i in range(start, stop, a_line):
        store_past_cache(target, at + i, load(source, i))
    for i in range(stop, count):
        target[at + i] = source[i]
