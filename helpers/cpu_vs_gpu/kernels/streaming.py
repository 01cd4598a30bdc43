"""A NumPy array through a GPU function in chunks, with copies and computing overlapped."""

import operator
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..hardware import cupy as cp
from .lanes import Lane, fetch, send

Function = Callable[[Any], Any]

_LANES = 3  # chunks under way at once: one going up, one coming down, one with the CPU
_FEWEST_CHUNKS = 8  # for the overlap to pay
_SMALLEST_CHUNK = 8 * 2**20  # bytes: queuing a chunk costs the same whatever its size


def stream_map(
    fn: Function, array: np.ndarray, out: np.ndarray | None = None, *, chunk_bytes: int = 16 * 2**20
) -> np.ndarray:
    """`fn(array)`, computed on the GPU a chunk of rows at a time: NumPy in, NumPy out.

    `fn` takes a CuPy array of consecutive rows (slices along axis 0) and returns a CuPy array
    with as many rows, each depending only on its own input row. It may change the dtype and the
    shape of a row. It is called in row order, on the caller's thread and current stream.

    `out` receives the result and may be `array` itself. Reusing one is faster, because fresh
    memory costs page faults. If `fn` raises, `out` is left partly written and nothing runs on.

    At most 3 chunks of `chunk_bytes` and their results are under way (two rows, if rows are
    larger than that allows), so the array may be larger than the GPU's memory. An array smaller
    than one chunk goes whole, which is faster at that size.
    """
    _check_arguments(fn, array, out, chunk_bytes)
    try:
        # Only running `fn` tells how large its results are, so a large array sends one row ahead.
        ahead = len(array) if array.nbytes < chunk_bytes else 1
        first, pinned = send(array[:ahead])
        first_result = _apply(fn, first)
        out = _output_for(array, first_result, out)
        if ahead < len(array):
            first_result = first_result.copy()  # fn may reuse its buffer
            if _overwrites_other_rows(array, out):
                array = array.copy()
            _pipeline(fn, array[ahead:], out[ahead:], first, first_result, chunk_bytes)
        fetch(first_result, out[:ahead], pinned)
    except BaseException:
        cp.cuda.get_current_stream().synchronize()
        raise
    return out


def _pipeline(
    fn: Function,
    array: np.ndarray,
    out: np.ndarray,
    sample_in: Any,
    sample_out: Any,
    chunk_bytes: int,
) -> None:
    """The CPU serves pinned buffers while three streams upload, compute and download."""
    rows, lane_count = _plan(len(array), max(sample_in.nbytes, sample_out.nbytes), chunk_bytes)
    chunks = [slice(start, start + rows) for start in range(0, len(array), rows)]
    free = [Lane(rows, sample_in, sample_out) for _ in chunks[:lane_count]]
    under_way: deque[tuple[Lane, slice]] = deque()
    compute = cp.cuda.get_current_stream()
    upload, download = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
    compute.synchronize()  # queued work may still use the memory that the pool gave the lanes

    def finish_oldest() -> None:
        lane, chunk = under_way.popleft()
        free.append(lane)
        lane.unload(out[chunk])

    with ExitStack() as cleanup:
        # However this block ends, the buffers must outlive every copy that uses them.
        for stream in (download, compute, upload):
            cleanup.callback(stream.synchronize)
        for chunk in chunks:
            # A result that has only just arrived is still in the CPU's cache.
            if not free or (under_way and under_way[0][0].has_arrived):
                finish_oldest()
            lane = free.pop()
            under_way.append((lane, chunk))
            result = _apply(fn, lane.upload(array[chunk], upload, compute))
            _require_same_rows(result, sample_out)
            lane.download(result, compute, download)
        while under_way:
            finish_oldest()


def _plan(total_rows: int, row_bytes: int, chunk_bytes: int) -> tuple[int, int]:
    """Rows per chunk, and the number of lanes."""
    row_bytes = max(row_bytes, 1)
    wanted = min(chunk_bytes, max(total_rows * row_bytes // _FEWEST_CHUNKS, _SMALLEST_CHUNK))
    rows = min(max(wanted // row_bytes, 1), total_rows)
    return rows, min(max(_LANES * chunk_bytes // (rows * row_bytes), 2), _LANES)


def _apply(fn: Function, chunk: Any) -> Any:
    result = fn(chunk)
    if not isinstance(result, cp.ndarray):
        raise TypeError(f"fn must return one CuPy array, not {type(result).__name__}.")
    if result.shape[:1] != chunk.shape[:1]:
        raise ValueError(
            f"fn must keep the number of rows, but turned a chunk of shape {chunk.shape} into "
            f"{result.shape}. stream_map is for elementwise or row-wise work."
        )
    return result


def _require_same_rows(result: Any, sample: Any) -> None:
    if result.shape[1:] != sample.shape[1:] or result.dtype != sample.dtype:
        raise ValueError(
            f"fn must return the same kind of row for every chunk, but gave {sample.dtype} rows "
            f"of shape {sample.shape[1:]}, then {result.dtype} rows of shape {result.shape[1:]}."
        )


def _check_arguments(fn: Any, array: Any, out: Any, chunk_bytes: int) -> None:
    if not callable(fn):
        raise TypeError("stream_map needs the function first: stream_map(fn, array).")
    for name, value in (("array", array), ("out", array if out is None else out)):
        if not isinstance(value, np.ndarray) or isinstance(value, np.ma.MaskedArray):
            kind = type(value)
            raise TypeError(
                f"{name} must be a plain NumPy array, not {kind.__module__}.{kind.__name__}."
            )
    if array.dtype.kind not in "biufc":
        raise TypeError(f"array must hold numbers or booleans, not {array.dtype}.")
    if array.ndim == 0:
        raise ValueError("array must have at least one axis to cut into chunks.")
    if out is not None and not out.flags.writeable:
        raise ValueError("out is read-only.")
    if operator.index(chunk_bytes) < 1:
        raise ValueError(f"chunk_bytes must be positive, not {chunk_bytes}.")


def _output_for(array: np.ndarray, sample: Any, out: np.ndarray | None) -> np.ndarray:
    shape = (len(array), *sample.shape[1:])
    if out is None:
        return np.empty(shape, sample.dtype)
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}.")
    if out.dtype != sample.dtype and not np.can_cast(sample.dtype, out.dtype, "same_kind"):
        raise TypeError(f"out is {out.dtype}, which cannot hold fn's {sample.dtype} result.")
    return out


def _overwrites_other_rows(array: np.ndarray, out: np.ndarray) -> bool:
    """In place is safe, as a row is read before it is written; a shifted overlap is not."""
    layouts = {(a.ctypes.data, a.shape, a.strides, a.itemsize) for a in (array, out)}
    return len(layouts) == 2 and np.may_share_memory(array, out)
