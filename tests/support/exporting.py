"""Small made-up lessons, with the outputs that Jupyter would save, and their export."""

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook, new_output

from cpu_vs_gpu.cli import main
from cpu_vs_gpu.views.roles import NotebookOnly, PanelPart, Question, Reveal, Sliders, as_metadata


def export(lessons, folder, form, *options):
    assert main(["export", form, str(folder), "--lessons", str(lessons), *options]) == 0
    return folder


def lesson(path, *cells):
    """A string is a Markdown cell."""
    made = [
        new_markdown_cell(cell) if isinstance(cell, str) else cell for cell in ("# Own", *cells)
    ]
    nbformat.write(new_notebook(cells=made), path)
    return path


def shown(content, role=None):
    data = {"text/plain": content} if isinstance(content, str) else content
    return new_output("display_data", data, metadata=as_metadata(role))


def for_a_notebook(role):
    """An export goes by the role, and shows none of these words."""
    return shown({"text/html": "Only for a notebook"}, role)


def ask(question, *options):
    asked = Question(question, [*map(str, options or ("CPU", "GPU"))])
    return [*map(for_a_notebook, [asked, NotebookOnly(), NotebookOnly()])]


def reveal(question, measured, best=None):
    return for_a_notebook(Reveal(question, str(measured), str(best or measured)))


def sliders(names, chart, panel=0):
    widgets = map(for_a_notebook, [NotebookOnly(), Sliders(panel, names.split(", "))])
    parts = {"chart": chart, "caption": ""}
    return [*widgets, *(shown(data, PanelPart(panel, part)) for part, data in parts.items())]
