"""Keeps PyTorch's compiler off during a trace, because it would compile the tracer's hooks too."""

import functools
import sys
from typing import Any

import torch

from .ledger import Ledger, current
from .libraries import Hooks


def keep_the_compiler_out(hooks: Hooks, ledger: Ledger) -> None:
    """For code compiled earlier, or by a library. `show_a_gpu` answers the user's own calls."""

    @functools.cache
    def switch_off() -> None:
        from torch._dynamo import eval_frame

        def noting(callback: Any) -> Any:
            ledger.asked_to_compile |= callback not in (None, False)
            return choose(callback)

        choose = eval_frame._callback_from_stance
        hooks.wrap(eval_frame, "_callback_from_stance", noting)
        hooks.enter_context(torch.compiler.set_stance("force_eager"))

    def compiling(*args: Any, **options: Any) -> Any:
        if current.ledger is not ledger:
            return real(*args, **options)
        with ledger.unseen():
            switch_off()
            return real(*args, **options)

    real = torch.compile
    hooks.wrap(torch, "compile", compiling)
    if "torch._dynamo" in sys.modules:  # importing it takes seconds
        switch_off()
