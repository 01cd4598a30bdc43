"""What each release and each mark was made from, and a place for the files that they replace."""

import hashlib
import json
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import find_all_files

from ...files import write_whole

EVERYONE = "."  # nbgrader's student for the source and the release


class History:
    """Of one assignment, for one student or for EVERYONE."""

    def __init__(self, course: CourseDirectory, assignment: str, student: str = EVERYONE) -> None:
        self.course, self.assignment, self.student = course, assignment, student
        self._file = self.folder(".made_from") / "record.json"

    def folder(self, step: str) -> Path:
        return Path(self.course.format_path(step, self.student, self.assignment))

    def checksums(self, step: str) -> dict[str, str]:
        """By content, since copying or unpacking a file can give it any date."""
        folder = self.folder(step)
        paths = map(Path, find_all_files(str(folder), self.course.ignore))
        return {
            path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in paths
            if path.is_file()
        }

    def inputs(self) -> dict[str, Any]:
        if self.student == EVERYONE:
            return self.checksums(self.course.source_directory)
        released = History(self.course, self.assignment).read().get("inputs")
        return {"hand-in": self.checksums(self.course.submitted_directory), "source": released}

    def is_current(self) -> bool:
        return self.read().get("inputs") == self.inputs()

    def read(self) -> dict[str, Any]:
        return json.loads(self._file.read_bytes()) if self._file.exists() else {}

    def note(self, **facts: Any) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self._file, json.dumps(self.read() | facts, indent=1) + "\n")

    def archive(self, step: str) -> Path:
        """A new folder's name, under earlier/."""
        dated = self.folder(f"earlier/{Path(step).name}") / f"{datetime.now():%Y-%m-%d %H.%M.%S.%f}"
        dated.parent.mkdir(parents=True, exist_ok=True)
        return dated

    def set_aside(self, step: str) -> Path | None:
        folder = self.folder(step)
        return Path(shutil.move(folder, self.archive(step))) if folder.exists() else None
