"""Work on images at the CPU's best: compiled, in vector instructions, and on every core."""

from typing import Any

import numba
import numpy as np

from .all_cores import on_all_cores
from .cpu_instructions import LANES, load, multiply_add, prefetch, store, use_widest_vectors, zeros
from .past_cache import BEYOND_THE_CACHE, write_past_cache

_CHUNK, _STREAMS, _RUN = 2**16, 4, 512  # pixels of a chunk, its quarters, and one turn of each
_STRIP = 4 * LANES  # sums that stay in registers


def minmax(image: np.ndarray) -> tuple[Any, Any]:
    """The smallest and the largest pixel of a uint8 array."""
    if image.dtype != "uint8" or not image.size:
        raise ValueError("image must be a uint8 array with at least one pixel.")
    found = np.empty((2, -(-image.size // _CHUNK)), "uint8")
    on_all_cores(_minmax_of_chunks, found.shape[1], image.ravel(), found, least=8)
    return _combined(found)


def sobel(image: np.ndarray, gx: np.ndarray, gy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill the int16 arrays `gx` and `gy` with a uint8 image's gradients, as `cv2.Sobel` does."""
    if image.dtype != "uint8" or image.ndim != 2 or not image.size:
        raise ValueError("image must be a 2-D uint8 array with at least one pixel.")
    _check_outputs("int16", image.shape, gx, gy)
    arrays = np.ascontiguousarray(image), gx.ravel(), gy.ravel()
    on_all_cores(_sobel_rows, len(image), *arrays, least=2**16 // image.shape[1])
    return gx, gy


def correlate(image: np.ndarray, mask: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill `out` with the weighted sum at each place where the whole mask is inside the image."""
    if not image.ndim == mask.ndim == 2 or not (mask.size and out.size):
        raise ValueError("image and mask must be 2-D, and the mask must fit inside the image.")
    _check_outputs("float32", (len(image) - len(mask) + 1, len(image.T) - len(mask.T) + 1), out)
    image, mask = np.ascontiguousarray(image, "float32"), np.ascontiguousarray(mask, "float32")
    least = 2**19 // (mask.size * out.shape[1])
    on_all_cores(_correlate_rows, len(out), image, mask, out, least=least)
    return out


def _check_outputs(dtype: str, shape: tuple[int, ...], *arrays: np.ndarray) -> None:
    if not all(x.dtype == dtype and x.shape == shape and x.flags.carray for x in arrays):
        raise ValueError(f"An output must be a contiguous {dtype} array of shape {shape}.")


@numba.njit(nogil=True)
def _minmax_of_chunks(first: int, last: int, pixels: Any, found: Any) -> None:
    """A core reads memory faster from several places at once."""
    use_widest_vectors()
    for chunk in range(first, last):
        start, quarter = chunk * _CHUNK, _CHUNK // _STREAMS
        low = high = pixels[start]
        if start + _CHUNK > pixels.size:
            for i in range(start, pixels.size):
                low, high = min(low, pixels[np.uint64(i)]), max(high, pixels[np.uint64(i)])
        else:
            for turn in range(start, start + quarter, _RUN):
                ahead = 4 * _RUN if turn + 4 * _RUN < start + quarter else 4 * _RUN + 3 * quarter
                for at in range(turn, turn + _CHUNK, quarter):
                    for line in range(0, _RUN, 64):
                        prefetch(pixels, at + ahead + line)
                    for i in range(_RUN):
                        pixel = pixels[np.uint64(at + i)]  # unsigned: no test for a negative index
                        low, high = min(low, pixel), max(high, pixel)
        found[0, chunk], found[1, chunk] = low, high


@numba.njit
def _combined(found: Any) -> Any:
    low = high = found[0, 0]
    for chunk in range(found.shape[1]):
        low, high = min(low, found[0, chunk]), max(high, found[1, chunk])
    return low, high


@numba.njit(inline="always")
def _smooth(a: Any, b: Any, c: Any) -> Any:
    return np.int16(np.int16(a) + 2 * np.int16(b) + np.int16(c))


@numba.njit(nogil=True)
def _sobel_rows(top: int, bottom: int, image: Any, gx: Any, gy: Any) -> None:
    use_widest_vectors()
    (height, width), is_large = image.shape, 2 * gx.nbytes >= BEYOND_THE_CACHE
    spare = np.empty((2, width), np.int16)
    for y in range(top, bottom):
        a, b, c = image[abs(y - 1) % height], image[y], image[y + 1 if y + 1 < height else y - 1]
        across, down = (spare[0], spare[1]) if is_large else (gx[y * width :], gy[y * width :])
        for x in range(width - 2):  # with no border cases inside, these loops are vectorised
            across[x + 1] = _smooth(a[x + 2], b[x + 2], c[x + 2]) - _smooth(a[x], b[x], c[x])
        for x in range(width - 2):
            down[x + 1] = _smooth(c[x], c[x + 1], c[x + 2]) - _smooth(a[x], a[x + 1], a[x + 2])
        for x, inner in (0, min(1, width - 1)), (width - 1, max(width - 2, 0)):
            across[x] = 0
            down[x] = _smooth(c[inner], c[x], c[inner]) - _smooth(a[inner], a[x], a[inner])
        if is_large:
            write_past_cache(gx, y * width, across, width)
            write_past_cache(gy, y * width, down, width)


@numba.njit(nogil=True, fastmath={"contract"})
def _correlate_rows(top: int, bottom: int, image: Any, mask: Any, out: Any) -> None:
    width, stride = out.shape[1], image.shape[1]
    for y in range(top, bottom):
        if width < _STRIP:
            for x in range(width):
                total = 0.0
                for i, j in np.ndindex(mask.shape):
                    total += mask[i, j] * image[y + i, x + j]
                out[y, x] = total
            continue
        for left in range(0, width, _STRIP):
            x = min(left, width - _STRIP)  # the last strip overlaps the one before it
            a = b = c = d = zeros()
            for i in range(mask.shape[0]):
                for j in range(mask.shape[1]):
                    at, weight = (y + i) * stride + x + j, mask[i, j]
                    a = multiply_add(a, load(image, at), weight)
                    b = multiply_add(b, load(image, at + LANES), weight)
                    c = multiply_add(c, load(image, at + 2 * LANES), weight)
                    d = multiply_add(d, load(image, at + 3 * LANES), weight)
            for part, sums in enumerate((a, b, c, d)):
                store(out, y * width + x + part * LANES, sums)
