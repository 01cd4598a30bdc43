from types import SimpleNamespace
from unittest import mock

import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cpu_vs_gpu.kernels import all_cores


@numba.njit(nogil=True)
def note_piece(start, stop, visits, lengths):
    for i in range(start, stop):
        visits[i] += 1
        lengths[i] = stop - start


@settings(deadline=None)
@given(count=st.integers(0, 5000), least=st.integers(0, 300), cores=st.integers(1, 40))
def test_each_item_is_in_one_piece_that_is_long_enough(count, least, cores):
    visits, lengths = np.zeros((2, count + 1), "int64")
    with mock.patch.object(all_cores, "this_machine", lambda: SimpleNamespace(cores=cores)):
        all_cores.on_all_cores(note_piece, count, visits, lengths, least=least)
    assert visits.tolist() == [1] * count + [0]
    assert (lengths[:-1] >= min(least, count)).all()
