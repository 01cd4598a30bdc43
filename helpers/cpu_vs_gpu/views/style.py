"""The look that every chart shares."""

import html
import math
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import plotly.graph_objects as go

from .. import units

# Blue against orange survives every common colour blindness; shades and markers tell lines apart.
FAMILIES = {
    "cpu": ["#0b62b0", "#4fa8e0", "#0a2f5c", "#2a9db0", "#7f8fd6", "#4c6c8a"],
    "gpu": ["#e06c00", "#8f3b00", "#eda600", "#c8381a", "#b8874f", "#5c2a00"],
    None: ["#5b5f66", "#8a5fbf", "#00876c", "#b0508a", "#9aa0a6", "#22262b"],
}
PINNED = "#c2185b"  # the round trip with care, wherever it stands beside the plain one
MARKERS = ["circle", "square", "diamond", "triangle-up", "x", "star"]
INK, MUTED, GRID = "#22262b", "#5b5f66", "#e3e5e8"

_AXIS = {
    "gridcolor": GRID,
    "linecolor": MUTED,
    "zeroline": False,
    "automargin": True,
    "ticklabelstandoff": 5,
    "title": {"standoff": 10},
}
# A white card reads the same in a light theme, a dark one and a saved picture.
_TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 15, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "hovermode": "closest",
    }
)


def text(value: object) -> str:
    """Plotly reads HTML tags in labels, and formulas between dollar signs."""
    return html.escape(str(value), quote=False).replace("$", "&#36;")


def wrapped(value: object, width: int) -> str:
    return "<br>".join(text(line) for line in textwrap.wrap(str(value), width))


def rounded(values: Iterable[Any]) -> list[Any]:
    """Four digits are more than a chart shows, and come out equal on every machine."""
    return [
        (float(f"{v:.4g}") if math.isfinite(v) else None) if isinstance(v, float) else v
        for v in values
    ]


def layout(title: str, subtitle: str, height: int, top: int = 0) -> dict[str, Any]:
    lines = textwrap.wrap(subtitle, 110)
    small = "".join(
        f'<br><span style="font-size:13px;color:{MUTED}">{text(x)}</span>' for x in lines
    )
    extra = 22 * len(lines[1:])
    height, top = height + extra, top + extra
    return {
        "template": _TEMPLATE,
        "title": {
            "text": f"<b>{text(title)}</b>{small}",
            "font": {"size": 18},
            "x": 0.015,
            "y": round(1 - 26 / height, 4),
            "yanchor": "top",
        },
        "height": height,
        "margin": {"l": 20, "r": 24, "t": 76 + top, "b": 20},
        "legend": {"font": {"size": 14}, "itemwidth": 40, "y": 1},
    }


def axis(
    title: str, values: Iterable[float], show: Callable[[float], str], log: bool, pad: float = 0.0
) -> dict[str, Any]:
    """Ticks in readable units. `pad` adds room past the largest value, as a share of the span."""
    known = [v for v in values if v is not None and math.isfinite(v) and (v > 0 or not log)]
    low, high = min(known, default=1), max(known, default=1)
    if log:
        low, high = math.log10(low), math.log10(high)
        margin = max(0.04 * (high - low), 0.12)
        limits = [low - margin, high + margin + pad * (high - low + margin)]
        ticks = _log_ticks(*limits)
    else:
        low = min(low, 0)
        span = high - low or 1
        limits = [low, high + (0.04 + pad) * span]
        ticks = _even_ticks(low, limits[1])
    return {
        "title": {"text": text(title)},
        "type": "log" if log else "linear",
        "range": rounded(map(float, limits)),
        "tickvals": rounded(ticks),
        "ticktext": [show(tick) if tick else "0" for tick in ticks],
    }


def size_axis(
    title: str, sizes: Iterable[float], most_ticks: int, log: bool = True
) -> dict[str, Any]:
    """Ticks at the first and last sizes measured, and at those between whose labels fit."""
    measured = sorted(set(sizes))
    scale = math.log if log else float
    gap = (scale(measured[-1]) - scale(measured[0])) / most_ticks
    ticks = measured[-1:]
    for size in reversed(measured[1:-1]):
        above, below = scale(ticks[0]) - scale(size), scale(size) - scale(measured[0])
        if above >= 0.999 * gap and below >= 0.8 * gap:
            ticks.insert(0, size)
    ticks = sorted({measured[0], *ticks})
    labels = [units.compact(tick) for tick in ticks]
    shown = {"tickvals": rounded(ticks), "ticktext": labels, "tickangle": 0}
    return axis(title, measured, units.compact, log) | shown


def _log_ticks(low: float, high: float) -> list[float]:
    span = high - low
    steps = (1, 2, 5) if span < 2.2 else (1, 3) if span < 2.8 else (1,)
    stride = math.ceil(span / 9)
    decades = (
        power for power in range(math.floor(low), math.ceil(high) + 1) if power % stride == 0
    )
    ticks = (float(f"{step}e{power}") for power in decades for step in steps)
    return [tick for tick in ticks if low <= math.log10(tick) <= high]


def _even_ticks(low: float, high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * k for k in (1, 2, 5, 10) if (high - low) / (unit * k) <= 7)
    return [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


class Palette:
    """Gives each series a shade of its device's hue, in the order of first appearance."""

    def __init__(self) -> None:
        self._seen: dict[str | None, list[object]] = {}

    def __call__(self, series: object, device: object) -> tuple[str, str]:
        family = device if isinstance(device, str) and device in FAMILIES else None
        seen = self._seen.setdefault(family, [])
        if series not in seen:
            seen.append(series)
        index = seen.index(series) % len(MARKERS)
        return FAMILIES[family][index], MARKERS[index]
