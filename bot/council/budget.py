"""A council's own caps. They pause it, and never hurry an answer."""

from bot.council import events as ev
from bot.council.state import Council
from bot.council.wording import count, dollars


def can_afford(council: Council, usd: float) -> bool:
    left = council.budget.usd - council.committed_usd
    return left > 0 and usd <= left


def why_spent(council: Council) -> str:
    """Why no new turn can start, or nothing."""
    used, budget = council.usage, council.budget
    if not can_afford(council, council.next_call_usd):
        spent = f"It has spent {dollars(used.usd)} of its {dollars(budget.usd)}"
        if used.usd >= budget.usd:
            return f"{spent}."
        return f"{spent}, and its next call needs at least {dollars(council.next_call_usd)}."
    if council.objective and council.kind.caps_turns and used.turns >= budget.turns:
        return f"It has used its {count(budget.turns, 'turn')}."
    return ""


def pause_or_resume(council: Council, is_stuck: bool) -> None:
    """`is_stuck`: a turn is due and none is running. One that is may still close the council."""
    spent = why_spent(council)
    if council.paused:
        if council.paused.cause == "budget" and not spent:
            council.record(ev.Resumed())
    elif spent and is_stuck and not council.held:
        council.record(ev.Paused(cause="budget", reason=spent))
