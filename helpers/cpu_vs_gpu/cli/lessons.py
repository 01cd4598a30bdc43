"""Finding and reading the course's notebooks."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..files import user_path

if TYPE_CHECKING:
    from nbformat import NotebookNode

_PACKAGE = Path(__file__).parents[1]
# JupyterLab names a duplicate NN_name-Copy1.
LESSON_NAME = re.compile(r"\d\d_(?!.*-Copy\d*$)[\w-]+")


class CommandError(Exception):
    """Printed as one line, without a traceback."""


def lesson_folder() -> Path:
    """The copy inside an installed wheel, or else the checkout's."""
    shipped = _PACKAGE / "notebooks"
    return shipped if shipped.is_dir() else _PACKAGE.parents[1] / "notebooks"


def lessons_in(folder: Path) -> list[Path]:
    """By their names alone. Of two with one number, only one that has solutions is a lesson."""
    named = sorted(path for path in folder.glob("*.ipynb") if LESSON_NAME.fullmatch(path.stem))
    solved = [path for path in named if (folder / "solutions" / path.name).exists()]
    taken = {path.name[:2] for path in solved}
    return [path for path in named if path in solved or path.name[:2] not in taken]


def working_folder(named: Path | None = None) -> Path:
    """The lessons that the user names, or is among, or else the installed ones."""
    folder = (named or Path.cwd()).resolve()
    if folder.name == "solutions":
        folder = folder.parent
    if any(map(_is_of_this_course, lessons_in(folder))) or (named and lessons_in(folder)):
        return folder
    if named:
        raise CommandError(f"there is no lesson in {folder}. A lesson is called NN_name.ipynb.")
    return lesson_folder()


def _is_of_this_course(path: Path) -> bool:
    """Other projects number their notebooks too, and a Colab export is no source."""
    content = path.read_bytes()
    return b"cpu_vs_gpu" in content and b'"colab-set-up"' not in content


def find_lessons(wanted: list[str], folder: Path | None = None) -> list[Path]:
    """Each of `wanted` is a notebook's path or the start of a lesson's name; none means all."""
    every = lessons_in(folder or lesson_folder())
    found = []
    for name in wanted:
        named = [path for path in every if path.name.startswith(name)]
        matches = [user_path(name)] if user_path(name).is_file() else named
        if not matches:
            known = ", ".join(path.stem for path in every)
            raise CommandError(f"there is no lesson {name!r}. The lessons are {known}.")
        found += matches
    for path in found:  # now, and not after minutes of running those before it
        read_notebook(path)
    return found or every


def read_notebook(path: Path) -> "NotebookNode":
    import nbformat  # slow to load, and `doctor` and `lab` do without

    content = path.read_bytes()
    try:
        notebook = nbformat.convert(nbformat.reader.reads(content), to_version=4)
        nbformat.validate(notebook, relax_add_props=True)
    except Exception as error:  # nbformat trips in many ways over JSON of another shape
        cause = str(error.__cause__ or error).partition("\n")[0][:100]
        raise CommandError(f"{path} is not a valid notebook ({cause}).") from None
    return notebook


def listed(indexes: Iterable[int]) -> str:
    """Cells as JupyterLab's status bar counts them: from 1, with the prose."""
    numbers = [str(index + 1) for index in sorted({*indexes})]
    return f"cell{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
