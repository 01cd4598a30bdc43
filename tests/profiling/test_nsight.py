import os
import shutil
import sys
from pathlib import Path

import pytest

from cpu_vs_gpu.recordings.context import current
from cpu_vs_gpu.recordings.experiment import CannotRunHere
from cpu_vs_gpu.recordings.measurements import Measurements
from cpu_vs_gpu.teaching import profiling
from cpu_vs_gpu.teaching.profiling.nsight import read_details

# What Nsight Compute 2025.3 wrote about lesson 11's row_sums, on an H100.
LOG = (Path(__file__).parents[1] / "fixtures/ncu-details.csv").read_text()


def measured(log):
    rows = [row | {"source": "live", "device": "cpu"} for row in read_details(log)]
    return Measurements("counters", rows, {"live": current().origin})


def test_counts_are_those_that_the_kernel_must_make():
    counters = measured(LOG)
    assert profiling.metric(counters, "row_sums", "Requests") == 2**26 / 32
    assert profiling.metric(counters, "row_sums", "Sectors/Req") == 32


def test_times_are_seconds_and_percentages_are_shares():
    moved, seconds, share = (
        profiling.metric(measured(LOG), "row_sums", name)
        for name in ("dram__bytes.sum", "Duration", "DRAM Throughput")
    )
    assert moved / seconds / share == pytest.approx(3.35e12, rel=0.05)  # the card's peak


def test_a_rule_gives_advice():
    [rule] = [row for row in read_details(LOG) if row["metric"] == "MemoryCacheAccessPattern"]
    assert "4.0 of the 32 bytes" in rule["advice"]


def test_a_kernel_launched_twice_is_reported_for_its_last_launch():
    first = [line for line in LOG.splitlines() if line.startswith('"0"')]
    again = "\n".join('"1"' + line[3:].replace("67,108,864", "8,388,608") for line in first)
    counters = measured(LOG + again)
    assert len(counters.rows) == len(read_details(LOG))
    assert profiling.metric(counters, "row_sums", "Sectors/Req") == 4
    table = profiling.report(measured(LOG), counters)
    assert "| Sectors/Req | 32 → 4 |" in table and "| Theoretical Occupancy | 100% |" in table


def test_only_a_kernel_with_shared_memory_is_shown_with_wavefronts():
    assert profiling.metric(measured(LOG), "row_sums", "Wavefronts") == 8192  # one for each warp
    assert "| Wavefronts | – |" in profiling.report(measured(LOG))
    with_tile = measured(LOG)
    [static] = [row for row in with_tile.rows if row["metric"] == "Static Shared Memory Per Block"]
    static["value"] = 512
    assert "| Wavefronts | 8,192 |" in profiling.report(with_tile)


def test_with_no_ncu_the_experiment_cannot_run(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotRunHere, match="not on the PATH"):
        profiling.counters(print, ["k"])


def find_a_script_as_windows_does(monkeypatch, folder):
    which, script = shutil.which, str(folder / "ncu.BAT")
    monkeypatch.setattr(shutil, "which", lambda name: script if name == "ncu" else which(name))


def test_a_script_without_its_program_is_not_run(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    find_a_script_as_windows_does(monkeypatch, tmp_path)
    with pytest.raises(CannotRunHere, match=r"folder of ncu\.exe"):
        profiling.counters(print, ["k"])


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
@pytest.mark.parametrize("place", ["ncu", "target/windows-desktop-win7-x64/ncu.exe", "ncu.exe"])
def test_the_real_ncu_gets_its_arguments_whole_and_is_quoted(place, monkeypatch, tmp_path):
    ncu = tmp_path / place
    ncu.parent.mkdir(parents=True, exist_ok=True)
    if ncu.suffix:
        find_a_script_as_windows_does(monkeypatch, tmp_path)
    ncu.write_text(
        f"#!{sys.executable}\nimport sys\n"
        "after = dict(zip(sys.argv, sys.argv[1:]))\n"
        "said = f\"==ERROR== ERR_NVGPUCTRPERM, clocks: {after['--clock-control']}\"\n"
        "said += ', ' + after['--kernel-name']\n"
        "open(after['--log-file'], 'w').write(said)\nsys.exit(1)\n"
    )
    ncu.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotRunHere, match=r"ERR_NVGPUCTRPERM, clocks: none, regex:\^\(a\|b\)\$"):
        profiling.counters(print, ["a", "b<4>"])
