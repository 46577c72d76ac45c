"""What a posted message should show now: the buttons that still apply, and the decision."""

from collections.abc import Iterable

from bot.council.engine import controls
from bot.council.model.state import Council
from bot.council.model.view import Action, Message
from bot.report import decision
from bot.store.decisions import Decided
from bot.store.posted import Posted

_DECIDING = {action.id for action in decision.BUTTONS}


def brought_up_to_date(
    messages: Iterable[Posted], council: Council, decided: Decided | None
) -> list[Posted]:
    offered = [*controls.offered(council), *decision.offered(council, decided)]
    return [_now(posted, council, decided, offered) for posted in messages]


def shown(message: Message, line: str) -> Message:
    """With a decision's line, if there is one."""
    return message.but(sections=(*message.sections, *decision.sections(line)))


def _now(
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
