"""Who works next in a room: which seats an event wakes, and which is asked to draft.

A seat is woken to read certain entries, and sleeps on if it has been sent them already. That keeps
a room from spending a turn of every seat on every post. `Room` adds the wakes that depend on more
than one event: when most seats have opened, and when all are idle.

One seat is asked to write the first revision, so that not all write one at once. That is a request
and no privilege: any seat may propose, and it passes on from one that fails, is slow or is silent.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bot.council.model import events as ev
from bot.council.model.charter import shuffled
from bot.council.model.state import POSTS, Council
from bot.council.model.value import Forkable
from bot.council.rules import positions


def wakes(
    council: Council, event: ev.Event, openings: frozenset[int], agreed: Collection[str]
) -> Iterator[tuple[Collection[str], Collection[int]]]:
    """Yield each group of seats that an event wakes, with the entries that they are to read.

    - An operator's post or a new revision wakes every seat.
    - A late opening wakes the seats that had `agreed` without it.
    - A seat's post wakes those that it names.
    - An objection or a reservation wakes the revision's author.
    - An agreement wakes its own seat, if that has yet to read something that it must.
    """
    match event:
        case ev.Said(entry=entry):
            if council.seq in council.operator_posts:
                yield council.seated_labels, [council.seq]
            if council.seq in openings:
                yield agreed, [council.seq]
            if entry.kind in POSTS:
                yield entry.to, [council.seq]
        case ev.Proposed():
            yield council.seated_labels, [event.entry]
        case ev.StanceTaken(position="object" | "reserve"):
            yield [council.revisions[-1].entry.author], [event.entry] if event.entry else []
        case ev.StanceTaken(position="agree"):
            yield [event.label], openings | positions.must_read(council)


class DraftAsked(ev.Event, name="room.DraftAsked"):
    """A seat was asked to write the first revision."""

    label: str


@dataclass
class Drafting(Forkable):
    """Tracks which seat is asked to write a room's first revision."""

    drafter: str = ""  # The label of the seat that is asked now, or "".
    asked: frozenset[str] = frozenset()  # The seats asked since the operator last posted.
    asked_at: int = 0
    is_pressing: bool = True  # The next seat is to be asked at once, even if it must be woken.

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Follow an event.

        The request lapses when anyone proposes, or when the drafter fails, is overdue, or ends a
        whole turn without proposing. An operator's post lets every seat be asked again.
        """
        match event:
            case DraftAsked(label=label):
                self.drafter = label
                self.asked = self.asked | {label}
                self.asked_at = council.seq
                self.is_pressing = False
            case ev.Proposed():
                self.drafter = ""
            case ev.TurnEnded(conversation=self.drafter, how="done") if event.turn > self.asked_at:
                self.drafter = ""
            case ev.Failed(conversation=self.drafter) | ev.Overdue():
                self.drafter = ""
                self.is_pressing = True
            case ev.Said() if council.seq in council.operator_posts and not self.drafter:
                self.asked = frozenset()
                self.is_pressing = True

    def others(self, council: Council, opened: Collection[str]) -> list[str]:
        """Return the seats that could be asked to draft next, in the order of the seeded draw."""
        able = (m.label for m in council.seated if not council.failure(m.label))
        left = [label for label in able if label in opened and label not in self.asked]
        return [] if council.revision else shuffled(left, council.charter.seed, "drafter")

    def next(self, council: Council, opened: Collection[str], due: Collection[str]) -> str:
        """Return the seat to ask for the first revision now, or "" for none.

        After a drafter that stayed silent, only a seat that is about to work anyway is asked, since
        another may be proposing. If none is, the room falls idle or the wait becomes overdue.
        """
        others = [] if self.drafter else self.others(council, opened)
        about_to_work = set(due) - {turn.actor for turn in council.running.values()}
        return next((label for label in others if self.is_pressing or label in about_to_work), "")
