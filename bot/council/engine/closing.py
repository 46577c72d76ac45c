"""The only place where a council closes. A protocol returns an outcome, and cannot record one."""

from bot.council.model import events as ev
from bot.council.model.charter import MIN_SEATS
from bot.council.model.entries import Outcome
from bot.council.model.state import BrokenRule, Council
from bot.council.rules import choices, positions, protocol, sources


def if_reached(council: Council, hearing: bool) -> None:
    """`hearing`: whatever operators have said so far has reached the council."""
    outcome = protocol.rules_of(council).outcome(council)
    deaf = not hearing or bool(council.lost_place)
    if outcome and not deaf and not council.reading:
        _close(council, outcome)
    elif council.held != (held := bool(outcome) and deaf):
        council.record(ev.Held(on=held))


def cut_short(council: Council, why: str = "") -> None:
    """`why`: the reason for which an unattended council would have had to wait."""
    _close(council, protocol.rules_of(council).cut_short(council).but(concluded=False, why=why))


def _close(council: Council, outcome: Outcome) -> None:
    if outcome.kind in positions.AGREED and not _did_agree(council, outcome):
        raise BrokenRule(f"{council.charter.protocol} reported an agreement that did not happen")
    if outcome.choice:
        if not outcome.concluded or outcome.choice not in choices.legal(council.charter):
            raise BrokenRule(f"{council.charter.protocol} reported a choice that was not made")
        outcome = outcome.but(headline=f"{outcome.headline} · choice: {outcome.choice}")
    outcome = outcome.but(unsourced=sources.as_written(council, outcome.text))
    if outcome.why:
        text = f"{outcome.why} Nobody was attending, so it ended there.\n\n{outcome.text}"
        outcome = outcome.but(text=text.strip())
    event = ev.Closed(outcome=outcome)
    council.new_events.append(event)
    council.evolve(event)


def _did_agree(council: Council, outcome: Outcome) -> bool:
    labels = [member.label for member in council.seated]
    return (
        outcome.concluded
        and outcome.revision == len(council.revisions)
        and outcome.choice == council.revisions[-1].entry.choice
        and len(labels) >= MIN_SEATS
        and (outcome.kind == "unanimous") == (len(labels) == len(council.seats))
        and all(positions.agrees_informed(council, label) for label in labels)
        and not any(map(council.failure, labels))
    )
