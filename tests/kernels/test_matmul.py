from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_card import SimulatedCard

from cpu_vs_gpu.hardware import cupy as cp
from cpu_vs_gpu.kernels import matmul, product


def whole_numbers(*shape):
    """Their products are exact in float32, so any difference is a fault."""
    return np.random.default_rng(shape).integers(-8, 9, shape).astype("float32")


def named(tile):
    return "-".join(map(str, tile[:7]))


def ragged(tile):
    """Two tiles each way, and a span of three slices and a short one."""
    extra = 4 if tile.width == 4 else 3
    m, k, n = tile.rows + 1, 4 * tile.depth + extra, tile.columns + extra
    return whole_numbers(m, k), whole_numbers(k, n), 3 * tile.depth


@pytest.mark.parametrize("tile", [product._TILES[0], *product._TILES[-3::2]], ids=named)
def test_the_template_is_sound_on_the_simulator(monkeypatch, tile):
    monkeypatch.setattr(product, "cp", SimulatedCard(monkeypatch))
    a, b, span = ragged(tile)
    np.testing.assert_array_equal(product._multiply(a, b, tile, span), a @ b)


@pytest.mark.parametrize("sms", [40, 132])
@given(st.tuples(*[st.integers(1, 2**16)] * 3))
def test_every_plan_can_be_launched(sms, shape):
    m, k, n = shape
    with patch.object(product, "cp", Mock()) as card:
        card.cuda.Device().attributes = {"MultiProcessorCount": sms}
        tile, span = product._plan.__wrapped__(m, k, n, False, 0)
    assert tile.width == 1 and span % tile.depth == 0
    assert tile.rows * tile.columns * tile.teams == 128 * tile.my_rows * tile.my_columns
    assert span >= k or -(-k // span) * m * n * 4 <= 2**26  # the parts take little memory


@pytest.mark.gpu
@pytest.mark.parametrize("tile", product._TILES, ids=named)
def test_every_tile_with_and_without_a_split(tile):
    a, b, span = ragged(tile)
    for each in span, 2 * span:
        result = product._multiply(cp.asarray(a), cp.asarray(b), tile, each)
        np.testing.assert_array_equal(result.get(), a @ b)


@pytest.mark.gpu
@given(st.tuples(*[st.integers(0, 150)] * 3), st.integers(0, 4))
def test_any_shape_and_offset(shape, offset):
    m, n, k = shape
    line, b = whole_numbers(offset + m * k), whole_numbers(k, n)
    result = matmul(cp.asarray(line)[offset:].reshape(m, k), cp.asarray(b))
    np.testing.assert_array_equal(result.get(), line[offset:].reshape(m, k) @ b, strict=True)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "shape",
    [
        (1500, 1412, 36),
        (1501, 1411, 13),
        (1, 9000, 4),
        (9000, 1, 1),
        (3, 2, 65_537),
        (99, 40, 9001),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_large_tiles_thin_matrices_and_either_layout(shape, order):
    m, n, k = shape
    a, b = whole_numbers(m, k), whole_numbers(k, n)
    result = matmul(cp.asarray(a, order=order), cp.asarray(b, order=order))
    np.testing.assert_array_equal(result.get(), a @ b)


@pytest.mark.gpu
def test_an_infinity_stays_in_its_own_row():
    a = np.ones((5, 3), "float32")
    a[4, 2] = np.inf
    result = matmul(cp.asarray(a), cp.ones((3, 7), "float32")).get()
    assert (result[:4] == 3).all() and (result[4] == np.inf).all()


@pytest.mark.gpu
def test_mistakes_are_named():
    square, long = cp.ones((2, 2), "float32"), cp.empty((1, 2**24), "float32")
    for a, b, words in [
        (square, cp.ones((3, 2), "float32"), r"\(m, k\) and \(k, n\)"),
        (square[0], square, "must have shapes"),
        (square, cp.ones((2, 2)), "b must be float32"),
        (square.get(), square, "a must be a CuPy array"),
        (long, long.T, "takes up to"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            matmul(a, b)
