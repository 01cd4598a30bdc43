"""Which notebooks an export takes, and what it does to a folder that holds an earlier one."""

import base64
import json
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from cpu_vs_gpu.cli import main
from cpu_vs_gpu.cli.export.course import title
from cpu_vs_gpu.cli.export.destination import write_export
from cpu_vs_gpu.cli.lessons import CommandError, lesson_folder, working_folder

REPO = "--repo", "https://example.org/a/b"  # spares packing the helper
LEDGER = ".cpu-vs-gpu-export.json"


def write(path, *prose):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [new_markdown_cell(each) if isinstance(each, str) else each for each in prose]
    nbformat.write(new_notebook(cells=[*cells, new_code_cell("import cpu_vs_gpu")]), path)


def held(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER]
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    write(tmp_path / "mine/00_timing.ipynb", "# Timing, my way")
    write(tmp_path / "mine/solutions/00_timing.ipynb", "# Solutions")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "mine"


@pytest.fixture
def out(tmp_path):
    return tmp_path.resolve() / "out"


@pytest.mark.parametrize(
    ("place", "options"), [(".", ["--lessons", "mine"]), ("mine", []), ("mine/solutions", [])]
)
def test_the_folder_that_is_named_or_current_is_exported(
    place, options, mine, out, monkeypatch, capsys
):
    monkeypatch.chdir(place)
    assert main(["export", "colab", str(out), *REPO, "--solutions", *options]) == 0
    assert held(out).keys() == {"00_timing.ipynb", "solutions/00_timing.ipynb"}
    assert "my way" in held(out)["00_timing.ipynb"]
    assert f"Lessons from {mine.resolve()}: 00_timing." in capsys.readouterr().out


def test_among_other_notebooks_the_installed_lessons_are_meant(mine, out, monkeypatch):
    assert main(["export", "colab", str(out), *REPO, "--lessons", "mine"]) == 0
    nbformat.write(new_notebook(cells=[new_markdown_cell("# Sales")]), "01_sales.ipynb")
    assert working_folder() == lesson_folder()
    monkeypatch.chdir(out)
    assert working_folder() == lesson_folder()


def test_a_named_folder_without_lessons_is_refused(out, capsys):
    assert main(["export", "colab", str(out), "--lessons", str(out / "typo")]) == 2
    assert "no lesson in" in capsys.readouterr().err
    assert not out.exists()


def test_only_lessons_are_exported_and_the_rest_are_listed(mine, out, capsys):
    others = ["class chart", "2026_class", "00_class_chart", "20_own-Copy1", "solutions/01_gone"]
    for name in others:
        write(mine / f"{name}.ipynb", "# Marks")
    write(mine / "21_draft.ipynb", "```python\n# no title\n```")
    write(mine / "20_own.ipynb", "# A lesson with no solutions")
    (mine / "Untitled.ipynb").touch()
    assert main(["export", "colab", str(out), *REPO, "--lessons", "mine"]) == 0
    assert held(out).keys() == {"00_timing.ipynb", "20_own.ipynb"}
    printed = capsys.readouterr().out
    assert all(f"Passed over {n}.ipynb: " in printed for n in [*others, "21_draft", "Untitled"])


def test_a_damaged_lesson_stops_the_export(mine, out, capsys):
    (mine / "01_cut.ipynb").write_text('{"cells": [')
    assert main(["export", "colab", str(out), *REPO, "--lessons", "mine"]) == 2
    assert "01_cut.ipynb is not a valid notebook" in capsys.readouterr().err


def test_the_lessons_are_not_replaced_by_their_export(mine):
    before = held(mine)
    assert main(["export", "colab", "mine", *REPO, "--lessons", "mine"]) == 2
    assert held(mine) == before


def test_colab_gets_the_pictures_and_sets_up_before_any_code(mine, out, capsys):
    pasted = new_markdown_cell(
        "![](attachment:a.png)", attachments={"a.png": {"image/png": "QQ=="}}
    )
    linked = (
        '![](my%20art/b.png "B") <img width=9 src="my art/b.png"> ![](https://example.org/c.png)'
    )
    write(mine / "00_timing.ipynb", new_code_cell("# a note"), pasted, "# T", linked, "![](no.png)")
    (mine / "my art").mkdir()
    (mine / "my art/b.png").write_bytes(b"picture")
    assert main(["export", "colab", str(out), *REPO, "--lessons", "mine"]) == 0
    notebook = nbformat.read(out / "00_timing.ipynb", as_version=4)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert text.count(f"data:image/png;base64,{base64.b64encode(b'picture').decode()}") == 2
    assert "![](data:image/png;base64,QQ==)" in text and "(https://example.org/c.png)" in text
    assert "shows no.png, but" in capsys.readouterr().out
    assert notebook.cells[1].id == "colab-set-up"
    assert title(notebook) == "T"


def test_exporting_again_replaces_and_removes_only_its_own(out, capsys):
    write_export(out, "site", {"a": "1", "solutions/a": "1", "old/deep/b": "1", "solutions/b": "1"})
    write_export(out, "colab", {"c": "1"})
    (out / "CNAME").write_text("mine")
    (out / "solutions/b").write_text("edited")
    write_export(out, "site", {"a": "2"})
    assert held(out) == {"a": "2", "c": "1", "CNAME": "mine", "solutions/b": "edited"}
    assert not (out / "old").exists()
    assert "still in the folder: solutions/b." in capsys.readouterr().out


@pytest.mark.parametrize("name", ["a", "new"])
def test_a_file_of_the_users_in_the_way_stops_everything(name, out):
    write_export(out, "site", {"a": "1", "b": "1", "stale": "1"})
    (out / name).write_text("mine")
    before = held(out)
    with pytest.raises(CommandError, match=f"other versions of {name}\\."):
        write_export(out, "site", {"a": "2", "b": "2", "new": "2"})
    assert held(out) == before


def test_changed_line_ends_are_no_edit(out):
    write_export(out, "site", {"a": "1\n"})
    (out / "a").write_bytes(b"1\r\n")
    write_export(out, "site", {"a": "2"})
    assert held(out) == {"a": "2"}


def test_an_interrupted_export_can_be_replaced(out):
    write_export(out, "site", {"a": "1", "b": "1"})
    (out / "blocked").touch()
    with pytest.raises(OSError):
        write_export(out, "site", {"a": "2", "blocked/c": "2", "b": "2"})
    write_export(out, "site", {"a": "3", "b": "3"})
    assert held(out) == {"a": "3", "b": "3", "blocked": ""}


def test_nothing_outside_the_folder_is_removed(out):
    write_export(out, "site", {"a": "1"})
    outside = out.parent / "outside"
    outside.write_text("1")
    sums = json.loads((out / LEDGER).read_text())["site"]["a"]
    (out / LEDGER).write_text(json.dumps({"site": {"../outside": sums, str(outside): sums}}))
    write_export(out, "site", {"b": "1"})
    assert outside.exists()


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", "[]", '{"site": {"a": 1}}'])
def test_a_damaged_ledger_is_named(content, out):
    out.mkdir()
    Path(out, LEDGER).write_text(content)
    with pytest.raises(CommandError, match="is damaged"):
        write_export(out, "site", {"a": "1"})
