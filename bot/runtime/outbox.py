"""Drains a council's outbox to its place: each message once. Seats never wait for it.

It also keeps the card, and the messages that have buttons, up to date.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from bot import report
from bot.background import give_way
from bot.council import engine, present
from bot.council.commands import LosePlace
from bot.council.view import Card, Message, Section
from bot.runtime import backlog, replay, upkeep
from bot.runtime.place import Gone, NotSent, Place, Rejected, Site, Unclear
from bot.runtime.turn_context import TurnContext
from bot.store import councils, decisions, listener, once, outbox, posted
from bot.store.decisions import Decided
from bot.store.outbox import Queued
from bot.store.posted import Posted

logger = logging.getLogger(__name__)
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.25, 30
LEASE_SECONDS = 5  # Well under the time after which another worker takes the council.
GATHER_SECONDS = 0.15  # Changes come in bursts, and the seats' requests should go out first.
MOST_FAILURES, TELL_TRIES = 8, 3


class Outbox:
    def __init__(self, context: TurnContext, place: Place, site: Site) -> None:
        self.context, self.place, self.site = context, place, site
        self.database = context.committer.database
        self._ids = {"council": context.id}
        self._lost_at_the_end = False
        self._drawn: Card | None = None
        self._failures: Counter[str] = Counter()
        self._announced = ""
        self._sent_so_far = 0
        self._told_at = 0  # The seq of the last message posted for a person, in the work's thread.
        self._posted: dict[str, Posted] = {}  # By reference.
        self._checked_at = 0  # The council's seq when none of those was stale.

    @property
    def can_send(self) -> bool:
        return not self._lost_at_the_end and not self.context.council.lost_place

    async def drain(self) -> None:
        await self._persist(self._drain)
        if (council := self.context.council).lost_place:
            await self._alert(present.need_message(council, engine.needs(council)[0]))

    async def redraw(self) -> None:
        if self.site.address.can.lag:
            await asyncio.sleep(GATHER_SECONDS)
            await give_way()
        await self._persist(self._redraw)

    def card_is_stale(self) -> bool:
        if not self.site.card or not self.can_send:
            return False
        return not self._drawn or self.context.card().but(seq=self._drawn.seq) != self._drawn

    async def recall(self) -> None:
        """Read what others may store without an event: a decision, or a message to look after."""
        if self.site.address.can.be_served:
            self.context.decided, stored = await self.database.peek(self._stored)
            self._posted, self._checked_at = {}, 0
            for each in stored.values():
                self._look_after(each)

    def knows_all(self, db: Connection) -> bool:
        """Whether `recall` would bring nothing new."""
        known = self.context.decided, self._posted
        return not self.site.address.can.be_served or self._stored(db) == known

    def _stored(self, db: Connection) -> tuple[Decided | None, dict[str, Posted]]:
        id, is_over = self.context.id, self.context.council.outcome
        return decisions.get(db, id) if is_over else None, posted.of(db, id)

    def stale_message(self) -> str:
        """The reference of one that needs an edit, or nothing."""
        seq = self.context.council.seq
        if self._posted and self._checked_at != seq and self.can_send:
            for each in self._as_they_stand(*self._posted.values()):
                if each != self._posted[each.reference]:
                    return each.reference
            self._checked_at = seq
        return ""

    async def edit(self, reference: str) -> None:
        if self.site.address.can.lag:
            await asyncio.sleep(GATHER_SECONDS)
            await give_way()
        await self._persist(partial(self._edit, self._posted[reference]))

    async def _edit(self, stale: Posted) -> None:
        drawn = self._as_they_stand(stale)

        def draw() -> Message:
            self._check_lease()
            drawn.extend(self._as_they_stand(drawn[-1]))
            return upkeep.shown(drawn[-1].message, drawn[-1].decision)

        try:
            await self.place.edit(self.site, stale.reference, draw)
        except Exception as error:
            # A spent button refuses its press, so no edit is worth pausing the council for.
            if not isinstance(error, Gone) and not _is_its_own_fault(error):
                raise
            logger.warning("a message could not be edited", exc_info=error, extra=self._ids)
        await self._write(posted.put, drawn[-1])
        self._look_after(drawn[-1])

    def _as_they_stand(self, *messages: Posted) -> list[Posted]:
        return upkeep.brought_up_to_date(messages, self.context.council, self.context.decided)

    def _look_after(self, message: Posted) -> None:
        self._posted.pop(message.reference, None)
        if posted.may_change(message.message):
            self._posted[message.reference] = message
        was_told_directly = message.key == message.reference
        if message.message.is_outcome and not was_told_directly:
            self.site = replace(self.site, closing=message.reference)
        self._checked_at = 0

    def _to_look_after(self, item: Queued) -> Posted | None:
        message = item.content.message
        if not message or item.content.to or not self.site.address.can.be_served:
            return None
        kept = Posted(key=item.key, reference="", message=message)
        return kept if posted.may_change(message) else None

    async def _persist(self, attempt: Callable[[], Awaitable[None]]) -> None:
        pause, sent = FIRST_WAIT_SECONDS, self._sent_so_far
        while self.can_send:
            try:
                return await attempt()
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)
            except Unclear as unclear:
                if sent != self._sent_so_far:
                    pause, sent = FIRST_WAIT_SECONDS, self._sent_so_far
                await asyncio.sleep(max(pause, unclear.wait))
                pause = min(pause * 2, LONGEST_WAIT_SECONDS)
            except Gone as gone:
                await self._lose_place(str(gone))
        return None

    def _check_lease(self) -> None:
        """The place knows nothing of epochs, so a process that was frozen must stop itself."""
        if time.monotonic() - self.context.confirmed_at > LEASE_SECONDS:
            raise NotSent(1)

    async def _redraw(self) -> None:
        drawn = []

        def draw() -> Card:
            self._check_lease()
            drawn.append(self.context.card())
            return drawn[-1]

        try:
            await self.place.update(self.site, draw)
        except Exception as error:
            if not _is_its_own_fault(error):
                raise
            logger.warning("the card could not be drawn", exc_info=error, extra=self._ids)
            draw()  # It is tried again when it next changes.
        self._drawn = drawn[-1]

    async def _drain(self) -> None:
        read_at = self.context.council.seq
        waiting = await self.database.peek(outbox.waiting, self.context.id)
        while waiting and self.can_send:
            item = backlog.first(waiting)
            reference = found = await self._already_sent(item)
            kept = self._to_look_after(item)
            if reference is None and not await self._gives_up(item):
                is_urgent = partial(self._is_urgent, any(map(backlog.is_awaited, waiting)), read_at)
                is_crowded = await self.place.pace(self.site, is_urgent)
                await give_way()
                item = await self._write(self._claim, is_crowded)
                if kept := self._to_look_after(item):  # Its buttons may have been spent meanwhile.
                    (kept,) = self._as_they_stand(kept)
                    shown = upkeep.shown(kept.message, kept.decision)
                    item = replace(item, content=item.content.but(message=shown))
                reference = await self._try(item)
            if (message := item.content.message) and message.mention and not message.is_outcome:
                self._told_at = item.seq
            read_at = self.context.council.seq
            kept = kept.but(reference=reference) if kept and reference else None
            waiting = await self._write(self._sent, item, reference or "", kept, late=bool(found))
            if kept:
                self._look_after(kept)
                self.context.changed.set()
            self._sent_so_far += 1
            if backlog.is_card(item):
                self.site = replace(self.site, card=reference or "")

    async def _try(self, item: Queued) -> str:
        try:
            self._check_lease()
            return await self._send(item)
        except NotSent:
            await self._write(outbox.change, item, tried_at=None)
            raise
        except Unclear:
            self._failures[item.key] += 1
            raise
        except Exception as error:
            if not _is_its_own_fault(error):
                raise
            logger.warning("a message could not be posted", exc_info=error, extra=self._ids)
            if backlog.is_card(item):
                raise _as_gone(error) from None
            self._failures[item.key] += MOST_FAILURES // 2
            raise Unclear from None

    async def _gives_up(self, item: Queued) -> bool:
        """Only on a message that fails again after the place has taken a notice about it.

        So an outage, however long, drops nothing.
        """
        if self._failures[item.key] < MOST_FAILURES or backlog.is_card(item):
            return False
        if self._announced == item.key:
            return True
        key, self._failures[item.key] = f"{item.key}-notice", MOST_FAILURES - 1
        try:
            if not await self.place.find(self.site, key, item.queued_at):
                await self.place.pace(self.site, partial(backlog.is_awaited, item))
                self._check_lease()
                await self.place.post(self.site, key, _notice(item))
        except Exception as error:
            if not _is_its_own_fault(error):
                raise
            self._failures.clear()
            raise _as_gone(error) from None
        self._announced = item.key
        return False

    def _is_urgent(self, was_urgent: bool, read_at: int) -> bool:
        """Whether something that is waiting needs a person, or has come to since it was read."""
        return was_urgent or self.context.council.told_at > read_at

    def _site_for(self, item: Queued) -> Site:
        """What was said before the close stays with the work, though the outcome went first."""
        return replace(self.site, closing="") if item.seq < self.context.council.seq else self.site

    async def _write(self, function: Callable[..., Any], *args: Any, **values: Any) -> Any:
        def guarded(db: Connection) -> Any:
            councils.lock(db, self.context.id, self.context.epoch)
            return function(db, *args, **values)

        return await self.database.write(guarded)

    def _claim(self, db: Connection, is_crowded: bool) -> Queued:
        """Choose the next message, and mark it as tried."""
        waiting, now = outbox.waiting(db, self.context.id), time.time()
        item, folded = backlog.choose(waiting, self.site.address, is_crowded, self._told_at, now)
        outbox.remove(db, folded)
        outbox.change(db, item, tried_at=now, body=item.content.model_dump_json())
        return item

    def _sent(
        self, db: Connection, item: Queued, reference: str, kept: Posted | None, late: bool
    ) -> list[Queued]:
        outbox.remove(db, [item])
        if kept:
            posted.put(db, kept)
        if backlog.is_card(item):
            councils.card_posted(db, item.council, reference)
            if late:  # People may have replied to a card that we did not know of.
                listener.fall_behind(db, item.council)
        return outbox.waiting(db, item.council)

    async def _already_sent(self, item: Queued) -> str | None:
        if item.tried_at is None:
            return None
        if item.content.to:  # A direct message cannot be looked for, so it goes at most once.
            return ""
        if item.content.file or item.content.report:
            return item.upload if item.upload and await self.place.uploaded(item.upload) else None
        return await self.place.find(self._site_for(item), item.key, item.queued_at)

    async def _send(self, item: Queued) -> str:
        content, id, site = item.content, self.context.id, self._site_for(item)

        async def remember(reference: str) -> None:
            await self._write(outbox.change, item, upload=reference)

        if content.file:
            data = await self.context.blob(content.file.sha256)
            await self.place.upload(site, content.file.name, data, remember)
        elif content.report:
            stored = await self.database.read(replay.events, id)
            text = await asyncio.to_thread(report.render, content.report, id, stored)
            name = f"council-{id}.{content.report}"
            await self.place.upload(site, name, text.encode(), remember)
        elif content.message and content.to:
            with suppress(Gone):
                await self.place.tell(content.to, content.message)
        else:
            return await self.place.post(site, item.key, content.message or self.context.card())
        return ""

    async def _lose_place(self, reason: str) -> None:
        council = (await self.context.submit(LosePlace(reason))).council
        if council.outcome and not self._lost_at_the_end:
            self._lost_at_the_end = True
            if not await self.database.read(outbox.waiting, council.id):
                return  # All was posted, and only the card is behind.
            note = Section(title="This could not be posted in the council's place", text=reason)
            message = present.outcome_message(council)
            await self._alert(message.but(sections=(note, *message.sections)))

    async def _alert(self, message: Message) -> None:
        """Tell the operator directly. Nothing else will, so twice is better than never."""
        council = self.context.council
        key = f"lost:{council.id}:{council.seq if council.outcome else council.paused_at}"
        if await self.database.read(once.is_claimed, key):
            return
        message = message.but(footer=f"Council {council.id} · {present.title(council)}")
        tries = 0
        while tries < TELL_TRIES:
            try:
                await self.place.tell(council.operators[0].id, message)
                await self._write(once.claim, key, council.id)
                return
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)
            except (Gone, Unclear):
                await asyncio.sleep(2**tries / 2)
                tries += 1
        logger.warning("the operator could not be told of a lost place", extra=self._ids)


def _is_its_own_fault(error: Exception) -> bool:
    """Of what was being sent, and not of the place or the store."""
    others = NotSent | Unclear | Gone | councils.Superseded | SQLAlchemyError
    return isinstance(error, Rejected) or not isinstance(error, others)


def _as_gone(error: Exception) -> Gone:
    unforeseen = "Council ran into an error when it posted here, which is in its log."
    return Gone(str(error) if isinstance(error, Rejected) else unforeseen)


def _notice(item: Queued) -> Message:
    message = item.content.message
    return Message(
        council=item.council,
        seq=item.seq,
        text=f"A {'message' if message else 'file'} keeps failing to be posted here. If it does "
        f"not follow, see the card, its *Transcript*, or `/council export {item.council}`.",
        mention=message.mention if message else "",
    )
