from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpu_vs_gpu.hardware import cupy as cp
from cpu_vs_gpu.kernels import trig
from cpu_vs_gpu.kernels.trig import cos_plus_sin

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True, scope="module", params=[0, trig._FILLS_THE_CARD])
def also_with_the_kernels_for_large_arrays(request):
    with patch.object(trig, "_FILLS_THE_CARD", request.param):
        yield


def angles(*shape, seed=0):
    """Ordinary and huge angles, mixed."""
    random = np.random.default_rng(seed)
    return np.float32(random.standard_normal(shape) * 10 ** random.uniform(-2, 9, shape))


def assert_right(result, a, b):
    with np.errstate(invalid="ignore"):
        expected = np.cos(np.float64(a)) + np.sin(np.float64(b))
    assert result.dtype == np.float32
    assert result.shape == expected.shape
    np.testing.assert_allclose(result.get(), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (), (1,), (3,), (1024,), (1027,), (7, 11, 13)])
def test_any_shape(shape):
    a, b = angles(*shape), angles(*shape, seed=1)
    assert_right(cos_plus_sin(cp.asarray(a), cp.asarray(b)), a, b)


@given(st.integers(0, 2100), st.tuples(*[st.sampled_from([0, 0, 1, 2, 3, 4])] * 3))
def test_any_length_and_offsets_and_nothing_written_outside(n, offsets):
    a, b = angles(n + 4), angles(n + 4, seed=1)
    in_a, in_b, in_out = (slice(offset, offset + n) for offset in offsets)
    buffer = cp.full(n + 8, 9, np.float32)
    out = buffer[in_out]
    assert cos_plus_sin(cp.asarray(a)[in_a], cp.asarray(b)[in_b], out) is out
    assert_right(out, a[in_a], b[in_b])
    assert (np.delete(buffer.get(), in_out) == 9).all()


@pytest.mark.parametrize(
    "view", [lambda x: x.T, lambda x: x[::2, 1::3], lambda x: x[::-1], lambda x: x[:, 5]]
)
def test_strided_inputs_and_output(view):
    a = angles(30, 41)
    b = angles(*view(a).shape, seed=1)
    strided, plain = view(cp.asarray(a)), cp.asarray(b)
    assert_right(cos_plus_sin(strided, plain), view(a), b)
    assert_right(cos_plus_sin(plain, strided), b, view(a))
    assert_right(cos_plus_sin(plain, plain, out=strided), b, b)


@pytest.mark.parametrize("shift", [0, 1, 4, 5000])
def test_output_may_overlap_either_input(shift):
    n = 20_000
    values, other = angles(n + shift), angles(n, seed=1)
    x = cp.asarray(values)
    assert_right(cos_plus_sin(x[:n], cp.asarray(other), out=x[shift:]), values[:n], other)
    x = cp.asarray(values)
    assert_right(cos_plus_sin(cp.asarray(other), x[:n], out=x[shift:]), other, values[:n])


def test_every_exponent():
    a, b = np.random.default_rng(0).integers(2**32, size=(2, 30_000), dtype=np.uint32).view("f4")
    assert_right(cos_plus_sin(cp.asarray(a), cp.asarray(b)), a, b)


def test_special_values():
    largest, switch = np.finfo(np.float32).max, np.float32(65536)
    values = np.float32([0, 1e-45, np.pi, np.nextafter(switch, 0), switch, largest, np.inf, np.nan])
    a, b = np.meshgrid(*[np.concatenate([values, -values])] * 2)
    assert_right(cos_plus_sin(cp.asarray(a), cp.asarray(b)), a, b)


def test_on_a_private_stream():
    a = angles(5000)
    with cp.cuda.Stream(non_blocking=True):
        x = cp.asarray(a)
        assert_right(cos_plus_sin(x, x), a, a)


def test_refusals():
    x = cp.zeros(4, np.float32)
    with pytest.raises(TypeError, match="a must be a CuPy array"):
        cos_plus_sin(np.zeros(4, np.float32), x)
    with pytest.raises(TypeError, match="b must be float32, not float64"):
        cos_plus_sin(x, cp.zeros(4))
    with pytest.raises(TypeError, match="out must be float32"):
        cos_plus_sin(x, x, out=cp.zeros(4))
    with pytest.raises(ValueError, match="b must have the shape of a"):
        cos_plus_sin(x, x[:1])
    with pytest.raises(ValueError, match="out must have the shape of a"):
        cos_plus_sin(x, x, out=x[:3])


@pytest.mark.huge
def test_all_float32_values():
    """Sweeps each argument alone; the two worst errors together bound every pair's."""
    chunk = 2**26
    zeros = cp.zeros(chunk, np.float32)
    quarter_turns = cp.full(chunk, np.pi / 2, np.float32)
    worst_cos = worst_sin = 0.0
    for start in range(0, 2**32, chunk):
        x = (cp.arange(chunk, dtype=np.uint32) + np.uint32(start)).view(np.float32)
        finite, exact = cp.isfinite(x), x.astype(np.float64)
        cos, sin = cos_plus_sin(x, zeros), cos_plus_sin(quarter_turns, x)
        assert (cp.isnan(cos) != finite).all()
        assert (cp.isnan(sin) != finite).all()
        worst_cos = max(worst_cos, float(cp.where(finite, abs(cos - cp.cos(exact)), 0).max()))
        worst_sin = max(worst_sin, float(cp.where(finite, abs(sin - cp.sin(exact)), 0).max()))
    print(f"largest errors: cos {worst_cos:.2e}, sin {worst_sin:.2e}")
    assert worst_cos + worst_sin + np.finfo(np.float32).eps <= 1e-6  # eps: rounding their sum


@pytest.mark.huge
@pytest.mark.parametrize("offset", [0, 1])
def test_more_elements_than_an_int_can_count(offset):
    n, ends = 2**31 + 1027, angles(5000)
    if cp.cuda.Device().mem_info[1] < 5 * n:
        pytest.skip("needs 11 GB of GPU memory")
    x = cp.zeros(n + offset, np.float32)[offset:]
    x[:5000] = x[-5000:] = cp.asarray(ends)
    cos_plus_sin(x, x, out=x)
    assert_right(x[:5000], ends, ends)
    assert_right(x[-5000:], ends, ends)
    assert abs(x[5000:-5000:1001] - 1).max() <= 1e-6
