"""The assignments as an nbgrader course. Only the modules beside this one need nbgrader."""

from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from ..notebook_text import FOLDED, as_file, read_cells

_HERE = Path(__file__).parent
ASSIGNMENTS = sorted(_HERE.glob("assignments/*.md"))
_HIDDEN = """\
%%tests {}
# Hidden tests, for {}: the same task on other inputs.
### BEGIN HIDDEN TESTS
{}
### END HIDDEN TESTS"""
_MAGICS = """

get_ipython().run_line_magic("load_ext", "cpu_vs_gpu.teaching.assignment")"""


def homework_files(set_up: str) -> dict[str, str]:
    files = {
        "README.md": _read("for_the_lecturer.md"),
        "nbgrader_config.py": _read("nbgrader_config.txt"),
    }
    for path in ASSIGNMENTS:
        files[f"source/{path.stem}/{path.stem}.ipynb"] = as_file(_assignment(path, set_up))
    return files


def _assignment(path: Path, set_up: str) -> list[NotebookNode]:
    """A block is marked `answer NAME`, `test POINTS` or `hidden POINTS`.

    One that is marked `mistake POINTS` or `alternative` is only for this project's tests.
    """
    heading, _, tasks = path.read_text(encoding="utf-8").partition("\n## ")
    text = f"{heading}\n{_read('opening.md')}\n## {tasks}"
    blocks = read_cells(text)
    blocks.insert(1, (new_code_cell(set_up + _MAGICS, metadata=FOLDED), ["set-up"]))
    cells: list[NotebookNode] = []
    task = ""
    for cell, words in blocks:
        match words:
            case ["mistake", _] | ["alternative"]:
                continue
            case ["answer", task]:
                _label(cell, task, solution=True, locked=False)
            case ["test", points]:
                cell.source = f"%%tests {task}\n# Tests, for {_points(points)}.\n{cell.source}"
                _label(cell, f"{task}-tests", grade=True, points=int(points))
            case ["hidden", points]:
                cell.source = _HIDDEN.format(task, _points(points), cell.source)
                _label(cell, f"{task}-hidden", grade=True, points=int(points))
            case ["set-up"]:
                _label(cell, "set-up")
            case []:
                if cell.cell_type == "code":
                    cell.source = f"%%given\n{cell.source}"
                _label(cell, f"given-{len(cells)}")
            case _:
                raise ValueError(f"{path.name} has a block marked {' '.join(words)!r}.")
        cells.append(cell)
    return cells


def _label(cell: NotebookNode, name: str, **role: int) -> None:
    given = {"grade": False, "solution": False, "task": False, "locked": True, "schema_version": 3}
    cell.id = name
    cell.metadata.nbgrader = given | role | {"grade_id": name}


def _points(count: str) -> str:
    return f"{count} point{'s' * (count != '1')}"


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
