"""Outputs that belong to a lesson's code, for `refresh` and for the web exports.

The lesson is replayed, and the cells that need what the recording lacks are run live. A saved
output stays if it shows more than this run can, or if its stamp proves that this code made it.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode, from_dict

from ..text import as_text
from ..views.output import PLOTLY_MIME, Bundle
from ..views.roles import Question, Reveal, as_metadata, role_of, stamp, stamp_of
from .execute import Outcome, error_of, execute
from .folding import unfold
from .lessons import listed, read_notebook
from .missing_roles import add_missing_roles
from .names import downstream

_REPLAY = {"CPU_VS_GPU_REPLAY": "1", "PLOTLY_RENDERER": "plotly_mimetype"}
_LIVE = _REPLAY | {"CPU_VS_GPU_REPLAY": "0"}
_QUESTION_OUTPUTS = 3  # the card, and the two that show its buttons
# How charts, verdicts and sentences say that a time is missing.
_GAP = re.compile(
    "nothing to draw|not measure|not in the recording|the recording has (?:no|it only)|"
    "cannot run here, and"
)


@dataclass
class Renewal:
    """Cells are given by their index."""

    notebook: NotebookNode
    runs: dict[int, Outcome] = field(default_factory=dict)  # the one that counts for each cell
    unproven: dict[int, str] = field(default_factory=dict)  # why each saved output was kept


def read_saved(path: Path) -> NotebookNode:
    notebook = read_notebook(path)
    add_missing_roles(notebook)
    unfold(notebook)
    return notebook


def proofs(cells: list[NotebookNode]) -> dict[int, bool]:
    """Whether each code cell's outputs came from the code that is now in it and above it.

    A later cell's stamp speaks for a cell without one. After the last stamp, nothing is known.
    """
    code = {index: cell for index, cell in enumerate(cells) if cell.cell_type == "code"}
    sources, own = [], {}
    for index, cell in code.items():
        sources.append(cell.source)
        if stamps := {*map(stamp_of, cell.outputs)} - {None}:
            own[index] = stamps == {stamp(sources)}
    return {
        index: own.get(index, any(is_right for later, is_right in own.items() if later > index))
        for index in code
        if index <= max(own, default=-1)
    }


def replay(path: Path, *, originals: str = "", sliders_of: Collection[int] = ()) -> Outcome:
    return execute(path, _REPLAY, originals=originals, sliders_of=sliders_of)


def renew(path: Path, replayed: Outcome, *, for_a_page: bool) -> Renewal:
    """A page needs the sliders, and keeps even those proven outputs that could be replayed."""
    saved, notebook = read_saved(path).cells, from_dict(replayed.notebook)
    fresh, runs = notebook.cells, dict.fromkeys(range(len(saved)), replayed)
    unrecorded, incomplete = _affected(replayed, replayed.lacking), set[int]()
    if unrecorded:
        print(f"{path.stem}: timing here what the recording lacks…", flush=True)
        sliders_of = unrecorded if for_a_page else ()
        live = execute(path, _LIVE, sliders_of=sliders_of, first_cells=max(unrecorded) + 1)
        incomplete = _affected(live, live.lacking) & unrecorded
        for index in unrecorded:
            fresh[index], runs[index] = from_dict(live.notebook.cells[index]), live
    unfold(notebook)

    shown = {i for i, cell in enumerate(saved) if cell.get("outputs") and not error_of(fresh[i])}
    richer = {i for i in shown if worth(_bundles(saved[i])) > worth(_bundles(fresh[i]))}
    poorer = {i for i in shown if worth(_bundles(saved[i])) < worth(_bundles(fresh[i]))}
    proven = proofs(saved)
    kept = {i for i in proven if proven[i] and (for_a_page or i in unrecorded)}
    # The cells that quote measurements are kept or renewed together, so that they agree.
    measured = _affected(replayed, replayed.measuring) if for_a_page else unrecorded
    if measured & poorer or not all(proven.get(index, True) for index in measured):
        kept -= measured
    if _options_have_changed(saved, fresh):  # only a new run can tell which of them is the best
        kept.clear()
    reasons = {}
    if incomplete & richer:
        reasons = dict.fromkeys(incomplete & shown - poorer, "it has times that this machine lacks")
    for index, cell in enumerate(fresh):
        if for_a_page and (error := error_of(cell)) and not error_of(saved[index]):
            reasons[index] = f"the code fails here with {error.splitlines()[0].rstrip('.')}"

    options = _options(saved), _options(fresh)
    for index in kept | reasons.keys():
        old, new = saved[index], fresh[index]
        new.outputs = old.outputs if error_of(new) else _reworded(old, new, *options)
    unproven = {index: reasons[index] for index in sorted(reasons) if not proven.get(index)}
    return Renewal(notebook, runs, unproven)


def name_unproven(unproven: dict[int, str]) -> list[str]:
    return [
        f"kept the saved output of {listed(i for i in unproven if unproven[i] == reason)}, "
        f"which may be from other code, because {reason}"
        for reason in dict.fromkeys(unproven.values())
    ]


def worth(bundles: list[Bundle]) -> tuple[int, int]:
    """More series in its charts, and then fewer remarks about missing times."""
    charts = [data[PLOTLY_MIME] for data in bundles if PLOTLY_MIME in data]
    remarks = {*_GAP.findall(json.dumps(bundles).lower())}
    return sum(len(chart["data"]) for chart in charts), -len(remarks)


def _bundles(cell: NotebookNode) -> list[Bundle]:
    return [each.get("data") or {"text/plain": each.get("text", "")} for each in cell.outputs]


def _affected(run: Outcome, execution_counts: list[int]) -> set[int]:
    cells = run.notebook.cells
    first = [i for i, cell in enumerate(cells) if cell.get("execution_count") in execution_counts]
    return downstream(cells, first)


def _options(cells: list[NotebookNode]) -> dict[str, list[str]]:
    roles = (role_of(output) for cell in cells for output in cell.get("outputs", []))
    return {role.question: role.options for role in roles if isinstance(role, Question)}


def _options_have_changed(saved: list[NotebookNode], fresh: list[NotebookNode]) -> bool:
    before, now = [*_options(saved).values()], [*_options(fresh).values()]
    roles = (role_of(output) for cell in saved for output in cell.get("outputs", []))
    best = {role.best for role in roles if isinstance(role, Reveal) and role.best}
    return before != now or not best <= {option for options in now for option in options}


def _reworded(
    saved: NotebookNode,
    fresh: NotebookNode,
    saved_options: dict[str, list[str]],
    fresh_options: dict[str, list[str]],
) -> list[NotebookNode]:
    """The saved outputs, with the predictions as the code now words them."""
    roles = [*map(role_of, fresh.outputs)]
    questions = [
        fresh.outputs[place : place + _QUESTION_OUTPUTS]
        for place, role in enumerate(roles)
        if isinstance(role, Question)
    ]
    answered = [role.question for role in roles if isinstance(role, Reveal)]
    outputs, rest = list[NotebookNode](), [*saved.outputs]
    while rest:
        output = rest.pop(0)
        match role_of(output):
            case Question():
                outputs += questions.pop(0) if questions else []
                del rest[: _QUESTION_OUTPUTS - 1]
                continue
            case Reveal(old, measured, best) if answered:
                new = answered.pop(0)
                choices = fresh_options.get(new, [])
                if saved_options.get(old) != choices or best not in choices:
                    best = measured if measured in choices else None
                output.metadata.update(from_dict(as_metadata(Reveal(new, measured, best))))
                card = output.data["text/html"]
                output.data["text/html"] = card.replace(f">{as_text(old)}<", f">{as_text(new)}<", 1)
        outputs.append(output)
    return outputs + [output for question in questions for output in question]
