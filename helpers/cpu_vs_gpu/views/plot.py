"""`plot`: from results, or any table of rows, to a chart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
import plotly.graph_objects as go

from .. import units
from ..races.classroom import ClassResults
from ..races.comparison import on_clock
from ..races.contender import CLOCK_NAMES, CLOCKS
from ..races.results import Results
from ..races.verdict import omissions
from ..recordings.measurements import (
    Measurements,
    Row,
    chip_of,
    plain_row,
    provenance_of,
    was_measured,
)
from . import bars, lines, style
from .class_chart import class_chart
from .request import NothingToDraw, Request

_KINDS = {
    "lines": lines.lines,
    "bars": bars.bars,
    "ladder": bars.ladder,
    "stacked": bars.stacked,
    "timeline": bars.timeline,
}
_SOURCES = {"live": "Has times measured on this machine", "recorded": "Has recorded times"}
_Y_TITLES = {"seconds": "time", "bytes_per_second": "bandwidth", "flops_per_second": "rate"}

Data: TypeAlias = Measurements | pd.DataFrame | Row


def plot(
    data: Data | Sequence[Data] | ClassResults,
    kind: str = "lines",
    *,
    x: str | None = None,
    y: str = "seconds",
    by: str | None = None,
    clock: str | Sequence[str] = (),
    size: float | None = None,
    log: str = "xy",
    title: str | None = None,
    subtitle: str | None = None,
    x_title: str | None = None,
    y_title: str | None = None,
    marks: Mapping[str, float] | None = None,
    x_marks: Mapping[str, float] | None = None,
    span: Sequence[float] = (),
    model: bool = False,
    of: Measurements | Sequence[Measurements] = (),
) -> go.Figure:
    """Chart a race's results, an experiment's rows, a DataFrame, or a list of these or of dicts.

    `y` is always the measured quantity, and its name's ending picks the unit. `marks` draws
    labelled rules at values of `y`, and `span` lists values that the `y` axis must reach.
    `of` names the results that worked-out rows came from, for the title and the subtitle. Bars
    and ladders also take one dict of `{label: value}`.
    """
    if kind not in _KINDS:
        raise ValueError(f"kind must be one of {[*_KINDS]}, not {kind!r}.")
    clocks = [clock] if isinstance(clock, str) else list(clock)
    if not set(clocks) <= set(CLOCKS):
        raise ValueError(f"clock must be among {CLOCKS}, not {clock!r}.")
    everyone = data if isinstance(data, ClassResults) else None
    if isinstance(data, ClassResults):
        size, on = size or data.size, next(iter(clocks), "resident")
        where = f"{data.size_label} = {units.count(size)}, {CLOCK_NAMES[on]} clock"
        subtitle = subtitle or f"Each machine's fastest correct contender at {where}"
        title, data = title or data.name, []
    if isinstance(data, dict) and kind == "ladder" and "step" not in data:
        data = [{"step": step, "speedup": speedup} for step, speedup in data.items()]
    elif isinstance(data, dict) and kind == "bars" and x is None and "contender" not in data:
        data, x = [{"label": label, y: value} for label, value in data.items()], "label"
    sources = list(data) if isinstance(data, list | tuple) else [data]
    given = [*sources, *([of] if isinstance(of, Measurements) else of)]
    measured = [source for source in given if isinstance(source, Measurements)]
    race = data if isinstance(data, Results) and x is None and by is None else None
    rows = _with_cards([(each, plain_row(row)) for each in sources for row in _rows(each)])
    rows = _with_sources(rows, measured)
    if race and kind == "ladder":
        rows = bars.ladder_steps(race, size or race.size or 0)
    elif clocks and not race:
        rows = [row for row in rows if any(on_clock(row, each) for each in clocks)]
    request = Request(
        rows=rows,
        x=x,
        y=y,
        by=by,
        clocks=clocks,
        log=log,
        title=(measured[0].name if measured else "") if title is None else title,
        subtitle=_credit(measured, rows, y) if subtitle is None else subtitle,
        x_title=x_title,
        y_title=y_title or _Y_TITLES.get(y, y.replace("_", " ")),
        marks=dict(marks or {}),
        x_marks=dict(x_marks or {}),
        span=tuple(span),
        model=model,
    )
    try:
        if everyone:
            return class_chart(request, everyone, size or 0, on)
        if race and kind == "lines":
            request.require(y)
            return lines.sweep(request, race)
        if race and kind == "bars":
            return bars.race_bars(request, race, size or race.size or 0)
        return _KINDS[kind](request)
    except NothingToDraw as error:
        return _blank(request.title, str(error) or next(_reasons(measured)))


def _with_cards(rows: list[tuple[Any, Row]]) -> list[Row]:
    """Beyond CUDA, a contender's name alone does not say where it ran, so it gains its `_card`."""
    if not any(row.get("device_name") for _, row in rows):
        return [row for _, row in rows]
    for source, row in rows:
        named, on_gpu = row.get("device_name"), row.get("device") == "gpu"
        if on_gpu and isinstance(source, Measurements) and was_measured(row):
            named = chip_of(source, row)
        if named:
            row["_card"] = named if on_gpu else "CPU"
    return [row for _, row in rows]


def _with_sources(rows: list[Row], measured: list[Measurements]) -> list[Row]:
    """A worked-out row is as live, or as recorded, as the times of its device."""
    sources = defaultdict(set)
    for each in measured:
        for row in filter(was_measured, each.rows):
            sources[row.get("device")].add(row["source"])
    known = {device: {"source": own.pop()} for device, own in sources.items() if len(own) == 1}
    return [known.get(row.get("device"), {}) | row for row in rows]


def _credit(measured: list[Measurements], drawn: list[Row], y: str) -> str:
    """The rows that are drawn may have been picked from other results than those named."""
    if not measured:
        return ""
    rows = [row for each in measured for row in each.rows]
    named = {row["source"] for row in rows if was_measured(row)}
    others = {row.get("source") for row in drawn if row.get(y) is not None} - named
    sentences = [provenance_of(*measured)] if named else []
    sentences += [words for source, words in _SOURCES.items() if source in others]
    if lacking := dict.fromkeys(f"“{row['contender']}”" for row in rows if row.get("unrecorded")):
        sentences.append(f"Not in the recording: {', '.join(lacking)}")
    return ". ".join(sentences)


def _reasons(measured: list[Measurements]) -> Iterator[str]:
    for each in measured:
        if isinstance(each, Results):
            yield from [*each.warnings, *omissions(each.rows)]
        elif "gap" in each.about:
            yield each.about["gap"]
    yield "This run did not measure what the chart needs."


def _blank(title: str, reason: str) -> go.Figure:
    words = {"text": style.wrapped(f"Nothing to draw. {reason}", 90), "showarrow": False}
    hidden = {"visible": False}
    layout = {"annotations": [words], "xaxis": hidden, "yaxis": hidden}
    return go.Figure([], style.layout(title, "", 200) | layout)


def _rows(source: Any) -> list[Row]:
    if isinstance(source, dict):
        return [source]
    table = source.table if isinstance(source, Measurements) else source
    if not isinstance(table, pd.DataFrame):
        hint = " Run it first: lab.plot(race.run())." * hasattr(source, "run")
        raise TypeError(f"plot takes results or a table, not a {type(source).__name__}.{hint}")
    return table.to_dict("records")
