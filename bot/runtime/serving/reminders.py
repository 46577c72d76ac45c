"""The direct messages that a server sends on a schedule.

It reminds an opener of a council that waits or a decision to review, and warns the admins of a
monthly cap that is nearly spent.
"""

import asyncio
import logging
import time
from contextlib import suppress

from bot.council import engine
from bot.council.model.view import Message
from bot.council.text.wording import dollars
from bot.report import decision
from bot.runtime import decisions, spending
from bot.runtime.commit import Committer
from bot.runtime.delivery import backlog
from bot.runtime.opening import channel
from bot.runtime.place import Gone, NotSent, Place, Site, Unclear
from bot.runtime.replay import Damaged
from bot.store import councils, once, outbox
from bot.store.decisions import Decided, to_review
from bot.store.tables import CouncilRow

logger = logging.getLogger(__name__)
AFTER_HOURS = {24: "a day", 4: "four hours"}


async def send_due(committer: Committer, place: Place) -> None:
    """Remind the opener of each council that has waited for them for four hours, or for a day.

    Each reminder is claimed in the database before it is sent, so it goes at most once from any
    number of processes.
    """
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
    """Send the opener the council's most pressing need, with its buttons and a link.

    `waited` is how long it has waited, in words. The reminder is claimed already, so it is tried
    until the place takes it.
    """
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
                return await _tell(committer, place, row, message)
            except NotSent as refusal:
                await asyncio.sleep(refusal.wait)
    return None


async def ask_for_reviews(committer: Committer, place: Place) -> None:
    """Ask each opener how a decision went, once its review date has come.

    If the place takes no more for now, the claim is given back and the rest wait for the next run.
    """
    for decided in await committer.database.read(to_review, decisions.today().isoformat()):
        try:
            await _ask_for_review(committer, place, decided)
        except Damaged as damaged:
            damaged.log_once()
        except councils.NoSuchCouncil:  # It was deleted meanwhile.
            continue
        except NotSent:
            return await committer.database.write(once.give_back, decided.review_key)
    return None


async def _ask_for_review(committer: Committer, place: Place, decided: Decided) -> None:
    """Ask a council's opener by direct message whether its decision held up.

    The request is first claimed in the database, so that only one process sends it, once.
    """
    council = await committer.load(decided.council)
    row = await committer.database.read(councils.get, council.id)
    link = place.link(Site(council.charter.address, row.opened_at, row.card))
    ask = "Is it time to look again?" if decided.state == "rejected" else "How did it go?"
    message = Message(
        council=council.id,
        seq=council.seq,
        title=f"The decision of council {council.id} is due for review. {ask}",
        text=f"{row.title}\n\nThe answer was: {channel.answer_in_short(council)}\n\n{link}",
        actions=tuple(decision.offered(council, decided)),
    )
    if await committer.database.write(once.claim, decided.review_key, council.id):
        await _tell(committer, place, row, message, line=decision.line(decided))


async def warn_of_spending(committer: Committer, place: Place) -> None:
    """Tell each admin, once a month, of each cap that is nearly spent.

    This reads the month's totals, so it does not matter which process spent the money, or whether
    that one could reach the admins. A cap that is changed counts as a new one.
    """
    database = committer.database
    for cap in await database.read(spending.nearly_spent, committer.settings):
        key = f"{cap.name}:{cap.month}:{cap.usd}"
        # Earlier releases made this one claim for all the admins.
        if await database.read(once.is_claimed, key):
            continue
        for admin in committer.settings.admins:
            await _warn(committer, place, admin, cap, f"{key}:{admin}")


async def _warn(
    committer: Committer, place: Place, admin: str, cap: spending.Cap, key: str
) -> None:
    """Warn one admin that a monthly cap is nearly spent, unless `key` shows that they were warned.

    The key is claimed before sending. If the place surely took nothing, it is given back, so that
    the next run tries again.
    """
    if not await committer.database.write(once.claim, key):
        return
    text = (
        f"{cap.name} is {dollars(cap.usd)}, and {dollars(cap.spent)} is spent. "
        f"At the cap councils pause until {cap.resets}."
    )
    try:
        await place.tell(admin, Message(council="", seq=0, title="Spending", text=text))
    except NotSent:
        await committer.database.write(once.give_back, key)
    except (Gone, Unclear):
        logger.warning("a warning of spending may not have reached an admin")


async def _tell(
    committer: Committer, place: Place, row: CouncilRow, message: Message, line: str = ""
) -> None:
    """Send the opener a direct message, and store it so that its buttons are kept up to date.

    `line` says what was decided. A message that may not have arrived is not sent again.
    """
    try:
        reference = await place.tell(row.opener, backlog.with_decision(message, line))
    except (Gone, Unclear):
        return logger.warning("a reminder may not have arrived", extra={"council": row.id})
    with suppress(councils.NoSuchCouncil):
        await committer.database.write(outbox.add_posted, reference, message, line)
    return None
