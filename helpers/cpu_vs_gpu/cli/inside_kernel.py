"""What `execute` runs in a lesson's kernel, before the first cell and after the last."""

import json
import math
from pathlib import Path
from typing import Any

from plotly.utils import PlotlyJSONEncoder

from ..recordings.context import Audit, current
from ..recordings.recorder import Recorder
from ..views.panel import Panel, panels
from ..views.roles import cells_run
from .originals import note_down

_MOST_POSITIONS, _MOST_TIMED_POSITIONS = 2000, 100  # of one panel, for an export


class _NamesByCell(set[str]):
    def __init__(self) -> None:
        self.cells: set[int] = set()

    def add(self, name: str) -> None:
        super().add(name)
        self.cells.add(len(cells_run()))


_used, _stale = _NamesByCell(), _NamesByCell()


def start(record_into: str | None) -> None:
    current().audit = Audit(stale=_stale, used=_used)
    if record_into:
        current().recorder = Recorder(Path(record_into), current().origin)


def finish(every_position: bool, originals: str, wanted_panels: list[int]) -> None:
    found: dict[str, Any] = {"measuring": {*_used.cells}, "lacking": {*_stale.cells}}
    if originals:
        note_down(originals)
    for panel in [*panels.values()]:
        if every_position and panel.measures:
            for settings in panel.knobs.combinations():
                panel.render(settings)
    recorder = current().recorder
    found |= vars(current().audit) | {"saved": recorder.save() if recorder else []}
    report: dict[str, Any] = {name: sorted(items) for name, items in found.items()}
    report["panels"] = {number: _every_position(panels[number]) for number in wanted_panels}
    print("\n" + json.dumps(report, cls=PlotlyJSONEncoder))


def _every_position(panel: Panel) -> dict[str, Any]:
    """For pages that have no kernel. A position that fails, or is not recorded, has no frame."""
    context = current()
    sliders = [
        {"name": each.description, "labels": [text for text, _ in each.options], "at": each.index}
        for each in panel.sliders.values()
    ]
    is_timed = panel.measures and not context.replaying
    most = _MOST_TIMED_POSITIONS if is_timed else _MOST_POSITIONS
    frames = []
    if math.prod(len(slider["labels"]) for slider in sliders) <= most:
        for settings in panel.knobs.combinations():
            context.audit = Audit()
            frame = panel.render(settings)
            frames.append(None if context.audit.stale and context.replaying else frame)
    return {"sliders": sliders, "frames": frames, "measures": panel.measures, "is_timed": is_timed}
