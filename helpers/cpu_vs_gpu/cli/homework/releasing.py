"""`nbgrader generate_assignment`, which releases an edited assignment again."""

import copy
import shutil
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.api import Comment, Grade, MissingEntry
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, SaveCells

from .history import History
from .manual_marks import withdraw
from .withholding import DropComments, DropLastComments, DropPrivateCells


class ReleaseChanges(GenerateAssignment):
    """The last release moves to earlier/, and comes back if the new one fails."""

    preprocessors: list[Any]

    def start(self) -> None:
        self._unfinished: dict[History, Path | None] = {}
        ours = {SaveCells: [SaveChangedCells], ClearMarkScheme: [ClearMarkScheme, DropLastComments]}
        steps = [each for step in self.preprocessors for each in ours.get(step, [step])]
        self.preprocessors = [DropPrivateCells, DropComments, *steps]
        try:
            super().start()
        finally:
            for history, earlier in self._unfinished.items():
                if earlier:
                    release = history.folder(self.coursedir.release_directory)
                    shutil.copytree(earlier, release, dirs_exist_ok=True)
                    shutil.rmtree(earlier)
                    self.log.warning("%s is as it was before.", release)

    def init_destination(self, assignment_id: str, student_id: str) -> bool:
        self._history = history = History(self.coursedir, assignment_id)
        step = self.coursedir.release_directory
        if history.is_current() and history.folder(step).exists() and not self.force:
            self.log.info("%s has not changed since it was released.", assignment_id)
            return False
        self._inputs = history.inputs()
        self._unfinished[history] = history.set_aside(step)
        return True

    def run_post_convert_hook(self) -> None:
        history, step = self._history, self.coursedir.release_directory
        if earlier := self._unfinished.pop(history):
            gone = history.read().get("inputs", {}).keys() - self._inputs.keys()
            for path in earlier.rglob("*"):  # the files that the lecturer added stay
                name = path.relative_to(earlier)
                new = history.folder(step) / name
                if path.is_file() and not new.exists() and name.as_posix() not in gone:
                    new.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, new)
            self.log.warning("Released again. The earlier release is in %s.", earlier)
        is_whole = self.coursedir.notebook_id == "*" and not self.no_database
        history.note(inputs=self._inputs | ({} if is_whole else {"": "released in part"}))
        super().run_post_convert_hook()


class SaveChangedCells(SaveCells):
    """nbgrader refuses to add or remove a cell once there are marks. This keeps the other marks."""

    def _create_notebook(self, nb: NotebookNode) -> None:
        for later_step in ClearHiddenTests, ClearMarkScheme:  # fail before the gradebook changes
            later_step(parent=self.parent).preprocess(copy.deepcopy(nb), {})
        book, place = self.gradebook, (self.notebook_id, self.assignment_id)
        try:
            saved = book.find_notebook(*place)
        except MissingEntry:
            saved = None
        if saved and saved.submissions:
            for kind, entries in [
                ("grade", [Grade]),
                ("solution", [Comment]),
                ("task", [Grade, Comment]),
                ("source", []),
            ]:
                old = {cell.name: cell for cell in getattr(saved, f"{kind}_cells")}
                new = getattr(self, f"new_{kind}_cells")
                for name in old.keys() - new.keys():
                    for entry in old[name].grades + old[name].comments if entries else []:
                        withdraw(entry, self._history(entry), "its cell was removed", self.log)
                        book.db.delete(entry)
                    book.db.delete(old[name])
                for name in new.keys() - old.keys():
                    cell = getattr(book, f"add_{kind}_cell")(name, *place, **new[name])
                    for work in saved.submissions:
                        book.db.add_all([each(cell_id=cell.id, notebook=work) for each in entries])
                book.db.commit()
        super()._create_notebook(nb)

    def _history(self, entry: Grade | Comment) -> History:
        return History(CourseDirectory(config=self.config), self.assignment_id, entry.student.id)
