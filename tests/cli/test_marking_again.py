"""Releasing, marking and exporting again, through nbgrader's own commands but with no kernel."""

import csv
import os
import shutil
from contextlib import suppress

import nbformat
import pytest
from hand_ins import nbgrader_here
from nbformat.v4 import new_code_cell, new_markdown_cell

from cpu_vs_gpu.cli.homework import homework_files
from cpu_vs_gpu.cli.notebook_text import as_file

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("homework"),
    pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning"),
]


def cell(name, source, **role):
    plain = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
    return new_code_cell(source, id=name, metadata={"nbgrader": plain | role | {"grade_id": name}})


def task(name, test="pass"):
    hidden = f"### BEGIN HIDDEN TESTS\n{test}\n### END HIDDEN TESTS"
    return [
        cell(name, f"{name} = 0", solution=True),
        cell(f"{name}-t", hidden, grade=True, points=5),
    ]


class Course:
    def __init__(self, root):
        self.root, self.marked = root, []

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(self.root / name, (0, 0))  # dates tell nothing

    def run(self, command, *words):
        with suppress(SystemExit):
            nbgrader_here(self.root, command, *words)

    def release(self, *cells):
        self.write("source/hw/hw.ipynb", as_file([*cells]))
        self.run("GenerateAssignment", "hw")

    def hand_in(self, student, *added, encoding="utf-8", **answers):
        cells = [cell(name, f"{name} = {value}", solution=True) for name, value in answers.items()]
        self.write(f"submitted/{student}/hw/hw.ipynb", as_file([*cells, *added]).encode(encoding))

    def mark(self):
        self.marked.clear()
        self.run("Autograde", "hw")
        return self.marked

    def grades(self):
        self.run("Export")
        with open("grades.csv", encoding="utf-8-sig", newline="") as file:
            return {
                row["student_id"]: (row["score"], row["status"]) for row in csv.DictReader(file)
            }


@pytest.fixture
def course(tmp_path, monkeypatch):
    from nbgrader.api import Gradebook

    from cpu_vs_gpu.cli.homework.marking import ExecutePastCrashes

    def execute(_, notebook, resources):
        course.marked.append(resources["nbgrader"]["student"])
        names = {}
        for each in notebook.cells:
            try:
                exec(each.source if each.cell_type == "code" else "", names)
            except Exception:
                each.outputs = [nbformat.v4.new_output("error", ename="", evalue="", traceback=[])]
        return notebook, resources

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ExecutePastCrashes, "preprocess", execute)
    monkeypatch.setattr("nbgrader.api.get_alembic_version", lambda: "new")  # it starts a program
    course = Course(tmp_path)
    course.write("nbgrader_config.py", homework_files("")["nbgrader_config.py"])
    course.release(*task("a", "assert a == 1"), *task("b", "assert b == 2"))
    course.book = lambda: Gradebook("sqlite:///gradebook.db", "cpu-vs-gpu")
    return course


def mark_by_hand(course, student):
    with course.book() as book:
        for name in "ab":
            book.find_grade(f"{name}-t", "hw", "hw", student).manual_score = 3
            book.find_comment(name, "hw", "hw", student).manual_comment = f"About {name}."
        book.db.commit()


def comments(course, student):
    with course.book() as book:
        found = book.find_submission_notebook("hw", "hw", student).comments
        return sorted(each.manual_comment for each in found if each.manual_comment)


def test_a_replaced_hand_in_is_marked_again_and_keeps_manual_marks_for_unchanged_answers(course):
    course.hand_in("ann", a=9, b=9)
    course.hand_in("bob", new_code_cell("a = 9"), b=9)
    assert course.mark() == ["ann", "bob"]
    mark_by_hand(course, "ann"), mark_by_hand(course, "bob")
    course.write("feedback/ann/hw/hw.html", "the old mark")
    course.hand_in("ann", new_code_cell("scratch = 1"), a=1, b=9)
    assert course.grades() == {"ann": ("", "not marked yet"), "bob": ("6.0", "marked")}
    assert course.mark() == ["ann"]
    assert course.grades()["ann"] == ("8.0", "marked") and comments(course, "ann") == ["About b."]
    assert "'About a.'" in (course.root / "withdrawn_marks.txt").read_text()
    assert not (course.root / "feedback/ann/hw").exists()

    shutil.rmtree(course.root / ".made_from")  # as in a course from an earlier version
    course.write("submitted/bob/hw/hw.ipynb", "{")
    assert course.mark() == ["ann"] and course.grades()["bob"] == ("", "could not be marked")
    course.hand_in("bob", new_code_cell("a = 8"), b=9)
    assert course.mark() == ["bob"]
    assert course.grades() == {"ann": ("8.0", "marked"), "bob": ("3.0", "marked")}


def test_an_edited_assignment_is_released_and_marked_again(course):
    release = course.root / "release/hw/hw.ipynb"
    course.hand_in("ann", a=1, b=2, c=3)
    course.mark(), mark_by_hand(course, "ann")
    course.write("release/hw/notes.txt", "mine")
    course.write(release, edited := release.read_text().replace("Your answer", "My wording"))
    course.run("GenerateAssignment", "hw")
    assert "My wording" in release.read_text() and course.mark() == []

    course.release(*task("a"), cell("b-t", "### BEGIN HIDDEN TESTS", grade=True, points=1))
    assert release.read_text() == edited and course.grades() == {"ann": ("6.0", "marked")}

    course.release(*task("a"), *task("c", "assert c == 3"))
    assert '"c-t"' in release.read_text() and release.with_name("notes.txt").exists()
    assert [path.read_text() for path in course.root.glob("earlier/release/hw/*/*.ipynb")] == [
        edited
    ]
    assert course.grades() == {"ann": ("", "not marked yet")} and course.mark() == ["ann"]
    assert course.grades() == {"ann": ("8.0", "marked")} and comments(course, "ann") == ["About a."]
    assert "'About b.'" in (course.root / "withdrawn_marks.txt").read_text()


def test_a_release_holds_no_notes_or_comments(course):
    def prose(name, source, **role):
        return new_markdown_cell(source, id=name, metadata=cell(name, "", **role).metadata)

    scheme = "<!-- BEGIN MARK SCHEME -->\nprivate\n<!-- END MARK SCHEME -->"
    answer, test = task("a", "assert a == wanted")
    answer.metadata.tags = ["solution"]
    course.release(
        new_markdown_cell("private", metadata={"slideshow": {"slide_type": "notes"}}),
        new_code_cell("wanted = 1\nprivate = 2", metadata={"tags": ["skip"]}),
        prose("words", "Read this. <!-- private -->", locked=True),
        prose("essay", f"Why? <!-- private -->\n{scheme}", task=True, locked=True, points=0),
        answer,
        test,
    )
    released = (course.root / "release/hw/hw.ipynb").read_text()
    assert "private" not in released and "Read this." in released and "Why?" in released
    course.hand_in("ana", a=1)
    course.mark()
    assert course.grades()["ana"][0] == "5.0"
    marked = nbformat.read(course.root / "autograded/ana/hw/hw.ipynb", as_version=4)
    assert [each.source for each in marked.cells if each.id == "words"] == ["Read this. "]


def test_the_table_tells_each_outcome_apart_and_keeps_names_as_text(course):
    course.hand_in("Lee, Zoë [2]", a=0, b=0)
    course.hand_in("=1+1", a=1, b=2, encoding="utf-16")
    course.write("submitted/damaged/hw/hw.ipynb", "<html>")
    course.write("submitted/renamed/hw/hw (1).ipynb", "{}")
    course.write("submitted/zipped/hw/hw.zip", "")
    course.write("submitted/misplaced/hw.ipynb", "{}")
    course.write("submitted/absent/hw2/hw2.ipynb", "{}")
    course.mark()
    assert course.grades() == {
        "Lee, Zoë [2]": ("0.0", "marked"),
        "'=1+1": ("10.0", "marked"),
        "absent": ("0.0", "not handed in"),
    } | dict.fromkeys(["damaged", "renamed", "zipped", "misplaced"], ("", "could not be marked"))
