"""`nbgrader autograde`, which marks again whatever has changed, and notes why it failed."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
from nbconvert.exporters import NotebookExporter
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde
from traitlets import default

from .history import History
from .manual_marks import withdraw, work_by_cell


class _BytesReader(NotebookExporter):
    def from_file(self, file_stream: Any, resources: Any = None, **options: Any) -> Any:
        """JSON's own reader knows the encodings that Windows editors save."""
        try:
            notebook = nbformat.reads(file_stream.buffer.read(), as_version=4)
        except Exception:  # nbformat trips in many ways over other files
            raise ValueError("The file is damaged, or is not a notebook.") from None
        return self.from_notebook_node(notebook, resources, **options)


class MarkChanges(Autograde):
    notebooks: list[str]

    @default("exporter_class")
    def _reader(self) -> type:
        return _BytesReader

    def init_notebooks(self) -> None:
        """nbgrader would read the brackets in a student's name as a pattern."""
        course = self.coursedir
        self.assignments = {}
        for folder in glob.glob(self._format_source(course.assignment_id, course.student_id)):
            if found := [*map(str, Path(folder).glob(f"{course.notebook_id}.ipynb"))]:
                self.assignments[folder] = found
            else:
                self.log.warning("There is no notebook in %s.", folder)
        if not self.assignments:
            super().init_notebooks()  # for its error, which suggests another name

    def convert_notebooks(self) -> None:
        self._assignments_seen: set[str] = set()
        try:
            super().convert_notebooks()
        finally:
            for name in self._assignments_seen:
                release = History(self.coursedir, name)
                if release.read() and not release.is_current():
                    self.log.warning(
                        "%s was marked as it was released. To mark with your later changes, "
                        "run generate_assignment and then autograde.",
                        name,
                    )

    def init_destination(self, assignment_id: str, student_id: str) -> bool:
        course = self.coursedir
        if student_id in course.student_id_exclude.split(","):
            return False
        self._assignments_seen.add(assignment_id)
        self._history = history = History(course, assignment_id, student_id)
        marked, record = history.folder(course.autograded_directory), history.read()
        if marked.exists() and history.is_current() and not (record["problem"] or self.force):
            self.log.info("%s: nothing has changed since it was marked.", student_id)
            return False
        work = record.get("work") or {
            path.stem: work_by_cell(nbformat.read(path, as_version=4))
            for path in marked.glob("*.ipynb")
        }
        history.note(inputs=history.inputs(), work=work, problem="Marking was interrupted.")
        history.set_aside(course.autograded_directory)
        history.set_aside(course.feedback_directory)  # it shows the old mark
        if course.notebook_id != "*":  # the record is of the whole hand-in
            self.notebooks = sorted(map(str, Path(self.notebooks[0]).parent.glob("*.ipynb")))
        return True

    def init_assignment(self, assignment_id: str, student_id: str) -> None:
        with self._noting_problems():
            super().init_assignment(assignment_id, student_id)

    def convert_single_notebook(self, notebook_filename: str) -> None:
        with self._noting_problems():
            super().convert_single_notebook(notebook_filename)

    def write_single_notebook(self, output: str, resources: Any) -> None:
        super().write_single_notebook(output, resources)
        if self._sanitizing:
            name = resources["nbgrader"]["notebook"]
            self._withdraw_old_marks(name, work_by_cell(nbformat.reads(output, as_version=4)))

    def run_post_convert_hook(self) -> None:
        self._history.note(problem="")
        super().run_post_convert_hook()

    def _withdraw_old_marks(self, notebook: str, now: dict[str, str]) -> None:
        history, work = self._history, self._history.read()["work"]
        with Gradebook(self.coursedir.db_url, self.coursedir.course_id) as book:
            saved = book.find_submission_notebook(notebook, history.assignment, history.student)
            for entry in saved.grades + saved.comments:
                if (work.get(notebook, {}).get(entry.name) or now[entry.name]) != now[entry.name]:
                    withdraw(entry, history, "the answer has changed", self.log)
            book.db.commit()
        history.note(work=work | {notebook: now})

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._history.note(problem=str(error).strip().partition("\n")[0] or repr(error))
            raise
