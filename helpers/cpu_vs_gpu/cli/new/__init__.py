"""`cpu-vs-gpu new`: a small, whole lesson and its solutions, to be made into one's own."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from ...files import user_path, write_whole
from ..interrupts import on_interrupt
from ..lessons import LESSON_NAME, CommandError, lessons_in, working_folder
from ..notebook_text import FOLDED, as_file, read_cells

_PACKAGE = Path(__file__).parents[2]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NN_name", help="such as 20_sorting")
    parser.add_argument(
        "--lessons",
        type=user_path,
        metavar="FOLDER",
        help="default: the current folder if it holds lessons, or else the checkout's",
    )


def run(options: argparse.Namespace) -> int:
    name, folder = options.name.removesuffix(".ipynb"), working_folder(options.lessons)
    if not LESSON_NAME.fullmatch(name):
        raise CommandError(
            f"{name!r} is not a valid name for a lesson. Give two digits and words: 20_sorting."
        )
    if folder.is_relative_to(_PACKAGE):  # an upgrade would delete it
        raise CommandError("run this in your own copy of the lessons: `cpu-vs-gpu lab` makes one.")
    paths = {"lesson": folder / f"{name}.ipynb", "solutions": folder / f"solutions/{name}.ipynb"}
    rivals = [path for path in lessons_in(folder) if path.name[:2] == name[:2]]
    if taken := rivals or [path for path in paths.values() if path.exists()]:
        raise CommandError(f"there is already {taken[0]}. Choose another number.")
    with on_interrupt(), ExitStack() as undo:  # both files or neither
        paths["solutions"].parent.mkdir(exist_ok=True)
        for template, path in paths.items():
            write_whole(path, _fill_in(template, name))
            undo.callback(path.unlink)
        undo.pop_all()
        print(*(f"Wrote {path}." for path in paths.values()), sep="\n")
    print(f"After editing them, `cpu-vs-gpu refresh {name}` saves their outputs. It needs no GPU.")
    return 0


def _fill_in(template: str, name: str) -> str:
    words = name[3:].replace("_", " ")
    text = Path(__file__).with_name(f"{template}.md").read_text(encoding="utf-8")
    text = text.replace("TITLE", f"{name[:2]} · {words[0].upper()}{words[1:]}")
    cells = []
    for cell, tags in read_cells(text.replace("NN_name", name)):
        if tags:
            cell.metadata.update(FOLDED if "check" in tags else {}, tags=tags)
        cells.append(cell)
    return as_file(cells)
