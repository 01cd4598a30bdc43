"""Shares a compiled loop among the CPU's cores.

Numba's own threads start work within microseconds. Python's need up to a millisecond, which is
longer than many whole jobs take.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..hardware import this_machine
from ..hardware.settings import settings_restored
from .cpu_instructions import atomic_add

if sys.platform == "darwin":  # there, Numba's OpenMP and PyTorch's crash when both are loaded
    os.environ.setdefault("NUMBA_THREADING_LAYER", "workqueue")

_MOST_PIECES = 16  # of one core's share
_APART = 16  # counters in one cache line would slow each other down

# Some of Numba's thread pools end the process if two threads use them at once.
_one_caller = threading.Lock()


def on_all_cores(loop: Callable[..., None], count: int, *args: Any, least: int = 1) -> None:
    """Call the Numba function `loop(start, stop, *args)` on pieces that make up `range(count)`.

    A piece has at least `least` items, so a small job uses fewer cores. A core that has finished
    its own pieces takes those of slower cores.
    """
    most = count // max(1, least)
    if (shares := min(this_machine().cores, most)) < 2:
        loop(0, count, *args)
        return
    taken = np.zeros(shares * _APART, "int64")
    with _one_caller:
        _in_parallel(loop)(shares, min(_MOST_PIECES, most // shares), taken, count, args)


@functools.cache
def _in_parallel(loop: Callable[..., None]) -> Callable[..., None]:
    with settings_restored():  # starting Numba's threads resets PyTorch's count of them
        numba.get_num_threads()

    @numba.njit(nogil=True, parallel=True)
    def run(shares: int, pieces: int, taken: Any, count: int, args: Any) -> None:
        in_all = shares * pieces
        for own in numba.prange(shares):
            # With one piece each, looking at other shares would cost more than it could save.
            for step in range(shares if pieces > 1 else 1):
                share = (np.int64(own) + step) % shares
                for _ in range(pieces):
                    piece = atomic_add(taken, share * _APART, 1)
                    if piece >= pieces:
                        break
                    before = (share * pieces + piece) * count
                    loop(before // in_all, (before + count) // in_all, *args)

    return run
