"""Who may sit together."""

import re
from collections.abc import Mapping, Sequence
from itertools import count

from bot.council.model.charter import MAX_SEATS, MIN_SEATS, Seat
from bot.council.model.state import Council, Member
from bot.council.refusal import Refused
from bot.council.text.wording import listed


def arrange(seats: Sequence[Seat], lenses: Mapping[str, str]) -> tuple[Seat, ...]:
    if len(seats) < MIN_SEATS:
        raise Refused("One seat is not a council: choose at least two. The same one twice will do.")
    if len(seats) > MAX_SEATS:
        raise Refused(f"A council has at most {MAX_SEATS} seats, and this has {len(seats)}.")
    roster: list[Seat] = []
    for index, seat in enumerate(seats):
        roster.append(set_apart(seat, roster, lenses, seats[index + 1 :]))
    return tuple(roster)


def named_apart(seat: Seat, others: Sequence[Seat]) -> Seat:
    taken = {other.name for other in others}
    if seat.name not in taken:
        return seat
    names = (f"{re.sub(r'-[2-8]$', '', seat.name)}-{number}" for number in count(2))
    return seat.but(name=next(name for name in names if name not in taken))


def set_apart(
    seat: Seat, others: Sequence[Seat], lenses: Mapping[str, str], to_come: Sequence[Seat] = ()
) -> Seat:
    """Give it a name of its own, and a lens of its own if it shares a model."""
    seat = named_apart(seat, others)
    twins = [other for other in others if other.model == seat.model]
    shares = twins or any(other.model == seat.model for other in to_come)
    if shares and (not seat.persona or seat.persona in {twin.persona for twin in twins}):
        used = {other.persona for other in [*others, *to_come]}
        free = [(lens, persona) for lens, persona in lenses.items() if persona not in used]
        if not free:
            raise Refused(f"Seats on one model need different personas: give {seat.name} one.")
        lens, persona = free[0]
        seat = seat.but(lens=lens, persona=f"{seat.persona}\n\n{persona}".strip())
    return seat


def find(council: Council, who: str) -> Member:
    """A member, by letter or by name."""
    members = council.members.values()
    wanted = who.strip().lower()
    by_label = [member for member in members if member.label.lower() == wanted]
    by_name = [member for member in members if member.seat.name.lower() == wanted]
    by_name.sort(key=lambda member: not council.failure(member.label))
    if found := by_label or by_name:
        return found[0]
    raise Refused(f"There is no seat {who!r}. The seats are {listed(map(str, council.seats))}.")
