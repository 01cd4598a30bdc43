"""Who handed in a file, as told by the names that learning platforms give their downloads."""

import re
from typing import NamedTuple

_LAYOUTS = (
    # Moodle: "Ana Ruiz_4410_assignsubmission_file", as a folder or before the file's own name.
    r"(?P<name>[^/]+?)(_(?P<number>\d+))?_assignsubmission_",
    # Blackboard: "Race_aruiz_attempt_2026-10-05-09-30-00_laptop.json".
    r"[^/]*_(?P<name>[^/_]+)(?P<number>)_attempt_\d{4}(-\d\d){5}",
    # Canvas: "ruizana_4410_98231_laptop.json", where the second number is the upload's.
    r"(?P<name>[^\W_]+)(_LATE)?_(?P<number>\d+)_\d{3,}_[^/]+$",
)


class Sender(NamedTuple):
    name: str
    number: str  # it tells apart two students of one name


def sender_of(file: str) -> Sender | None:
    """`file` is a path with forward slashes."""
    for layout in _LAYOUTS:
        if found := re.search(f"(?:^|/){layout}", file):
            return Sender(found["name"], found["number"] or "")
    return None


def is_receipt(file: str) -> bool:
    """Blackboard adds one to each upload."""
    return bool(re.search(r"_attempt_\d{4}(-\d\d){5}\.txt$", file))
