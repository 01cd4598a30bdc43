import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cpu_vs_gpu as lab
from cpu_vs_gpu.hardware import cupy as cp
from cpu_vs_gpu.kernels import matvec, quantize, quantized

each_width = pytest.mark.parametrize("bits", [8, 4])


def noise(*shape, scale=1.0):
    return (np.random.default_rng(shape).standard_normal(shape) * scale).astype("float16")


def assert_is_product(result, weights, x):
    exact = weights.astype("float64") @ x.astype("float64")
    slack = 1e-5 * (abs(weights).astype("float64") @ abs(x)) + 1e-7
    assert result.dtype == "float16" and result.shape == exact.shape
    assert (abs(result - exact) <= 1e-3 * abs(exact) + slack).all()


@each_width
@given(st.integers(0, 20), st.integers(0, 300), st.sampled_from([0, 1e-6, 1e-3, 1, 1e4]))
def test_each_weight_is_within_half_a_step(bits, rows, columns, scale):
    weights = noise(rows, columns, scale=scale)
    packed = quantize(weights, bits)
    steps = np.repeat(packed.scales.astype("float32"), 128, axis=1)[:rows, :columns]
    assert (abs(packed.unpack() - weights) <= 0.501 * steps).all()
    assert (
        steps.max(initial=0)
        <= 1.01 * float(abs(weights).max(initial=0)) / (2 ** (bits - 1) - 1) + 2e-7
    )


@pytest.mark.parametrize(
    ("bits", "rows", "columns", "busy", "chosen"),
    [
        (8, 19, 72, 2**16, "8, 1, 8, 128"),
        (4, 67, 200, 1, "4, 4, 8, 128"),
        (4, 19, 2440, 1, "4, 4, 32, 128"),
        (4, 3, 2440, 2**16, "4, 1, 128, 128"),
        (8, 3, 8712, 1, "8, 4, 512, 512"),
    ],
)
def test_the_kernel_is_sound_on_the_simulator(monkeypatch, bits, rows, columns, busy, chosen):
    monkeypatch.setattr(quantized, "_BUSY", busy)
    packed, x = quantize(noise(rows, columns), bits), noise(columns)
    kernel, grid, block, sizes = quantized._plan.__wrapped__(rows, columns, bits)
    assert kernel.name == f"matvec<{chosen}>"
    source = "#define __fmaf_ieee_rn fmaf\n" + kernel.source  # a CPU keeps subnormals anyway
    y = np.full(rows, np.nan, "float16")
    args = packed.codes, packed.block_scales, x, y, *sizes
    assert lab.cuda_kernel(source, kernel.name).simulate(grid, block, args).faults == []
    assert_is_product(y, packed.unpack(), x)


@pytest.mark.parametrize(
    ("weights", "bits", "words"),
    [
        (noise(2, 2), 3, "8 or 4"),
        (noise(4), 8, "2-D float16"),
        (np.ones((2, 2)), 8, "2-D float16"),
        (np.float16([[1, np.nan]]), 4, "finite"),
        (np.float16([[1, np.inf]]), 4, "finite"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_what_cannot_be_quantized_is_named(weights, bits, words):
    with pytest.raises(ValueError, match=words):
        quantize(weights, bits)


@pytest.mark.gpu
@each_width
@pytest.mark.parametrize("shape", [(1, 1), (0, 8), (3, 0), (17, 576), (33, 1001), (250, 9216)])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1, 1e-4), (8, 1e4)])
def test_any_shape_offset_and_magnitude(bits, shape, offset, scale):
    line = noise(offset + shape[1], scale=scale)
    packed = quantize(cp.asarray(noise(*shape, scale=0.005)), bits)
    result = matvec(packed, cp.asarray(line)[offset:])
    assert_is_product(result.get(), packed.unpack().get(), line[offset:])


@pytest.mark.gpu
@each_width
@pytest.mark.parametrize("rows", [37, 601, 2_101, 8_301, 33_001])
@pytest.mark.parametrize("columns", [100, 500, 2_000, 4_200])
def test_every_kind_of_team(bits, rows, columns):
    rng = cp.random.default_rng(0)
    packed = quantize(rng.standard_normal((rows, columns), "float32").astype("float16"), bits)
    x = cp.asarray(noise(columns))
    assert_is_product(matvec(packed, x), packed.unpack(), x)


@pytest.mark.gpu
def test_mistakes_are_named():
    weights, x = cp.ones((2, 8), "float16"), cp.ones(8, "float16")
    for packed, vector, words in [
        (weights, x, "what quantize"),
        (quantize(weights.get(), 8), x, "of a CuPy array"),
        (quantize(weights, 8), x[1:], r"shape \(8,\)"),
        (quantize(weights, 8), cp.ones(8), "x must be float16"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            matvec(packed, vector)
