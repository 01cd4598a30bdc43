"""Copying host memory on every core, since one alone is far slower than the link."""

import numpy as np

WORTH_SHARING = 2**19  # bytes: waking the other cores costs as much as copying fewer


def copy(target: np.ndarray, source: np.ndarray) -> None:
    """`target[...] = source` for arrays of one shape that share no memory."""
    if target.nbytes < WORTH_SHARING or not (
        target.dtype == source.dtype and target.flags.c_contiguous and source.flags.c_contiguous
    ):
        target[...] = source
        return
    from .all_cores import on_all_cores  # imports numba
    from .past_cache import BLOCK, LINE, copy_blocks

    target, source = target.reshape(-1).view(np.uint8), source.reshape(-1).view(np.uint8)
    start = -target.ctypes.data % LINE  # such a store fills one whole, aligned line
    blocks = (len(target) - start) // BLOCK
    stop = start + blocks * BLOCK
    target[:start], target[stop:] = source[:start], source[stop:]
    least = WORTH_SHARING // BLOCK // 16
    on_all_cores(copy_blocks, blocks, target[start:], source[start:], least=least)
