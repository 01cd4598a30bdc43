"""Ctrl-C, for code that would lose it or leave something half done."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(action: Callable[[], object] = lambda: None) -> Iterator[list[int]]:
    """Ctrl-C only calls `action`. However the block then ends, it raises KeyboardInterrupt.

    The list that this yields is empty until then.
    """
    presses: list[int] = []

    def pressed(number: int, _frame: object) -> None:
        presses.append(number)
        action()

    usual = signal.signal(signal.SIGINT, pressed)
    try:
        yield presses
    finally:
        signal.signal(signal.SIGINT, usual)
        if presses:
            raise KeyboardInterrupt from None


def stop() -> None:
    raise KeyboardInterrupt
