"""Maps time onto a timeline's width, in per cent. Long waits are folded, or they would hide
the work: a council can rest for weeks between minutes of it.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bot.report.clock import HOUR, MINUTE

MARGIN = 3
FOLD_WIDTH, ALL_FOLDS = 6, 36
# A wait is folded if it would take more than this share of the room that the work takes.
FOLD_SHARE, SHORTEST_FOLD = 0.15, 5
STEPS = (1, 2, 5, 10, 20, 30, *(n * MINUTE for n in (1, 2, 5, 10, 20, 30)), HOUR)
MOST_TICKS = 4


@dataclass(frozen=True)
class Fold:
    x: float
    width: float
    seconds: float


class Scale:
    def __init__(self, moments: Sequence[float], busy: Sequence[tuple[float, float]]) -> None:
        """`moments` are all the times at which something happened, the ends of `busy` too."""
        self._moments = sorted(set(moments))
        gaps = [
            (end - start, any(since <= start and end <= until for since, until in busy))
            for start, end in pairwise(self._moments)
        ]
        self.worked = sum(seconds for seconds, is_work in gaps if is_work)
        longest = max(SHORTEST_FOLD, self.worked * FOLD_SHARE)
        steps = [(seconds, not is_work and seconds > longest) for seconds, is_work in gaps]
        waits = sum(is_folded for _, is_folded in steps)
        shown = sum(seconds for seconds, is_folded in steps if not is_folded)
        width = min(FOLD_WIDTH, ALL_FOLDS / (waits or 1))
        rate = (100 - 2 * MARGIN - waits * width) / (shown or 1)
        step = next((step for step in STEPS if shown / step < MOST_TICKS + 1), shown / MOST_TICKS)

        self.folds: list[Fold] = []
        self.ticks: list[tuple[float, float]] = []  # Where, and after how many unfolded seconds.
        self._xs: list[float] = [MARGIN]
        passed = 0.0
        for seconds, is_folded in steps:
            x = self._xs[-1]
            self._xs.append(x + (width if is_folded else seconds * rate))
            if is_folded:
                self.folds.append(Fold(x, width, seconds))
                continue
            while (tick := step * (len(self.ticks) + 1)) <= passed + seconds:
                self.ticks.append((x + (tick - passed) * rate, tick))
            passed += seconds

    def x(self, moment: float) -> float:
        return self._xs[bisect_right(self._moments, moment) - 1]
