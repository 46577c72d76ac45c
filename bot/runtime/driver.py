"""Runs one council's turns, files and outbox, and stops when there is nothing to do."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from bot.council import engine
from bot.council.model.commands import (
    Command,
    FailTurn,
    FinishReading,
    Recover,
    StartTurns,
    StopWaiting,
)
from bot.council.model.events import FileExpected
from bot.council.model.state import Turn
from bot.council.model.value import Json
from bot.runtime import reading
from bot.runtime.editor import Editor
from bot.runtime.outbox import Outbox
from bot.runtime.patience import WaitTimer
from bot.runtime.place import Place, Site
from bot.runtime.sender import Sender
from bot.runtime.turn_context import DriverContext
from bot.seats.models import Models
from bot.seats.turn import take_turn
from bot.store import councils

logger = logging.getLogger(__name__)
UNFORESEEN = "Council ran into an error of its own, which is in its log"
CLOCK_SECONDS = 20


class Driver:
    def __init__(self, context: DriverContext, models: Models, place: Place, site: Site) -> None:
        self.context, self.models, self.place = context, models, place
        sender = Sender(context, place, site)
        self.editor = Editor(sender)
        self.outbox = Outbox(sender, self.editor)
        # Turns and files are keyed by the event that began them.
        self._tasks: dict[int | str, asyncio.Task[None]] = {}
        self._drained_at = 0
        self._patience = WaitTimer()

    async def run(self) -> None:
        context = self.context
        try:
            await self.editor.recall()
            if context.council.running:
                await context.submit(Recover())
            while not context.superseded:
                context.changed.clear()
                if engine.can_start(context.council):
                    await context.submit(StartTurns())
                seq = context.council.seq
                self._tend()
                if not self._tasks and not engine.is_busy(context.council):
                    if await context.committer.database.write(self._release, seq):
                        return
                    await context.committer.load(context.id)
                    await self.editor.recall()
                    continue
                awaited = engine.awaited(context.council)
                if (left := self._patience.seconds_left(awaited)) <= 0:
                    await context.submit(StopWaiting(awaited))
                    continue
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(CLOCK_SECONDS, left)):
                        await context.changed.wait()
            raise councils.Superseded
        finally:
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _release(self, db: Connection, seq: int) -> bool:
        id, epoch = self.context.id, self.context.epoch
        councils.lock(db, id, epoch)
        return self.editor.knows_all(db) and councils.release(db, id, epoch, seq)

    def _tend(self) -> None:
        """Make the running tasks match the council."""
        council = self.context.council
        for key, task in list(self._tasks.items()):
            if task.done():
                del self._tasks[key]
                if not task.cancelled():
                    task.result()
            elif isinstance(key, int) and key not in council.running and key not in council.reading:
                task.cancel()
        for turn in council.running.values():
            self._start(turn.id, self._take, turn)
        for seq, expected in council.reading.items():
            self._start(seq, self._read, seq, expected)
        if self._drained_at < council.seq and "outbox" not in self._tasks:
            self._drained_at = council.seq
            self._start("outbox", self.outbox.drain)
        if "card" not in self._tasks and self.editor.card_is_stale():
            self._start("card", self.editor.redraw)
        if "edit" not in self._tasks and (reference := self.editor.stale_message()):
            self._start("edit", self.editor.edit, reference)

    def _start(
        self, key: int | str, work: Callable[..., Coroutine[Any, Any, None]], *args: Any
    ) -> None:
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work(*args))
            self._tasks[key].add_done_callback(lambda _: self.context.changed.set())

    async def _take(self, turn: Turn) -> None:
        began = self.context.started[turn.conversation] = time.monotonic()
        self.context.note(turn.conversation, "")
        ids = {"turn": turn.id, "seat": turn.conversation}
        try:
            async with self._or_else(FailTurn(turn.id, UNFORESEEN), ids):
                await take_turn(self.context, self.models, turn)
            self._patience.saw_a_turn(time.monotonic() - began)
        finally:
            self.context.written.pop(turn.conversation, None)

    @contextlib.asynccontextmanager
    async def _or_else(self, failure: Command, ids: Json) -> AsyncIterator[None]:
        """An unforeseen error would only come again, so it ends this one task and no more."""
        try:
            yield
        except (councils.Superseded, SQLAlchemyError):
            raise
        except Exception:
            logger.exception("a task failed", extra={"council": self.context.id, **ids})
            await self.context.submit(failure)

    async def _read(self, seq: int, expected: FileExpected) -> None:
        async with self._or_else(FinishReading(seq, problem=UNFORESEEN), {}):
            await reading.read(self.context, seq, expected.upload)
