"""`cpu-vs-gpu refresh`: the outputs that notebooks are committed with."""

import argparse
import asyncio
from pathlib import Path
from typing import Any

import kaleido
import nbformat
from kaleido.errors import ChromeNotFoundError

from ..files import write_whole
from ..recordings.context import current
from ..views.output import PLOTLY_MIME, WIDGET_MIME
from .execute import Outcome, errors_in, output_bundles
from .folding import fold_answers
from .interrupts import on_interrupt
from .lessons import CommandError, find_lessons, lesson_folder, working_folder
from .notebook_text import METADATA
from .renewal import name_unproven, renew, replay

_STATIC_WIDTH = 900


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="such as 03; default: all")


def run(options: argparse.Namespace) -> int:
    lessons = find_lessons(options.lessons, working_folder())
    solutions = [lesson.parent / "solutions" / lesson.name for lesson in lessons]
    refreshed = [_refresh(path) for path in lessons + solutions if path.exists()]
    return 0 if all(refreshed) else 1


def _refresh(path: Path) -> bool:
    is_shipped = path.resolve().parent == lesson_folder().resolve()
    replayed = replay(path, originals=path.stem * is_shipped)
    label = f"{path.parent.name}/{path.name}"
    awaited = _never_recorded(replayed)
    outdated = [part for part in replayed.stale if not any(_is_of(part, name) for name in awaited)]
    if not (faults := [f"stale: {part}" for part in outdated]):
        renewal = renew(path, replayed, for_a_page=False)
        # A replay's problems may come from what it lacks, so a live run's count instead.
        judged = next((run for run in renewal.runs.values() if run is not replayed), replayed)
        faults = [*dict.fromkeys(errors_in(renewal.notebook) + judged.problems)]
    if faults:
        print(f"{label}: left as it was", *faults, sep="\n  ")
        return False
    save(renewal.notebook, path)
    notes = [f"not in the recording, until `cpu-vs-gpu record` has run: {name}" for name in awaited]
    notes += name_unproven(renewal.unproven)
    print(f"{label}: {path.stat().st_size // 1000} kB", *notes, sep="\n  ", flush=True)
    return True


def _never_recorded(outcome: Outcome) -> list[str]:
    """These are timed live, whereas an edited measurement waits to be recorded again."""
    return [name for name in outcome.used if not current().recording(name)]


def _is_of(part: str, name: str) -> bool:
    return part == name or part.startswith(f"{name}: ")


def save(notebook: nbformat.NotebookNode, path: Path) -> None:
    """Write a notebook that has just run in the form in which lessons are committed."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for data in output_bundles(notebook):
        data.pop(WIDGET_MIME, None)  # without a kernel it would show as an error
    if charts := [data for data in output_bundles(notebook) if PLOTLY_MIME in data]:
        with on_interrupt() as presses:  # Chromium must be closed
            asyncio.run(_add_static_pictures(charts, presses))
    fold_answers(notebook)
    write_whole(path, nbformat.writes(notebook) + "\n")


async def _add_static_pictures(charts: list[dict[str, Any]], presses: list[int]) -> None:
    """For viewers that run no script."""
    try:
        async with kaleido.Kaleido(mathjax=False) as browser:  # with MathJax it would ask a CDN
            for data in (each for each in charts if not presses):
                figure = data[PLOTLY_MIME]
                size = {"width": _STATIC_WIDTH, "height": figure["layout"].get("height", 450)}
                picture = await browser.calc_fig(dict(figure), opts={"format": "svg"} | size)
                data["image/svg+xml"] = picture.decode()
    except ChromeNotFoundError:
        raise CommandError("saving the charts needs Chromium or Chrome. Install one.") from None
