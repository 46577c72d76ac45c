"""How long seats are left to wait for one another, judged by the council's own turns."""

import math
import time
from dataclasses import dataclass

TIMES_THE_LONGEST_TURN = 4  # A draft is three or four times as long as an opening.
LEAST_SECONDS = 4
UNKNOWN_TURN_SECONDS = 30  # After a restart.


@dataclass
class WaitTimer:
    _longest_turn: float = 0
    _awaited: int = 0
    _since: float = 0

    def saw_a_turn(self, seconds: float) -> None:
        self._longest_turn = max(self._longest_turn, seconds)

    def seconds_left(self, awaited: int) -> float:
        """`awaited` is as `Rules.awaited` gives it."""
        if awaited != self._awaited:
            self._awaited, self._since = awaited, time.monotonic()
        allowed = (self._longest_turn or UNKNOWN_TURN_SECONDS) * TIMES_THE_LONGEST_TURN
        left = max(LEAST_SECONDS, allowed) - (time.monotonic() - self._since)
        return left if awaited else math.inf
