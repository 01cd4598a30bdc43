"""What a student may see. Every exported notebook, page and deck passes through here."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from nbformat import NotebookNode, from_dict

from ...views.output import Bundle
from .. import names
from ..lessons import listed
from ..notebook_text import FOLDED
from .course import marks, tags
from .exercises import answers_beside_exercises, emptied, unanswered

_PRIVATE = {"notes": "speaker notes", "skip": "skipped cells"}
_SOLUTIONS = {"solution": "solutions", "mistake": "wrong solutions"}
_KNOWN_MARKS = {*_SOLUTIONS, "exercise", "check", "hidden", "answer", "slide", "subslide"}
_HTML_COMMENT = (
    r"<!--.*?-->|^[ ]*<!--(?!.*-->).*"  # one that is never closed hides the rest
    r"""|<aside class=["']notes["'].*?</aside>"""  # speaker notes, as reveal.js has them
)
_IN_HTML = re.compile(rf"(?P<shown><script\b.*?</script>)|{_HTML_COMMENT}", re.S | re.M)
_IN_MARKDOWN = re.compile(
    r"(?P<shown>^[ >]*(?:[-*+] +|\d+\. +)?(?P<fence>`{3,}|~{3,})[^`\n]*\n.*?^[ >]*(?P=fence)"
    r"|(?P<ticks>`+)(?:[^\n]|\n(?![ ]*(?:[\n<]|[-*+] |\d+\. |```)))+?(?P=ticks))"
    rf"|{_HTML_COMMENT}"
    r"""|^[ ]*\[[^\]\n]*\]: *(?:#|<>) +["'(].*?["')] *$""",  # Markdown's own: [//]: # (words)
    re.S | re.M,
)
_IN_MAGIC = {"%%html": _IN_HTML, "%%markdown": _IN_MARKDOWN}
_WARNING = re.compile(r"^.+:\d+: (\w*Warning: .*\n?)(?:  .*\n?)?", re.M)


def prepare(notebook: NotebookNode, *, solutions: bool, to_be_run: bool) -> list[str]:
    """Removes what is not for students, and returns sentences that say what that was.

    A notebook that is `to_be_run` has no outputs, and keeps the code without which it would fail.
    """
    cells, notes = notebook.cells, []
    left_out: dict[str, list[int]] = defaultdict(list)
    barred = _PRIVATE | ({} if solutions else _SOLUTIONS)
    if not (solutions or to_be_run):
        barred["check"] = "checks"
    gone = {}
    for cell in answers_beside_exercises(cells):
        cell.metadata.tags = [*tags(cell), "solution"]
    for index, cell in enumerate(cells):
        if kind := next((barred[mark] for mark in barred if mark in marks(cell)), None):
            gone[index] = kind
            left_out[kind].append(index)
    for index, cell in enumerate(cells):
        if index not in gone:
            for kind in _clean(cell, cells[index + 1 :], solutions, to_be_run):
                left_out[kind].append(index)
    if needed := _needed_code(cells, gone) if to_be_run else {}:
        notes.append(f"later cells need names from {listed(needed)}, so it still defines those")
    for index, source in needed.items():
        cells[index].update(source=source, metadata=from_dict({}))
    notebook.cells = [cell for i, cell in enumerate(cells) if i not in gone or i in needed]
    notebook.metadata = from_dict({})
    for cell in notebook.cells:
        known = sorted(marks(cell) & _KNOWN_MARKS)
        is_folded = cell.metadata.get("jupyter", {}).get("source_hidden")
        metadata = {"tags": known, "jupyter": is_folded and FOLDED["jupyter"]}
        metadata["cellView"] = cell.metadata.get("cellView") == "form" and "form"
        cell.metadata = from_dict({name: value for name, value in metadata.items() if value})
        if to_be_run and cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    summary = "; ".join(f"{kind} ({listed(indexes)})" for kind, indexes in left_out.items())
    return [f"left out {summary}"] * bool(left_out) + notes


def drop_private_cells(notebook: NotebookNode, spared: Callable[[NotebookNode], bool]) -> list[int]:
    """For an assignment, whose answers nbgrader removes. Returns the indexes of those cells."""
    cells, barred = notebook.cells, {*_PRIVATE, *_SOLUTIONS}
    gone = [index for index, cell in enumerate(cells) if marks(cell) & barred and not spared(cell)]
    needed = _needed_code(cells, gone)
    for index, source in needed.items():
        cells[index].source = source
    notebook.cells = [cell for i, cell in enumerate(cells) if i not in gone or i in needed]
    return gone


def without_comments(data: Bundle) -> Bundle:
    patterns = {"text/html": _IN_HTML, "text/markdown": _IN_MARKDOWN}
    return data | {kind: _shown(patterns[kind], data[kind]) for kind in patterns.keys() & data}


def _shown(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found["shown"] or "", text)


def _clean(
    cell: NotebookNode, later: list[NotebookNode], solutions: bool, to_be_run: bool
) -> Iterator[str]:
    """Yields each kind of thing that it takes from the cell."""
    if cell.cell_type != "code":
        if (source := _shown(_IN_MARKDOWN, cell.source)) != cell.source:
            cell.source = source
            yield "comments"
        if cell.cell_type == "raw":  # of prose, only the pictures that it shows are embedded
            cell.pop("attachments", None)
        return
    pattern = _IN_MAGIC.get("".join(cell.source.lower().split()[:1]))
    if pattern and (source := _shown(pattern, cell.source)) != cell.source:
        cell.source = source
        yield "comments"
    if not solutions and "exercise" in tags(cell):
        if (source := unanswered(cell, later)) != cell.source:
            cell.update(source=source, outputs=[])
            yield "answers to exercises"
    elif not (solutions or to_be_run) and tags(cell) >= {"hidden", "answer"}:
        cell.source = ""
        yield "code that shows an answer"
    for output in [] if to_be_run else cell.outputs:
        if output.output_type == "error":  # a traceback quotes other cells, and names folders
            output.traceback = [f"{output.ename}: {output.evalue}"]
            yield "tracebacks"
        elif output.get("name") == "stderr" and _WARNING.search(output.text):  # so does a warning
            output.text = _WARNING.sub(r"\1", output.text)
            yield "tracebacks"
        elif "data" in output and (data := without_comments(output.data)) != output.data:
            output.data = from_dict(data)
            yield "comments"


def _needed_code(cells: list[NotebookNode], gone: Collection[int]) -> dict[int, str]:
    """For the cells that are `gone`: the statements that others need, or blanks for solutions."""
    if not any(cells[index].cell_type == "code" for index in gone):
        return {}
    code = [*map(names.statements, cells)]
    public = [each for index, cell in enumerate(code) if index not in gone for each in cell]
    provided, read = names.defines(public) | names.imports(public), names.reads(public)
    modules = names.imports(each for cell in code for each in cell)
    needed = {}
    for index in sorted(gone, reverse=True):
        if not marks(cells[index]) & _PRIVATE.keys() or marks(cells[index]) & _SOLUTIONS.keys():
            if missing := names.defines(code[index]) & read - provided:
                needed[index] = emptied(code[index], missing, read - provided)
                provided |= missing
            continue
        kept: list[str] = []
        for statement in reversed(code[index]):
            text, changed = ast.unparse(statement), names.changes(statement) - modules
            made = names.defines([statement]) | names.imports([statement]) | changed
            enters_a_race = changed & read and re.match(r"@?\w+\.[cg]pu\(", text)
            if made & read - provided or enters_a_race or "_magic('load_ext'" in text:
                kept.insert(0, text)
                read |= names.reads([statement])
        if kept:
            needed[index] = "\n".join(kept)
    return needed
