"""What an output is and which code made it, in its metadata for `refresh` and the exports."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from IPython import get_ipython

_KEY, _STAMP_KEY = "cpu_vs_gpu", "cpu_vs_gpu_code"
_COMMENT_OR_SPACE = re.compile(r"(?m)^[ \t]*(# .*)?\n|[ \t]+$")
# A cell that only asks a question, so that no other cell's result depends on it.
_PREDICTION = re.compile(r"\w+ = lab\.predict\(.*(\n[ )].*)*\n")


@dataclass(frozen=True)
class Role:
    """The names of its subclasses, and their fields, are saved in notebooks."""


@dataclass(frozen=True)
class Question(Role):
    question: str
    options: list[str]


@dataclass(frozen=True)
class Reveal(Role):
    """`measured` and `best` are written as the options are, or None if nothing was measured."""

    question: str
    measured: str | None
    best: str | None


@dataclass(frozen=True)
class Sliders(Role):
    """`panel` counts the panels that the kernel has made, so it changes if a cell is run again."""

    panel: int
    names: list[str]


@dataclass(frozen=True)
class PanelPart(Role):
    panel: int
    part: str  # "chart" or "caption"


@dataclass(frozen=True)
class NotebookOnly(Role):
    """A widget's style sheet, or a question's buttons: a web page has its own."""


@dataclass(frozen=True)
class FoldLabel(Role):
    """What JupyterLab shows in place of a cell's folded outputs."""


_BY_NAME = {kind.__name__: kind for kind in Role.__subclasses__()}


def as_metadata(role: Role | None) -> dict[str, Any]:
    return {_KEY: {"role": type(role).__name__} | asdict(role)} if role else {}


def role_of(output: Mapping[str, Any]) -> Role | None:
    """None for an ordinary output, which is shown as it is."""
    facts = dict(output.get("metadata", {}).get(_KEY, {}))
    kind = _BY_NAME.get(facts.pop("role", None))
    return kind(**facts) if kind else None


def panels_of(cell: Mapping[str, Any]) -> list[int]:
    roles = map(role_of, cell.get("outputs", []))
    return [role.panel for role in roles if isinstance(role, Sliders)]


def stamp(sources: Sequence[str]) -> str:
    """A checksum of a cell's code, which is the last, and of all that was run before it.

    It starts afresh when the first cell is run again, as it is by a second Run All.
    """
    code = [text for each in sources if (text := _COMMENT_OR_SPACE.sub("", each + "\n"))] or [""]
    start = max(index for index, text in enumerate(code) if text == code[0])
    before = [text for text in code[start:-1] if not _PREDICTION.fullmatch(text)]
    return hashlib.sha256("".join([*before, code[-1]]).encode()).hexdigest()[:10]


def stamp_of(output: Mapping[str, Any]) -> str | None:
    return output.get("metadata", {}).get(_STAMP_KEY)


def cells_run() -> list[str]:
    return get_ipython().history_manager.input_hist_raw[1:]


def _add_stamp(message: dict[str, Any]) -> dict[str, Any]:
    if message["msg_type"] == "display_data":  # an update may come from any later cell
        content = message["content"]
        content["metadata"] = content["metadata"] | {_STAMP_KEY: stamp(cells_run())}
    return message


if hasattr(getattr(get_ipython(), "display_pub", None), "register_hook"):  # in a Jupyter kernel
    get_ipython().display_pub.register_hook(_add_stamp)
