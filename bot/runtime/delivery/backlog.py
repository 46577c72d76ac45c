"""What a council posts next, when its seats are ahead of the posting.

What a posted message should show now: the buttons that still apply, and the decision.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from bot.council.engine import controls
from bot.council.model.charter import Address
from bot.council.model.state import Council
from bot.council.model.view import Action, Message, Section
from bot.report import decision
from bot.store.decisions import Decided
from bot.store.outbox import OutboxItem, Posted, Queued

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


_DECIDING = {action.id for action in decision.BUTTONS}


def refresh_buttons(
    messages: Iterable[Posted], council: Council, decided: Decided | None
) -> list[Posted]:
    offered = [*controls.offered(council), *decision.offered(council, decided)]
    return [_refreshed(posted, council, decided, offered) for posted in messages]


def with_decision(message: Message, line: str) -> Message:
    """With a decision's line, if there is one."""
    return message.but(sections=(*message.sections, *decision.sections(line)))


def _refreshed(
    posted: Posted, council: Council, decided: Decided | None, offered: list[Action]
) -> Posted:
    message = posted.message
    own = [action for action in message.actions if action.id not in _DECIDING]
    if message.is_outcome:  # Its own buttons apply for good.
        actions = [*decision.to_decide(council, decided), *own]
    else:
        actions = [a for a in message.actions if _applies(a, message, council, offered)]
    shows_it = message.is_outcome or len(own) < len(message.actions)
    line = decision.line(decided) if shows_it else ""
    return posted.but(message=message.but(actions=tuple(actions)), decision=line)


def _applies(action: Action, message: Message, council: Council, offered: list[Action]) -> bool:
    if action.opens and not council.outcome:  # It is there for afterwards.
        return True
    if action.id == "add_budget":  # It is always on offer, but a message asks for it once.
        offered = (
            controls.for_council(council) if message.seq >= council.spending.budget_added_at else []
        )
    return any((action.id, action.args) == (each.id, each.args) for each in offered)
