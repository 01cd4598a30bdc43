"""The minimum and maximum of an array together: launches `minmax.cu`."""

import functools
import threading
from typing import Any

import numpy as np

from ..hardware import cupy as cp
from .arguments import require_array
from .cuda import cuda_kernel, read_source

_SOURCE = read_source("minmax")
_KERNELS: dict[np.dtype[Any], Any] = {
    np.dtype(np.uint8): cuda_kernel(_SOURCE, "minmax<unsigned char>"),
    np.dtype(np.float32): cuda_kernel(_SOURCE, "minmax<float>"),
}
_DTYPES = tuple(_KERNELS)

# As in minmax.cu.
_THREADS = 512
_BYTES_PER_BLOCK = _THREADS * 2 * 16
_EMPTY = 1

_MOST_BLOCKS = 1024


def minmax(array: Any) -> tuple[Any, Any]:
    """`(array.min(), array.max())` of a uint8 or float32 CuPy array, from one pass over it.

    Both are 0-d CuPy arrays, so the call does not wait for the GPU. As in NumPy, a NaN makes
    both NaN and an empty array is a ValueError. An array with gaps is copied first.
    """
    require_array("array", array, _DTYPES)
    if not (size := array.size):
        raise ValueError("An empty array has no minimum or maximum.")
    if not array.flags.forc:
        array = array.copy(order="K")
    dtype, low = array.dtype, cp.cuda.alloc(8)
    address = low.ptr
    blocks = min(-(-array.nbytes // _BYTES_PER_BLOCK), _MOST_BLOCKS)
    grid = (blocks + 1 if blocks > 2 else 1,)  # two sweeps are quicker than the mailboxes
    _KERNELS[dtype](grid, (_THREADS,), (array, size, _mailboxes(), address, address + 4))
    # Making arrays takes microseconds, so that is done while the kernel starts.
    return cp.ndarray((), dtype, low), cp.ndarray((), dtype, low + 4)


def _mailboxes() -> Any:
    """Empty mailboxes that no other running launch uses: those on one stream take turns."""
    stream = cp.cuda.get_current_stream()
    if stream.ptr and stream.is_capturing():  # a CUDA graph may be replayed on any stream
        return cp.full(_MOST_BLOCKS, _EMPTY, np.uint64)
    return _kept_mailboxes(cp.cuda.runtime.getDevice(), stream.ptr, threading.get_ident())


@functools.lru_cache(maxsize=256)
def _kept_mailboxes(device: int, stream: int, thread: int) -> Any:
    """The thread is in the key because CUDA's per-thread streams all have the same handle."""
    # Not from the pool, where a small kept piece would stop a large block from being released.
    memory = cp.cuda.MemoryPointer(cp.cuda.Memory(8 * _MOST_BLOCKS), 0)
    mailboxes = cp.ndarray((_MOST_BLOCKS,), np.uint64, memory)
    mailboxes.fill(_EMPTY)
    return mailboxes
