"""How anything is sent to a council's place: again after a failure, and only under its lease."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from bot.council.display import cards, messages
from bot.council.model.commands import LosePlace
from bot.council.model.view import Message, Section
from bot.runtime.place import Gone, NotSent, Place, Rejected, Site, Unclear
from bot.runtime.turn_context import DriverContext
from bot.store import councils, once, outbox

logger = logging.getLogger(__name__)
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.25, 30
LEASE_SECONDS = 5  # Well under the time after which another worker takes the council.
TELL_TRIES = 3


class Sender:
    def __init__(self, context: DriverContext, place: Place, site: Site) -> None:
        self.context, self.place, self.site = context, place, site
        self.database = context.committer.database
        self.ids = {"council": context.id}
        self.sent_so_far = 0
        self._lost_at_the_end = False

    @property
    def can_send(self) -> bool:
        return not self._lost_at_the_end and not self.context.council.lost_place

    async def persist(self, attempt: Callable[[], Awaitable[None]]) -> None:
        pause, sent = FIRST_WAIT_SECONDS, self.sent_so_far
        while self.can_send:
            try:
                return await attempt()
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)
            except Unclear as unclear:
                if sent != self.sent_so_far:
                    pause, sent = FIRST_WAIT_SECONDS, self.sent_so_far
                await asyncio.sleep(max(pause, unclear.wait))
                pause = min(pause * 2, LONGEST_WAIT_SECONDS)
            except Gone as gone:
                await self._lose_place(str(gone))
        return None

    def check_lease(self) -> None:
        """The place knows nothing of epochs, so a process that was frozen must stop itself."""
        if time.monotonic() - self.context.confirmed_at > LEASE_SECONDS:
            raise NotSent(1)

    async def write(self, function: Callable[..., Any], *args: Any, **values: Any) -> Any:
        def guarded(db: Connection) -> Any:
            councils.lock(db, self.context.id, self.context.epoch)
            return function(db, *args, **values)

        return await self.database.write(guarded)

    async def _lose_place(self, reason: str) -> None:
        council = (await self.context.submit(LosePlace(reason))).council
        if council.outcome and not self._lost_at_the_end:
            self._lost_at_the_end = True
            if not await self.database.read(outbox.waiting, council.id):
                return  # All was posted, and only the card is behind.
            note = Section(title="This could not be posted in the council's place", text=reason)
            message = messages.outcome_message(council)
            await self.alert(message.but(sections=(note, *message.sections)))

    async def alert(self, message: Message) -> None:
        """Tell the operator directly. Nothing else will, so twice is better than never."""
        council = self.context.council
        key = f"lost:{council.id}:{council.seq if council.outcome else council.paused_at}"
        if await self.database.read(once.is_claimed, key):
            return
        message = message.but(footer=f"Council {council.id} · {cards.title(council)}")
        tries = 0
        while tries < TELL_TRIES:
            try:
                await self.place.tell(council.operators[0].id, message)
                await self.write(once.claim, key, council.id)
                return
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)
            except (Gone, Unclear):
                await asyncio.sleep(2**tries / 2)
                tries += 1
        logger.warning("the operator could not be told of a lost place", extra=self.ids)


def is_its_own_fault(error: Exception) -> bool:
    """Of what was being sent, and not of the place or the store."""
    others = NotSent | Unclear | Gone | councils.Superseded | SQLAlchemyError
    return isinstance(error, Rejected) or not isinstance(error, others)
