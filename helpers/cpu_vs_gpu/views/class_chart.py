"""A class's machines on one chart."""

import textwrap
import unicodedata
from dataclasses import replace

import plotly.graph_objects as go

from .. import units
from ..races.classroom import ClassResults
from ..recordings.measurements import Row
from . import style
from .bars import bars
from .request import NothingToDraw, Request

# Widths are in Latin letters. A Chinese, Japanese or Korean character takes two.
_NAME_WIDTH, _HARDWARE_WIDTH, _NOTE_WIDTH = 21, 44, 100
_ROW_HEIGHT, _NOTE_HEIGHT, _LEGEND_HEIGHT = 44, 23, 30
_MOST_NAMED = 4
_FILLER = "\0"


def class_chart(request: Request, everyone: ClassResults, size: float, clock: str) -> go.Figure:
    """Whose bar it is stands before it. Its time, contender and hardware stand after it."""
    rows: list[Row] = [
        row
        | {"label": "", "text": f"{units.seconds(row['seconds'])} · {_short(row['contender'], 22)}"}
        for row in everyone.best(size, clock)
    ]
    notes = _notes(everyone, size, clock)
    if not rows:
        raise NothingToDraw(" ".join(notes))
    figure = bars(replace(request, rows=rows, x="label"))
    layout = figure.layout.to_plotly_json()
    layout["yaxis"]["ticktext"] = [_on_two_lines(row["machine"]) for row in rows]
    for row, beside in zip(rows, layout["annotations"], strict=True):
        hardware = _small_line(_short(row["hardware"], _HARDWARE_WIDTH), 12)
        beside["text"] += " (edited)" * row["edited"] + hardware
        beside |= {"align": "left", "height": _ROW_HEIGHT - 4}
    lines = [line for note in notes for line in _lines(note, _NOTE_WIDTH)]
    layout["title"]["text"] += "".join(_small_line(line, 13) for line in lines)
    top = layout["margin"]["t"] + _NOTE_HEIGHT * len(lines) + _LEGEND_HEIGHT
    layout["margin"] |= {"t": top, "r": 230}
    layout["height"] = top + _ROW_HEIGHT * len(rows) + layout["margin"]["b"] + 20
    layout["title"]["y"] = 1 - 26 / layout["height"]
    layout["legend"] |= {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    figure = go.Figure(figure.data, layout | {"showlegend": True, "barmode": "overlay"})
    figure.data[0].showlegend = False
    for device, source in sorted({(row["device"], row["source"]) for row in rows}):
        pattern = figure.data[0].marker.pattern.to_plotly_json()
        pattern["shape"] = "/" * (source == "recorded")
        marker = {"color": style.FAMILIES[device][0], "pattern": pattern}
        name = device.upper() + ", recorded" * (source == "recorded")
        figure.add_bar(x=[None], y=[None], name=name, marker=marker, orientation="h")
    return figure


def _notes(everyone: ClassResults, size: float, clock: str) -> list[str]:
    """What the bars leave out. The class's own display has every name, and the reasons."""
    whose = {what: [*reasons] for what, reasons in everyone.not_counted(size, clock).items()}
    whose["No bar"] = [*everyone.without_a_bar(size, clock)]
    return [
        f"{what} for {', '.join(_short(name, 2 * _NAME_WIDTH) for name in names[:_MOST_NAMED])}"
        + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        + "."
        for what, names in whose.items()
        if names
    ] + [f"Files left out: {len(everyone.left_out)}."] * bool(everyone.left_out)


def _small_line(words: str, size: int) -> str:
    return f'<br><span style="font-size:{size}px;color:{style.MUTED}">{style.text(words)}</span>'


def _on_two_lines(name: str) -> str:
    lines = _lines(name, _NAME_WIDTH)
    if len(lines) > 2:
        lines = [lines[0], _short(" ".join(lines[1:]), _NAME_WIDTH)]
    return "<br>".join(map(style.text, lines))


def _lines(words: str, width: int) -> list[str]:
    return [line.replace(_FILLER, "") for line in textwrap.wrap(_padded(words), width)]


def _short(words: str, width: int) -> str:
    """Without its middle, because the end often tells two names apart."""
    padded, end = _padded(words), width // 3
    if len(padded) <= width:
        return words
    return f"{padded[: width - end - 1]}…{padded[-end:]}".replace(_FILLER, "")


def _padded(words: str) -> str:
    """With a filler after each wide character, so that its length is its width."""
    return "".join(c + _FILLER * (unicodedata.east_asian_width(c) in ("W", "F")) for c in words)
