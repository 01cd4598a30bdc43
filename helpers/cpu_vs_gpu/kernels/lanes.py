"""How a chunk gets from NumPy to the GPU and back, through pinned memory, for `stream_map`."""

from typing import Any

import numpy as np

from ..hardware import cupy as cp
from . import host_copy

_MOST_STAGED = 2**25  # bytes: pinned memory is scarce, and a result may dwarf its input


class Lane:
    """One chunk's way there and back. Each step may start only after the one before it."""

    def __init__(self, rows: int, sample_in: Any, sample_out: Any) -> None:
        """Room for `rows` rows like those of the samples."""
        self._gpu_in = cp.empty((rows, *sample_in.shape[1:]), sample_in.dtype)
        self._gpu_out = cp.empty((rows, *sample_out.shape[1:]), sample_out.dtype)
        self._pinned_in, self._pinned_out = (
            _shaped_like(array, cp.cuda.alloc_pinned_memory(array.nbytes))
            for array in (self._gpu_in, self._gpu_out)
        )
        self._last_step = cp.cuda.Event(disable_timing=True)

    def upload(self, rows: np.ndarray, upload: Any, compute: Any) -> Any:
        """Queue the copy to the GPU. Work queued on `compute` from now on sees the chunk."""
        staged, chunk = self._pinned_in[: len(rows)], self._gpu_in[: len(rows)]
        host_copy.copy(staged, rows)
        chunk.set(staged, stream=upload)
        self._last_step.record(upload)
        compute.wait_event(self._last_step)
        return chunk

    def download(self, result: Any, compute: Any, download: Any) -> None:
        """Queue the copy of `result` back to pinned memory, for when `compute` has made it."""
        # A copy of our own: `result` may have gaps, or be a buffer that the next chunk reuses.
        kept = self._gpu_out[: len(result)]
        kept[...] = result
        self._last_step.record(compute)
        download.wait_event(self._last_step)
        kept.get(stream=download, out=self._pinned_out[: len(result)], blocking=False)
        self._last_step.record(download)

    @property
    def has_arrived(self) -> bool:
        return self._last_step.done

    def unload(self, target: np.ndarray) -> None:
        """Wait for the result, and copy it out of pinned memory."""
        self._last_step.synchronize()
        host_copy.copy(target, self._pinned_out[: len(target)])


def send(rows: np.ndarray) -> tuple[Any, Any]:
    """The rows on the GPU, in one piece, and a buffer to keep until the current stream is done."""
    on_gpu = cp.ndarray(rows.shape, rows.dtype.newbyteorder("="))
    if (size := rows.nbytes) > _MOST_STAGED:
        on_gpu.set(np.ascontiguousarray(rows, on_gpu.dtype))
        return on_gpu, None
    pinned = cp.cuda.alloc_pinned_memory(size)
    host_copy.copy(_shaped_like(on_gpu, pinned), rows)
    on_gpu.data.copy_from_host_async(pinned.ptr, size)  # quicker to queue than `set`
    return on_gpu, pinned


def fetch(result: Any, target: np.ndarray, pinned: Any) -> None:
    """Copy a result back, in one piece, through the buffer from `send` if it fits there."""
    if (size := result.nbytes) <= _MOST_STAGED:
        if pinned is None or pinned.size() < size:
            pinned = cp.cuda.alloc_pinned_memory(size)
        result = cp.ascontiguousarray(result)
        result.data.copy_to_host_async(pinned.ptr, size)
        staged = _shaped_like(result, pinned)
        cp.cuda.get_current_stream().synchronize()
        host_copy.copy(target, staged)
    elif target.flags.c_contiguous and target.dtype == result.dtype:
        result.get(out=target)
    else:
        np.copyto(target, result.get())


def _shaped_like(array: Any, pinned: Any) -> np.ndarray:
    return np.ndarray(array.shape, array.dtype, pinned)
