import csv
import json
import os
import platform
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cpu_vs_gpu as lab
from cpu_vs_gpu.files import write_whole

FIXTURES = Path(__file__).parents[1] / "fixtures"
RACE = FIXTURES / "version-1-race.json"


def test_version_1_files_open_whole():
    race, experiment = lab.load(RACE), lab.load(FIXTURES / "version-1-experiment.json")
    assert race.rows == json.loads(RACE.read_bytes())["rows"]
    assert race.seconds("NumPy") == pytest.approx(0.0515, rel=0.01)
    assert "29× faster" in race.verdict and "H100" in race.provenance
    assert len(experiment.table) == 6


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_reads_the_same(tmp_path, encoding):
    (tmp_path / "r.json").write_text(RACE.read_text(), encoding=encoding, newline="\r\n")
    assert lab.load(tmp_path / "r.json").rows == lab.load(RACE).rows


def test_a_save_round_trips_and_names_nobody(tmp_path):
    race = lab.Race("é ×", np.ones, [2])
    race.cpu("sum")(np.sum)
    race.cpu("nosy")(lambda x: Path.home().joinpath(platform.node(), "missing").read_text())
    results = race.run(budget=0)
    results.save(tmp_path / "r.json")
    loaded = lab.load(tmp_path / "r.json")
    assert loaded.table.drop(columns="note").equals(results.table.drop(columns="note"))
    assert (loaded.name, loaded.origins) == (results.name, results.origins)
    note = loaded.rows[1]["note"]
    assert "missing" in note and Path.home().name not in note and platform.node() not in note


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    target = Path(shutil.copy(RACE, tmp_path))
    monkeypatch.setattr(Path, "replace", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        lab.load(RACE).save(target, label="new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [RACE.read_bytes()]


def test_a_save_overwrites_only_saved_results(tmp_path):
    (tmp_path / "mine.ipynb").write_text("{}")
    with pytest.raises(FileExistsError, match=r"Not overwriting mine\.ipynb"):
        lab.load(RACE).save(tmp_path / "mine.ipynb")


@pytest.fixture
def folder(tmp_path, made_up):
    stand_in = ("card", 10, 0.5, {"source": "recorded"})
    made_up([("a", 10, 3.0), ("b", 10, 2.0), ("a", 20, 9.0)], [stand_in]).save(
        tmp_path / "one.json"
    )
    made_up([("a", 10, 1.0)], [stand_in]).save(tmp_path / "two.json", label="=<b>1+1")
    (tmp_path / "student 3").mkdir()
    made_up([("a", 10, 4.0)], [("card", 10, 0.1)]).save(tmp_path / "student 3/one.json")
    return tmp_path


def test_a_class_on_one_chart(folder):
    everyone = lab.load(folder)
    assert (everyone.left_out, everyone.size) == ([], 10)
    assert [(row["machine"], row["seconds"]) for row in everyone.best()] == [
        ("student 3", 0.1),
        ("the recording", 0.5),
        ("=<b>1+1", 1.0),
        ("one", 2.0),
        ("student 3", 4.0),
    ]
    assert lab.plot(everyone).data[0].x == (0.1, 0.5, 1, 2, 4)


def test_edited_code_is_marked_and_counts_only_where_it_was_checked(tmp_path, made_up):
    usual, edit = {"fingerprint": "old"}, {"fingerprint": "new"}
    for name, rows in {
        "alone": [("a", 10, 0.1, edit)],
        "checked": [("a", 10, 1.0, edit), ("b", 10, 5.0, usual)],
        **{f"usual {t}": [("a", 10, t, usual)] for t in (2.0, 3.0, 4.0)},
    }.items():
        made_up(rows, []).save(tmp_path / f"{name}.json")
    everyone = lab.load(tmp_path)
    assert [row["edited"] for row in everyone.best()] == [True, False, False, False]
    assert "No bar for alone: “a” is edited, and no unedited" in repr(everyone)


@pytest.mark.parametrize("students", [5, 30])
def test_students_who_keep_the_examples_label_are_named_by_their_folders(
    tmp_path, made_up, students
):
    for n in range(students):
        (own := tmp_path / f"Student {n}_{44100 + n}_assignsubmission_file_").mkdir()
        stand_in = ("card", 10, 0.5, {"source": "recorded"})
        made_up([("a", 10, 1.0 + n)], [stand_in]).save(own / "my-laptop.json", label="Table 3")
    chart = lab.plot(lab.load(tmp_path))
    assert chart.layout.yaxis.ticktext[1:] == tuple(f"Student {n}" for n in range(students))
    assert [trace.name for trace in chart.data[1:]] == ["CPU", "GPU, recorded"]


LAYOUTS = {
    "Moodle's folders": "{name}_{id}_assignsubmission_file/{file}",
    "Moodle's older folders": "Race-77/{name}_{id}_assignsubmission_file_/work/{file}",
    "Moodle without folders": "Race-77/{name}_{id}_assignsubmission_file_{file}",
    "Canvas": "{name}{late}_{id}_{upload}_{file}",
    "Blackboard": "Race_2_{name}_attempt_2026-10-05-09-30-{second:02}_{file}",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_download_gives_each_student_one_name_and_their_latest_file(tmp_path, made_up, layout):
    uploads = [
        ("zoë", 41, "table-3.json", 1.0),
        ("zoë", 41, "table-3 (1).json", 2.0),
        ("王伟", 42, "renamed_1_2048_x.txt", 3.0),
        ("bo", 43, "a (9).json", 4.0),
        ("bo", 43, "replayed (10).json", 5.0),
    ]
    for n, (name, number, file, seconds) in enumerate(uploads):
        parts = {"id": number, "upload": 998 + n, "second": n, "late": "_LATE" * (n % 2)}
        path = tmp_path / LAYOUTS[layout].format(name=name, file=file, **parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        source = {"source": "recorded" if "replayed" in file else "live"}
        made_up([("a", 10, seconds, source)], []).save(path)
    (tmp_path / "Race_2_bo_attempt_2026-10-05-09-30-03.txt").write_text("Name: Bo")
    everyone = lab.load(tmp_path)
    times = {row["machine"]: row["seconds"] for row in everyone.best()}
    assert times == {"zoë": 2.0, "王伟": 3.0, "bo": 4.0}
    assert ["the same student's" in line for line in everyone.left_out] == [True, True]
    assert "Files left out: 2." in lab.plot(everyone).layout.title.text


def test_namesakes_stay_apart_and_one_students_many_files_choose_no_race(tmp_path, made_up):
    for number in 1, 2:
        path = tmp_path / f"Wei Wang_{number}_assignsubmission_file_r.json"
        made_up([("a", 10, float(number))], []).save(path)
    for n in range(3):
        (other := made_up([("a", 10, 5.0 + n)], [])).name = "another"
        other.save(tmp_path / f"Al_3_assignsubmission_file_{n}.json")
    assert [*lab.load(tmp_path).results] == ["Wei Wang (1)", "Wei Wang (2)"]


def test_the_later_measurement_counts_whatever_its_name(tmp_path, made_up):
    for name, date in ("z9", "2026-01-01"), ("a1", "2026-01-02"):
        path = tmp_path / f"Al_3_assignsubmission_file_{name}.json"
        made_up([("a", 10, float(date[-1]))], []).save(path)
        path.write_text(path.read_text().replace("2026-01-01", date))
    assert [row["seconds"] for row in lab.load(tmp_path).best()] == [2.0]


def test_a_bar_names_its_contender_and_what_did_not_count_is_said(tmp_path, made_up):
    skipped = {"status": "skipped", "note": "too slow", "spread": None}
    for n in range(6):
        on_gpu = [("OpenCL", 10, None, skipped), ("Hasty", 10, 0.1, {"status": "wrong"})]
        made_up([("NumPy", 10, 1.0 + n)], on_gpu[: 1 + (n == 5)]).save(tmp_path / f"s{n}.json")
    everyone = lab.load(tmp_path)
    assert "“OpenCL” was skipped for s0, s1, s2, s3, s4, s5: too slow." in repr(everyone)
    chart = lab.plot(everyone).layout
    assert "“OpenCL” was skipped for s0, s1, s2, s3 and 2 more." in chart.title.text
    assert "“Hasty” was wrong for s5." in chart.title.text
    assert all("NumPy" in each.text and "Test CPU" in each.text for each in chart.annotations)
    assert "No bar for s0" in lab.plot(everyone, size=99).layout.annotations[0].text


def test_long_names_take_two_short_lines_and_keep_their_ends(tmp_path, made_up):
    start = "Maria de los Ángeles Fernández de la Cruz y"
    for n, name in enumerate([f"{start} Ruiz", f"{start} Roca", "王" * 29 + "伟", "W" * 30]):
        made_up([("a", 10, 1.0 + n)], []).save(tmp_path / f"{n}.json", label=name)
    labels = [text.split("<br>") for text in lab.plot(lab.load(tmp_path)).layout.yaxis.ticktext]
    assert [second[-2:] for _, second in labels] == ["iz", "ca", "王伟", "WW"]
    assert max(len(line) + line.count("王") for label in labels for line in label) <= 22


def test_a_file_with_no_bar_gets_a_note(folder, made_up, capsys):
    failed = {"status": "failed", "note": "MemoryError", "spread": None}
    made_up([("a", 7, 1.0)], []).save(folder / "small.json")
    made_up([("a", 10, None, failed)], []).save(folder / "broken.json")
    for name in "replayed", "replayed too":
        made_up([("a", 10, 1.0, {"source": "recorded"})], []).save(folder / f"{name}.json")
    assert capsys.readouterr().err.count("no time in this file was measured on this machine") == 3
    everyone = lab.load(folder)
    assert everyone.without_a_bar() == {
        "broken": "“a” is marked failed (MemoryError)",
        "replayed too": "it has no time that was measured on its own machine",
        "replayed": "it has no time that was measured on its own machine",
        "small": "it ran only at 7",
    }
    assert (
        "No bar for broken, replayed too, replayed, small" in lab.plot(everyone).layout.title.text
    )


def test_labels_stay_text(folder, tmp_path_factory):
    everyone, sheet = lab.load(folder), tmp_path_factory.mktemp("sheet") / "class.csv"
    everyone.to_csv(sheet)
    with sheet.open(encoding="utf-8-sig") as file:
        assert "'=<b>1+1" in {row["machine"] for row in csv.DictReader(file)}
    assert "<b>" not in everyone._repr_html_() + str(lab.plot(everyone).layout.yaxis.ticktext)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: '{"cells": []}', "not a saved cpu-vs-gpu result"),
        (lambda text: text, "a duplicate of one.json"),
        (lambda text: re.sub('"version": \\d+', '"version": 99', text), "version 99"),
        (lambda text: text.replace('"seconds":3.0', '"seconds":"3"'), "damaged"),
        (lambda text: text.replace('"seconds":3.0', '"seconds":NaN'), "damaged"),
        (lambda text: text.replace('"cores": 8', '"cores": null'), "damaged"),
        (lambda text: text + " " * 20_000_000, "limit of 20 MB"),
        (lambda text: RACE.read_text(), "another race"),
        (lambda text: (FIXTURES / "version-1-experiment.json").read_text(), "not a race"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_load(folder, change, cause):
    (folder / "z.json").write_text(change((folder / "one.json").read_text()))
    everyone = lab.load(folder)
    [complaint] = everyone.left_out
    assert complaint.startswith("z.json: ") and cause in complaint
    assert len(everyone.results) == 3


def test_a_missing_folder_and_a_misspelt_knob_are_named(tmp_path):
    race = lab.load(RACE)
    with pytest.raises(FileNotFoundError, match=r"no folder .*absent to save mine\.json"):
        race.save(tmp_path / "absent/mine.json")
    with pytest.raises(TypeError, match="no knob 'dtyp'"):
        race.where(dtyp="float32")


def test_every_path_may_start_at_home(folder, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(folder))
    lab.load("~").to_csv("~/class.csv")
    lab.load("~/one.json").save("~/copy.json")
    assert (folder / "class.csv").exists() and (folder / "copy.json").exists()


def test_what_could_not_be_read_back_is_not_saved(tmp_path, made_up):
    with pytest.raises(ValueError, match="could not be read back"):
        made_up([("a", 10, "quick")], []).save(tmp_path / "r.json")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("name", ["class.csv", "class.csv.gz"])
def test_a_table_overwrites_only_a_table(folder, name):
    everyone = lab.load(folder)
    for _ in range(2):
        everyone.to_csv(folder / name)
    assert len(pd.read_csv(folder / name)) == len(everyone.table)
    (folder / "marks.csv").write_text("student,mark\n")
    (folder / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    for other in "marks.csv", "photo.jpg", "one.json":
        with pytest.raises(FileExistsError, match=f"Not overwriting {other}"):
            everyone.to_csv(folder / other)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name is always text")
def test_a_name_that_is_not_utf_8_can_be_shown_and_written(folder):
    (folder / "one.json").rename(folder / os.fsdecode(b"Zo\xeb.json"))
    (folder / os.fsdecode(b"\xe9.txt")).write_text("notes")
    everyone = lab.load(folder)
    everyone.to_csv(folder / "class.csv")
    assert b"Zo" in repr(everyone).encode() and b"Zo" in (folder / "class.csv").read_bytes()


def test_writing_keeps_a_link_and_permissions(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    before = private.stat().st_mode
    write_whole(link, "é\n")
    assert link.is_symlink() and private.stat().st_mode == before
    assert private.read_bytes() == b"\xc3\xa9\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_what_is_read_only_stays_and_the_error_names_it():
    with tempfile.TemporaryDirectory() as scratch:  # pytest's own is closed to other users
        folder = Path(scratch)
        folder.chmod(0o777)
        (folder / "shut").mkdir(0o555)
        (folder / "locked").touch(0o444)
        user = os.geteuid()
        os.seteuid(user or 65534)  # root may write anything
        try:
            for path in folder / "locked", folder / "shut/new":
                with pytest.raises(PermissionError) as raised:
                    write_whole(path, "new")
                assert raised.value.filename == str(path)
        finally:
            os.seteuid(user)
        assert [path.read_text() for path in folder.rglob("*") if path.is_file()] == [""]
