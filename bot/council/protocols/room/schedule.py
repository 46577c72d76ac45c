"""Who is woken in a room, and to read what. A seat that has already read that sleeps on.

The rows for the drafter and for a room in which all are idle are in `Room.settle`.

Who is asked to write the first revision, so that not every seat writes one at once.

It is a request and no privilege. It passes on from a seat that fails, is slow or stays silent.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from bot.council.model import events as ev
from bot.council.model.charter import shuffled
from bot.council.model.entries import Entry
from bot.council.model.state import POSTS, Council
from bot.council.model.value import Forkable
from bot.council.rules import positions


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


class DraftAsked(ev.Event, name="room.DraftAsked"):
    label: str


@dataclass
class Drafting(Forkable):
    drafter: str = ""
    asked: frozenset[str] = frozenset()  # Since the operator last posted.
    asked_at: int = 0
    is_pressing: bool = True  # The next is to be asked at once, even if it must be woken.

    def evolve(self, council: Council, event: ev.Event) -> None:
        match event:
            case DraftAsked(label=label):
                self.drafter, self.asked = label, self.asked | {label}
                self.asked_at, self.is_pressing = council.seq, False
            case ev.Proposed():
                self.drafter = ""
            case ev.TurnEnded(conversation=self.drafter, how="done") if event.turn > self.asked_at:
                self.drafter = ""
            case ev.Failed(conversation=self.drafter) | ev.Overdue():
                self.drafter, self.is_pressing = "", True
            case ev.Said() if council.seq in council.operator_posts and not self.drafter:
                self.asked, self.is_pressing = frozenset(), True

    def others(self, council: Council, opened: Collection[str]) -> list[str]:
        """Who could be asked next, in the order of the draw."""
        able = (m.label for m in council.seated if not council.failure(m.label))
        left = [label for label in able if label in opened and label not in self.asked]
        return [] if council.revision else shuffled(left, council.charter.seed, "drafter")

    def next(self, council: Council, opened: Collection[str], due: Collection[str]) -> str:
        """After a silent one nobody is woken for it, since another seat may be proposing.

        If none is, the room falls idle or the wait becomes overdue.
        """
        others = [] if self.drafter else self.others(council, opened)
        about_to_work = set(due) - {turn.actor for turn in council.running.values()}
        return next((label for label in others if self.is_pressing or label in about_to_work), "")
