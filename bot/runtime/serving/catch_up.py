"""Keeps a council from closing on what its operators said while nobody was listening.

Time is divided into listening periods. A new one starts after every outage: a restart, a lost
connection or a frozen process. A council may close only while the listener's heartbeat is fresh and
the council has caught up in the current period, which means that its thread has been read again.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sqlalchemy import Connection, text
from sqlalchemy.exc import SQLAlchemyError

from bot.council.model.commands import Settle
from bot.runtime import replay
from bot.runtime.commit import Committer
from bot.runtime.index import Summary, summary
from bot.store import councils, listener
from bot.store.tables import CouncilRow

logger = logging.getLogger(__name__)
LOOK_SECONDS = 0.5
RETRY_SECONDS = 3
ReadHistory = Callable[[Summary], Awaitable[None]]


class CatchUp:
    """Keeps a server's heartbeat, and has each open council catch up after an outage.

    `read_history` submits all that one council's operators have said. The server calls `lost` and
    `regained` as its connection comes and goes, and it starts out lost.
    """

    def __init__(
        self, committer: Committer, read_history: ReadHistory, presence: Connection | None
    ) -> None:
        self.committer = committer
        self.database = committer.database
        self._read_history = read_history
        self._presence = presence
        self.connected = False
        self._was_cut_off = True  # There has been an outage since this period began.
        self._changed = asyncio.Event()

    def lost(self) -> None:
        """Note that the connection to Slack is down, so that the next heartbeat reports that."""
        self.connected = False
        self._was_cut_off = True
        self._changed.set()

    def regained(self) -> None:
        """Note that the connection to Slack is up again, so that every open council catches up."""
        self.connected = True
        self._was_cut_off = True
        self._changed.set()

    async def stop_hearing(self) -> None:
        """Record at shutdown that nobody is listening to Slack.

        Seats work on for a moment, and their council must not close while a reply could be missed.
        """
        await self.database.write(listener.beat, alive=False)

    async def run(self) -> None:
        """Write a heartbeat every few seconds until cancelled, and catch up after each outage.

        The heartbeat tells every process whether Slack's replies are arriving. Once the connection
        is back, a new listening period starts, and each open council must read its history again
        before it may close.
        """
        catching_up: asyncio.Task[None] | None = None
        beat_at = time.time()
        try:
            while True:
                self._changed.clear()
                # After a silence this long, frozen or cut off, anything may have been missed.
                self._was_cut_off |= time.time() - beat_at > listener.STALE_SECONDS
                try:
                    if self._was_cut_off and catching_up:
                        catching_up.cancel()
                    if self._presence is not None:
                        await asyncio.to_thread(_hold_presence_lock, self._presence)
                    if self.connected and self._was_cut_off:
                        self._was_cut_off = False
                        await self.database.write(listener.start_period)
                        catching_up = asyncio.create_task(self._catch_up_all())
                    else:
                        await self.database.write(listener.beat, self.connected)
                    beat_at = time.time()
                except SQLAlchemyError as error:
                    self._was_cut_off = True
                    logger.warning("the heartbeat failed: %s", type(error).__name__)
                await _wait(self._changed, listener.BEAT_SECONDS)
        finally:
            if catching_up:
                catching_up.cancel()

    async def _catch_up_all(self) -> None:
        """Catch up each council that is behind, one at a time, and let it close if it was held.

        A council is behind if it last read its history before the current listening period. This
        never returns, since a council can fall behind by itself, and another server can start a
        period. One that fails or stays held is postponed for a while, so that it does not hold up
        the others.
        """
        postponed: dict[str, float] = {}
        while True:
            postponed = {id: until for id, until in postponed.items() if until > time.monotonic()}
            try:
                period, row = await self.database.peek(_next_behind, list(postponed))
            except SQLAlchemyError:
                row = None
            if row is None:
                await asyncio.sleep(LOOK_SECONDS)
                continue
            delay = RETRY_SECONDS
            try:
                if row.heard_period < period:
                    await self._read_history(summary(row))
                    await self.database.write(listener.caught_up, row, period)
                if not (await self.committer.commit(row.id, Settle())).council.held:
                    continue
            except replay.Damaged as damaged:
                damaged.log_once()
                delay = replay.RETRY_SECONDS
            except Exception as error:
                name = type(error).__name__
                logger.warning("catching up failed: %s", name, extra={"council": row.id})
            postponed[row.id] = time.monotonic() + delay


def _next_behind(db: Connection, postponed: list[str]) -> tuple[int, CouncilRow | None]:
    """Return the current listening period, and the next council to catch up, or None.

    That is a council which has not read its history in this period, or which is held. Those whose
    ids are in `postponed` are passed over.
    """
    period = listener.period(db)
    return period, councils.behind(db, period, postponed)


def _hold_presence_lock(presence: Connection) -> None:
    """Take the Postgres lock that shows other processes that a listener is alive.

    It is taken again at every heartbeat, since it is lost whenever its connection is cut.
    """
    presence.rollback()
    presence.execute(text("SELECT pg_advisory_lock_shared(:lock)"), {"lock": listener.LOCK})


async def _wait(event: asyncio.Event, seconds: float) -> None:
    """Wait for an event, for some seconds at most."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
