"""A lesson's outputs as a page shows them, with every position of its sliders."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_output

from ...views.output import Bundle, html
from ...views.roles import PanelPart, panels_of, role_of
from ..execute import Outcome, Unfinished
from ..lessons import listed
from ..renewal import name_unproven, proofs, renew, replay, worth

_EARLIER = '<p class="note">This output is from an earlier run. The code may have changed.</p>'


@dataclass(frozen=True)
class Positions:
    """A frame (a chart and its caption) for each position; the last slider counts fastest."""

    sliders: list[dict[str, Any]]
    frames: list[list[Bundle] | None]
    measures: bool
    is_timed: bool  # by the export, and not replayed

    @property
    def first(self) -> list[Bundle] | None:
        number = 0
        for slider in self.sliders:
            number = number * len(slider["labels"]) + slider["at"]
        return self.frames[number]


@dataclass(frozen=True)
class Current:
    notebook: NotebookNode
    notes: list[str] = field(default_factory=list)
    panels: dict[int, list[Positions | None]] = field(default_factory=dict)  # by the cell's `id()`


def as_saved(saved: NotebookNode) -> Current:
    proven = proofs(saved.cells)
    doubted = [index for index in proven if not proven[index] and saved.cells[index].outputs]
    note = f"the saved output of {listed(doubted)} may be from other code. Without --still, it is "
    return Current(saved, [note + "renewed"] * bool(doubted))


def brought_up_to_date(path: Path, saved: NotebookNode) -> Current:
    code = [index for index, cell in enumerate(saved.cells) if cell.cell_type == "code"]
    if not code:
        return Current(saved)
    print(f"Replaying {path.stem}…", flush=True)
    try:
        renewal = renew(path, replay(path, sliders_of=code), for_a_page=True)
    except Unfinished as error:
        return Current(saved, [f"{error} Its saved outputs are shown, and no slider will move"])
    result, proven = Current(renewal.notebook, name_unproven(renewal.unproven)), proofs(saved.cells)
    for index, cell in enumerate(result.notebook.cells):
        result.panels[id(cell)] = []
        for place, number in enumerate(panels_of(cell)):
            positions = _positions(renewal.runs[index], index, place)
            if reason := _why_still(positions, saved_frame(cell, number)):
                result.notes.append(f"the sliders of cell {index + 1} will not move: {reason}")
            result.panels[id(cell)].append(None if reason else positions)
        if index in renewal.unproven and proven.get(index) is False and cell.outputs:
            cell.outputs.insert(0, new_output("display_data", html(_EARLIER)))
    return result


def _positions(run: Outcome, index: int, place: int) -> Positions | None:
    """By place, since a kernel's count of panels changes if cells are run again."""
    numbers = panels_of(run.notebook.cells[index])
    return Positions(**run.panels[str(numbers[place])]) if place < len(numbers) else None


def _why_still(positions: Positions | None, shown: list[Bundle]) -> str:
    if positions and not positions.frames:
        return "they have too many positions"
    if positions is None or positions.first is None:
        return "they fail here"
    return "they need times that this machine lacks" * (worth(shown) > worth(positions.first))


def saved_frame(cell: NotebookNode, panel: int) -> list[Bundle]:
    return [
        output.data
        for output in cell.outputs
        if isinstance(role := role_of(output), PanelPart) and role.panel == panel
    ]
