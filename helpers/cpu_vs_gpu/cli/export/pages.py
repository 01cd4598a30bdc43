"""The lessons as web pages or decks that ask nothing of the network."""

import base64
import gzip
import itertools
import json
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from nbformat import NotebookNode
from plotly.offline import get_plotlyjs
from pygments.formatters import HtmlFormatter

from .blocks import Block, blocks_of, frame
from .course import read_course, report, title, title_index
from .current import Positions, as_saved, brought_up_to_date
from .markup import Markup
from .slides import split_into_slides
from .students import prepare

_WEB = Path(__file__).with_name("web")
_ASSETS = "page.css", "narrow.js", "charts.js", "play.js"
_DECK_ASSETS = "deck.css", "overflow.js", "deck.js"


def web_files(
    source: Path, *, slides: bool, solutions: bool, still: bool = False
) -> dict[str, str]:
    """By name. With `still`, no lesson is run, and all outputs stay as they were saved."""
    course = {}
    for name, saved in read_course(source, solutions).items():
        lesson = as_saved(saved) if still else brought_up_to_date(source / f"{name}.ipynb", saved)
        report(name, lesson.notes + prepare(lesson.notebook, solutions=solutions, to_be_run=False))
        course[name] = lesson
    titles = {name: title(lesson.notebook) or name for name, lesson in course.items()}
    templates = Environment(loader=FileSystemLoader(_WEB), autoescape=True, trim_blocks=True)
    files = {
        "assets/plotly.min.js": get_plotlyjs(),
        "assets/code.css": HtmlFormatter().get_style_defs(".highlight"),
    }
    for asset in _ASSETS + _DECK_ASSETS * slides:
        files[f"assets/{asset}"] = (_WEB / asset).read_text(encoding="utf-8")
    lessons = {name: words for name, words in titles.items() if "/" not in name}
    following = dict(itertools.pairwise(lessons))
    questions = {}
    for name, lesson in course.items():
        markup = Markup(source, name, course)
        blocks = blocks_of(lesson, markup)
        scripts: dict[Block, str] = {}
        for block in blocks:
            if block.positions:
                scripts[block] = f"assets/panels/{name}-{len(scripts) + 1}.js"
                files[scripts[block]] = _frames_script(block.positions, markup)
        files[f"{name}.html"] = templates.get_template("page.html.j2").render(
            title=titles[name],
            root="../" * name.count("/"),
            blocks=blocks,
            slides=split_into_slides(blocks) if slides else None,
            scripts=scripts,
            lessons=lessons,
            following=following.get(name),
        )
        questions[name] = _question(lesson.notebook, markup) if title(lesson.notebook) else ""
        report(name, markup.notes)
    files["index.html"] = templates.get_template("index.html.j2").render(
        title="CPU vs GPU",
        lessons=lessons,
        questions=questions,
        pages=course,
        decks=slides,
    )
    return files


def _frames_script(positions: Positions, markup: Markup) -> str:
    """A script, because a page opened from a file may not fetch data. Frames pack well."""
    frames = [bundles and frame(bundles, markup) for bundles in positions.frames]
    packed = base64.b64encode(gzip.compress(json.dumps(frames).encode(), mtime=0)).decode()
    return f'document.currentScript.deliver("{packed}");\n'


def _question(notebook: NotebookNode, markup: Markup) -> str:
    """The first bold words under the title."""
    opening = notebook.cells[title_index(notebook)].source
    bold = re.search(r"^# .*?\*\*(.+?)\*\*", opening, re.DOTALL | re.MULTILINE)
    return "".join(each.decode_contents() for each in markup.paragraphs(bold[1])) if bold else ""
