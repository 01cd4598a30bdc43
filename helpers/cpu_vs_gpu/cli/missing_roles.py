"""Giving roles to the outputs that were saved before outputs had them."""

import html
import re

from nbformat import NotebookNode, from_dict

from ..views.roles import (
    FoldLabel,
    NotebookOnly,
    PanelPart,
    Question,
    Reveal,
    Role,
    Sliders,
    as_metadata,
    role_of,
)

_CARD = r"(?s)<div [^>]*#8a5fbf[^>]*>"
_SLIDERS, _CHOOSE = "Run this cell for sliders: ", "   (run this cell to choose)"


def add_missing_roles(notebook: NotebookNode) -> None:
    options: dict[str, list[str]] = {}
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        for index, output in enumerate(outputs):
            if "data" in output and not role_of(output):
                roles = _roles_from(index, [each.get("data", {}) for each in outputs], options)
                for each, role in zip(outputs[index:], roles, strict=False):
                    each.setdefault("metadata", {}).update(from_dict(as_metadata(role)))


def _roles_from(
    index: int, bundles: list[dict[str, str]], options: dict[str, list[str]]
) -> list[Role]:
    """Of this output, and of those after it that were displayed with it."""
    markup = bundles[index].get("text/html", "")
    _, second, third, *_ = [each.get("text/plain", "") for each in [*bundles[index:], {}, {}]]
    if "application/vnd.jupyter.stdout" in bundles[index]:
        return [FoldLabel()]
    if markup.startswith("<style data-controls>"):
        if not second.startswith(_SLIDERS):
            return [NotebookOnly()]
        sliders = Sliders(-1 - index, second.removeprefix(_SLIDERS).split(", "))  # no kernel's
        parts = [PanelPart(sliders.panel, part) for part in ("chart", "caption")]
        return [NotebookOnly(), sliders, *parts]
    if asked := re.match(_CARD + r"<b>Predict\.</b> (.*)</div>", markup):
        question = _words(asked[1])
        options[question] = third.removesuffix(_CHOOSE).removeprefix("○ ").split("   ○ ")
        return [Question(question, options[question]), NotebookOnly(), NotebookOnly()]
    if told := re.match(_CARD + r"<i>(.*?)</i><br>(?:Measured: <b>(.*?)</b>)?", markup):
        question, measured = _words(told[1]), told[2] and _words(told[2])
        best = measured if measured in options.get(question, []) else None
        return [Reveal(question, measured, best)]
    return []


def _words(markup: str) -> str:
    return html.unescape(markup.replace("<span>$</span>", "$"))
