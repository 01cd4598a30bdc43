"""Steps for `nbgrader generate_assignment`, which leave out what every export leaves out."""

from typing import Any

from nbformat import NotebookNode
from nbgrader.preprocessors import NbGraderPreprocessor
from nbgrader.utils import is_grade, is_solution, is_task

from ..export.students import drop_private_cells, without_comments
from ..lessons import listed

Processed = tuple[NotebookNode, dict[str, Any]]


def is_marked(cell: NotebookNode) -> bool:
    return bool(is_solution(cell) or is_grade(cell) or is_task(cell))


class DropPrivateCells(NbGraderPreprocessor):
    """It comes first, while the hidden tests still show which names they need."""

    def preprocess(self, notebook: NotebookNode, resources: dict[str, Any]) -> Processed:
        if gone := drop_private_cells(notebook, spared=is_marked):
            self.log.warning("Left out notes, skipped cells or solutions (%s).", listed(gone))
        return notebook, resources


class DropComments(NbGraderPreprocessor):
    """It comes before the gradebook takes its copy of each cell, which feedback shows."""

    from_marked_cells = False

    def preprocess_cell(
        self, cell: NotebookNode, resources: dict[str, Any], index: int
    ) -> Processed:
        if cell.cell_type != "code" and is_marked(cell) == self.from_marked_cells:
            shown = without_comments({"text/markdown": cell.source})["text/markdown"]
            if shown != cell.source:
                cell.source = shown
                self.log.warning("Left out a comment from %s of the release.", listed([index]))
        return cell, resources


class DropLastComments(DropComments):
    """A marked cell may have nbgrader's BEGIN and END as comments, so this follows its steps."""

    from_marked_cells = True
