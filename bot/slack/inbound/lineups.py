"""The kind, seats and budget last used in a channel, which its next builder starts from."""

from bot import resources
from bot.config.catalogue import Catalogue, SeatChoice
from bot.council.model.charter import MIN_SEATS, PRESETS
from bot.council.model.value import Value
from bot.slack.draft import BuilderDraft
from bot.slack.inbound import drafts
from bot.slack.views import builder
from bot.slack.workspace import Workspace


class LastLineup(Value):
    kind: str
    budget: str
    seats: tuple[SeatChoice, ...] | None  # None: the defaults, whatever they are by then.


async def remember(slack: Workspace, draft: BuilderDraft, place: str) -> None:
    """For where it was asked, and for its `place` if that is a new channel."""
    kind, budget = builder.protocol(slack.councils, draft), draft.values.get("budget", "standard")
    lineup, storage = (
        LastLineup(kind=kind, budget=budget, seats=draft.seats),
        slack.councils.storage,
    )
    await storage.set_lineup(place, lineup.model_dump_json())
    if place == draft.channel:
        return
    if draft.seats and not draft.direct:  # Words that were typed for a private council stay in it.
        presets = resources.personas()
        seats = (s if s.persona in presets else s.but(persona="") for s in draft.seats)
        lineup = lineup.but(seats=tuple(seats))
    await storage.set_lineup(_key(draft), lineup.model_dump_json())


async def recalled(slack: Workspace, draft: BuilderDraft) -> BuilderDraft:
    """With as much of it as is still offered."""
    if not (stored := await slack.councils.storage.lineup(_key(draft))):
        return draft
    last = LastLineup.model_validate_json(stored)
    values = {"kind": last.kind} if last.kind in slack.councils.protocols() else {}
    values |= {"budget": last.budget} if last.budget in PRESETS else {}
    catalogue = Catalogue(slack.settings, await drafts.scope(slack, draft))
    offered = {seat.name for seat in catalogue.offered()}
    seats = tuple(
        seat if seat.effort in catalogue.efforts(seat.name) else seat.but(effort="")
        for seat in last.seats or ()
        if seat.name in offered
    )
    return draft.but(values=values | draft.values, seats=seats if len(seats) >= MIN_SEATS else None)


def _key(draft: BuilderDraft) -> str:
    """Home and a person's direct messages share one, which is theirs alone."""
    return draft.opener if draft.direct else draft.channel
