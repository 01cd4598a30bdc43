"""Greedy decoding of a Llama-style model on all the CPU's cores: runs `cpu_stages.py`."""

import ctypes
import operator
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..hardware import usable_cores
from .checkpoint import Checkpoint, check_settings, checked_prompt
from .cpu_plan import LOGITS, ROWS, TOPS, Plan, aligned, rounded_up


class CpuDecoder:
    """A copy of `weights` in 16, 8 or 4 bits, with a cache for `context` positions.

    `weights` are named as in a Hugging Face Llama checkpoint. `logits` holds the scores behind the
    latest token. A token reads `nbytes` of weights, on `threads` threads: by default, one a core.
    """

    def __init__(
        self,
        weights: Mapping[str, Any],
        *,
        heads: int,
        rope_theta: float,
        eps: float = 1e-5,
        bits: int = 16,
        context: int = 1024,
        threads: int | None = None,
    ) -> None:
        check_settings(bits, context, rope_theta, eps)
        self.threads = usable_cores() if threads is None else operator.index(threads)
        if self.threads < 1:
            raise ValueError(f"threads must be 1 or more, not {threads}.")
        model = Checkpoint(weights, heads)
        self.bits, self.context = int(bits), int(context)
        plan = Plan(model, dict(weights), self.bits, self.threads)
        self.nbytes, self._pool = plan.nbytes, ThreadPoolExecutor(self.threads)

        size, room = model.head_size, rounded_up(self.context)
        angles = np.outer(np.arange(context), float(rope_theta) ** -(np.arange(0, size, 2) / size))
        turns = np.hstack([np.cos(angles), np.sin(angles)]).astype("float32")
        longest = rounded_up(max(model.width, model.hidden, model.heads * size, room + ROWS))
        vectors = aligned((TOPS + 1, rounded_up(max(longest, model.vocabulary))))
        cache = aligned((model.layers, 2, model.kv_heads, room * size))
        cache.fill(0)  # takes its page faults now, and not during a text
        self.logits = vectors[LOGITS, : model.vocabulary]
        self._tokens = np.zeros(context + 1, "int64")
        self._arguments = (
            *(plan.stages, (self.bits, model.width, model.heads, model.vocabulary, float(eps))),
            *plan.pack(self._pool),
            *(turns, cache, vectors, self._tokens, aligned((self.threads, 4, longest))),
        )

    def generate(self, prompt: Iterable[int], count: int) -> list[int]:
        """The `count` tokens that follow `prompt`, which is itself read a token at a time."""
        tokens, steps = checked_prompt(prompt, count, len(self.logits), self.context)
        self._tokens[: len(tokens)] = tokens
        self._run(np.arange(steps), len(tokens))
        return self._tokens[len(tokens) : steps + 1].tolist()

    def step(self, position: int, repeats: int = 1) -> None:
        """For timing: do one token's work at `position`, on whatever the cache holds.

        The threads are woken once for all the `repeats`, as they are for a whole text.
        """
        if not 0 <= operator.index(position) < self.context:
            raise ValueError(f"position must be from 0 to {self.context - 1}, not {position}.")
        self._run(np.full(repeats, position, "int64"), 0)

    def _run(self, positions: Any, prompt_length: int) -> None:
        from .cpu_stages import STOPPED, run  # imports numba

        counters, helpers, passed = aligned(((self.threads + 1) * ROWS,), "int64"), [], 0
        shared: Any = prompt_length, counters, _give_way(), *self._arguments
        run(0, positions[:0], 0, *shared)  # the first call compiles, on this thread alone
        try:
            for thread in range(1, self.threads):
                helpers.append(self._pool.submit(run, thread, positions, 0, *shared))
            # This thread returns to Python after each token, so that an interrupt is noticed.
            for position in positions[:, None]:
                passed = run(0, position, passed, *shared)
        finally:
            counters[0] = STOPPED
            for helper in helpers:
                if not helper.cancel():
                    helper.result()


def _give_way() -> int | None:
    """The address of the system's function that offers this thread's core to another."""
    if sys.platform == "win32":
        return ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value
    return ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value
