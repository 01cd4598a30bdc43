"""The recorded table, and the command that records it."""

import argparse
import multiprocessing.dummy
from types import SimpleNamespace

import numpy as np
import pytest

from cpu_vs_gpu.cli import main
from cpu_vs_gpu.cli import prices as command
from cpu_vs_gpu.cli.lessons import CommandError
from cpu_vs_gpu.cli.prices import cupy_samples, samples, torch_samples
from cpu_vs_gpu.recordings import file_format
from cpu_vs_gpu.yours.tracing import borrowed_prices, prices
from cpu_vs_gpu.yours.tracing.operation import Operation


def test_the_table_holds_todays_samples_and_no_others():
    recorded = {row["sample"] for row in prices._table().rows}
    assert [sample for sample in cupy_samples.SAMPLES if sample.key not in recorded] == []
    assert recorded <= {sample.key for sample in cupy_samples.SAMPLES + torch_samples.SAMPLES}


def test_every_price_that_is_borrowed_exists():
    priced = {(library, name) for (library, _), name in borrowed_prices._PRICED_AS.items()}
    assert priced - prices._rows().keys() == set()


def test_a_recorded_call_is_priced_well_from_the_others():
    ratios = []
    for (library, name), rows in prices._rows().items():
        works = prices._curve(library, name).works
        for left_out in range(0, len(rows) * (len(rows) > 8), 5):
            others = [each[:left_out] + each[left_out + 1 :] for each in (works, rows)]
            price, row = prices.Curve(*others).price(works[left_out]), rows[left_out]
            ratios.append(max(price[:2]) / max(row["host_seconds"], row["device_seconds"]))
    assert len(ratios) > 500
    assert np.mean(np.abs(np.log2(ratios)) < 1) > 0.85


def test_an_operation_survives_being_written_down():
    x = np.ones((4, 6), "f4")
    operation = Operation.of(
        "cupy", "f", ("ij->", x.T, [x[:, 1:], x], 2.5), {"axis": (0, 1)}, x[0, 0]
    )
    assert [array.layout for array in operation.inputs] == ["transposed", "sliced", "packed"]
    assert Operation.from_text("cupy", "f", operation.text) == operation


def test_the_command_needs_a_gpu(monkeypatch, capsys):
    monkeypatch.setattr(command, "gpu_problem", lambda: "There is none.")
    assert main(["prices"]) == 2
    assert "recorded on a GPU. There is none." in capsys.readouterr().err


def test_a_second_run_adds_only_what_is_missing(monkeypatch, tmp_path):
    """NumPy stands in for CuPy, and a list for the stopwatch."""
    timed, path = [], tmp_path / "prices.json"
    context = SimpleNamespace(Pool=lambda workers, *_: multiprocessing.dummy.Pool(workers))
    threads = SimpleNamespace(get_context=lambda _: context, TimeoutError=TimeoutError)
    monkeypatch.setattr(command, "multiprocessing", threads)
    monkeypatch.setattr(command, "gpu_problem", lambda: None)
    monkeypatch.setattr(command, "time_call", lambda call: timed.append(call()) or {})
    monkeypatch.setattr(cupy_samples, "cupy", np)
    monkeypatch.setattr(np, "asnumpy", np.asarray, raising=False)
    monkeypatch.setattr(samples, "LARGEST", 100)
    monkeypatch.setattr(torch_samples, "SAMPLES", [])

    def record(names, into=path):
        listed = samples.expand("cupy", [(names, "x", "f8", ((4,), (8,)))])
        monkeypatch.setattr(cupy_samples, "SAMPLES", listed)
        status = command.run(argparse.Namespace(into=into, seconds=600))
        return status, [row["name"] for row in file_format.read(into)["rows"]], len(timed)

    assert record("sum sort") == (0, ["sum", "sum", "sort", "sort"], 4)
    assert record("sort misspelt max") == (1, ["sort", "sort", "max", "max"], 6)
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CommandError, match=r"notes\.txt"):
        record("sum", notes)
