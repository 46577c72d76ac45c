"""Who is woken in a room, and to read what. A seat that has already read that sleeps on.

The rows for the drafter and for a room in which all are idle are in `Room.settle`.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from bot.council import events as ev
from bot.council import positions
from bot.council.entry import Entry
from bot.council.state import POSTS, Council


@dataclass(frozen=True)
class Moment:
    """An event, and what the room knows once it has happened."""

    council: Council
    event: Any
    openings: frozenset[int]
    agreed: Collection[str]  # With the current revision.
    newly_introduced: Collection[str]  # Those that have opened, once more than half have.

    @property
    def seats(self) -> list[str]:
        return [member.label for member in self.council.seated]

    @property
    def entry(self) -> Entry:
        return self.council.entries[self.council.seq]


@dataclass(frozen=True)
class Wake:
    when: str
    on: tuple[type[ev.Event], ...]
    who: Callable[[Moment], Iterable[str]]
    to_read: Callable[[Moment], Iterable[int]]


def _this_entry(now: Moment) -> list[int]:
    return [now.council.seq]


WAKES = (
    Wake(
        "an operator posts",
        on=(ev.Said,),
        who=lambda now: now.seats if now.council.seq in now.council.operator_posts else (),
        to_read=_this_entry,
    ),
    Wake(
        "more than half the seats have opened",
        on=(ev.Said, ev.Seated, ev.Retried, ev.Excused),
        who=lambda now: now.newly_introduced,
        to_read=lambda now: now.openings,
    ),
    Wake(
        "a seat opens late",
        on=(ev.Said,),
        who=lambda now: now.agreed if now.council.seq in now.openings else (),
        to_read=_this_entry,
    ),
    Wake(
        "a seat posts",
        on=(ev.Said,),
        who=lambda now: now.entry.to if now.entry.kind in POSTS else (),
        to_read=_this_entry,
    ),
    Wake(
        "a revision is proposed",
        on=(ev.Proposed,),
        who=lambda now: now.seats,
        to_read=lambda now: [now.event.entry],
    ),
    Wake(
        "a seat objects or reserves",
        on=(ev.StanceTaken,),
        who=lambda now: (
            [now.council.revisions[-1].entry.author]
            if now.event.position in ("object", "reserve")
            else ()
        ),
        to_read=lambda now: filter(None, [now.event.entry]),
    ),
    Wake(
        "a seat agrees before it has read all that it must",
        on=(ev.StanceTaken,),
        who=lambda now: [now.event.label] if now.event.position == "agree" else (),
        to_read=lambda now: now.openings | positions.must_read(now.council),
    ),
)
