"""This process's drivers, and the one poll that tells them what other processes have stored."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from bot.council.commands import Recover
from bot.council.state import Council
from bot.runtime.clerk import Clerk
from bot.runtime.driver import Driver
from bot.runtime.ledger import Ledger
from bot.runtime.place import Place, Site
from bot.seats.models import Models
from bot.store import councils

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.25
RESTART_SECONDS = 2


class Drivers:
    def __init__(self, ledger: Ledger, models: Models, place: Place, adopts: bool) -> None:
        """`adopts`: drive every Slack council that has work, and not only those handed over."""
        self.ledger, self.models, self.place, self.adopts = ledger, models, place, adopts
        self.clerks: dict[str, Clerk] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Drivers"]:
        self.ledger.on_change = self._changed
        poll = asyncio.create_task(self._poll())
        try:
            yield self
        finally:
            self.adopts = False
            tasks = [poll, *self._tasks.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def drive(self, id: str) -> None:
        """Until the council rests. Raises `Superseded` if another driver takes it."""
        asked_at = time.monotonic()
        row = await self.ledger.database.write(councils.take, id)
        council = await self.ledger.load(id, row.seq)
        clerk = self.clerks[id] = Clerk(self.ledger, council, row.epoch, self.place)
        clerk.confirmed_at = asked_at
        site = Site(council.charter.address, row.opened_at, row.card)
        try:
            await Driver(clerk, self.models, self.place, site).run()
        except asyncio.CancelledError:
            # Leave no turn looking as if it were running.
            with suppress(councils.Superseded, SQLAlchemyError):
                await clerk.submit(Recover())
            raise
        finally:
            if self.clerks.get(id) is clerk:
                del self.clerks[id]

    def _changed(self, council: Council) -> None:
        if clerk := self.clerks.get(council.id):
            clerk.changed.set()
        if self.adopts and council.charter.address.in_slack:
            self._adopt(council.id)

    def _adopt(self, id: str) -> None:
        if id not in self._tasks:
            self._tasks[id] = asyncio.create_task(self._drive_adopted(id))

    async def _drive_adopted(self, id: str) -> None:
        try:
            await self.drive(id)
        except (councils.Superseded, councils.NoSuchCouncil):
            pass
        except Exception:
            logger.exception("the driver stopped, and will start again", extra={"council": id})
            await asyncio.sleep(RESTART_SECONDS)
        finally:
            del self._tasks[id]

    async def _poll(self) -> None:
        while True:
            try:
                await self._look()
            except Exception as error:
                logger.warning("the poll failed: %s", type(error).__name__)
                await asyncio.sleep(RESTART_SECONDS)
            await asyncio.sleep(POLL_SECONDS)

    async def _look(self) -> None:
        clerks, asked_at = dict(self.clerks), time.monotonic()
        heads = await self.ledger.database.peek(councils.heads, list(clerks), self.adopts)
        for id, clerk in clerks.items():
            seq, epoch = heads.get(id, (0, None))
            if epoch != clerk.epoch:
                clerk.superseded = True
                clerk.changed.set()
                continue
            clerk.confirmed_at = asked_at
            if seq > clerk.council.seq:
                await self.ledger.load(id)
                clerk.changed.set()
        if self.adopts:
            for id in heads.keys() - clerks.keys():
                self._adopt(id)
