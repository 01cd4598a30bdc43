import pytest

import cpu_vs_gpu as lab

RECORDED = {"source": "recorded"}


@pytest.fixture
def results(made_up):
    cpu = [("quick", 10, 1e-5), ("quick", 100, 1e-3), ("slow", 100, 1e-2)]
    cpu += [("cheat", 100, 1e-9, {"status": "wrong"})]
    gpu = [("card", 10, 5e-5, RECORDED), ("card", 100, 1e-4, RECORDED | {"spread": 2e-5})]
    gpu += [("card", size, 2e-3, RECORDED | {"clock": "round_trip"}) for size in (10, 100)]
    return made_up(cpu, gpu)


def test_a_sweep_dashes_the_recording_and_shades_the_crossover(results):
    figure = lab.plot(results)
    resident = {trace.name: trace for trace in figure.data if trace.xaxis == "x"}
    assert [*resident] == ["quick", "slow", "card (recorded)"]
    assert resident["quick"].line.dash == "solid" != resident["card (recorded)"].line.dash
    assert resident["card (recorded)"].error_y.array == (0, 1e-5)
    assert [(band.xref, band.x0, band.x1) for band in figure.layout.shapes] == [("x", 10, 100)]
    assert "Recorded 2026-01-01 on Test GPU" in figure.layout.title.text
    assert figure.layout.yaxis.ticktext == ("10 µs", "100 µs", "1 ms", "10 ms")


def test_bars_mark_a_wrong_row(results):
    written = [note.text for note in lab.plot(results, "bars").layout.annotations]
    assert written == ["1 ms", "10 ms", "1 ns (wrong)", "100 µs", "2 ms"]


def test_a_bar_worked_out_from_recorded_times_is_hatched(results, made_up):
    own = [{"device": "cpu"}, {"device": "gpu"}, {"device": "gpu", "source": "model"}, {}]
    rows = [row | {"contender": str(n), "seconds": 1.0} for n, row in enumerate(own)]
    assert lab.plot(rows, "bars", of=results).data[0].marker.pattern.shape == ("", "/", "", "")
    mixed = [results, made_up([], [("here", 10, 1.0)])]
    assert not any(lab.plot(rows, "bars", of=mixed).data[0].marker.pattern.shape)


def test_the_ladder_descends(results):
    [steps] = lab.plot(results, "ladder").data
    assert (steps.base, steps.x) == ((1, 1, 0.5), (99, 9, 0.5))  # each bar has one end at 1×


def test_parts_stack_and_blocks_start_where_they_did():
    rows = [
        {"lane": "a", "step": "in", "start_seconds": 0.0, "seconds": 1.0},
        {"lane": "a", "step": "out", "start_seconds": 3.0, "seconds": 2.0},
    ]
    for kind, starts in ("stacked", [(0,), (1,)]), ("timeline", [(0,), (3,)]):
        assert [trace.base for trace in lab.plot(rows, kind, x="lane", by="step").data] == starts


@pytest.mark.parametrize("kind", ["lines", "bars", "ladder"])
def test_labels_stay_text(made_up, kind):
    drawn = str(lab.plot(made_up([("<a href=x>$b$", 1, 1.0)], [("g", 1, 1.0)]), kind).to_dict())
    assert "<a" not in drawn and "$" not in drawn and "&lt;a" in drawn


def test_mistakes_are_named(results):
    with pytest.raises(ValueError, match="no column 'secs'"):
        lab.plot(results, y="secs")
    with pytest.raises(TypeError, match="Run it first"):
        lab.plot(lab.Race("r", len, [1]))
    with pytest.raises(ValueError, match="no column 'step'"):
        lab.plot([{"seconds": 1}], "ladder")
    with pytest.raises(ValueError, match="Lines need numbers"):
        lab.plot(results, x="contender")


def test_a_size_axis_names_both_ends():
    rows = [{"size": size, "seconds": 1.0} for size in (2, 3, 100, 9000, 10_000)]
    assert lab.plot(rows).layout.xaxis.ticktext == ("2", "100", "10,000")


def test_a_legend_of_numbers_says_what_they_count():
    figure = lab.plot([{"size": 1, "seconds": 1.0, "side": n} for n in (256, 4096)], by="side")
    assert [trace.name for trace in figure.data] == ["256", "4,096"]
    assert figure.layout.legend.title.text == "side"


def test_a_mark_that_the_axis_cannot_show_is_left_out():
    marks = {"zero": 0, "unknown": float("nan"), "two": 2}
    figure = lab.plot([{"size": 1, "seconds": 1.0}], marks=marks)
    assert [note.text for note in figure.layout.annotations] == ["two"]
