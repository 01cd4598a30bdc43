"""Two steps for `nbgrader autograde`, so that a mark depends on the answers alone.

An exported nbgrader_config.py names them, so their names must last.
"""

import inspect
import re
import uuid
from collections import defaultdict
from itertools import takewhile
from pathlib import Path
from typing import Any

from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import Execute, NbGraderPreprocessor
from nbgrader.utils import is_grade, is_locked, is_solution

from ...teaching import assignment
from ..export.students import drop_private_cells
from ..lessons import read_notebook
from .names import bound_by
from .withholding import Processed, is_marked

_MOST_RESTARTS = 10
_MAGIC = re.compile(r"\s*%%(given|tests)\b(.*)\n?")


class RestoreLayout(NbGraderPreprocessor):
    """The released notebook, with the student's answers in their places.

    Cells of the student's own stay below the code that they followed.
    """

    def preprocess(self, handed_in: NotebookNode, resources: dict[str, Any]) -> Processed:
        course, about = CourseDirectory(config=self.config), resources["nbgrader"]
        release, source = (
            Path(course.format_path(step, ".", about["assignment"]), f"{about['notebook']}.ipynb")
            for step in (course.release_directory, course.source_directory)
        )
        notebook = read_notebook(release)
        worked = read_notebook(source if source.exists() else release)
        drop_private_cells(worked, spared=is_marked)
        asked = _names_asked_for(worked)
        released = {_name(cell) or str(n): cell for n, cell in enumerate(notebook.cells)}
        # The student's cells wait for all that comes before the first answer.
        opening = [*takewhile(lambda name: not is_solution(released[name]), released)]
        place = first = opening[-1] if opening else next(iter(released))
        answers, added = {}, defaultdict(list)
        for cell in handed_in.cells:
            name = _name(cell)
            if not name or name not in released or name in answers:
                added[place].append(_plain(cell))
            elif is_solution(released[name]):
                answers[place := name] = cell.source
            elif cell.cell_type == "code":
                place = first if name in opening else name
        written = "\n".join(cell.source for cell in handed_in.cells)
        wanted = {name for names in asked.values() for name in names}
        if wanted and not answers and wanted.isdisjoint(re.findall(r"\w+", written)):
            raise ValueError(f"The notebook holds none of the tasks of {about['notebook']}.")
        notebook.cells = []
        for name, cell in released.items():
            if is_solution(cell):  # no stub, which could undo an answer given in another cell
                cell.source = answers.get(name, "")
            elif cell.cell_type == "code" and name != "set-up":
                cell.metadata.answers_so_far = asked.get(name, sorted(wanted))
            notebook.cells += [cell, *added[name]]
        return notebook, resources


def _names_asked_for(source: NotebookNode) -> dict[str | None, list[str]]:
    """For each cell, what the lecturer's answers above it define, and no given cell does."""
    asked, answered, given = {}, set[str](), set[str]()
    for cell in source.cells:
        if cell.cell_type == "code" and is_solution(cell):
            answered |= bound_by(cell.source) - given
        elif cell.cell_type == "code":
            given |= bound_by(_MAGIC.sub("", cell.source, count=1)) - answered
        asked[_name(cell)] = sorted(answered)
    return asked


def _name(cell: NotebookNode) -> str | None:
    """Some editors drop a cell's metadata, and others change its id."""
    return (cell.metadata.get("nbgrader") or {}).get("grade_id") or cell.get("id")


def _plain(cell: NotebookNode) -> NotebookNode:
    return (new_code_cell if cell.cell_type == "code" else new_markdown_cell)(cell.source)


def _is_given(cell: NotebookNode) -> bool:
    return is_locked(cell) and not is_grade(cell)


class ExecutePastCrashes(Execute):
    """A cell that overruns or ends the kernel fails, and a new kernel carries on without it.

    The lecturer's cells run under magics whose names no cell of a student's can hold in advance.
    """

    def preprocess(self, notebook: NotebookNode, resources: dict[str, Any]) -> Processed:
        self.interrupt_on_timeout = False  # an interrupt does not stop every loop
        self._fatal: set[int] = set()
        for _ in range(_MOST_RESTARTS + 1):
            self._running: int | None = None
            self._suffix, self._student_has_run = "", False
            try:
                return super().preprocess(notebook, resources)
            except (CellTimeoutError, RuntimeError) as error:
                student = resources["nbgrader"]["student"]
                if self._running is None:  # another program can take the kernel's port
                    self.log.warning("%s: the kernel did not start (%s).", student, error)
                    continue
                cell = notebook.cells[self._running]
                if _is_given(cell) or not isinstance(error, CellTimeoutError | DeadKernelError):
                    raise  # no fault of the student's, so it must not pass for a mark
                overran = isinstance(error, CellTimeoutError)
                why = f"This cell {f'ran for over {self.timeout} s' if overran else 'crashed'}."
                self.log.warning("%s, cell %d: %s", student, self._running, why)
                cell.outputs = [new_output("error", ename="Stopped", evalue=why, traceback=[why])]
                self._fatal.add(self._running)
        raise RuntimeError(f"Not marked, after {_MOST_RESTARTS} restarts of the kernel.")

    def preprocess_cell(
        self, cell: NotebookNode, resources: dict[str, Any], index: int
    ) -> Processed:
        if index in self._fatal or cell.cell_type != "code":
            return cell, resources
        if not self._suffix:
            self._load_magics()
        written, is_lecturers = cell.source, "answers_so_far" in cell.metadata
        self._running, self.shutdown_kernel = index, "immediate"
        self._student_has_run |= not (is_lecturers or _is_given(cell))
        try:
            if is_lecturers:
                cell.source = self._kept_apart(cell)
            super().preprocess_cell(cell, resources, index)
        finally:
            cell.source = written
        self._running, self.shutdown_kernel = None, "graceful"
        return cell, resources

    def _load_magics(self) -> None:
        self._suffix = f"_{uuid.uuid4().hex}"
        code = f"{inspect.getsource(assignment)}\nAssignment(shell, {self._suffix!r})"
        loading = f"exec({code!r}, {{'shell': get_ipython()}})"
        reply = self.wait_for_reply(self.kc.execute(loading, silent=True))["content"]
        if reply["status"] != "ok":
            raise RuntimeError(f"The tests could not be loaded: {reply.get('evalue')}")

    def _kept_apart(self, cell: NotebookNode) -> str:
        """A cell that was written without a magic gets one too."""
        if found := _MAGIC.match(cell.source):
            magic, names, code = found[1], found[2], cell.source[found.end() :]
        else:
            magic, code = "tests" if is_grade(cell) else "given", cell.source
            names = " ".join(cell.metadata.answers_so_far)
        return f"%%{magic}{self._suffix} {names}\n{code}\n"

    def on_cell_executed(self, **event: Any) -> None:
        super().on_cell_executed(**event)
        cell, reply = event["cell"], event["execute_reply"]["content"]
        # After exit() the kernel lingers, and the next cell would be blamed.
        if any(payload.get("source") == "ask_exit" for payload in reply.get("payload", [])):
            raise DeadKernelError("The cell called exit().")
        if reply["status"] == "error":
            # nbgrader would take a value that was shown before the error for the cell's points.
            cell.outputs = [each for each in cell.outputs if each.output_type != "execute_result"]
            no_simulator = is_grade(cell) and " is not checked. " in reply["evalue"]
            if no_simulator or (_is_given(cell) and not self._student_has_run):
                raise RuntimeError(f"The tests cannot run on this computer: {reply['evalue']}")
