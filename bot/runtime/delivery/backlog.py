"""The choices of delivery that need no I/O: what to post next, and which buttons still apply.

Slack takes about one post a second in a channel, and seats can write faster than that. So findings
that have piled up are folded into one digest, and what needs a person can overtake them.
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
    """Whether an item stands for the council's card.

    Such an item is empty, since the card is drawn only as it is sent.
    """
    return item.content == OutboxItem()


def is_awaited(item: Queued) -> bool:
    """Whether a person waits for this item, or the council waits for a person to see it."""
    message = item.content.message
    return bool(message and message.mention) or is_card(item)


def first(waiting: Sequence[Queued]) -> Queued:
    """Return the item to deal with next: one that was already tried, or else the oldest.

    A tried item may have been posted, and that must be found out before anything else is sent.
    """
    return next((item for item in waiting if item.tried_at is not None), waiting[0])


def choose(
    waiting: Sequence[Queued], address: Address, is_crowded: bool, told_at: int, now: float
) -> tuple[Queued, Sequence[Queued]]:
    """Return the item to post now, and the other items that are folded into it.

    Usually that is the first item. Where posting is rate limited, a run of seats' plain messages at
    the head of the queue becomes one digest if it has waited too long, or if the place `is_crowded`
    with other councils that wait to post. In a crowded place this council gets a single post, so a
    message for a person goes ahead of that run.

    `told_at` is the seq of the last posted message that needed a person.
    """
    item = first(waiting)
    run = list(takewhile(_can_be_folded, waiting))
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
    """Whether an item may be posted ahead of the seats' messages that were queued before it.

    Only a message that mentions a person in the council's place may. An outcome may only if the
    council works in its card's thread: anywhere else it would be followed by older messages in the
    same stream.
    """
    message = item.content.message
    if not message or not message.mention or item.content.to:
        return False
    return not message.is_outcome or address.kind == "card"


def _can_be_folded(item: Queued) -> bool:
    """Whether an item is a seat's plain message, which loses nothing in a digest."""
    message = item.content.message
    if message is None or item.content.to or item.tried_at is not None:
        return False
    return bool(message.speaker) and not (message.mention or message.actions or message.files)


def _digest(run: Sequence[Queued], was_overtaken: bool) -> OutboxItem:
    """Join several seats' messages into one, with a section for each, so that they take one post.

    `was_overtaken` means that a later message for a person has been posted already, which the title
    then explains.
    """
    messages = [item.content.message for item in run if item.content.message]
    sections = [
        Section(
            title=f"{m.speaker.label} {m.speaker.name} · {m.title}" if m.speaker else m.title,
            text=_as_one_text(m, in_short=False),
            summary=_as_one_text(m, in_short=True) if any(s.summary for s in m.sections) else "",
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


def _as_one_text(message: Message, in_short: bool) -> str:
    """Join a message's text, sections and footer. `in_short` uses the sections' summaries."""
    parts = [message.text]
    for section in message.sections:
        text = section.summary if in_short and section.summary else section.text
        space = "\n" if text.startswith("- ") else " "  # A list must start on its own line.
        parts.append(f"**{section.title}:**{space}{text}")
    return "\n\n".join(filter(None, [*parts, message.footer]))


_DECIDING = {action.id for action in decision.BUTTONS}


def refresh_buttons(
    messages: Iterable[Posted], council: Council, decided: Decided | None
) -> list[Posted]:
    """Return posted messages as they should be now: without stale buttons, with any decision."""
    offered = [*controls.offered(council), *decision.offered(council, decided)]
    return [_refreshed(posted, council, decided, offered) for posted in messages]


def with_decision(message: Message, line: str) -> Message:
    """Return a message with the line that says what was decided, if there is one."""
    return message.but(sections=(*message.sections, *decision.sections(line)))


def _refreshed(
    posted: Posted, council: Council, decided: Decided | None, offered: list[Action]
) -> Posted:
    """Return one posted message with only the buttons that still apply.

    `offered` are the actions that the council allows now. An outcome, and any message with buttons
    for deciding, also gets the line that says what the team has decided.
    """
    message = posted.message
    others = [action for action in message.actions if action.id not in _DECIDING]
    if message.is_outcome:  # Its other buttons never go stale.
        actions = [*decision.to_decide(council, decided), *others]
    else:
        actions = [a for a in message.actions if _applies(a, message, council, offered)]
    shows_decision = message.is_outcome or len(others) < len(message.actions)
    line = decision.line(decided) if shows_decision else ""
    return posted.but(message=message.but(actions=tuple(actions)), decision=line)


def _applies(action: Action, message: Message, council: Council, offered: list[Action]) -> bool:
    """Whether a button on a posted message could still be pressed with effect."""
    if action.opens and not council.outcome:  # A follow-up's button is for after the close.
        return True
    if action.id == "add_budget":  # It goes stale once budget is added after this message.
        offered = (
            controls.for_council(council) if message.seq >= council.spending.budget_added_at else []
        )
    return any((action.id, action.args) == (each.id, each.args) for each in offered)
