"""What the site and the decks hold. test_browser_export.py plays with them."""

import base64
from urllib.parse import unquote

import nbformat
import pytest
from bs4 import BeautifulSoup
from exporting import ask, export, lesson, reveal, shown, sliders
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output, new_raw_cell

from cpu_vs_gpu.cli.folding import fold_answers
from cpu_vs_gpu.cli.lessons import find_lessons, lesson_folder

# On one worker, so that each form is exported once.
pytestmark = pytest.mark.xdist_group("export_pages")
LESSONS = {path.stem: nbformat.read(path, as_version=4) for path in find_lessons([])}
PICTURE = b"GIF89a\x01\x00\x01\x00\x00\x00\x00;"


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def course(factory, form, *options):
    folder = export(lesson_folder(), factory.mktemp(form), form, "--still", *options)
    return folder, {path: read(path) for path in folder.rglob("*.html")}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return course(tmp_path_factory, "site")


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    return course(tmp_path_factory, "slides", "--solutions")


@pytest.fixture
def page_of(tmp_path):
    """Exports a lesson made of these cells, where a string is Markdown."""

    def page(*cells, form="site", options=()):
        lesson(tmp_path / "20_own.ipynb", *cells)
        return read(export(tmp_path, tmp_path / "out", form, "--still", *options) / "20_own.html")

    return page


def tagged(source, *tags, outputs=()):
    return new_code_cell(source, metadata={"tags": [*tags]}, outputs=[*outputs])


def squeezed(text):
    return "".join(text.split())


def held_back(page):
    return {block.get_text().strip(): block["data-waits"] for block in page.select("[data-waits]")}


def slide_texts(page):
    return [
        [block.get_text().split()[0].rstrip("#") for block in section.select(".block")]
        for section in page("section")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["site", "slides"])
def test_links_lead_somewhere_and_nothing_loads_from_afar(form, request):
    folder, pages = request.getfixturevalue(form)
    listed = {link["href"] for link in pages[folder / "index.html"].select("main a")}
    assert {f"{name}.html" for name in LESSONS} <= listed
    for path, page in pages.items():
        loaded = [tag.get("src") or tag["href"] for tag in page.select("[src], link")]
        assert all(to.startswith("data:") or (path.parent / to).is_file() for to in loaded)
        for link in page.select("a[href]:not([href^=http])"):
            name, _, anchor = link["href"].partition("#")
            target = pages[(path.parent / name).resolve()] if name else page
            assert not anchor or target.find(id=[anchor, unquote(anchor)]), (path, anchor)


@pytest.mark.slow
def test_code_that_says_it_shows_an_answer_is_not_on_the_site(site):
    """The export goes by tags, so this also finds a cell that lacks one."""
    folder, pages = site
    assert not (folder / "solutions").exists()
    texts = {name: squeezed(pages[folder / f"{name}.html"].get_text()) for name in LESSONS}
    secrets = {
        (name, cell.source.partition("\n")[0]): squeezed(cell.source) in texts[name]
        for name, notebook in LESSONS.items()
        for cell in notebook.cells
        if "check" in cell.metadata.get("tags", []) or "(opening this cell" in cell.source
    }
    assert secrets
    assert [cell for cell, is_shown in secrets.items() if is_shown] == []


@pytest.mark.slow
def test_in_every_deck_a_question_ends_its_slide_and_its_answer_waits(slides):
    _, pages = slides
    questions = [(page, card) for page in pages.values() for card in page.select(".question")]
    assert len(questions) >= len(LESSONS)
    for page, card in questions:
        assert len(card("button")) >= 2 and not card.parent.find_next_sibling()
        answer = page.select_one(f'.reveal[data-gate="{card["data-gate"]}"]').parent
        assert card["data-gate"] in answer["data-waits"].split()


@pytest.mark.parametrize("options", [[], ["--solutions"]])
def test_tags_decide_what_is_left_out_and_words_do_not(page_of, options):
    page = page_of(
        tagged("# Plain words\nfirst_secret", "hidden", "answer", outputs=[shown("its result")]),
        tagged("second_secret", "check"),
        tagged("third_secret", "solution"),
        tagged("# Twin 1 (opening this cell shows the answer)\nharness", "hidden"),
        options=options,
    )
    assert page.get_text().count("_secret") == 3 * len(options)
    assert "harness" in page("details")[-1].get_text()
    assert held_back(page) == {"its result": "0"}


def test_a_guess_holds_back_outputs_before_its_reveal_and_everything_after(page_of):
    page = page_of(
        new_code_cell(outputs=[shown("earlier"), *ask("Which?")]),
        "How we measure",
        new_code_cell("run()", outputs=[shown("verdict"), reveal("Which?", "GPU")]),
        "Why it won\n\n## Next\n\nOnwards",
        new_code_cell(outputs=[*ask("Never answered?"), shown("later")]),
    )
    waiting = held_back(page)
    assert [text.split()[0] for text in waiting] == ["run()", "verdict", "Which?", "Why"]
    assert {*waiting.values()} == {"0"}


def test_code_that_words_an_answer_waits_and_code_to_think_about_does_not(page_of):
    printed = new_output("stream", text="The GPU wins by 3")
    page = page_of(
        new_code_cell(outputs=ask("Which?")),
        new_code_cell("measure()", outputs=[shown("A chart")]),
        new_code_cell("say(sentence)", outputs=[shown({"text/markdown": "It is slow."})]),
        new_code_cell(outputs=[reveal("Which?", "GPU")]),
        "## Next",
        tagged("print(by, 3)", "answer", outputs=[printed]),
        tagged("print('The GPU wins by', 3)", "answer", outputs=[printed]),
    )
    in_view = [block.get_text().strip() for block in page.select(".code-block:not([data-waits])")]
    assert in_view == ["measure()", "print(by, 3)"]


@pytest.mark.slow
def test_no_lesson_shows_the_code_of_a_reveal_before_its_guess(site):
    blocks = [block for page in site[1].values() for block in page.select(".code-block")]
    revealing = [block for block in blocks if ".reveal(" in block.get_text()]
    assert revealing and all(block.has_attr("data-waits") for block in revealing)


def test_a_saved_guess_is_not_published_and_odd_words_stay_words(page_of):
    question = "Is <b>$1 & $2</b> more?"
    page = page_of(new_code_cell(outputs=[*ask(question, "<i>", "no"), reveal(question, "<i>")]))
    assert [button.get_text() for button in page("button")] == ["<i>", "no"]
    assert question in page.select_one(".question").get_text()
    assert page.select_one(".reveal")["data-best"] == "<i>"
    assert "for a notebook" not in page.get_text()


def test_each_reveal_of_one_question_shows_its_own_measurement(page_of):
    answers = [reveal("How many?", 2, best=1), reveal("How many?", 8, best=10)]
    page = page_of(new_code_cell(outputs=[*ask("How many?", 1, 10), *answers]))
    told = [(each.b.get_text(), each["data-best"]) for each in page.select(".reveal")]
    assert told == [("2", "1"), ("8", "10")]


def test_a_reveal_waits_even_if_its_question_is_not_on_the_page(page_of):
    page = page_of(new_code_cell(outputs=[reveal("Which?", "GPU")]), "Why it won")
    assert [text.split()[0] for text in held_back(page)] == ["Which?", "Why"]


def test_a_lessons_own_words_are_not_taken_for_controls(page_of):
    outputs = [shown("Run this cell for sliders: n"), shown("second"), shown("third")]
    page = page_of(new_code_cell(outputs=outputs))
    assert len(page.select(".output-block")) == 3 and not page.select(".still-block")


def test_a_page_shows_what_a_notebook_folds_and_nothing_meant_for_controls(page_of):
    cell = tagged("explore()", "answer", outputs=sliders("side", "the chart"))
    fold_answers(nbformat.v4.new_notebook(cells=[cell]))
    page = page_of(cell)
    assert "the chart" in page.get_text() and "sliders for: side" in page.get_text()
    assert "this cell" not in str(page) and "for a notebook" not in str(page)


def test_printed_text_and_a_chart_cannot_write_the_page(page_of):
    attack = "</script><h6>made up</h6>"
    figure = {"data": [], "layout": {"title": {"text": attack}}}
    outputs = [
        new_output("stream", text=attack),
        new_output("error", ename="E", evalue=f"\x1b[31m{attack}\x1b[0m", traceback=[]),
        new_output("display_data", {"application/vnd.plotly.v1+json": figure}),
    ]
    page = page_of(new_code_cell(f"# {attack}", outputs=outputs), new_raw_cell(attack))
    assert not page("h6") and page.get_text().count(attack) == 4


def test_pasted_and_linked_pictures_travel_with_the_page(page_of, tmp_path, capsys):
    (tmp_path / "my figures").mkdir()
    (tmp_path / "my figures/é.gif").write_bytes(PICTURE)
    (tmp_path / "marks.csv").write_text("private")
    encoded = base64.b64encode(PICTURE).decode()
    pasted = new_markdown_cell(
        '![a](attachment:a%20b.gif) <img src="attachment:a b.gif" width="9">',
        attachments={"a b.gif": {"image/gif": encoded}},
    )
    page = page_of(
        pasted,
        '![b](my%20figures/é.gif)\n\n<img src="my figures/é.gif">',
        "![lost](attachment:gone.png) ![](nowhere.png) ![](marks.csv)",
    )
    assert [picture["src"] for picture in page("img")] == [f"data:image/gif;base64,{encoded}"] * 4
    assert page.get_text().count("missing picture") == 3
    assert "20_own: there is no picture nowhere.png." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("latex", "rows", "text"),
    [
        (r"$$\sum_k a_k$$", 0, "∑kak"),
        ("$$\n\\begin{aligned} a &= b \\\\\n c &< d \\end{aligned}\n$$", 2, "a=bc<d"),
        (r"\begin{equation} a = b \label{one} \end{equation}", 0, "a=b"),
        (r"\begin{equation*}\begin{aligned}a &= b \\ &= c\end{aligned}\end{equation*}", 2, "a=b=c"),
        (r"\begin{align*} a &= b \nonumber \\ c &= d \end{align*}", 2, "a=bc=d"),
        (r"\begin{gather} a \\ b \end{gather}", 2, "ab"),
        (r"$$\text{<h6>}$$", 0, "<h6>"),
    ],
)
def test_maths_needs_no_script(page_of, latex, rows, text):
    [formula] = page_of(f"Before\n\n{latex}\n\nAfter").select("math[display=block]")
    assert (len(formula("mtr")), formula.get_text()) == (rows, text)


def test_maths_that_cannot_be_read_is_shown_as_written(page_of):
    assert page_of("So $a^b^c$.").select_one("code").get_text() == "a^b^c"


def test_a_cell_above_the_title_does_not_name_the_lesson(tmp_path):
    above = [new_code_cell("# Set up"), new_markdown_cell("**Draft**")]
    notebook = nbformat.v4.new_notebook(cells=[*above, new_markdown_cell("# A < B\n\n**Why?**")])
    nbformat.write(notebook, tmp_path / "20_own.ipynb")
    folder = export(tmp_path, tmp_path / "out", "site", "--still")
    assert read(folder / "20_own.html").title.get_text() == "A < B"
    assert read(folder / "index.html")("p")[-1].get_text().strip() == "A < BWhy?"


def test_a_link_to_what_was_not_exported_says_so(page_of):
    page = page_of("[Here](20_own.ipynb#Own), [there](00_timing.ipynb) and [data](data.csv).")
    assert [link["href"] for link in page.select("p a")] == ["20_own.html#Own"]
    assert page.get_text().count("(not in this copy)") == 2


def test_slides_break_at_headings_questions_answers_and_tags(page_of):
    skipped = new_markdown_cell("Private", metadata={"slideshow": {"slide_type": "notes"}})
    page = page_of(
        "Hello\n\n## Part\n\n### Detail\n\n```python\n# one\n\n# two\n```",
        new_markdown_cell("Chosen\n\nMore", metadata={"tags": ["slide"]}),
        skipped,
        tagged("import this"),
        tagged("show()", "answer", outputs=[shown("Spoiler")]),
        new_code_cell(outputs=ask("Which?")),
        "Method",
        new_code_cell(outputs=[reveal("Which?", "GPU")]),
        form="slides",
    )
    assert slide_texts(page) == [
        ["Own", "Hello"],
        ["Part", "Detail", ""],
        ["Chosen", "More"],
        ["Spoiler"],
        ["Predict."],
        ["Method"],
        ["Which?"],
    ]
