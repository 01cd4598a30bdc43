"""Notebooks for Colab, which loads one file and nothing beside it."""

import base64
import mimetypes
import posixpath
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from ..notebook_text import FOLDED
from .course import NOTEBOOK_LINK, fold_label, read_course, report, tags, title_index
from .repository import read_repository
from .set_up import installing_source, unpacking_source
from .students import prepare

_METADATA = {
    "accelerator": "GPU",
    "colab": {"gpuType": "T4", "toc_visible": True},
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
_BADGE = "[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]({})\n\n"
_ADVICE = """\
**On Colab,** run the set-up cell below first. If it finds no GPU, choose
**Runtime > Change runtime type > T4 GPU**, and run it again. If no GPU is available, continue: your
CPU will race against times recorded on a real GPU."""
_OTHER_FILES = " To open another lesson's file, choose **File > Upload notebook**."
_PICTURE = re.compile(
    r"""(?P<before>!\[[^\]]*\]\(|<img\b[^>]*?\bsrc=["'])(?!https?:|data:|//)"""
    r"""(?P<address><[^>]+>|[^"')]+?)(?=\s*["')])"""
)


def colab_files(source: Path, repo: str | None, folder: Path, solutions: bool) -> dict[str, str]:
    repository = None if repo is None else read_repository(repo, folder)
    set_up = installing_source(repository.requirement) if repository else unpacking_source()
    home = repository.colab_folder if repository else None
    if home:
        print(f"Commit and push the notebooks: their badges and links lead to {home}")
    files, course = {}, read_course(source, solutions)
    for name, notebook in course.items():
        report(name, prepare(notebook, solutions=solutions, to_be_run=True))
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                _embed_pictures(cell, source / f"{name}.ipynb")
                _relink(cell, name, course, home)
        files[f"{name}.ipynb"] = nbformat.writes(_for_colab(notebook, name, set_up, home)) + "\n"
    return files


def _embed_pictures(cell: NotebookNode, lesson: Path) -> None:
    """Pasted or linked, each becomes a data address, which needs nothing beside the text."""
    pasted = {f"attachment:{name}": data for name, data in cell.pop("attachments", {}).items()}

    def embedded(link: re.Match[str]) -> str:
        address = unquote(link["address"].strip("<>"))
        path, kind = lesson.parent / address, mimetypes.guess_type(address)[0] or ""
        if pasted.get(address):
            kind, encoded = next(iter(pasted[address].items()))
        elif kind.startswith("image/") and path.is_file():
            encoded = base64.b64encode(path.read_bytes()).decode()
        else:
            print(f"{lesson.name} shows {address}, but there is no such picture.")
            return link[0]
        return f"{link['before']}data:{kind};base64,{''.join(encoded.split())}"

    cell.source = _PICTURE.sub(embedded, cell.source)


def _relink(cell: NotebookNode, name: str, course: Collection[str], home: str | None) -> None:
    def relink(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(name, "..", link["path"])) + ".ipynb"
        if target.removesuffix(".ipynb") not in course:
            return f"{link['label']} (not in this copy)"
        return f"[{link['label']}]({home}{target})" if home else f"{link['label']} (`{target}`)"

    cell.source = NOTEBOOK_LINK.sub(relink, cell.source)


def _for_colab(notebook: NotebookNode, name: str, set_up: str, home: str | None) -> NotebookNode:
    for cell in notebook.cells:
        if cell.cell_type == "code" and (label := fold_label(cell)):  # all that Colab shows of it
            cell.source = f"# @title {label}\n" + cell.source.removeprefix(f"# {label}\n")
            cell.metadata.update(FOLDED)
        elif cell.cell_type == "markdown" and tags(cell) & {"hidden", "answer"}:
            label = "Answer" if "answer" in tags(cell) else "More"
            cell.source = f"<details><summary>{label}</summary>\n\n{cell.source}\n\n</details>"
    _anchor_linked_headings(notebook)
    advice = _BADGE.format(f"{home}{name}.ipynb") + _ADVICE if home else _ADVICE + _OTHER_FILES
    code = [index for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    place = min([title_index(notebook) + 1, *code])
    notebook.nbformat_minor = 5  # the first whose cells have ids
    for index, cell in enumerate(notebook.cells):
        cell.setdefault("id", f"cell-{index}")
    notebook.cells[place:place] = [
        new_markdown_cell(advice, id="colab-advice"),
        new_code_cell(set_up, id="colab-set-up", metadata=FOLDED),
    ]
    notebook.metadata = nbformat.from_dict(_METADATA)
    return notebook


def _anchor_linked_headings(notebook: NotebookNode) -> None:
    """Jupyter makes an anchor of every heading, and Colab does not."""
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    linked = {anchor for cell in prose for anchor in re.findall(r"\]\(#([^)]+)\)", cell.source)}

    def anchored(heading: re.Match[str]) -> str:
        anchor = heading[1].replace(" ", "-")
        return f'<a name="{anchor}"></a>\n\n{heading[0]}' if anchor in linked else heading[0]

    for cell in prose:
        cell.source = re.sub(r"(?m)^#+ (.+)", anchored, cell.source)
