import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpu_vs_gpu.kernels import host_copy

LARGE = host_copy.WORTH_SHARING
NOISE = np.random.default_rng(0).integers(1, 256, 3 * LARGE, dtype=np.uint8)


@given(
    length=st.integers(LARGE - 1, 2 * LARGE), source=st.integers(0, 64), target=st.integers(0, 64)
)
def test_copies_exactly_its_bytes_at_any_address(length, source, target):
    ours, expected = np.zeros_like(NOISE), np.zeros_like(NOISE)
    expected[target : target + length] = NOISE[source : source + length]
    host_copy.copy(ours[target : target + length], NOISE[source : source + length])
    assert np.array_equal(ours, expected)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        np.asfortranarray,
        lambda a: a[::-1],
        lambda a: a.astype(">f8"),
        lambda a: a.astype(np.float32),
        lambda a: np.broadcast_to(a, a.shape),
    ],
    ids=["plain", "fortran", "reversed", "big-endian", "narrower", "read-only"],
)
def test_any_layout_and_dtype(view, order):
    source = view(NOISE[: 301 * 700].reshape(301, 700).astype(np.float64))
    target = np.zeros(source.shape, order=order)
    host_copy.copy(target, source)
    assert np.array_equal(target, source)


def test_several_threads_may_call_at_once():
    targets = np.zeros((16, len(NOISE)), np.uint8)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda target: host_copy.copy(target, NOISE), targets))
    assert (targets == NOISE).all()


def test_leaves_pytorchs_thread_count_alone():
    code = (
        "import numpy as np, torch; from cpu_vs_gpu.kernels import host_copy; "
        "torch.set_num_threads(1); torch.get_num_threads(); "
        "host_copy.copy(np.empty(10**6), np.ones(10**6)); print(torch.get_num_threads())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"
