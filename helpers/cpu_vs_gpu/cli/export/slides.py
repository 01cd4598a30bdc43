"""Where a lesson's structure calls for a new slide. web/deck.js divides any that overflows."""

import re
from dataclasses import dataclass

from .blocks import Block
from .course import tags


@dataclass
class Slide:
    heading: str  # of the section that it is in
    blocks: list[Block]


def split_into_slides(blocks: list[Block]) -> list[Slide]:
    slides: list[Slide] = []
    heading = ""
    for block in filter(_belongs_on_a_slide, blocks):
        heading = block.label if block.kind == "heading" else heading
        if not slides or _opens_a_slide(block, slides[-1].blocks):
            slides.append(Slide(heading, []))
        slides[-1].heading = heading
        slides[-1].blocks.append(block)
    return slides


def _opens_a_slide(block: Block, so_far: list[Block]) -> bool:
    last = so_far[-1]
    if last.kind == "question":  # the answer must wait
        return True
    if block.cell is not last.cell and tags(block.cell) & {"slide", "subslide"}:
        return True
    if last.kind == "heading":
        return False
    holds_back = any(each.waits_for for each in so_far)
    if block.kind == "question":
        return holds_back and not block.waits_for
    return block.kind == "heading" or bool(block.waits_for and not holds_back)


def _belongs_on_a_slide(block: Block) -> bool:
    """Not folded code, rules, imports, or calls whose output speaks for them."""
    source = block.cell.source
    if block.kind == "folded" or block.html == "<hr/>":
        return False
    if block.kind != "code" or tags(block.cell) & {"slide", "subslide"}:
        return True
    defines = re.search(r"^(def |class |%%)|__global__|lambda ", source, re.MULTILINE)
    return bool(defines or not (block.cell.outputs or source.startswith(("import ", "from "))))
