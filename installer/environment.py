"""Bringing .venv into line with the plan."""

import hashlib
import importlib.metadata
import re
import subprocess
import sys
import venv
from pathlib import Path

from . import plan
from .computer import Computer

_COLAB = "Nothing was downloaded. The course also runs on Colab, in a browser: see docs/colab.md."


class Environment:
    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / ".venv"
        self.python = self.folder / (
            "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
        )
        # Written last, so that an interrupted install runs again, and pip skips what it has.
        self._stamp = self.folder / "installed"

    def prepare(self, computer: Computer, testing: bool) -> None:
        cuda, remark = plan.choose_cuda(computer)
        if remark and not cuda:
            remark = f"The GPU will not be used. {remark} The lessons work with recorded GPU times."
        files = [(self.root / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")]
        recipe = hashlib.sha256(repr((self.root, cuda, files)).encode()).hexdigest()
        recipe += " test" * testing
        finished = self.python.exists() and self._stamp.exists()
        if not (finished and self._stamp.read_text().startswith(recipe)):
            if problem := plan.obstacle(computer):
                sys.exit(f"{problem}\n{_COLAB}")
            if remark:
                print(remark)
            self._install(computer, cuda, testing)
            self._stamp.write_text(recipe)
        if remark:
            print(remark, flush=True)

    def _install(self, computer: Computer, cuda: int | None, testing: bool) -> None:
        print("Installing into .venv. This takes a few minutes, once.", flush=True)
        self._stamp.unlink(missing_ok=True)
        afresh = self._is_of_another_python(computer)
        venv.create(self.folder, clear=afresh, with_pip=True, symlinks=sys.platform != "win32")
        if misfits := plan.misfits(self._installed(), computer.system, cuda):
            print(f"Replacing the GPU packages with those for CUDA {cuda}.", flush=True)
            self._pip(["uninstall", "--yes", *misfits])
        pins = (self.root / "requirements.txt").read_text(encoding="utf-8")
        for command in plan.pip_installs(computer.system, cuda, testing, pins):
            self._pip(command)

    def _is_of_another_python(self, computer: Computer) -> bool:
        """Or of one that is gone. Either way, its packages are of no use."""
        settings = self.folder / "pyvenv.cfg"
        if not settings.exists():
            return False
        ours = rb"^version\w* = %d\.%d\b" % computer.python[:2]
        return not (re.search(ours, settings.read_bytes(), re.MULTILINE) and self.python.exists())

    def _installed(self) -> dict[str, str]:
        places = [*self.folder.glob("lib/python*/site-packages"), self.folder / "Lib/site-packages"]
        found = importlib.metadata.distributions(path=[*map(str, places)])
        return {each.name.lower().replace("_", "-"): each.version for each in found if each.name}

    def _pip(self, command: list[str]) -> None:
        if subprocess.call([self.python, "-m", "pip", *command], cwd=self.root):
            sys.exit(
                "The install did not finish. Fix the error that pip reports, and start again. "
                "Or use Colab: see docs/colab.md."
            )
