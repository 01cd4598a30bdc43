"""Other people's words, and errors, made fit to show."""

import html
import re

CRASHED = (
    "the GPU has crashed (usually because code read or wrote far out of bounds), and stays "
    "unusable until you restart the notebook's kernel"
)
NO_CODE = "this build of PyTorch has no code for your GPU: run `cpu-vs-gpu doctor`"
# From CUDA, from PyTorch on the CPU and on Apple's GPU, and from OpenCL.
_OUT_OF_MEMORY = (
    *("OutOfMemory", "can't allocate memory", "backend out of memory"),
    *("MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_HOST_MEMORY"),
)


def as_text(text: object) -> str:
    """Escape for a notebook's HTML, where a pair of dollar signs would start a formula."""
    return html.escape(str(text)).replace("$", "<span>$</span>")


def as_spreadsheet_text(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and re.match(r" *[-=+@\t\r]", value)
    return f"'{value}" if is_formula else value


def small_print(*lines: str) -> str:
    return f'<p style="opacity:.75;font-size:90%">{"<br>".join(map(as_text, lines))}</p>'


def describe_error(error: BaseException) -> str:
    text = f"{type(error).__name__}: {' '.join(str(error).split())[:240]}".removesuffix(": ")
    if isinstance(error, MemoryError) or any(words in text for words in _OUT_OF_MEMORY):
        return f"out of memory ({text})"
    if "CUDA error: no kernel image" in text:  # CuPy words it differently
        return NO_CODE
    return text
