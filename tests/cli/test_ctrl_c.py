"""Ctrl-C gives one line and status 130, and leaves nothing half written and nothing running."""

import signal
import subprocess
import sys

import psutil
import pytest
from exporting import lesson
from nbformat.v4 import new_code_cell

from cpu_vs_gpu.cli import doctor, main, new
from cpu_vs_gpu.cli.export import destination
from cpu_vs_gpu.files import write_whole

STUBBORN = """\
import os, signal, subprocess, sys, time
sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
child = subprocess.Popen(sleeper, start_new_session=True)
open("pids", "w").write(f"{os.getpid()} {child.pid}")
signal.signal(signal.SIGINT, signal.SIG_IGN)
os.kill(os.getppid(), signal.SIGINT)
time.sleep(600)"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_while_a_lesson_runs(tmp_path):
    lesson(tmp_path / "20_own.ipynb", new_code_cell(STUBBORN))
    command = [sys.executable, "-m", "cpu_vs_gpu.cli", "export", "site", "out", "--lessons", "."]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "cpu-vs-gpu: interrupted.\n")
    assert not (tmp_path / "out").exists()
    for pid in map(int, (tmp_path / "pids").read_text().split()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("instead", [None, ImportError])
def test_even_if_a_library_catches_it(instead, monkeypatch, capsys):
    def run(_options):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if instead:
                raise instead from None
        return 0

    monkeypatch.setattr(doctor, "run", run)
    assert main(["doctor"]) == 130
    assert capsys.readouterr().err == "cpu-vs-gpu: interrupted.\n"


@pytest.mark.parametrize(
    ("writer", "command", "files"),
    [
        (new, "new 21_next", ["21_next.ipynb", "solutions/21_next.ipynb"]),
        (destination, "export site out --still", ["out/20_own.html", "out/index.html"]),
    ],
)
def test_files_that_belong_together_are_all_written(writer, command, files, tmp_path, monkeypatch):
    def interrupted(path, content):
        write_whole(path, content)
        signal.raise_signal(signal.SIGINT)

    lesson(tmp_path / "20_own.ipynb")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(writer, "write_whole", interrupted)
    assert main([*command.split(), "--lessons", "."]) == 130
    assert all((tmp_path / name).exists() for name in files)
