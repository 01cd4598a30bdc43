"""A lecturer's own mark or comment belongs to the answer that it was given for."""

import hashlib
import re
from logging import Logger
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.api import Comment, Grade
from nbgrader.utils import is_solution

from .history import History
from .names import bound_by


def work_by_cell(notebook: NotebookNode) -> dict[str, str]:
    """For each named cell, a checksum of the last answer, with the added cells that it uses."""
    added = [
        (cell.source, bound_by(cell.source))
        for cell in notebook.cells
        if cell.cell_type == "code" and "nbgrader" not in cell.metadata
    ]
    work, checksum = {}, ""
    for cell in notebook.cells:
        name = cell.metadata.get("nbgrader", {}).get("grade_id")
        if is_solution(cell):
            used = [cell.source]
            for source in used:  # it grows, as helpers lead to other helpers
                words = {name, *re.findall(r"\w+", source)}
                used += [code for code, names in added if names & words and code not in used]
            checksum = hashlib.sha256(ascii([each.strip() for each in used]).encode()).hexdigest()
        if name:
            work[name] = checksum
    return work


def withdraw(entry: Grade | Comment, history: History, why: str, log: Logger) -> None:
    """Take what the lecturer entered out of the gradebook, and keep it in a text file."""
    for field in "manual_score", "extra_credit", "manual_comment":
        if (value := getattr(entry, field, None)) not in (None, ""):
            what = f"the {field.replace('_', ' ')} {value!r} for {entry.name}"
            line = f"{history.student}, {history.assignment}: {what} was withdrawn, because {why}."
            path = Path(history.course.root, "withdrawn_marks.txt")
            with path.open("a", encoding="utf-8") as file:
                print(line, file=file)
            log.warning(line)
            setattr(entry, field, None)
