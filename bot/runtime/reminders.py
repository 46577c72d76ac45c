"""Reminds an opener, by direct message, of a council that is still waiting for them."""

import asyncio
import logging
import time

from bot.council import engine
from bot.council.view import Message
from bot.runtime.commit import Committer
from bot.runtime.place import Gone, NotSent, Place, Rejected, Site, Unclear
from bot.runtime.replay import Damaged
from bot.store import councils, once
from bot.store.tables import CouncilRow

logger = logging.getLogger(__name__)
AFTER_HOURS = {24: "a day", 4: "four hours"}


async def send_due(committer: Committer, place: Place) -> None:
    """Each is claimed before it is sent, so it goes at most once from any number of processes."""
    now = time.time()
    for row in await committer.database.read(councils.waiting_since, now - min(AFTER_HOURS) * 3600):
        # After a long outage only the later reminder is worth sending.
        hours = next(hours for hours in AFTER_HOURS if now - (row.told_at or now) >= hours * 3600)
        key = f"reminder:{row.id}:{row.told_at}:{hours}"
        if await committer.database.write(once.claim, key, row.id):
            try:
                await _remind(committer, place, row, AFTER_HOURS[hours])
            except Damaged as damaged:
                damaged.log_once()


async def _remind(committer: Committer, place: Place, row: CouncilRow, waited: str) -> None:
    council = await committer.load(row.id)
    link = place.link(Site(council.charter.address, row.opened_at, row.card))
    for need in engine.needs(council)[:1]:
        message = Message(
            council=council.id,
            seq=council.seq,
            title=f"Council {council.id} has waited for you for {waited}",
            text=f"{row.title}\n\n{need.sentence}\n\n{link}",
            actions=need.actions,
        )
        while True:
            try:
                return await place.tell(row.opener, message)
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)
            except (Gone, Rejected, Unclear):
                return logger.warning("a reminder may not have arrived", extra={"council": row.id})
    return None
