"""Drains a council's outbox to its place: each message once, in order. Seats never wait for it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection

from bot import report
from bot.council import engine, present
from bot.council.commands import LosePlace
from bot.council.view import Card, Message, Section
from bot.runtime.clerk import Clerk
from bot.runtime.place import Gone, NotSent, Place, Site, Unclear
from bot.store import councils, log, outbox
from bot.store.outbox import Parcel, Queued

logger = logging.getLogger(__name__)
DIGEST_AFTER_SECONDS = 30
LONGEST_WAIT_SECONDS = 30


class Courier:
    def __init__(self, clerk: Clerk, place: Place, site: Site) -> None:
        self.clerk, self.place, self.site = clerk, place, site
        self.database = clerk.ledger.database
        self.lost = False
        self._drawn: Card | None = None

    @property
    def can_send(self) -> bool:
        paused = self.clerk.council.paused
        return not self.lost and not (paused and paused.cause == "place")

    async def drain(self) -> None:
        await self._persist(self._drain)

    async def redraw(self) -> None:
        await self._persist(self._redraw)

    def card_is_stale(self) -> bool:
        if not self.site.card or not self.can_send:
            return False
        return not self._drawn or self.clerk.card().but(seq=self._drawn.seq) != self._drawn

    async def _persist(self, attempt: Callable[[], Awaitable[None]]) -> None:
        pause = 0.5
        while self.can_send:
            try:
                return await attempt()
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)
            except Unclear:
                await asyncio.sleep(pause)
                pause = min(pause * 2, LONGEST_WAIT_SECONDS)
            except Gone as gone:
                await self._lose_place(str(gone))
        return None

    async def _redraw(self) -> None:
        drawn = []

        def draw() -> Card:
            drawn.append(self.clerk.card())
            return drawn[-1]

        await self.place.update(self.site, draw)
        self._drawn = drawn[-1]

    async def _drain(self) -> None:
        waiting = await self.database.read(outbox.waiting, self.clerk.id)
        while waiting and self.can_send:
            item = waiting[0]
            reference = await self._already_sent(item)
            if reference is None:
                await self.place.pace(self.site, lambda item=item: self._is_urgent(item))  # type: ignore[misc]
                item = await self._write(self._claim)
                try:
                    reference = await self._send(item)
                except NotSent:
                    await self._write(outbox.change, item, tried_at=None)
                    raise
            waiting = await self._write(self._sent, item, reference)
            if _is_card(item):
                self.site = replace(self.site, card=reference)

    def _is_urgent(self, item: Queued) -> bool:
        """Whether the operator is being waited for, in this message or one behind it."""
        return item.seq <= self.clerk.council.told_at

    async def _write(self, function: Callable[..., Any], *args: Any, **values: Any) -> Any:
        def guarded(db: Connection) -> Any:
            councils.lock(db, self.clerk.id, self.clerk.epoch)
            return function(db, *args, **values)

        return await self.database.write(guarded)

    def _claim(self, db: Connection) -> Queued:
        """Mark the next message as tried. Findings that hold things up become one digest."""
        waiting, now = outbox.waiting(db, self.clerk.id), time.time()
        item = replace(waiting[0], tried_at=now)
        run = list(takewhile(_can_be_digested, waiting))
        late = now - item.queued_at
        holds_up = late > DIGEST_AFTER_SECONDS or (late > 2 and self._is_urgent(item))
        if len(run) > 1 and holds_up and self.site.address.in_slack:
            item = replace(item, parcel=_digest(run))
            outbox.remove(db, run[1:])
        outbox.change(db, item, tried_at=now, body=item.parcel.model_dump_json())
        return item

    def _sent(self, db: Connection, item: Queued, reference: str) -> list[Queued]:
        outbox.remove(db, [item])
        if _is_card(item):
            councils.card_posted(db, item.council, reference)
        return outbox.waiting(db, item.council)

    async def _already_sent(self, item: Queued) -> str | None:
        if item.tried_at is None:
            return None
        if item.parcel.to:  # A direct message cannot be looked for, so it goes at most once.
            return ""
        if item.parcel.file or item.parcel.report:
            return item.upload if item.upload and await self.place.uploaded(item.upload) else None
        return await self.place.find(self.site, item.key, item.queued_at)

    async def _send(self, item: Queued) -> str:
        parcel, id = item.parcel, self.clerk.id

        async def remember(reference: str) -> None:
            await self._write(outbox.change, item, upload=reference)

        if parcel.file:
            data = await self.clerk.blob(parcel.file.sha256)
            await self.place.upload(self.site, parcel.file.name, data, remember)
        elif parcel.report:
            stored = await self.database.read(log.tail, id)
            text = await asyncio.to_thread(report.render, parcel.report, id, stored)
            name = f"council-{id}.{parcel.report}"
            await self.place.upload(self.site, name, text.encode(), remember)
        elif parcel.message and parcel.to:
            await self._tell(parcel.to, parcel.message)
        else:
            return await self.place.post(self.site, item.key, parcel.message or self.clerk.card())
        return ""

    async def _lose_place(self, reason: str) -> None:
        decision = await self.clerk.submit(LosePlace(reason))
        council = decision.council
        if council.outcome and not self.lost:
            self.lost = True
            note = Section(title="This could not be posted in the council's place", text=reason)
            message = present.outcome_message(council)
            message = message.but(sections=(note, *message.sections))
        elif decision.events:
            message = present.need_message(council, engine.needs(council)[0])
        else:
            return None
        about = f"Council {council.id} · {present.title(council)}"
        while True:
            try:
                return await self._tell(council.operators[0].id, message.but(footer=about))
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)

    async def _tell(self, person: str, message: Message) -> None:
        try:
            await self.place.tell(person, message)
        except (Gone, Unclear):
            logger.warning(
                "a direct message may not have arrived", extra={"council": self.clerk.id}
            )


def _is_card(item: Queued) -> bool:
    return item.parcel == Parcel()


def _can_be_digested(item: Queued) -> bool:
    message = item.parcel.message
    if message is None or item.parcel.to or item.tried_at is not None:
        return False
    return bool(message.speaker) and not (message.mention or message.actions or message.files)


def _digest(run: Sequence[Queued]) -> Parcel:
    messages = [item.parcel.message for item in run if item.parcel.message]
    sections = [
        Section(
            title=f"{m.speaker.label} {m.speaker.name} · {m.title}" if m.speaker else m.title,
            text="\n\n".join([m.text, *(f"**{s.title}:** {s.text}" for s in m.sections)]),
        )
        for m in messages
    ]
    title = f"{len(messages)} entries, together because the seats are ahead of Slack"
    last = messages[-1]
    return Parcel(
        message=Message(council=last.council, seq=last.seq, title=title, sections=tuple(sections))
    )
