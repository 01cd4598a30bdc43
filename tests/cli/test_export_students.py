"""What a student may see, in every file of every export."""

import base64
import copy

import nbformat
import pytest
from exporting import export, lesson, shown
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

from cpu_vs_gpu.cli.export.exercises import unanswered
from cpu_vs_gpu.cli.export.students import prepare
from cpu_vs_gpu.cli.lessons import find_lessons
from cpu_vs_gpu.views.output import html

FORMS = {"site": ["--still"], "slides": ["--still"], "colab": ["--repo", "https://example.org/a/b"]}
PICTURE = {"a.png": {"image/png": base64.b64encode(b"the exam's answers").decode()}}


def code(source, *tags, **others):
    return new_code_cell(source, metadata={"tags": [*tags]}, **others)


def prose(source, slide_type, **others):
    return new_markdown_cell(source, metadata={"slideshow": {"slide_type": slide_type}}, **others)


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    (folder / "solutions").mkdir()
    failure = new_output("error", ename="E", evalue="public_1", traceback=["/home/private_1"])
    quoted = "/tmp/private_22/1.py:2: RuntimeWarning: overflow\n  return answer_8\n"
    warning = new_output("stream", name="stderr", text=quoted)
    path = lesson(
        folder / "20_own.ipynb",
        prose("# private_2 ![](attachment:a.png)", "notes", attachments=PICTURE),
        prose("private_3", "skip"),
        code("private_4 = 1", "skip", outputs=[shown("private_5")]),
        code("private_6", "Notes"),
        new_markdown_cell("public_2 <!-- private_7\n![](attachment:a.png)-->", attachments=PICTURE),
        "`<!-- public_3 -->`\n\n```html\n<!-- public_4 -->\n```\n\n[//]: # (private_8)",
        "[The answers](solutions/20_own.ipynb)\n\n<!-- private_9, never closed",
        new_raw_cell("public_5<!-- private_10 -->", attachments=PICTURE),
        new_code_cell(
            "public_1",
            metadata={"tags": ["private_11"], "executionInfo": {"user": "private_12"}},
            outputs=[failure, shown(html("<p>public_1<!-- private_13 --></p>"))],
        ),
        code("def public_6(x):\n    return answer_1", "exercise", outputs=[shown("answer_2")]),
        code("answer_3", "solution"),
        code("answer_4", "mistake"),
        new_markdown_cell("answer_5", metadata={"tags": ["solution"]}),
        "- A list\n  <!-- private_16 -->\n\npublic_7\n\n  [//]: # (private_17)",
        "`over\ntwo lines` <!-- private_18 --> `x` <aside class='notes'>private_19</aside>",
        "- ```\n  x\n  ```\n\n<!-- private_20 -->\n\n```\ny\n```",
        code("%%html\n<p>\n  <!-- private_21 -->\n  public_8</p>"),
        code("def g(x):\n    return answer_7", "Exercise"),
        code("def g(x):\n    return answer_8"),
        code("g = public_9(g)"),
        code("lab.check(g)", "check"),
        code("g(1)", outputs=[warning]),
    )
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.authors = [{"name": "private_14"}]
    nbformat.write(notebook, path)
    lesson(folder / "solutions/20_own.ipynb", "answer_6", prose("private_15", "notes"))
    return folder


def everything_in(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and "plotly" not in path.name]
    return "".join(path.read_text(encoding="utf-8") for path in paths)


@pytest.mark.parametrize("form", FORMS)
def test_answers_need_asking_for_and_notes_never_appear(form, lessons, tmp_path, capsys):
    text = everything_in(export(lessons, tmp_path, form, *FORMS[form], "--solutions"))
    assert "private_" not in text and all(f"answer_{n}" in text for n in (1, 3, 4, 5, 6, 7, 8))
    capsys.readouterr()

    text = everything_in(export(lessons, tmp_path, form, *FORMS[form]))
    assert "private_" not in text and "answer_" not in text
    assert PICTURE["a.png"]["image/png"] not in text
    assert all(f"public_{n}" in text for n in range(1, 10))
    assert "The answers (not in this copy)" in text and "NotImplementedError" in text
    said = capsys.readouterr().out
    for words in (
        "Left out the folder solutions",
        "20_own: left out speaker notes (cells 2, 5); skipped cells (cells 3, 4); ",
        "; solutions (cells 12, 14, 20); wrong solutions (cell 13); ",
        "comments (cells 6, 7, 8, 9",
        "answers to exercises (cells 11, 19)",
    ):
        assert words in said


def test_a_title_that_is_left_out_does_not_name_the_page(tmp_path):
    nbformat.write(new_notebook(cells=[prose("# private", "notes")]), tmp_path / "20_own.ipynb")
    for form, options in FORMS.items():
        assert "private" not in everything_in(export(tmp_path, tmp_path / form, form, *options))


def test_an_answer_in_prose_is_collapsed_on_colab(tmp_path):
    lesson(tmp_path / "20_own.ipynb", new_markdown_cell("Because.", metadata={"tags": ["answer"]}))
    folder = export(tmp_path, tmp_path / "colab", "colab", *FORMS["colab"])
    last = nbformat.read(folder / "20_own.ipynb", as_version=4).cells[-1]
    assert last.source == "<details><summary>Answer</summary>\n\nBecause.\n\n</details>"


def test_a_notebook_still_runs_without_its_private_cells():
    notebook = new_notebook(
        cells=[
            code(
                "import math  # private\nside = 3\nprivate = 5\nsizes = [side]\n"
                "sizes.append(math.isqrt(16))\nprint('private')",
                "skip",
            ),
            code("class Race(list):\n    cpu = list.append\nrace = Race()"),
            code("race.cpu('NumPy')\nrace.count('private')", "skip"),
            code("def area(side):\n    return private", "solution"),
            code("found = sizes, race, area.__name__, math.floor(1.5)"),
        ]
    )
    notes = prepare(notebook, solutions=False, to_be_run=True)
    source, variables = "\n".join(cell.source for cell in notebook.cells), {}
    exec(source, variables)
    assert variables["found"] == ([3, 4], ["NumPy"], "area", 1)
    assert "private" not in source and "need names from cells 1, 3, 4" in notes[-1]


BLANK = "def f(x):\n    raise NotImplementedError"


@pytest.mark.parametrize(
    ("written", "published"),
    [
        ("def f(x):\n    # a hint: return the sum\n    y = x\n    raise NotImplementedError", None),
        (f"def given(x):\n    return x\n{BLANK}", None),
        ("f = ...  # your value", None),
        ("# Try something", None),
        ("def f(x):\n    return 2 * x\n    raise NotImplementedError", BLANK),
        (f"{BLANK}\n    return 2 * x", BLANK),
        ("def f(x):\n    # return 2 * x\n    raise NotImplementedError", BLANK),
        (
            f"{BLANK}\ndef twice(x):\n    return 2 * x\ndef f(x):\n    x[0] = twice(1)\nf([1])",
            BLANK,
        ),
        (
            'import math\ngiven = 3\ndef f(x):\n    """Double it."""\n    return 2 * x',
            'given = 3\n\n\ndef f(x):\n    """Double it."""\n    raise NotImplementedError',
        ),
        (f"{BLANK}\n# def f(x):\n#     return 2 * x", BLANK),
        (f"{BLANK}\n# def f(x): return max(\n#     x, 0)", BLANK),
        ("f = lambda x: 2 * x", "f = ..."),
        ("def f(x):\n    return 2 * (x", "# your code here"),
        (
            'f = r"""__device__ int g() { return 2; }\n__global__ void f(int* x) { *x = g(); }"""',
            'f = """\n__global__ void f(int* x) {\n    // your code here\n}\n"""',
        ),
    ],
)
def test_an_exercise_is_published_without_its_answer(written, published):
    assert unanswered(code(written), [code("lab.check(f, given)")]) == (published or written)


@pytest.mark.parametrize("path", find_lessons([]), ids=lambda path: path.stem)
def test_a_lessons_exercises_stay_as_they_are_until_they_are_solved(path):
    cells, worked = (
        nbformat.reader.reads(each.read_bytes()).cells
        for each in (path, path.parent / "solutions" / path.name)
    )
    solutions = [cell for cell in worked if "solution" in cell.metadata.get("tags", [])]
    places = [n for n, cell in enumerate(cells) if "exercise" in cell.metadata.get("tags", [])]
    for place in places:
        exercise, check = cells[place], cells[place + 1 : place + 2]
        assert unanswered(exercise, check) == exercise.source
        opening = exercise.source.removeprefix("def ").replace("(", " ").split()[0]
        solved = copy.copy(next(cell for cell in solutions if opening in cell.source))
        blank = unanswered(solved, check)
        assert blank != solved.source and ";" not in blank and "return " not in blank
