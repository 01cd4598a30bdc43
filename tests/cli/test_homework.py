"""From the export to a CSV of marks, through nbgrader's own commands."""

import base64
import io
import re
import tarfile
from importlib.metadata import files
from pathlib import Path

import nbformat
import pytest
from hand_ins import hand_in, marks, nbgrader, release

from cpu_vs_gpu.cli import homework, main
from cpu_vs_gpu.cli.export.set_up import unpacking_source

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("homework"),
    pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning"),
]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homework") / "my course"
    assert main(["export", "homework", str(folder)]) == 0
    release(folder, "hw2")
    return folder


def carried(set_up):
    packed = base64.b64decode(re.search(r"'([\w+/=]{1000,})'", set_up)[1])
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return {each.name: archive.extractfile(each).read().decode() for each in archive}


def test_the_students_version_holds_no_answer(course):
    source, released = (
        nbformat.read(course / folder / "hw2/hw2.ipynb", as_version=4)
        for folder in ("source", "release")
    )
    text = "\n".join(cell.source for cell in released.cells)
    secrets = re.findall(
        r"(?s)### BEGIN.*?\n(.*?)### END", "\n".join(c.source for c in source.cells)
    )
    assert len(secrets) == 8
    assert not [secret for secret in secrets if secret.strip() in text]
    assert "__global__ void polynomial" in text  # the slow one, to start from


def test_no_notebook_carries_the_assignments(course):
    set_up = nbformat.read(course / "release/hw2/hw2.ipynb", as_version=4).cells[1].source
    for archive in carried(set_up), carried(unpacking_source()):
        assert "cpu_vs_gpu/simulator/compiler.py" in archive
        assert not [
            name for name in archive if "/cli/" in name or "BEGIN SOLUTION" in archive[name]
        ]


def test_learners_get_no_assignment(tmp_path):
    assert main(["lab", str(tmp_path), "--copy-only"]) == 0
    assert not [path for path in tmp_path.rglob("*.*") if b"BEGIN SOLUTION" in path.read_bytes()]


def test_learners_see_nothing_that_nbgrader_adds_to_jupyterlab(monkeypatch):
    from jupyter_core.paths import jupyter_config_path
    from jupyter_server.extension.config import ExtensionConfigManager
    from jupyterlab_server.config import get_static_page_config

    installed = [path.as_posix() for name in ("nbgrader", "notebook") for path in files(name)]
    added = set(
        re.findall(r"share/jupyter/labextensions/([^/]+/[^/]+)/package.json", "\n".join(installed))
    )
    assert len(added) == 2
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(Path(homework.__file__).parents[1] / "jupyter"))
    disabled = get_static_page_config(level="all")["disabledExtensions"]
    assert all(disabled.get(name) for name in added)
    served = ExtensionConfigManager(
        read_config_path=jupyter_config_path()
    ).get_jpserver_extensions()
    assert {on for name, on in served.items() if name.startswith("nbgrader")} == {False}


def test_every_assignment_is_valid_for_nbgrader(course):
    from nbgrader.nbgraderformat import read

    for name in (path.stem for path in homework.ASSIGNMENTS):
        notebook = read(str(course / f"source/{name}/{name}.ipynb"), as_version=4)
        nbformat.validate(notebook)
        assert sum(cell.metadata.nbgrader.get("points", 0) for cell in notebook.cells) == 10


def test_each_hand_in_gets_its_mark_and_none_stops_the_rest(course):
    kinds = ["cut_short", "segfault", "blank_with_the_checks_replaced"]
    due = hand_in(course, "hw2", kinds)
    patient = "--Execute.timeout=600", "--Execute.startup_timeout=600"  # none of these is endless
    log = nbgrader(course, "autograde", "hw2", *patient).stderr
    assert marks(course, "hw2") == due == dict(zip(kinds, [None, 7, 0], strict=True)), log
    assert re.findall(r"error processing assignment 'hw2' for student '(\w+)'", log) == kinds[:1]
