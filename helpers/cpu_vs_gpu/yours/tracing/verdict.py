"""Sentences computed from a trace."""

import json
from pathlib import Path

from ... import units
from ...recordings.measurements import Row
from ...text import as_text, small_print
from .prices import origin
from .totals import Totals

ACCURACY = Path(__file__).with_name("accuracy.json")
_CLEAR_GAP = 2  # within the method's error, a smaller gap names no winner
_MOST_NAMED = 5
_BOUNDS = {
    "launches": "launches: each operation's launch overhead is longer than its work on the GPU",
    "waits": "waits: Python often stops (synchronizes) to get a value from the GPU",
    "memory": "memory: the GPU spends its time reading and writing arrays",
    "arithmetic": "arithmetic: the GPU spends its time computing",
    "copies": "copies between the CPU's memory and the GPU's",
    "CPU": "the code that stays on the CPU",
}
_REMEDIES = {
    "launches": "give {line} fewer and larger operations than its {operations}, by turning a loop "
    "into an array axis, or by working on many cases at once",
    "waits": "{line} waits {waits}. Keep such values in arrays (`where` in place of an `if` or a "
    "mask), and read them once, or only every hundredth step",
    "memory": "let {line} move fewer bytes: float32 in place of float64, no large temporary "
    "arrays, or its steps fused into one kernel. A reduction may be far quicker along another axis",
    "arithmetic": "let {line} compute less: a lower precision, if the answer allows it, or a "
    "method that uses the problem's structure",
    "copies": "{line} moves data between the devices. Do that once, outside any loop",
    "CPU": "rewrite {line} as operations on whole arrays that CuPy or PyTorch has",
}


def accuracy() -> dict[str, float]:
    """How the estimates did against measured times: the tests hold this file to them."""
    return json.loads(ACCURACY.read_bytes())


def as_plain_text(traced: Totals) -> str:
    lines = [_label(traced), _outcome(traced)]
    for heading, rows in _findings(traced):
        lines += [heading, *(f"    {words}    {row['code']}".rstrip() for words, row in rows)]
    return "\n".join([*lines, *_cautions(traced)])


def as_html(traced: Totals) -> str:
    parts = [f"<p>{as_text(_label(traced))}<br><b>{as_text(_outcome(traced))}</b></p>"]
    for heading, rows in _findings(traced):
        items = [
            f"<li>{as_text(words)} <code>{as_text(row['code'])}</code></li>" for words, row in rows
        ]
        parts.append(f"<p>{as_text(heading)}</p>" + f"<ul>{''.join(items)}</ul>" * bool(items))
    return f'<div style="max-width:52em">{"".join(parts)}{small_print(*_cautions(traced))}</div>'


def _label(traced: Totals) -> str:
    return f"Estimate, not a measurement: a straight port, on the {traced.card}."


def _outcome(traced: Totals) -> str:
    if not traced.operations:
        return "A GPU would not help: the trace found no array operation that could run on a GPU."
    resident, round_trip = traced.speedup(), traced.speedup("round_trip")
    if round_trip >= _CLEAR_GAP:
        answer = "A GPU would help"
    elif resident >= _CLEAR_GAP:
        answer = "A GPU would clearly help only if the data stayed on it"
    elif resident > 1 / _CLEAR_GAP and traced.bound == "CPU":
        answer = "A GPU would change little"
    elif resident > 1 / _CLEAR_GAP:
        answer = "The estimate cannot tell which is faster"
    else:
        answer = "A GPU would not help"
    return (
        f"{answer}. The CPU takes {_about(traced.cpu_seconds)}. The GPU would take about "
        f"{_about(traced.seconds())} with the data in place ({units.faster(resident)}), and "
        f"{_about(traced.seconds('round_trip'))} with both copies ({units.faster(round_trip)})."
    )


def _findings(traced: Totals) -> list[tuple[str, list[tuple[str, Row]]]]:
    """Sentences, each with the lines of code that it introduces."""
    costliest = sorted(traced.rows, key=lambda row: -row["seconds"])
    several = len({row["function"] for row in traced.rows}) > 1

    def where(row: Row) -> str:
        return f"line {row['line']}" + f" of {row['function']}" * several

    total = traced.seconds() or 1e-9
    top = [
        (f"{where(row)}, {units.percent(row['seconds'] / total)} ({row['bound']}):", row)
        for row in costliest[:3]
    ]
    counts = f"{_counted(traced.operations, 'operation')} and {_counted(traced.waits, 'wait')}"
    findings = [
        (f"It is bound by {_BOUNDS[traced.bound]}. It has {counts}.", []),
        ("The slowest lines:", top),
    ]
    if stays := [(f"{where(row)} ({row['note']}):", row) for row in costliest if row["note"]]:
        rest = len(stays) - _MOST_NAMED
        more = f" ({rest} more lines are in the table)" * (rest > 0)
        heading = f"These lines stay on the CPU, and cost their CPU time plus any copies{more}:"
        findings.append((heading, stays[:_MOST_NAMED]))
    gpu = origin().machine.gpu
    fits = gpu is None or traced.peak_bytes < gpu.memory_bytes
    excess = "" if fits else ", more than the GPU has"
    findings.append((f"Peak memory: {units.nbytes(traced.peak_bytes)}{excess}.", []))
    copies = traced.seconds("round_trip") - total
    if copies > total and traced.operations:
        pinned = _about(traced.seconds("pinned_round_trip") - total)
        change = (
            f"keep the data on the GPU between calls, because copying takes {_about(copies)} "
            f"({pinned} with pinned memory)"
        )
    else:
        row = next((row for row in costliest if row["bound"] == traced.bound), costliest[0])
        change = _REMEDIES[row["bound"]].format(
            line=where(row),
            operations=units.count(row["operations"]),
            waits=_counted(row["waits"], "time"),
        )
    return [*findings, (f"The most useful change: {change}.", [])]


def _cautions(traced: Totals) -> list[str]:
    found, prices = accuracy(), origin()
    stalled = (
        "The program spent much of its trace waiting. If the machine was busy, that can look "
        "like time in plain Python. Trace it again when the machine is idle."
    )
    return [
        *[stalled] * traced.was_stalled,
        f"The times of GPU operations were recorded on {prices.date}. They leave out the "
        "compiling in a first call. Of "
        f"{found['programs']} programs measured on that card, {found['within_2x']} were estimated "
        f"within 2×, and the worst was off by {units.times(found['worst_ratio'])}.",
        "The CPU's time is for the code as written. NumPy on one core is not the CPU's best: "
        "compiled code on all its cores is often tens of times faster.",
    ]


def _about(seconds: float) -> str:
    return units.seconds(float(f"{seconds:.2g}"))


def _counted(count: int, noun: str) -> str:
    return f"{units.count(count)} {noun}{'s' * (count != 1)}"
