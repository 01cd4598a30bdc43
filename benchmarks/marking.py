"""Marks ten generated hand-ins for each assignment, and compares with the marks that are due.

python -m benchmarks.marking FOLDER
"""

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

from cpu_vs_gpu.cli import homework, main
from tests.support.hand_ins import HandIn, hand_in, marks, nbgrader, release


def trial(course):
    # These wait for the time limit, or need CUDA C.
    rare = {
        "hw1": ["endless_function"],
        "hw2": ["endless_kernel"],
        "hw3": ["endless_cell_that_ignores_interrupts"],
        "hw5": ["endless_kernel"],
        "hw6": ["endless_function"],
        "hw7": ["endless_kernel"],
    }
    always = ["right", "wrong", "blank"]
    kinds = [name for name in vars(HandIn) if not name.startswith(("_", "save", "endless"))]
    others = itertools.cycle(kind for kind in kinds if kind not in always)
    assert main(["export", "homework", str(course)]) == 0
    tally = Counter()
    for assignment in (path.stem for path in homework.ASSIGNMENTS):
        release(course, assignment)
        chosen = always + rare.get(assignment, [])
        due = hand_in(course, assignment, [*chosen, *itertools.islice(others, 10 - len(chosen))])
        start = time.monotonic()
        log = nbgrader(course, "autograde", assignment).stderr
        (course / f"{assignment}.log").write_text(log, encoding="utf-8")
        print(f"{assignment}: {time.monotonic() - start:.0f} s", flush=True)
        given = marks(course, assignment)
        for kind, mark in due.items():
            tally[given[kind] == mark] += 1
            print(f"  {kind}: {given[kind]}, due {mark}", flush=True)
    print(f"{tally[True]} of {tally.total()} got the mark that was due.")
    return int(tally[False] > 0)


if __name__ == "__main__":
    sys.exit(trial(Path(sys.argv[1]).resolve()))
