"""Reading the course's notebooks, and the links between them."""

import re
from pathlib import Path

from nbformat import NotebookNode

from ..lessons import LESSON_NAME, CommandError, lessons_in, read_notebook
from ..renewal import read_saved

NOTEBOOK_LINK = re.compile(
    r"\[(?P<label>[^\[\]]+)\]\((?P<path>[\w./-]+)\.ipynb(?P<anchor>#[^)]*)?\)"
)
_CODE_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^# +(\S.*)", re.MULTILINE)


def survey(folder: Path) -> tuple[list[Path], dict[Path, str]]:
    """The lessons to export, and why each other notebook is passed over."""
    lessons, passed_over, by_name = [], {}, lessons_in(folder)
    for path in sorted(folder.glob("*.ipynb")):
        if not LESSON_NAME.fullmatch(path.stem):
            passed_over[path] = "a lesson is called NN_name.ipynb"
        elif path not in by_name:
            passed_over[path] = f"another notebook is lesson {path.name[:2]}"
        elif not _titles(notebook := read_notebook(path)):
            passed_over[path] = "it has no `# Title`"
        elif any(cell.get("id") == "colab-set-up" for cell in notebook.cells):
            passed_over[path] = "it is an export itself"
        else:
            lessons.append(path)
    for path in sorted(folder.glob("solutions/*.ipynb")):
        if folder / path.name not in lessons:
            passed_over[path] = "it belongs to no lesson"
        elif not _titles(read_notebook(path)):
            passed_over[path] = "it has no `# Title`"
    if not lessons:
        reasons = "; ".join(f"{path.name}: {why}" for path, why in passed_over.items())
        raise CommandError(f"there is no lesson to export in {folder} ({reasons}).")
    return lessons, passed_over


def read_course(folder: Path, solutions: bool) -> dict[str, NotebookNode]:
    """By path from the lessons' folder, without the suffix."""
    paths, passed_over = survey(folder)
    if solutions:
        paths += sorted({*folder.glob("solutions/*.ipynb")} - passed_over.keys())
    elif any(folder.glob("solutions/*.ipynb")):
        print("Left out the folder solutions. To publish the answers too, add --solutions.")
    return {path.relative_to(folder).with_suffix("").as_posix(): read_saved(path) for path in paths}


def report(name: str, notes: list[str]) -> None:
    for note in dict.fromkeys(notes):
        print(f"{name}: {note}.", flush=True)


def title(notebook: NotebookNode) -> str | None:
    """None if its title was in a cell that has been left out."""
    return _titles(notebook).get(title_index(notebook))


def title_index(notebook: NotebookNode) -> int:
    return min(_titles(notebook), default=-1)


def _titles(notebook: NotebookNode) -> dict[int, str]:
    return {
        index: found[1].strip()
        for index, cell in enumerate(notebook.cells)
        if cell.cell_type == "markdown"
        and (found := _TITLE.search(_CODE_BLOCK.sub("", cell.source)))
    }


def tags(cell: NotebookNode) -> set[str]:
    return {str(tag).lower() for tag in cell.metadata.get("tags", [])}


def marks(cell: NotebookNode) -> set[str]:
    """Its tags, and the slide type that JupyterLab's property inspector sets."""
    return tags(cell) | {str(cell.metadata.get("slideshow", {}).get("slide_type", "")).lower()}


def fold_label(cell: NotebookNode) -> str | None:
    """What stands for a folded cell: its opening comment. None if the cell is not folded."""
    if tags(cell).isdisjoint({"check", "hidden"}):
        return None
    first = cell.source.partition("\n")[0]
    return first.lstrip("# ") if first.startswith("#") else "Code"
