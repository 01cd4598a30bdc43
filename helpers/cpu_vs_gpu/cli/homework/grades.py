"""`nbgrader export`: nbgrader's columns, and then whether each hand-in was marked."""

import csv
import glob
import io
from pathlib import Path
from typing import Any

from nbgrader.api import Assignment, Gradebook, SubmittedAssignment
from nbgrader.plugins import ExportPlugin

from ...files import write_whole
from ...text import as_spreadsheet_text
from .history import History

_COLUMNS = [
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score", "status", "reason"),
]
_SCORES = "raw_score", "late_submission_penalty", "score"
_NOT_MARKED = "could not be marked"


class GradesWithStatus(ExportPlugin):
    def export(self, gradebook: Gradebook) -> None:
        course, people = self.parent.coursedir, {each.id: each for each in gradebook.students}
        # A student whose only file has the wrong name never reaches the gradebook.
        folders = Path(course.root, course.submitted_directory).glob("[!.]*/")
        students = sorted({*people, *(folder.name for folder in folders if folder.is_dir())})
        rows = []
        for assignment in gradebook.assignments:
            saved = {each.student_id: each for each in assignment.submissions}
            for student in students:
                if _is_among(assignment.name, self.assignment) and _is_among(student, self.student):
                    row = {"assignment": assignment.name, "student_id": student}
                    row |= {"duedate": assignment.duedate, "max_score": assignment.max_score}
                    for field in "last_name", "first_name", "email":
                        row[field] = getattr(people.get(student), field, None)
                    history = History(course, assignment.name, student)
                    rows.append(row | _outcome(history, assignment, saved.get(student)))
        _write(self.to or "grades.csv", rows)
        for row in rows:
            if row.get("reason"):
                self.log.warning("%(student_id)s, %(assignment)s: %(status)s. %(reason)s", row)
        self.log.info("Wrote %s.", self.to or "grades.csv")


def _is_among(name: str, chosen: list[Any]) -> bool:
    return not chosen or name in map(str, chosen)


def _outcome(
    history: History, assignment: Assignment, saved: SubmittedAssignment | None
) -> dict[str, Any]:
    """Work that has no mark has no score, so that it cannot be taken for a 0."""
    folder = history.folder(history.course.submitted_directory)
    expected = [folder / f"{notebook.name}.ipynb" for notebook in assignment.notebooks]
    files = [*folder.rglob("*"), *folder.parent.glob(f"{glob.escape(folder.name)}[!0-9]*.*")]
    files += folder.parent.glob(f"{glob.escape(folder.name)}.*")
    if not files and not saved:
        return {"status": "not handed in"} | dict.fromkeys(_SCORES, 0.0)
    if files and not any(path.is_file() for path in expected):
        where = expected[0].relative_to(history.course.root).as_posix()
        return {"status": _NOT_MARKED, "reason": f"There is no file {where}."}
    if files and not history.is_current():
        return {"status": "not marked yet", "reason": "Run nbgrader autograde."}
    if (problem := history.read().get("problem")) or not saved:
        return {"status": _NOT_MARKED, "reason": problem}
    penalty = saved.late_submission_penalty or 0.0
    scores = saved.score, penalty, max(0.0, saved.score - penalty)
    outcome = {"status": "marked", "timestamp": saved.timestamp}
    grades = [grade for notebook in saved.notebooks for grade in notebook.grades]
    if waiting := [g.name for g in grades if g.auto_score is None and g.manual_score is None]:
        outcome |= {"status": "partly marked", "reason": f"Mark {', '.join(waiting)} yourself."}
    return outcome | dict(zip(_SCORES, scores, strict=True))


def _write(path: str, rows: list[dict[str, Any]]) -> None:
    table = io.StringIO()
    writer = csv.DictWriter(table, _COLUMNS)
    writer.writeheader()
    writer.writerows(
        {name: as_spreadsheet_text(value) for name, value in row.items()} for row in rows
    )
    text = table.getvalue()
    # Excel needs a byte order mark for names that are not ASCII.
    write_whole(path, text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace"))
