"""Many machines' saved results as one comparison."""

import json
import os
import re
import tempfile
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from .. import units
from ..files import user_path, write_whole
from ..recordings.file_format import UnreadableResults, read
from ..recordings.measurements import Row, chip_of, setting
from ..text import as_spreadsheet_text, as_text
from .comparison import counts, fastest, has_live_time, on_clock
from .results import Results, from_document
from .senders import is_receipt, sender_of

_FATES = {"skipped": "was skipped", "wrong": "was wrong", "failed": "failed"}


class ClassResults:
    """The race that most students handed in. `left_out` names each other file, and why."""

    def __init__(self, folder: Path) -> None:
        self.left_out: list[str] = []
        loaded = self._read(user_path(folder))
        if not loaded:
            raise ValueError("\n".join([f"{folder} holds no saved race.", *self.left_out]))
        student = {file: sender_of(file) or file for file in loaded}
        race = {file: _setting(results) for file, results in loaded.items()}
        votes = dict.fromkeys((student[file], race[file]) for file in loaded)
        [(self.name, _)] = Counter(name for _, name in votes).most_common(1)
        oldest_first = sorted(loaded, key=lambda file: _recency(file, loaded[file]))
        latest = {student[file]: file for file in oldest_first if race[file] == self.name}
        kept = {}
        for file, results in loaded.items():
            if race[file] != self.name:
                self.left_out.append(f"{file}: it is another race, {race[file]}.")
            elif (later := latest[student[file]]) != file:
                self.left_out.append(f"{file}: the same student's {later} counts instead.")
            else:
                kept[file] = results
        self.results = dict(zip(_names(kept), kept.values(), strict=True))

    def _read(self, folder: Path) -> dict[str, Results]:
        loaded: dict[str, Results] = {}
        first_with: dict[str, str] = {}
        # Learning platforms deliver a folder for each student; archives add hidden files.
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            file = _printable(path.relative_to(folder).as_posix())
            if is_receipt(file) or any(part.startswith(".") for part in file.split("/")):
                continue
            try:
                results = from_document(read(path))
            except (UnreadableResults, OSError) as error:
                cause = getattr(error, "strerror", None) or str(error).removeprefix(
                    f"{path.name}: "
                )
                self.left_out.append(f"{file}: {cause}")
                continue
            content = json.dumps(results.rows, sort_keys=True)
            if not isinstance(results, Results):
                self.left_out.append(f"{file}: it is an experiment, not a race.")
            elif first_with.setdefault(content, file) != file and has_live_time(results.rows):
                self.left_out.append(f"{file}: it is a duplicate of {first_with[content]}.")
            else:
                loaded[file] = results
        return loaded

    def _rows_by_machine(self) -> dict[str, list[Row]]:
        """A recording that stood in for many students' GPUs counts once, as its own machine."""
        machines: dict[str, dict[object, Row]] = {}
        usual = self._usual_code()
        for label, results in self.results.items():
            for row in results.rows:
                hardware = chip_of(results, row)
                owner = label if row["source"] == "live" else "the recording"
                key = hardware, row["contender"], row["size"], row["clock"]
                edited = row.get("fingerprint") not in (None, usual[row["contender"]])
                whose = {"machine": owner, "hardware": hardware, "edited": edited}
                machines.setdefault(owner, {})[key] = row | whose
        return {owner: [*rows.values()] for owner, rows in machines.items()}

    def _usual_code(self) -> dict[str, str | None]:
        """For each contender, the fingerprint that most files have."""
        files = Counter(
            version
            for results in self.results.values()
            for version in dict.fromkeys(
                (r["contender"], r.get("fingerprint")) for r in results.rows
            )
        )
        return dict(version for version, _ in reversed(files.most_common()))

    @property
    def size_label(self) -> str:
        return next(iter(self.results.values())).size_label

    @property
    def table(self) -> pd.DataFrame:
        rows = [row for own in self._rows_by_machine().values() for row in own]
        return pd.DataFrame(rows).drop(columns="fingerprint", errors="ignore")

    @property
    def size(self) -> float:
        """The largest of the sizes that the most machines reached."""
        reached = Counter(
            size
            for rows in self._rows_by_machine().values()
            for size in {row["size"] for row in rows if row["seconds"]}
        )
        return max(reached, key=lambda size: (reached[size], size), default=0)

    def best(self, size: float | None = None, clock: str = "resident") -> list[Row]:
        """Each machine's fastest right CPU row and GPU row, quickest first."""
        size = size or self.size
        found = (
            fastest(rows, device, size, clock, None)
            for rows in self._rows_by_machine().values()
            # Edited code may do other work: it counts where the usual code agreed with it.
            if any(r["size"] == size and r["status"] == "ok" and not r["edited"] for r in rows)
            or not any(r["edited"] for r in rows)
            for device in ("cpu", "gpu")
        )
        return sorted(filter(None, found), key=lambda row: row["seconds"])

    def without_a_bar(self, size: float | None = None, clock: str = "resident") -> dict[str, str]:
        """Who is loaded but not among the `best`, and why."""
        size, machines = size or self.size, self._rows_by_machine()
        shown = {row["machine"] for row in self.best(size, clock)}
        return {
            name: _why_absent(machines.get(name, []), size)
            for name in self.results
            if name not in shown
        }

    def not_counted(
        self, size: float | None = None, clock: str = "resident"
    ) -> dict[str, dict[str, str]]:
        """For each contender that was skipped, wrong or failed: on which machines, and why."""
        size, found = size or self.size, defaultdict[str, dict[str, str]](dict)
        for name, rows in self._rows_by_machine().items():
            for row in rows:
                if row["size"] == size and on_clock(row, clock) and not counts(row):
                    found[f"“{row['contender']}” {_FATES[row['status']]}"][name] = row["note"]
        return dict(found)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `table`. A spreadsheet shows its labels as text, and never runs them."""
        table = self.table.rename(columns=as_spreadsheet_text).map(as_spreadsheet_text)
        path = user_path(path)
        if path.is_file() and path.stat().st_size and not _is_class_table(path):
            raise FileExistsError(
                f"Not overwriting {path.name}: it is not a table of a class's results."
            )
        with tempfile.TemporaryDirectory() as scratch:  # under its name, by which pandas compresses
            draft = Path(scratch, f"table{''.join(path.suffixes)}")
            table.to_csv(draft, index=False, encoding="utf-8-sig", errors="backslashreplace")
            write_whole(path, draft.read_bytes())

    def _lines(self) -> list[str]:
        count = len(self.results)
        heading = f"{self.name}, from {count} file{'s' * (count > 1)}: {', '.join(self.results)}."
        absent = (f"No bar for {name}: {why}." for name, why in self.without_a_bar().items())
        uncounted = (
            f"{what} for {', '.join(name for name in notes if notes[name] == why)}"
            + f": {why.rstrip('.')}" * bool(why)
            + "."
            for what, notes in self.not_counted().items()
            for why in dict.fromkeys(notes.values())
        )
        return [heading, *(f"Left out {line}" for line in self.left_out), *absent, *uncounted]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return "<br>".join(map(as_text, self._lines()))


def _names(loaded: dict[str, Results]) -> list[str]:
    """For each file, the first of its possible names that no other file has."""
    names, *rounds = zip(*map(_possible_names, loaded, loaded.values()), strict=True)
    for others in rounds:
        names = tuple(o if names.count(n) > 1 else n for n, o in zip(names, others, strict=True))
    return [*names]


def _possible_names(file: str, results: Results) -> tuple[str, ...]:
    label, path = _printable(results.about.get("label", "")).strip(), Path(file)
    if sender := sender_of(file):
        return label or sender.name, sender.name, f"{sender.name} ({sender.number})", file
    folders = path.parent.parts or [path.stem]
    return label or path.stem, folders[0], folders[-1], file


def _recency(file: str, results: Results) -> tuple[bool, str, list[int]]:
    """A download's own file dates are all alike. But the numbers in a name grow with each upload:
    Canvas's count, Blackboard's time, and the "(1)" of a second copy.
    """
    measured = has_live_time(results.rows)
    date = results.origins["live"].date if measured else ""
    return measured, date, [*map(int, re.findall(r"\d+", file))]


def _why_absent(rows: list[Row], size: float) -> str:
    here = [row for row in rows if row["size"] == size]
    if not here:
        sizes = {row["size"] for row in rows}
        return (
            f"it ran only at {units.listed(sizes)}"
            if rows
            else "it has no time that was measured on its own machine"
        )
    if edited := [row["contender"] for row in here if row["edited"] and row["seconds"]]:
        return f"“{edited[0]}” is edited, and no unedited contender agreed with it"
    worst = max(here, key=lambda row: row["status"] != "ok")
    return f"“{worst['contender']}” is marked {worst['status']} ({worst['note'] or 'other clock'})"


def _setting(results: Results) -> str:
    """Files compare only if the race's name and its knobs' values agree."""
    knobs = results.about.get("knobs", [])
    values = sorted({f"{knob}={setting(row, knob)}" for knob in knobs for row in results.rows})
    return ", ".join([results.name, *values])


def _printable(name: str) -> str:
    """A file's name need not be UTF-8: a Windows archive that is opened on Linux has such.

    A Mac writes an accent apart from its letter.
    """
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _is_class_table(path: Path) -> bool:
    try:
        columns = [*pd.read_csv(path, nrows=0).columns]
    except (ValueError, OSError):
        return False
    return {"contender", "machine", "hardware", "edited"} <= {*columns}
