"""Makes a list of seats fit to sit together, and finds a member by what a person calls it.

Every seat needs a name of its own. Seats on one model also need different personas, or they would
only repeat each other.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import count

from bot.council.model.charter import MAX_SEATS, MIN_SEATS, Seat
from bot.council.model.state import Council, Member
from bot.council.refusal import Refused
from bot.council.text.wording import listed


def arrange(seats: Sequence[Seat], lenses: Mapping[str, str]) -> tuple[Seat, ...]:
    """Return the seats, each with a name of its own and, if it shares a model, its own persona.

    Raises `Refused` if there are too few or too many.
    """
    if len(seats) < MIN_SEATS:
        raise Refused("One seat is not a council: choose at least two. The same one twice will do.")
    if len(seats) > MAX_SEATS:
        raise Refused(f"A council has at most {MAX_SEATS} seats, and this has {len(seats)}.")
    roster: list[Seat] = []
    for index, seat in enumerate(seats):
        roster.append(made_distinct(seat, roster, lenses, seats[index + 1 :]))
    return tuple(roster)


def with_unique_name(seat: Seat, others: Sequence[Seat]) -> Seat:
    """Return the seat under a name that none of the others has, by adding "-2" or the like."""
    taken = {other.name for other in others}
    if seat.name not in taken:
        return seat
    names = (f"{re.sub(r'-[2-8]$', '', seat.name)}-{number}" for number in count(2))
    return seat.but(name=next(name for name in names if name not in taken))


def made_distinct(
    seat: Seat, others: Sequence[Seat], lenses: Mapping[str, str], to_come: Sequence[Seat] = ()
) -> Seat:
    """Return the seat with a name of its own, and a persona of its own if it shares a model.

    Two seats with one model and one persona would only repeat each other. So such a seat, or one
    with no persona, is given the first of `lenses` that neither `others` nor the seats `to_come`
    use. That is added to any persona that it has.
    """
    seat = with_unique_name(seat, others)
    twins = [other for other in others if other.model == seat.model]
    shares_model = twins or any(other.model == seat.model for other in to_come)
    if shares_model and (not seat.persona or seat.persona in {twin.persona for twin in twins}):
        used = {other.persona for other in [*others, *to_come]}
        free = [(lens, persona) for lens, persona in lenses.items() if persona not in used]
        if not free:
            raise Refused(f"Seats on one model need different personas: give {seat.name} one.")
        lens, persona = free[0]
        seat = seat.but(lens=lens, persona=f"{seat.persona}\n\n{persona}".strip())
    return seat


def find(council: Council, who: str) -> Member:
    """Return the member with this letter or name, or raise `Refused`.

    Among members of one name, a failed one comes first, as it is the one to retry or replace.
    """
    members = council.members.values()
    wanted = who.strip().lower()
    by_label = [member for member in members if member.label.lower() == wanted]
    by_name = [member for member in members if member.seat.name.lower() == wanted]
    by_name.sort(key=lambda member: not council.failure(member.label))
    if found := by_label or by_name:
        return found[0]
    raise Refused(f"There is no seat {who!r}. The seats are {listed(map(str, council.seats))}.")
