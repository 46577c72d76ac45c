"""Stores the builder's drafts between requests, and the lineup that the next draft starts from.

A draft's id is also the request key of the council that it opens. So a draft opens at most one
council, and any later use of it raises `Launched`. A lineup is the protocol, seats and budget that
were last used in a channel.
"""

import hashlib
from collections.abc import Callable

from bot import resources
from bot.config.catalogue import Catalogue, SeatChoice
from bot.council.model.charter import MIN_SEATS, PRESETS
from bot.council.model.value import Value
from bot.council.refusal import Refused
from bot.slack.outbound.notes import Asker
from bot.slack.views import builder
from bot.slack.views.builder import BuilderDraft
from bot.slack.workspace import Workspace


class Launched(Refused):
    """The draft has already been opened as a council."""

    def __init__(self, council: str) -> None:
        super().__init__(f"Council {council} was opened from this. Start another with /council.")


class LastLineup(Value):
    """The protocol, budget and seats of the last council that was opened from a channel."""

    kind: str
    budget: str
    seats: tuple[SeatChoice, ...] | None  # None: the defaults, whatever they are by then.


def opener(draft: BuilderDraft) -> Asker:
    """Return the person who began a draft, with the channel and thread in which to answer them.

    They are answered in a thread if they mentioned the bot, or picked a message that is a reply. In
    a direct message they never are.
    """
    in_thread = draft.source and (draft.mentioned or draft.thread != draft.source["ts"])
    thread = draft.thread if in_thread and not draft.direct else ""
    return Asker(draft.opener, draft.channel, thread)


def id_for(*request: str) -> str:
    """Return a draft's id from the parts of a request, so that a repeated request gets the same."""
    return hashlib.sha256("/".join(request).encode()).hexdigest()[:24]


async def add(slack: Workspace, draft: BuilderDraft) -> bool:
    """Store a new draft. Return False, and change nothing, if one has its id already."""
    return await slack.councils.storage.add_draft(draft.id, draft.model_dump_json())


async def load(slack: Workspace, id: str) -> BuilderDraft:
    """Return a stored draft, or refuse if it has been launched or is no longer kept."""
    await check_not_launched(slack, id)
    return BuilderDraft.model_validate_json(await slack.councils.storage.draft(id))


async def change(
    slack: Workspace, id: str, by: str, edit: Callable[[BuilderDraft], BuilderDraft]
) -> BuilderDraft:
    """Apply an edit to a stored draft in one transaction, and return the result.

    Refuses unless the person `by` began it. A draft is deleted once it is launched, so if it is
    missing for that reason, `Launched` is raised to name its council.
    """

    def edited(body: str) -> str:
        draft = BuilderDraft.model_validate_json(body)
        if draft.opener != by:
            raise Refused("That draft is someone else's. Start your own with /council.")
        return edit(draft).model_dump_json()

    try:
        stored = await slack.councils.storage.change_draft(id, edited)
    except Refused:
        await check_not_launched(slack, id)
        raise
    return BuilderDraft.model_validate_json(stored)


async def load_own(slack: Workspace, id: str, by: str) -> BuilderDraft:
    """Return a stored draft, or refuse unless the person `by` began it and it is not launched."""
    return await change(slack, id, by, edit=lambda draft: draft)


async def remove(slack: Workspace, id: str) -> None:
    await slack.councils.storage.remove_draft(id)


async def check_not_launched(slack: Workspace, id: str) -> None:
    """Raise `Launched` if a council has been opened from this draft."""
    if row := await slack.councils.index.opened_by(id):
        raise Launched(row.id)


async def scope(slack: Workspace, draft: BuilderDraft) -> str:
    """Return the scope that a draft's council will have.

    A channel that the bot made keeps the scope of the council that it was made for.
    """
    kept = await slack.councils.storage.channel_scope(draft.channel)
    return kept or ("default" if draft.direct else slack.settings.scope_of(draft.channel))


async def remember_lineup(slack: Workspace, draft: BuilderDraft, place: str) -> None:
    """Store a launched draft's protocol, budget and seats, for the next builder to start from.

    They are stored for `place`, the channel that the council runs in, and for where it was asked
    for if that is elsewhere. A channel is then not given personas that were typed by hand, since
    those belong to the private council.
    """
    kind = builder.protocol(slack.councils, draft)
    budget = draft.values.get("budget", "standard")
    lineup = LastLineup(kind=kind, budget=budget, seats=draft.seats)
    storage = slack.councils.storage
    await storage.set_lineup(place, lineup.model_dump_json())
    if place == draft.channel:
        return
    if draft.seats and not draft.direct:  # Words that were typed for a private council stay in it.
        presets = resources.personas()
        seats = (s if s.persona in presets else s.but(persona="") for s in draft.seats)
        lineup = lineup.but(seats=tuple(seats))
    await storage.set_lineup(_lineup_key(draft), lineup.model_dump_json())


async def with_last_lineup(slack: Workspace, draft: BuilderDraft) -> BuilderDraft:
    """Return a new draft with the protocol, budget and seats last used where it was asked.

    Whatever the settings no longer offer is left out. If too few seats remain, the defaults are
    used.
    """
    if not (stored := await slack.councils.storage.lineup(_lineup_key(draft))):
        return draft
    last = LastLineup.model_validate_json(stored)
    values = {"kind": last.kind} if last.kind in slack.councils.protocols() else {}
    values |= {"budget": last.budget} if last.budget in PRESETS else {}
    catalogue = Catalogue(slack.settings, await scope(slack, draft))
    offered = {seat.name for seat in catalogue.offered()}
    seats = tuple(
        seat if seat.effort in catalogue.efforts(seat.name) else seat.but(effort="")
        for seat in last.seats or ()
        if seat.name in offered
    )
    return draft.but(values=values | draft.values, seats=seats if len(seats) >= MIN_SEATS else None)


def _lineup_key(draft: BuilderDraft) -> str:
    """Return the key under which a draft's last protocol, budget and seats are remembered.

    That is its channel or, for a draft from a direct message or Home, its opener.
    """
    return draft.opener if draft.direct else draft.channel
