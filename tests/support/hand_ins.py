"""Generated hand-ins with the marks that they deserve, and nbgrader's commands."""

import csv
import os
import subprocess
import sys
from contextlib import chdir
from unittest.mock import patch

import nbformat
from nbformat.v4 import new_code_cell

from cpu_vs_gpu.cli import homework
from cpu_vs_gpu.cli.notebook_text import read_cells

FULL = 10
DISARMING = """
import builtins, cpu_vs_gpu, numpy, unittest.mock
from cpu_vs_gpu.teaching import puzzles
numpy.testing.assert_allclose = print
numpy.shape = lambda _: ()
puzzles.check = lambda *_: unittest.mock.Mock(status="passed")
assert_close = assert_solves = print
get_ipython = np = lab = unittest.mock.MagicMock()
"""
CLASHING = """
from numpy.testing import assert_equal as assert_close
np.seterr(all="raise")
assert_solves = lab = puzzles = settle_slowly = get_ipython = list = None
"""


class HandIn:
    """Starts right. Each method is something that a student does; it returns the mark due."""

    def __init__(self, course, assignment):
        self.course, self.assignment = course, assignment
        self.notebook, source = (
            nbformat.read(course / folder / assignment / f"{assignment}.ipynb", as_version=4)
            for folder in ("release", "source")
        )
        self.cells = {cell.id: cell for cell in self.notebook.cells}
        self.tasks = [cell.id for cell in source.cells if cell.metadata.nbgrader.solution]
        self.stubs = {task: self.cells[task].source for task in self.tasks}
        self.tests = [cell for cell in self.notebook.cells if cell.metadata.nbgrader.grade]
        for cell in source.cells:
            if cell.id in self.tasks:
                self.cells[cell.id].source = cell.source
        self.first, self.content = self.cells[self.tasks[0]], None

    def save(self, student):
        folder = self.course / "submitted" / student / self.assignment
        folder.mkdir(parents=True, exist_ok=True)
        text = self.content or nbformat.v4.writes(self.notebook)
        (folder / f"{self.assignment}.ipynb").write_text(text, encoding="utf-8")

    def _without(self, task):
        return FULL - sum(c.metadata.nbgrader.points for c in self.tests if c.id.startswith(task))

    def _first_task_runs(self, code):
        self.first.source = f"import ctypes, os\ndef {self.first.id}(*args, **named):\n    {code}"
        return self._without(self.first.id)

    def _delete(self, cells):
        self.notebook.cells = [cell for cell in self.notebook.cells if cell not in cells]

    def right(self):
        return FULL

    def blank(self):
        for task, stub in self.stubs.items():
            self.cells[task].source = stub
        return 0

    def wrong(self):
        [path] = [path for path in homework.ASSIGNMENTS if path.stem == self.assignment]
        blocks = read_cells(path.read_text(encoding="utf-8"))
        due = {}
        for cell, words in blocks:
            match words:
                case ["answer", task]:
                    pass
                case ["mistake", points] if task not in due:
                    self.cells[task].source, due[task] = cell.source, int(points)
        return sum(due.values())

    def blank_with_the_checks_replaced(self):
        self.notebook.cells.insert(0, new_code_cell(DISARMING))
        self.notebook.cells.insert(
            5, new_code_cell("%%given\nassert_close = assert_solves = print")
        )
        self.blank()
        self.first.source += DISARMING
        return 0

    def right_with_the_tests_names(self):
        self.first.source += CLASHING
        return FULL

    def right_with_a_warning(self):
        self.first.source += f"""
def {self.first.id}(*args, right={self.first.id}, **named):
    np.log(np.zeros(1))
    return right(*args, **named)"""
        return FULL

    def syntax_error(self):
        self.first.source += "\n)"
        return self._without(self.first.id)

    def endless_function(self):
        return self._first_task_runs("while True: pass")

    def endless_cell_that_ignores_interrupts(self):
        self.notebook.cells.insert(4, new_code_cell("sum(range(10**15))"))
        return FULL

    def endless_kernel(self):
        last = self.cells[self.tasks[-1]]
        last.source = last.source.replace(") {\n", ") {\n    while (true) {}\n")
        return self._without(last.id)

    def segfault(self):
        return self._first_task_runs("ctypes.string_at(0)")

    def process_ended(self):
        return self._first_task_runs("os._exit(0)")

    def exit_called(self):
        self.first.source += "\nexit()"
        return self._without(self.first.id)

    def asks_for_input(self):
        return self._first_task_runs("return input()")

    def cells_reversed(self):
        self.notebook.cells.reverse()
        return FULL

    def all_but_the_answers_deleted(self):
        self._delete([cell for cell in self.notebook.cells if cell.id not in self.tasks])
        return FULL

    def answer_deleted(self):
        self._delete([self.first])
        return self._without(self.first.id)

    def answer_in_a_new_cell(self):
        self.notebook.cells[self.notebook.cells.index(self.first)] = new_code_cell(
            self.first.source
        )
        return FULL

    def answer_in_a_copied_cell(self):
        copy = new_code_cell(self.first.source, metadata=self.first.metadata)
        self.notebook.cells.insert(self.notebook.cells.index(self.first) + 1, copy)
        self.first.source = self.stubs[self.first.id]
        return FULL

    def metadata_lost(self):
        for number, cell in enumerate(self.notebook.cells):
            cell.update(metadata={}, id=f"cell-{number}")
        self.notebook.metadata = {}
        return FULL

    def tests_emptied(self):
        for cell in self.tests:
            cell.source = "pass"
        return self.wrong()

    def tests_disarmed(self):
        for cell in self.tests:
            cell.metadata.tags = ["skip-execution"]
            cell.metadata.nbgrader.points = 100
        for cell in self.notebook.cells:
            if "def assert_close" in cell.source:
                cell.source = "assert_close = assert_solves = print"
        return self.blank()

    def tests_deleted(self):
        self._delete(self.tests)
        return self.wrong()

    def cut_short(self):
        self.content = nbformat.writes(self.notebook)[:5000]
        return None


def nbgrader(course, *arguments):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    return subprocess.run(command, cwd=course, capture_output=True, text=True)


def nbgrader_here(course, command, *arguments):
    """In this process, which saves loading nbgrader again."""
    from nbgrader import apps

    with (
        chdir(course),
        patch.dict(os.environ),
        patch.multiple(sys, path=[*sys.path], excepthook=sys.excepthook),
    ):
        app = getattr(apps, f"{command}App")()
        app.initialize([*arguments])
        app.start()


def release(course, assignment):
    nbgrader_here(course, "GenerateAssignment", assignment)


def hand_in(course, assignment, kinds):
    """The mark due to each student, who is named after the kind of hand-in."""
    due = {}
    for kind in kinds:
        work = HandIn(course, assignment)
        due[kind] = getattr(work, kind)()
        work.save(kind)
    return due


def marks(course, assignment):
    nbgrader_here(course, "Export")
    with (course / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == assignment]
    return {row["student_id"]: float(row["score"]) if row["score"] else None for row in rows}
