"""Hardware counters from Nsight Compute, under its own section and metric names."""

import csv
import functools
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...hardware import cupy
from ...hardware.gpu import stand_in
from ...recordings.experiment import CannotRunHere
from ...recordings.measurements import Row
from .process import ProcessFailed, call_afresh

SECTIONS = (
    "SpeedOfLight",
    "MemoryWorkloadAnalysis_Tables",
    "WarpStateStats",
    "LaunchStats",
    "Occupancy",
)
METRICS = (
    "dram__bytes.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    *(
        f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"
        for reason in ("long_scoreboard", "short_scoreboard", "lg_throttle", "mio_throttle")
    ),
)


def counters(launch: Callable[[], Any], names: Iterable[str]) -> list[Row]:
    """Run `launch()` under `ncu`: a row for each metric and rule of the kernels with these names.

    A kernel that is launched again is reported once, for its last launch.
    """
    if stand_in.get():  # the simulator is trying an edited kernel
        launch()
        return []
    ncu = _find_ncu()
    wanted = "|".join(name.partition("<")[0] for name in names)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "ncu.csv")
        log.touch()
        # By default ncu would lock the card's frequency, for everyone who shares the card.
        command = [ncu, "--clock-control", "none", "--csv", "--print-units", "base"]
        command += ["--log-file", str(log), "--kernel-name", f"regex:^({wanted})$"]
        command += [word for section in SECTIONS for word in ("--section", section)]
        command += ["--metrics", ",".join(METRICS)]
        try:
            call_afresh(functools.partial(_launch_and_wait, launch), under=command)
        except ProcessFailed as failure:
            raise _refusal(f"{log.read_text(errors='replace')}\n{failure}") from None
        text = log.read_text(errors="replace")
    if not (rows := read_details(text)):
        raise _refusal(text)
    return rows


def _find_ncu() -> str:
    """Never Windows' ncu.bat: cmd.exe would take the | and ^ in our arguments for its own."""
    if not (found := shutil.which("ncu")):
        raise CannotRunHere("Nsight Compute's `ncu` is not on the PATH")
    if Path(found).suffix.lower() not in (".bat", ".cmd"):
        return found
    beside = Path(found).parent.glob("target/windows-*-x64/ncu.exe")
    if not (program := next(beside, None) or shutil.which("ncu.exe")):
        raise CannotRunHere(f"{found} is only a script. Add the folder of ncu.exe to the PATH")
    return str(program)


def _launch_and_wait(launch: Callable[[], Any]) -> None:
    launch()
    cupy.cuda.runtime.deviceSynchronize()


def _refusal(log: str) -> CannotRunHere:
    errors = re.findall(r"==ERROR== *(.+)", log) or log.strip().splitlines()[-1:] or ["nothing"]
    return CannotRunHere(f"ncu said “{errors[0].strip().rstrip('.')}”")


def read_details(log: str) -> list[Row]:
    """Rows from the CSV form of ncu's details page. A rule's finding has `advice`, not a value."""
    lines = [line for line in log.splitlines() if line and not line.startswith("==")]
    entries = [it for it in csv.DictReader(lines) if it.get("Section Name")]
    last = {entry["Kernel Name"]: entry["ID"] for entry in entries}
    rows = []
    for entry in entries:
        if entry["ID"] != last[entry["Kernel Name"]]:
            continue
        kernel = entry["Kernel Name"].partition("(")[0].removeprefix("void ")
        row: Row = {"kernel": kernel, "section": entry["Section Name"]}
        if entry.get("Rule Name"):
            rows.append(row | {"metric": entry["Rule Name"], "advice": entry["Rule Description"]})
        elif re.fullmatch(r"[\d,.]+", value := entry["Metric Value"]):
            number = {"value": float(value.replace(",", "")), "unit": entry["Metric Unit"]}
            rows.append(row | {"metric": entry["Metric Name"], **number})
    return rows
