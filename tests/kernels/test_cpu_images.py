"""The CPU's side of the races on images, against OpenCV and NumPy."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cpu_vs_gpu.kernels import cpu_images

sides = st.integers(1, 150)


@settings(deadline=None)
@given(size=st.integers(1, 2**21), low=st.floats(0, 1), high=st.floats(0, 1))
@example(size=2**20, low=0, high=1)
def test_minmax_finds_a_single_pixel_anywhere(size, low, high):
    image = np.full(size, 100, "uint8")
    image[int(low * (size - 1))], image[int(high * (size - 1))] = 3, 250
    assert cpu_images.minmax(image) == (image.min(), 250)


@settings(deadline=None)
@given(height=sides, width=sides, offset=st.integers(0, 32))
@example(height=2900, width=2901, offset=5)  # its results are written past the cache
def test_sobel_equals_opencv_and_writes_nothing_else(height, width, offset):
    image = np.random.default_rng(0).integers(0, 256, (height, width), dtype="uint8")
    memory = np.full((2, image.size + 64), 5000, "int16")
    gx, gy = (row[offset : offset + image.size].reshape(image.shape) for row in memory)
    cpu_images.sobel(image, gx, gy)
    assert np.array_equal(gx, cv2.Sobel(image, cv2.CV_16S, 1, 0))
    assert np.array_equal(gy, cv2.Sobel(image, cv2.CV_16S, 0, 1))
    assert (memory == 5000).sum() == 2 * 64


@settings(deadline=None)
@given(height=sides, width=sides, mask_shape=st.tuples(st.integers(1, 9), st.integers(1, 9)))
@example(height=150, width=129, mask_shape=(9, 9))
def test_correlate_equals_a_sum_over_each_window(height, width, mask_shape):
    rng = np.random.default_rng(0)
    image = rng.random((height + mask_shape[0] - 1, width + mask_shape[1] - 1), "float32")
    mask, memory = rng.random(mask_shape, "float32"), np.full((height + 1, width), np.nan, "f4")
    windows = np.lib.stride_tricks.sliding_window_view(image, mask_shape)
    result = cpu_images.correlate(image, mask, memory[:-1])
    np.testing.assert_allclose(result, np.tensordot(windows, mask.astype(float)), rtol=1e-5)
    assert np.isnan(memory[-1]).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda image: cpu_images.minmax(image[:0]),
        lambda image: cpu_images.minmax(image / 2),
        lambda image: cpu_images.sobel(image, *np.empty((2, 8, 7), "int16")),
        lambda image: cpu_images.sobel(image, *np.empty((2, 8, 16), "int16")[..., ::2]),
        lambda image: cpu_images.correlate(image, np.ones((3, 3)), np.empty((8, 8), "float32")),
        lambda image: cpu_images.correlate(image, np.ones((9, 9)), np.empty((0, 0), "float32")),
    ],
)
def test_an_array_that_would_be_misread_is_refused(call):
    with pytest.raises(ValueError, match="must be"):
        call(np.ones((8, 8), "uint8"))
