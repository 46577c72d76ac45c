"""What a council posts next, when its seats are ahead of the posting."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from bot.council.model.charter import Address
from bot.council.model.view import Message, Section
from bot.store.outbox import OutboxItem, Queued

FOLD_AFTER_SECONDS = 5


def is_card(item: Queued) -> bool:
    return item.content == OutboxItem()


def is_awaited(item: Queued) -> bool:
    """A person is waiting for it, or is being waited for."""
    message = item.content.message
    return bool(message and message.mention) or is_card(item)


def first(waiting: Sequence[Queued]) -> Queued:
    """One that was tried must be settled before any other."""
    return next((item for item in waiting if item.tried_at is not None), waiting[0])


def choose(
    waiting: Sequence[Queued], address: Address, is_crowded: bool, told_at: int, now: float
) -> tuple[Queued, Sequence[Queued]]:
    """What to post, and the others that are folded into it.

    In a crowded place there is one turn for a question and the findings before it, so it goes
    first. `told_at` is the seq of the last message that needed a person, and has been posted.
    """
    item, run = first(waiting), list(takewhile(_can_be_folded, waiting))
    if not run or item is not run[0] or not address.can.lag:
        return item, ()
    behind = waiting[len(run) :]
    if is_crowded and behind and _may_go_first(behind[0], address):
        return behind[0], ()
    is_late = now - item.queued_at > (1 if any(map(is_awaited, behind)) else FOLD_AFTER_SECONDS)
    if len(run) > 1 and (is_crowded or is_late):
        return replace(item, content=_digest(run, was_overtaken=item.seq < told_at)), run[1:]
    return item, ()


def _may_go_first(item: Queued, address: Address) -> bool:
    """An outcome ends a thread, unless it is posted apart from the work."""
    message = item.content.message
    if not message or not message.mention or item.content.to:
        return False
    return not message.is_outcome or address.kind == "card"


def _can_be_folded(item: Queued) -> bool:
    message = item.content.message
    if message is None or item.content.to or item.tried_at is not None:
        return False
    return bool(message.speaker) and not (message.mention or message.actions or message.files)


def _digest(run: Sequence[Queued], was_overtaken: bool) -> OutboxItem:
    messages = [item.content.message for item in run if item.content.message]
    sections = [
        Section(
            title=f"{m.speaker.label} {m.speaker.name} · {m.title}" if m.speaker else m.title,
            text="\n\n".join(
                filter(None, [m.text, *(f"**{s.title}:** {s.text}" for s in m.sections), m.footer])
            ),
        )
        for m in messages
    ]
    title = f"{len(messages)} entries, together because the seats are ahead of the posting"
    if was_overtaken:
        title += ". They begin before the last message for you, which was posted first"
    last = messages[-1]
    return OutboxItem(
        message=Message(council=last.council, seq=last.seq, title=title, sections=tuple(sections))
    )
