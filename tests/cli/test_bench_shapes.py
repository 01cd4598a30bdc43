from types import SimpleNamespace

import pytest

from cpu_vs_gpu.cli.bench import random_shapes
from cpu_vs_gpu.cli.bench.case import Case
from cpu_vs_gpu.cli.bench.report import Report


@pytest.mark.parametrize("name", random_shapes.RANDOM)
def test_the_seed_alone_decides_the_shapes(name):
    shapes = random_shapes.RANDOM[name]
    drawn = shapes.draw(1)
    assert drawn == shapes.draw(1) != shapes.draw(2)
    for shape in drawn:
        assert shapes.fits(*shape)
        assert all(length in each for length, each in zip(shape, shapes.lengths, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_every_seed_has_a_short_and_a_long_prompt(seed):
    [short], _, [long] = random_shapes.RANDOM["random prompt"].draw(seed)
    assert short < 200 and long > 400


def test_a_wrong_answer_and_a_loss_on_either_clock_are_missed_goals(monkeypatch):
    def measure(call, clock, budget):
        return SimpleNamespace(seconds=call()[clock])

    def check(result):
        raise AssertionError("it differs")

    def make(length):
        peers = {
            "slow": lambda: {"kernel": 9, "resident": 9},
            "quick": lambda: {"kernel": 2, "resident": 3},
        }
        return Case(lambda: {"kernel": 1, "resident": 4}, peers, check)

    monkeypatch.setattr(random_shapes, "measure", measure)
    report = Report()
    random_shapes.Shapes(make, (range(1_000, 1_001),), count=1).check(report, "made up", 7)
    assert report.met == 1
    assert report.missed == [
        "made up, with --seed 7: the answer at 1,000 is wrong: it differs",
        "made up, with --seed 7: resident clock, 0.75× the best peer at worst; goal 1×",
    ]
