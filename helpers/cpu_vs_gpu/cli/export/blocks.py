"""A lesson as a flat list of blocks: paragraphs, code, outputs, questions and panels."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape

from nbformat import NotebookNode

from ...views.output import Bundle
from ...views.roles import Question, Reveal, Sliders, role_of
from .course import fold_label, tags
from .current import Current, Positions, saved_frame
from .markup import Markup, code
from .students import without_comments

_THREE_WORDS = re.compile(r"\b(?=(\w+ \w+ \w+))")


@dataclass(eq=False)
class Gate:
    """What holds blocks back: a prediction, or with no question a button that shows them."""

    number: int
    question: str = ""
    options: list[str] = field(default_factory=list)
    revealed: bool = False


@dataclass(eq=False)
class Block:
    kind: str  # heading, prose, code, folded, output, question, reveal, panel or still
    cell: NotebookNode
    html: str = ""
    label: str = ""  # a heading's words, a fold's, or the names of a still panel's sliders
    level: int = 0  # of a heading
    gate: Gate | None = None  # of a question or a reveal
    answer: Reveal | None = None
    positions: Positions | None = None
    waits_for: list[Gate] = field(default_factory=list)


def blocks_of(lesson: Current, markup: Markup) -> list[Block]:
    blocks: list[Block] = []
    gates: list[Gate] = []
    for cell in lesson.notebook.cells:
        blocks += _source(cell, markup)
        blocks += _outputs(cell, markup, iter(lesson.panels.get(id(cell), [])), gates)
    _hold_answers_back(blocks, gates)
    _hold_telling_code_back(blocks)
    return blocks


def _source(cell: NotebookNode, markup: Markup) -> Iterator[Block]:
    if not cell.source.strip():
        return
    if cell.cell_type == "code":
        label = fold_label(cell)
        yield Block("folded" if label else "code", cell, code(cell.source), label or "")
    elif cell.cell_type == "raw":
        yield Block("prose", cell, f'<pre class="printed">{escape(cell.source)}</pre>')
    elif "hidden" in tags(cell):
        words = "".join(map(str, markup.paragraphs(cell.source, cell.get("attachments"))))
        yield Block("folded", cell, words, "More")
    else:
        for each in markup.paragraphs(cell.source, cell.get("attachments")):
            if re.fullmatch(r"h\d", each.name):
                words = each.get_text().removesuffix("#")
                yield Block("heading", cell, str(each), words, level=int(each.name[1]))
            else:
                yield Block("prose", cell, str(each))


def _outputs(
    cell: NotebookNode, markup: Markup, panels: Iterator[Positions | None], gates: list[Gate]
) -> Iterator[Block]:
    for output in cell.get("outputs", []):
        match role := role_of(output):
            case Question(question, options):
                gates.append(Gate(len(gates), question, options))
                yield Block("question", cell, gate=gates[-1])
            case Reveal(question):
                yield Block("reveal", cell, gate=_revealed(question, gates), answer=role)
            case Sliders(panel, names):
                positions = next(panels, None)
                if positions and positions.first:
                    yield Block("panel", cell, frame(positions.first, markup), positions=positions)
                else:
                    still = frame(saved_frame(cell, panel), markup)
                    yield Block("still", cell, still, ", ".join(names))
            case None if shown := markup.output(output):
                yield Block("output", cell, shown)


def frame(bundles: list[Bundle], markup: Markup) -> str:
    parts = (markup.bundle(without_comments(data)) for data in bundles)
    return "".join(f"<div>{part}</div>" for part in parts if part)


def _revealed(question: str, gates: list[Gate]) -> Gate:
    """The latest to ask this question, or a button if the page does not ask it."""
    gate = next((each for each in reversed(gates) if each.question == question), None)
    if gate is None:
        gates.append(gate := Gate(len(gates)))
    gate.revealed = True
    return gate


def _hold_answers_back(blocks: list[Block], gates: list[Gate]) -> None:
    """Outputs from a question to its reveal, everything from there to the next heading, and what
    a cell tagged `answer` shows."""
    asked: list[Gate] = []
    told: list[Gate] = []
    buttons: dict[int, Gate] = {}
    for block in blocks:
        is_output = block.kind in ("output", "reveal", "panel", "still")
        if block.kind == "heading":
            told = []
        if block.kind == "reveal" and block.gate:
            asked = [gate for gate in asked if gate is not block.gate]
            told.append(block.gate)
        block.waits_for = [*dict.fromkeys(told + asked * is_output)]
        is_shown = is_output or block.cell.cell_type == "markdown"
        if is_shown and "answer" in tags(block.cell) and not block.waits_for:
            block.waits_for = [buttons.setdefault(id(block.cell), Gate(len(gates) + len(buttons)))]
        if block.kind == "question" and block.gate and block.gate.revealed:
            asked.append(block.gate)


def _hold_telling_code_back(blocks: list[Block]) -> None:
    """Code that words an answer waits for all that its outputs wait for."""
    for _, group in itertools.groupby(blocks, key=lambda block: id(block.cell)):
        first, *outputs = group
        if first.kind in ("code", "folded") and _words_its_output(first.cell):
            gates = [gate for block in [first, *outputs] for gate in block.waits_for]
            first.waits_for = [*dict.fromkeys(gates)]


def _words_its_output(cell: NotebookNode) -> bool:
    """It reveals a prediction, says a sentence, or prints three words of its own in a row."""
    return any(
        isinstance(role := role_of(output), Reveal)
        or (role is None and "text/markdown" in output.get("data", {}))
        or any(words in cell.source for words in _THREE_WORDS.findall(output.get("text", "")))
        for output in cell.get("outputs", [])
    )
