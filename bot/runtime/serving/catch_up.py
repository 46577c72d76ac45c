"""No close while deaf: a council closes only if a listener is up and it has caught up."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from sqlalchemy import Connection, text
from sqlalchemy.exc import SQLAlchemyError

from bot.council.model.commands import Settle
from bot.runtime import replay
from bot.runtime.commit import Committer
from bot.runtime.index import Summary, summary
from bot.store import councils, listener
from bot.store.tables import CouncilRow

logger = logging.getLogger(__name__)
LOOK_SECONDS, RETRY_SECONDS = 0.5, 3
ReadHistory = Callable[[Summary], Awaitable[None]]


class CatchUp:
    """Run by a server. `read_history` submits all that a council's operators have said.

    Tell it when the connection is `lost` and `regained`. It starts out lost.
    """

    def __init__(
        self, committer: Committer, read_history: ReadHistory, presence: Connection | None
    ) -> None:
        self.committer, self.database = committer, committer.database
        self._read_history, self._presence = read_history, presence
        self.connected = False
        self._gap = True
        self._changed = asyncio.Event()

    def lost(self) -> None:
        self.connected, self._gap = False, True
        self._changed.set()

    def regained(self) -> None:
        """Also after any other gap in which something may have been missed."""
        self.connected, self._gap = True, True
        self._changed.set()

    async def stop_hearing(self) -> None:
        """After `run`. Seats work on for a moment yet, and nothing may close unheard."""
        await self.database.write(listener.beat, False)

    async def run(self) -> None:
        """Until cancelled."""
        catching_up: asyncio.Task[None] | None = None
        beat_at = time.time()
        try:
            while True:
                self._changed.clear()
                # After a silence this long, frozen or cut off, anything may have been missed.
                self._gap |= time.time() - beat_at > listener.STALE_SECONDS
                try:
                    if self._gap and catching_up:
                        catching_up.cancel()
                    if self._presence is not None:
                        await asyncio.to_thread(_hold, self._presence)
                    if self.connected and self._gap:
                        self._gap = False
                        await self.database.write(listener.start_period)
                        catching_up = asyncio.create_task(self._catch_up_all())
                    else:
                        await self.database.write(listener.beat, self.connected)
                    beat_at = time.time()
                except SQLAlchemyError as error:
                    self._gap = True
                    logger.warning("the heartbeat failed: %s", type(error).__name__)
                await _wait(self._changed, listener.BEAT_SECONDS)
        finally:
            if catching_up:
                catching_up.cancel()

    async def _catch_up_all(self) -> None:
        """Keep at it: a council falls behind by itself too, and another server starts periods."""
        resting: dict[str, float] = {}
        while True:
            resting = {id: until for id, until in resting.items() if until > time.monotonic()}
            try:
                period, row = await self.database.peek(_next, list(resting))
            except SQLAlchemyError:
                row = None
            if row is None:
                await asyncio.sleep(LOOK_SECONDS)
                continue
            rest = RETRY_SECONDS
            try:
                if row.heard_period < period:
                    await self._read_history(summary(row))
                    await self.database.write(listener.caught_up, row, period)
                if not (await self.committer.commit(row.id, Settle())).council.held:
                    continue
            except replay.Damaged as damaged:
                damaged.log_once()
                rest = replay.RETRY_SECONDS
            except Exception as error:
                name = type(error).__name__
                logger.warning("catching up failed: %s", name, extra={"council": row.id})
            resting[row.id] = time.monotonic() + rest


def _next(db: Connection, resting: list[str]) -> tuple[int, CouncilRow | None]:
    period = listener.period(db)
    return period, councils.behind(db, period, resting)


def _hold(presence: Connection) -> None:
    """Take the lock again if its connection was cut."""
    presence.rollback()
    presence.execute(text("SELECT pg_advisory_lock_shared(:lock)"), {"lock": listener.LOCK})


async def _wait(event: asyncio.Event, seconds: float) -> None:
    try:
        async with asyncio.timeout(seconds):
            await event.wait()
    except TimeoutError:
        pass
