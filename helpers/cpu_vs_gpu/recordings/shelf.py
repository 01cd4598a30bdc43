"""Where recordings are found."""

import functools
import re
from pathlib import Path

from ..hardware import Machine
from . import file_format
from .file_format import Document

SHIPPED = Path(__file__).with_name("data")


def shipped(name: str) -> Document | None:
    return _read_named_once(SHIPPED, name)


def first_shipped() -> dict[str, Document]:
    return read_once(min(_files(SHIPPED), default=SHIPPED))


def file_name(name: str) -> str:
    return _as_words(name)[:60] + ".json"


def folder_name(machine: Machine) -> str:
    """It names all that `same_hardware` compares, so that each machine gets its own folder."""
    return _as_words(f"{machine.gpu_name} {machine.cpu_label}")


def _as_words(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def machines_in(folder: Path) -> list[Machine]:
    """The machine that measured each file."""
    origins = [file_format.read(path)["origins"] for path in _files(folder)]
    return [Machine.from_dict(each["live"]["machine"]) for each in origins if "live" in each]


def read_named(folder: Path, name: str) -> Document | None:
    """From a folder that `record` wrote, where the name tells which file to open."""
    path = folder / file_name(name)
    return read_all(path).get(name) if path.exists() else None


def read_all(place: Path) -> dict[str, Document]:
    """Each file's own measurements, by name. Rows that it had merely replayed are left out."""
    found = {}
    for path in _files(place) if place.is_dir() else [place]:
        saved = file_format.read(path)
        rows = [row | {"source": "recorded"} for row in saved["rows"] if row["source"] == "live"]
        if rows:
            origins = {"recorded": saved["origins"]["live"]}
            found[saved["name"]] = saved | {"rows": rows, "origins": origins}
    return found


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.json"))  # archives made on a Mac add hidden twins


read_once = functools.cache(read_all)
_read_named_once = functools.cache(read_named)
