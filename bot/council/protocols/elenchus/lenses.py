"""The roster that the facilitator suggests, and that the operator approves or changes."""

from typing import NamedTuple

from bot.council.model.charter import Seat
from bot.council.model.state import Council
from bot.council.model.view import Field
from bot.council.refusal import Refused
from bot.council.rules import roster
from bot.council.text.wording import gist, listed


class RosterLine(NamedTuple):
    """One seat of a roster: its name, its lens, and what that lens looks at."""

    seat: str
    lens: str = ""
    looks_at: str = ""


def suggested(council: Council) -> list[RosterLine]:
    """Return the lens that the facilitator suggested for each seat.

    The list is empty unless the facilitator wrote the locked objective, and the front end asked it
    for a roster. A persona that the operator wrote is kept.
    """
    draft_seq = council.objective.draft if council.objective else None
    draft = council.entries[draft_seq] if draft_seq else None
    lines = []
    for member in council.seats:
        seat = member.seat
        lens = draft and draft.data.get("roster", {}).get(member.label)
        if lens and council.charter.has_custom_persona(seat):
            lines.append(RosterLine(seat.name, seat.lens, seat.persona))
        elif lens:
            lines.append(RosterLine(seat.name, gist(lens["name"], 24), gist(lens["looks_at"], 600)))
    return lines


def field(council: Council) -> Field:
    """Return the form's field for changing the roster, filled in with the suggestion."""
    names = listed(seat.name for seat in council.charter.catalogue)
    lines = (
        f"{line.seat} | {line.lens.replace('|', ' ')} | {' '.join(line.looks_at.split())}"
        for line in suggested(council)
    )
    return Field(
        id="roster",
        label="Roster",
        kind="paragraph",
        initial="\n".join(lines),
        hint=f"A line for each seat: name | lens | what it looks at. The seats are {names}.",
    )


def parse(text: str) -> list[RosterLine]:
    """Parse a roster as the operator types it, in lines of `name | lens | what it looks at`."""
    lines = filter(str.strip, text.splitlines())
    return [RosterLine(*map(str.strip, line.split("|", 2))) for line in lines]


def seats(council: Council, lines: list[RosterLine]) -> tuple[Seat, ...]:
    """Turn a roster's lines into seats with those personas.

    A line that does not say what its seat looks at gets the stock persona of its lens, or else the
    lens's name as a persona. Raises `Refused` for an unknown seat.
    """
    charter = council.charter
    known = {seat.name.lower(): seat for seat in (*charter.catalogue, *charter.seats)}
    chosen = []
    for line in lines:
        if line.seat.lower() not in known:
            raise Refused(f"There is no seat {line.seat!r} here. Use {listed(known, 'or')}.")
        persona = line.looks_at or charter.lenses.get(line.lens, line.lens)
        chosen.append(known[line.seat.lower()].but(lens=gist(line.lens, 24), persona=persona))
    return roster.arrange(chosen, charter.lenses)
