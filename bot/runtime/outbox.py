"""Drains a council's outbox to its place: each message once. Seats never wait for it."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from bot import report
from bot.background import give_way
from bot.council import engine
from bot.council.display import messages
from bot.council.model.view import Message
from bot.runtime import backlog, replay, upkeep
from bot.runtime.editor import Editor
from bot.runtime.place import Gone, NotSent, Rejected, Site, Unclear
from bot.runtime.sender import Sender, is_its_own_fault
from bot.store import councils, listener, outbox, posted
from bot.store.outbox import Queued
from bot.store.posted import Posted

logger = logging.getLogger(__name__)
MOST_FAILURES = 8


class Outbox:
    def __init__(self, sender: Sender, editor: Editor) -> None:
        self.sender, self.context, self.place = sender, sender.context, sender.place
        self.database, self._editor = sender.database, editor
        self._failures: Counter[str] = Counter()
        self._announced = ""
        self._told_at = 0  # The seq of the last message posted for a person, in the work's thread.

    async def drain(self) -> None:
        await self.sender.persist(self._drain)
        if (council := self.context.council).lost_place:
            await self.sender.alert(messages.need_message(council, engine.needs(council)[0]))

    def _to_look_after(self, item: Queued) -> Posted | None:
        message = item.content.message
        if not message or item.content.to or not self.sender.site.address.can.be_served:
            return None
        kept = Posted(key=item.key, reference="", message=message)
        return kept if posted.may_change(message) else None

    async def _drain(self) -> None:
        read_at = self.context.council.seq
        waiting = await self.database.peek(outbox.waiting, self.context.id)
        while waiting and self.sender.can_send:
            item = backlog.first(waiting)
            reference = found = await self._already_sent(item)
            kept = self._to_look_after(item)
            if reference is None and not await self._gives_up(item):
                is_urgent = partial(self._is_urgent, any(map(backlog.is_awaited, waiting)), read_at)
                is_crowded = await self.place.pace(self.sender.site, is_urgent)
                await give_way()
                item = await self.sender.write(self._claim, is_crowded)
                if kept := self._to_look_after(item):  # Its buttons may have been spent meanwhile.
                    (kept,) = self._editor.as_they_stand(kept)
                    shown = upkeep.shown(kept.message, kept.decision)
                    item = replace(item, content=item.content.but(message=shown))
                reference = await self._try(item)
            if (message := item.content.message) and message.mention and not message.is_outcome:
                self._told_at = item.seq
            read_at = self.context.council.seq
            kept = kept.but(reference=reference) if kept and reference else None
            waiting = await self.sender.write(
                self._sent, item, reference or "", kept, late=bool(found)
            )
            if kept:
                self._editor.look_after(kept)
                self.context.changed.set()
            self.sender.sent_so_far += 1
            if backlog.is_card(item):
                self.sender.site = replace(self.sender.site, card=reference or "")

    async def _try(self, item: Queued) -> str:
        try:
            self.sender.check_lease()
            return await self._send(item)
        except NotSent:
            await self.sender.write(outbox.change, item, tried_at=None)
            raise
        except Unclear:
            self._failures[item.key] += 1
            raise
        except Exception as error:
            if not is_its_own_fault(error):
                raise
            logger.warning("a message could not be posted", exc_info=error, extra=self.sender.ids)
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
            if not await self.place.find(self.sender.site, key, item.queued_at):
                await self.place.pace(self.sender.site, partial(backlog.is_awaited, item))
                self.sender.check_lease()
                await self.place.post(self.sender.site, key, _notice(item))
        except Exception as error:
            if not is_its_own_fault(error):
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
        return (
            replace(self.sender.site, closing="")
            if item.seq < self.context.council.seq
            else self.sender.site
        )

    def _claim(self, db: Connection, is_crowded: bool) -> Queued:
        """Choose the next message, and mark it as tried."""
        waiting, now = outbox.waiting(db, self.context.id), time.time()
        item, folded = backlog.choose(
            waiting, self.sender.site.address, is_crowded, self._told_at, now
        )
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
            await self.sender.write(outbox.change, item, upload=reference)

        if content.file:
            data = await self.context.blob(content.file.sha256)
            await self.place.upload(site, content.file.name, data, remember)
        elif content.report:
            stored = await self.database.read(replay.events, id)
            text = await asyncio.to_thread(report.render, content.report, id, stored)
            name = f"council-{id}.{content.report}"
            await self.place.upload(site, name, text.encode(), remember)
        elif content.message and content.to:  # An earlier release may have left one queued.
            with suppress(Gone):
                await self.place.tell(content.to, content.message)
        else:
            return await self.place.post(site, item.key, content.message or self.context.card())
        return ""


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
