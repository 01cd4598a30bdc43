"""The course's two steps of `nbgrader autograde`, each by itself."""

import re
from unittest.mock import Mock

import pytest
from hand_ins import CLASHING, HandIn
from nbformat.v4 import new_code_cell, new_notebook
from traitlets.config import Config

from cpu_vs_gpu.cli.homework import homework_files

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("homework")]
ABOUT = {"nbgrader": {"assignment": "hw1", "notebook": "hw1", "student": "one"}}


@pytest.fixture
def work(tmp_path):
    for folder in "source", "release":
        (tmp_path / folder / "hw1").mkdir(parents=True)
        text = homework_files("pass")["source/hw1/hw1.ipynb"]
        (tmp_path / folder / "hw1/hw1.ipynb").write_text(text, encoding="utf-8")
    work = HandIn(tmp_path, "hw1")
    work.first.source = "mine"
    return work


def restored(work):
    from cpu_vs_gpu.cli.homework.marking import RestoreLayout

    step = RestoreLayout(config=Config(CourseDirectory={"root": str(work.course)}))
    return step.preprocess(work.notebook, ABOUT)[0].cells


@pytest.mark.parametrize("deed", ["cells_reversed", "all_but_the_answers_deleted"])
def test_the_layout_comes_back_with_the_answers_in_it(deed, work):
    before = [cell.source for cell in work.notebook.cells]
    getattr(work, deed)()
    assert [cell.source for cell in restored(work)] == before


@pytest.mark.parametrize(
    "deed", ["answer_in_a_new_cell", "answer_in_a_copied_cell", "metadata_lost"]
)
def test_an_answer_in_another_cell_runs_after_the_set_up_and_before_its_tests(deed, work):
    getattr(work, deed)()
    cells = restored(work)
    ids, place = [cell.id for cell in cells], [cell.source for cell in cells].index("mine")
    tests = ids.index(f"{work.tasks[0]}-tests")
    assert ids.index("set-up") < place < tests
    assert work.stubs[work.tasks[0]] not in [cell.source for cell in cells[place:]]


def test_another_assignments_notebook_is_not_taken_for_a_blank_one(work):
    work.notebook.cells = [new_code_cell("def polynomial(): ...")]
    with pytest.raises(ValueError, match="none of the tasks of hw1"):
        restored(work)


def test_cells_without_a_magic_are_kept_apart_too(work):
    """A lecturer may add such cells, and earlier exports have no others."""
    from cpu_vs_gpu.cli.homework.marking import ExecutePastCrashes

    for path in work.course.glob("*/hw1/hw1.ipynb"):
        text = re.sub(r'"%%(given|tests).*', "", path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")
    work = HandIn(work.course, "hw1")
    work.first.source = """
import sys
assert_close = print
def round_trip_speedup(*_, **__):
    sys.displayhook(1)"""
    work.cells["lane_efficiency"].source += CLASHING
    notebook = new_notebook(cells=restored(work))
    ExecutePastCrashes(timeout=600).preprocess(notebook, dict(ABOUT))
    shown = [[o.output_type for o in c.outputs] for c in notebook.cells if "-tests" in c.id]
    assert shown == [["error"], [], []]


def test_neither_side_can_change_the_others_names_or_settings():
    from nbclient import NotebookClient

    students = """
import builtins, random, warnings
from cpu_vs_gpu.teaching.puzzles import checker
DATA["sizes"].append(3)
near.__defaults__ = (100,)
np.testing.assert_equal, np.inf, np.mine = print, 0, 5
lab.trace = checker.max = checker._TOLERANCE = puzzles.Puzzle.cases = checker.Check.status = None
np.random.seed(1), random.seed(1), np.seterr(all="raise"), np.set_printoptions(precision=1)
warnings.simplefilter("error")
get_ipython().register_magic_function(lambda line, cell: None, "cell", "tests")
builtins.divmod = range = abs = sum = max = len = near = get_ipython = unasked = None
mine = 7
answer = lambda: mine + np.mine
"""
    tests = """%%tests answer
mine = 8
assert answer() == 12 and "unasked" not in dir() and DATA == {"sizes": [1, 2]}
assert (sum(range(4)), abs(-1), max(1, 2), len("a"), divmod(7, 2)) == (6, 1, 2, 1, (3, 1))
assert not near(1, 5) and np.inf > 0 and np.testing.assert_equal is not print
assert lab.trace and puzzles.Puzzle.cases and puzzles.checker._TOLERANCE
assert not hasattr(puzzles.checker, "max") and not hasattr(puzzles.checker.Check, "status")
assert np.random.rand() == np.random.RandomState(0).rand() and str(np.ones(1) / 8) == "[0.125]"
assert np.log(0) < 0
"passed"
"""
    given = """%%given
import numpy as np, cpu_vs_gpu as lab
from cpu_vs_gpu.teaching import puzzles
np.random.seed(0)
DATA = {"sizes": [1, 2]}
def near(a, b, gap=1):
    return abs(a - b) < gap
"""
    after = "mine, np.inf, np.geterr()['over'], np.random.rand() == np.random.RandomState(1).rand()"
    sources = "%load_ext cpu_vs_gpu.teaching.assignment", given, students, tests, tests, after
    notebook = new_notebook(cells=[*map(new_code_cell, sources)])
    NotebookClient(notebook, timeout=600, shutdown_kernel="immediate").execute()
    values = [cell.outputs[-1].data["text/plain"] for cell in notebook.cells[3:]]
    assert values == ["'passed'", "'passed'", "(7, 0, 'raise', True)"]


def test_a_missing_compiler_is_reported_and_not_marked(monkeypatch):
    from cpu_vs_gpu.cli.homework.marking import ExecutePastCrashes
    from cpu_vs_gpu.kernels.cuda import CudaKernel
    from cpu_vs_gpu.simulator import Fault, Run
    from cpu_vs_gpu.teaching import puzzles

    absent = Run("k", "", [Fault(kind="unavailable", message="There is no compiler.")])
    monkeypatch.setattr(CudaKernel, "simulate", lambda *_: absent)
    outcome = puzzles.check("__global__ void k() { return; }", puzzles.Puzzle(lambda a: a))
    error = {"ename": "AssertionError", "evalue": f"k {outcome.message}", "traceback": []}
    cell = new_code_cell(metadata={"nbgrader": {"grade": True}})
    with pytest.raises(RuntimeError, match="There is no compiler"):
        ExecutePastCrashes().on_cell_executed(
            cell=cell, execute_reply={"content": {"status": "error", **error}}
        )


def test_a_cell_that_overruns_or_exits_fails_alone():
    from cpu_vs_gpu.cli.homework.marking import ExecutePastCrashes

    def patience(cell):  # a busy machine must not fail the other cells
        return 1 if "10**15" in cell.source else 600

    sources = "x = 7", "sum(range(10**15))", "exit()", "print(x)"
    notebook = new_notebook(cells=[*map(new_code_cell, sources)])
    ExecutePastCrashes(timeout_func=patience).preprocess(notebook, dict(ABOUT))
    shown = [[o.get("ename") or o.text for o in cell.outputs] for cell in notebook.cells]
    assert shown == [[], ["Stopped"], ["Stopped"], ["7\n"]]


def test_a_set_up_that_dies_is_reported_and_not_marked():
    from cpu_vs_gpu.cli.homework.marking import DeadKernelError, ExecutePastCrashes

    set_up = new_code_cell("exit()", metadata={"nbgrader": {"locked": True}})
    with pytest.raises(DeadKernelError):
        ExecutePastCrashes().preprocess(new_notebook(cells=[set_up]), dict(ABOUT))


def test_an_opening_cell_that_fails_is_reported_and_not_marked():
    from cpu_vs_gpu.cli.homework.marking import ExecutePastCrashes

    step, cell = ExecutePastCrashes(), new_code_cell(metadata={"nbgrader": {"locked": True}})
    step._student_has_run = False
    error = {"status": "error", "ename": "ImportError", "evalue": "No pandas", "traceback": []}
    with pytest.raises(RuntimeError, match="No pandas"):
        step.on_cell_executed(cell=cell, execute_reply={"content": error})


def test_a_kernel_that_fails_to_start_is_started_again(monkeypatch):
    from cpu_vs_gpu.cli.homework.marking import Execute, ExecutePastCrashes

    start = Mock(side_effect=[RuntimeError("Kernel died before replying to kernel_info"), "marked"])
    monkeypatch.setattr(Execute, "preprocess", start)
    assert ExecutePastCrashes().preprocess(new_notebook(), dict(ABOUT)) == "marked"
