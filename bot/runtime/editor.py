"""Keeps a council's card, and its messages that have buttons, up to date."""

import asyncio
import logging
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from bot.background import give_way
from bot.council.model.view import Card, Message
from bot.runtime import upkeep
from bot.runtime.place import Gone
from bot.runtime.sender import Sender, is_its_own_fault
from bot.store import decisions, posted
from bot.store.decisions import Decided
from bot.store.posted import Posted

logger = logging.getLogger(__name__)
GATHER_SECONDS = 0.15  # Changes come in bursts, and the seats' requests should go out first.


class Editor:
    def __init__(self, sender: Sender) -> None:
        self.sender, self.context, self.place = sender, sender.context, sender.place
        self._drawn: Card | None = None
        self._posted: dict[str, Posted] = {}  # By reference.
        self._checked_at = 0  # The council's seq when none of those was stale.

    async def redraw(self) -> None:
        await self._gather()
        await self.sender.persist(self._redraw)

    def card_is_stale(self) -> bool:
        if not self.sender.site.card or not self.sender.can_send:
            return False
        return not self._drawn or self.context.card().but(seq=self._drawn.seq) != self._drawn

    async def recall(self) -> None:
        """Read what others may store without an event: a decision, or a message to look after."""
        if self.sender.site.address.can.be_served:
            self.context.decided, stored = await self.sender.database.peek(self._stored)
            self._posted, self._checked_at = {}, 0
            for each in stored.values():
                self.look_after(each)

    def knows_all(self, db: Connection) -> bool:
        """Whether `recall` would bring nothing new."""
        known = self.context.decided, self._posted
        return not self.sender.site.address.can.be_served or self._stored(db) == known

    def _stored(self, db: Connection) -> tuple[Decided | None, dict[str, Posted]]:
        id, is_over = self.context.id, self.context.council.outcome
        return decisions.get(db, id) if is_over else None, posted.of(db, id)

    def stale_message(self) -> str:
        """The reference of one that needs an edit, or nothing."""
        seq = self.context.council.seq
        if self._posted and self._checked_at != seq and self.sender.can_send:
            for each in self.as_they_stand(*self._posted.values()):
                if each != self._posted[each.reference]:
                    return each.reference
            self._checked_at = seq
        return ""

    async def edit(self, reference: str) -> None:
        await self._gather()
        await self.sender.persist(partial(self._edit, self._posted[reference]))

    async def _edit(self, stale: Posted) -> None:
        drawn = self.as_they_stand(stale)

        def draw() -> Message:
            self.sender.check_lease()
            drawn.extend(self.as_they_stand(drawn[-1]))
            return upkeep.shown(drawn[-1].message, drawn[-1].decision)

        try:
            await self.place.edit(self.sender.site, stale.reference, draw)
        except Exception as error:
            # A spent button refuses its press, so no edit is worth pausing the council for.
            if not isinstance(error, Gone) and not is_its_own_fault(error):
                raise
            logger.warning("a message could not be edited", exc_info=error, extra=self.sender.ids)
        await self.sender.write(posted.put, drawn[-1])
        self.look_after(drawn[-1])

    def as_they_stand(self, *messages: Posted) -> list[Posted]:
        return upkeep.brought_up_to_date(messages, self.context.council, self.context.decided)

    def look_after(self, message: Posted) -> None:
        self._posted.pop(message.reference, None)
        if posted.may_change(message.message):
            self._posted[message.reference] = message
        was_told_directly = message.key == message.reference
        if message.message.is_outcome and not was_told_directly:
            self.sender.site = replace(self.sender.site, closing=message.reference)
        self._checked_at = 0

    async def _redraw(self) -> None:
        drawn = []

        def draw() -> Card:
            self.sender.check_lease()
            drawn.append(self.context.card())
            return drawn[-1]

        try:
            await self.place.update(self.sender.site, draw)
        except Exception as error:
            if not is_its_own_fault(error):
                raise
            logger.warning("the card could not be drawn", exc_info=error, extra=self.sender.ids)
            draw()  # It is tried again when it next changes.
        self._drawn = drawn[-1]

    async def _gather(self) -> None:
        if self.sender.site.address.can.lag:
            await asyncio.sleep(GATHER_SECONDS)
            await give_way()
