"""Turns at something that Slack allows only so often."""

import asyncio
import time
from collections.abc import Callable


class Pace:
    """A token bucket with a queue. The urgent go first, and otherwise the earliest."""

    def __init__(self, a_minute: float, burst: int) -> None:
        self._interval = 60 / a_minute
        self._slack = self._interval * (burst - 1)
        self._next = 0.0  # When the next turn would be due, if there were no bursts.
        self._waiting: dict[asyncio.Future[None], Callable[[], bool]] = {}
        self._timer: asyncio.TimerHandle | None = None

    async def turn(self, urgent: Callable[[], bool] = bool) -> None:
        mine = asyncio.get_running_loop().create_future()
        self._waiting[mine] = urgent
        self._deal()
        await mine

    def hold(self, seconds: float) -> None:
        """Give no turn for this long."""
        self._next = max(self._next, time.monotonic() + seconds + self._slack)

    def _deal(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._waiting:
            now = time.monotonic()
            if (wait := self._next - self._slack - now) > 0:
                self._timer = asyncio.get_running_loop().call_later(wait, self._deal)
                return
            urgent = (waiter for waiter, is_urgent in self._waiting.items() if is_urgent())
            waiter = next(urgent, None) or next(iter(self._waiting))
            del self._waiting[waiter]
            if not waiter.cancelled():
                self._next = max(self._next, now) + self._interval
                waiter.set_result(None)
