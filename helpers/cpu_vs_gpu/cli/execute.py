"""Running a lesson in a kernel of its own."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from ..views.roles import panels_of
from .interrupts import on_interrupt
from .lessons import CommandError, read_notebook

_CELL_TIMEOUT = 900
_HOOKS = "__import__('importlib').import_module('cpu_vs_gpu.cli.inside_kernel')"


class Unfinished(CommandError):
    """The kernel died, or a cell ran for too long."""


@dataclass(frozen=True)
class Outcome:
    notebook: NotebookNode
    stale: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    used: list[str] = field(default_factory=list)
    saved: list[str] = field(default_factory=list)
    # The execution counts of the cells that asked for a measurement, and of those that lacked one.
    measuring: list[int] = field(default_factory=list)
    lacking: list[int] = field(default_factory=list)
    panels: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the panel's number

    @property
    def faults(self) -> list[str]:
        """A stale measurement makes every cell that needs it fail, so those errors say no more."""
        return [f"stale: {name}" for name in self.stale] or self.problems


def execute(
    lesson: Path,
    environment: dict[str, str],
    *,
    record_into: Path | None = None,
    every_position: bool = False,
    originals: str = "",
    sliders_of: Collection[int] = (),
    first_cells: int | None = None,
) -> Outcome:
    """Run all cells, past any error, and then hear from the kernel what went wrong.

    `originals` is the name under which to note down its kernels. `sliders_of` lists the cells
    whose panels are drawn at every position. `first_cells` leaves out the cells after so many.
    """
    notebook = read_notebook(lesson)
    cells = notebook.cells = notebook.cells[:first_cells]
    client = NotebookClient(
        notebook,
        timeout=_CELL_TIMEOUT,
        kernel_name="python3",
        allow_errors=True,
        record_timing=False,
        store_widget_state=False,
        extra_arguments=["--log-level=ERROR"],
    )
    with _kernel(client, lesson, environment):
        _call(client, lesson, f"start({record_into and str(record_into)!r})")
        for index, cell in enumerate(cells):
            if cell.cell_type == "code":
                cell.update(outputs=[], execution_count=None)  # an empty cell is not run
                client.execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
        panels = [n for i, cell in enumerate(cells) if i in sliders_of for n in panels_of(cell)]
        printed = _call(client, lesson, f"finish({every_position}, {originals!r}, {panels})")
    report = json.loads(printed.splitlines()[-1])
    return Outcome(notebook, **report | {"problems": errors_in(notebook) + report["problems"]})


@contextmanager
def _kernel(client: NotebookClient, lesson: Path, environment: dict[str, str]) -> Iterator[None]:
    """Ctrl-C kills the kernel and all that it started, since a race would catch an interrupt."""
    running: list[psutil.Process] = []

    def kill() -> None:
        with suppress(psutil.NoSuchProcess):
            for process in [each for top in running for each in [top, *top.children(True)]]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    settings = {"env": os.environ | environment, "cwd": lesson.parent}
    try:
        with on_interrupt(kill) as presses, client.setup_kernel(**settings):
            running.append(psutil.Process(client.km.provisioner.pid))  # type: ignore[union-attr]
            if presses:
                raise KeyboardInterrupt
            yield
    except DeadKernelError:
        raise Unfinished(f"the kernel died while it ran {lesson.name}.") from None
    except CellTimeoutError:
        raise Unfinished(f"a cell of {lesson.name} ran for over {_CELL_TIMEOUT} s.") from None


def _call(client: NotebookClient, lesson: Path, hook: str) -> str:
    """Returns what it printed. The lesson's cells keep the numbers that Run All gives them."""
    cells, count = client.nb.cells, client.code_cells_executed
    cells.append(new_code_cell(f"{_HOOKS}.{hook}"))
    client.execute_cell(cells[-1], len(cells) - 1, store_history=False)
    cell, client.code_cells_executed = cells.pop(), count
    if error := error_of(cell):
        raise Unfinished(f"running {lesson.name} failed with {error}")
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


def error_of(cell: NotebookNode) -> str | None:
    errors = (each for each in cell.get("outputs", []) if each.output_type == "error")
    return next((f"{each.ename}: {each.evalue}" for each in errors), None)


def errors_in(notebook: NotebookNode) -> list[str]:
    return [
        f"Cell {cell.execution_count}: {error}"
        for cell in notebook.cells
        if (error := error_of(cell))
    ]


def output_bundles(notebook: NotebookNode) -> Iterator[dict[str, Any]]:
    for cell in notebook.cells:
        yield from (output["data"] for output in cell.get("outputs", []) if "data" in output)
