"""Every tuned kernel at shapes drawn at random, so that nothing can be tuned to a list of them."""

import math
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ... import units
from ...hardware import release_gpu_memory
from ...hardware.settings import settings_restored
from ...races.comparison import TIE
from ...timing import measure
from . import decoding, elementwise, filters, inversion, products, quantized, reductions, streaming
from .case import Case, Unavailable
from .report import Report

_BUDGET = 0.03
_IN_A_BAND = 50
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Shapes:
    """Each length is drawn from its range, evenly on a log scale."""

    make: Callable[..., Case]
    lengths: tuple[range, ...]
    fits: Callable[..., bool] = lambda *shape: 1_000 <= math.prod(shape) <= 2**28
    count: int = 3
    worst: float = 1.0  # the goals against the best peer: for each shape,
    mean: float | None = None  # and for their geometric mean

    def draw(self, seed: int) -> list[Shape]:
        """One from each band of sizes, so that no seed has only small shapes or only large ones."""
        chance, shapes = random.Random(seed), list[Shape]()
        while len(shapes) < self.count * _IN_A_BAND:
            shape = tuple(_length(chance, each) for each in self.lengths)
            if self.fits(*shape):
                shapes.append(shape)
        shapes.sort(key=math.prod)
        return [
            shapes[band * _IN_A_BAND + chance.randrange(_IN_A_BAND)] for band in range(self.count)
        ]

    def check(self, report: Report, name: str, seed: int) -> None:
        report.begin(f"{name}, with --seed {seed}")
        ratios: dict[str, list[float]] = {}
        for shape in self.draw(seed):
            try:
                case = self.make(*shape)
            except Unavailable as reason:
                return report.remark(f"skipped: {reason}")
            label = " × ".join(f"{length:,}" for length in shape)
            try:
                case.check(case.ours())
            except AssertionError as error:
                report.judge(f"the answer at {label} is wrong: {error}", False)
            for clock in dict.fromkeys([case.clock, "resident"]):
                ratios.setdefault(clock, []).append(_against_best_peer(case, clock, label))
            del case  # the next one needs its memory
            release_gpu_memory()
        for clock, found in ratios.items():
            for words, ratio, goal in [
                ("at worst", min(found), self.worst),
                ("in the geometric mean", statistics.geometric_mean(found), self.mean),
            ]:
                if goal:
                    finding = f"{clock} clock, {ratio:.2f}× the best peer {words}; goal {goal:g}×"
                    report.judge(finding, ratio >= goal * (1 - TIE))


def _length(chance: random.Random, lengths: range) -> int:
    drawn = lengths.start * (lengths.stop / lengths.start) ** chance.random()
    return lengths[int(drawn - lengths.start) // lengths.step]


def _against_best_peer(case: Case, clock: str, label: str) -> float:
    ours, peers = measure(case.ours, clock=clock, budget=_BUDGET).seconds, {}
    for name, peer in case.peers.items():
        with settings_restored():
            peer()  # it may compile
            peers[name] = measure(peer, clock=clock, budget=_BUDGET).seconds
    best = min(peers, key=peers.__getitem__)
    print(f"  {label:28}{units.seconds(ours):>10}  {clock:10}{peers[best] / ours:.2f}× {best}")
    return peers[best] / ours


def _product_fits(m: int, k: int, n: int) -> bool:
    return max(m * k, k * n, m * n) <= 2**27


_LINE, _SIDE, _ANY = range(1_000, 2**26), range(2, 2**15), range(1, 2**16 + 1)
_WEIGHTS = range(8, 2**15, 8), range(128, 2**15, 128)  # as PyTorch's 4-bit kernel needs them
RANDOM = {
    "random cos_plus_sin": Shapes(elementwise.normal_values, (_LINE,)),
    "random invert_batch": Shapes(inversion.many_small, (range(64, 2**22),), lambda count: True),
    "random invert": Shapes(inversion.one_large, (range(32, 2**13),), lambda side: True),
    "random minmax, uint8": Shapes(partial(reductions.case, np.uint8, {}), (_SIDE, _SIDE)),
    "random minmax, float32": Shapes(partial(reductions.case, np.float32, {}), (_SIDE, _SIDE)),
    "random sobel": Shapes(filters.case, (_SIDE, _SIDE)),
    "random matmul": Shapes(products.case, (_ANY,) * 3, _product_fits, 50, worst=0.8, mean=1.0),
    "random matvec, 8 bits": Shapes(partial(quantized.case, 8), _WEIGHTS, count=20),
    "random matvec, 4 bits": Shapes(partial(quantized.case, 4), _WEIGHTS, count=20),
    "random stream_map": Shapes(streaming.case, (_LINE,), count=8),
    "random prompt": Shapes(
        decoding.prompt_case, (range(16, 4097),), lambda length: True, worst=decoding.PROMPT_GOAL
    ),
}
