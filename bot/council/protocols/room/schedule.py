"""Who works next in a room: which seats an event wakes, and which is asked to draft.

A room that agrees with its first revision costs two calls a seat. So nobody is woken merely to
read the openings: they arrive with the request to draft, or with the revision. Otherwise a seat is
woken to read certain entries, and sleeps on if it has been sent them already.

One seat is asked to write the first revision, once every seat that can has opened. That is a
request and no privilege: any seat may propose, and it passes on from one that fails, is slow or is
silent. The rules have no clock, so each wait is named by `awaited`, and the driver times it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import get_args

from bot.council.model import events as ev
from bot.council.model.charter import Tier, shuffled
from bot.council.model.state import POSTS, Council
from bot.council.model.value import Forkable
from bot.council.rules import positions

TIERS = get_args(Tier)  # The highest first.


def seats_woken_by(
    council: Council, event: ev.Event, openings: frozenset[int], agreed: Collection[str]
) -> Iterator[tuple[Collection[str], Collection[int]]]:
    """Yield each group of seats that an event wakes, with the entries that they are to read.

    - An operator's post or a new revision wakes every seat.
    - A late opening or a new deciding point wakes the seats that had `agreed` without it.
    - A late opening also wakes its own seat, to read the revision.
    - A seat's post wakes those that it names.
    - An objection or a reservation wakes the revision's author.
    - An agreement wakes its own seat, if that has yet to read something that it must.
    """
    match event:
        case ev.Said(entry=entry):
            seq = (
                council.seq
            )  # An entry takes the number of its event, which has just been applied.
            if seq in council.operator_posts:
                yield council.seated_labels, [seq]
            if seq in openings or seq in council.entries_with_deciding_points:
                yield agreed, [seq]
            if seq in openings and council.revision:
                yield [entry.author], [council.revision.entry.seq]
            if entry.kind in POSTS:
                yield entry.to, [seq]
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
    """Tracks a room's way to its first revision: the openings, any challenges, and the drafter."""

    most_opened_at: int = 0  # When the wait for the last openings began.
    ready_at: int = 0  # When all had opened, or that wait was given up.
    challengers: frozenset[str] = frozenset()  # Seats that are yet to have their turn to challenge.
    drafter: str = ""  # The label of the seat that is asked now, or "".
    asked: frozenset[str] = frozenset()  # The seats asked since the operator last posted.
    asked_at: int = 0
    postponed: frozenset[str] = frozenset()  # Drafters that spoke first, and are asked once more.
    has_spoken: bool = False  # The present drafter has posted since it was asked.
    is_pressing: bool = True  # The next seat is to be asked at once, even while others work.

    def evolve(self, council: Council, event: ev.Event, opened: Collection[str]) -> None:
        """Follow an event. `opened` holds the seats that have posted an opening."""
        self._follow_the_request(council, event)
        match event:
            case ev.TurnEnded(how="done") if event.turn > self.ready_at:
                self.challengers -= {event.conversation}
            case ev.Failed():
                self.challengers -= {event.conversation}
            case ev.Overdue() | ev.Proposed() | DraftAsked():
                self.challengers = frozenset()
        if not self.ready_at:
            self._follow_the_openings(council, event, opened)

    def _follow_the_openings(
        self, council: Council, event: ev.Event, opened: Collection[str]
    ) -> None:
        """Note when most seats have opened, and when there is nobody left to wait for."""
        if isinstance(event, ev.Proposed | DraftAsked):
            self.ready_at = council.seq
            return
        if len(opened) < 2:
            return
        able = _able_seats(council)
        in_the_room = [label for label in able if label in opened]
        if not self.most_opened_at and len(in_the_room) * 2 > len(able):
            self.most_opened_at = council.seq
        if len(in_the_room) == len(able) or isinstance(event, ev.Overdue):
            self.ready_at = council.seq
            if council.charter.challenges_first:
                self.challengers = frozenset(in_the_room)

    def _follow_the_request(self, council: Council, event: ev.Event) -> None:
        """Follow the request to draft.

        It lapses when anyone proposes, or when the drafter fails, is overdue, or ends a whole turn
        without proposing. One that spent the turn on a challenge or a question keeps its place in
        the line, once. An operator's post lets every seat be asked again.
        """
        match event:
            case DraftAsked(label=label):
                self.drafter = label
                self.asked |= {label}
                self.asked_at = council.seq
                self.has_spoken = False
                self.is_pressing = False
            case ev.Proposed():
                self.drafter = ""
            case ev.TurnEnded(conversation=self.drafter, how="done") if event.turn > self.asked_at:
                if self.has_spoken and self.drafter not in self.postponed:
                    self.postponed |= {self.drafter}
                    self.asked -= {self.drafter}
                self.drafter = ""
            case ev.Failed(conversation=self.drafter) | ev.Overdue():
                self.drafter = ""
                self.is_pressing = True
            case ev.Said() if council.seq in council.operator_posts and not self.drafter:
                self.asked = frozenset()
                self.is_pressing = True
            case ev.Said(entry=entry) if entry.author == self.drafter:
                self.has_spoken = True

    def candidates(self, council: Council, opened: Collection[str]) -> list[str]:
        """Return the seats that could be asked to draft, by tier and then by the draw."""
        left = [label for label in _able_seats(council) if label in opened]
        drawn = shuffled(set(left) - self.asked, council.charter.seed, "drafter")
        return sorted(drawn, key=lambda label: TIERS.index(council.members[label].seat.tier))

    def next(self, council: Council, opened: Collection[str], is_quiet: bool) -> str:
        """Return the seat to ask for the first revision now, or "" for none.

        After a drafter that did not draft, the next is asked only once the room `is_quiet`, since
        a peer may be answering it or proposing.
        """
        if council.revision or not self.ready_at or self.challengers or self.drafter:
            return ""
        if not self.is_pressing and not is_quiet:
            return ""
        return next(iter(self.candidates(council, opened)), "")

    def awaited(self, council: Council, opened: Collection[str]) -> int:
        """Return the event that began the wait for a seat that the room can do without, or 0."""
        if council.revision or not council.running:
            return 0
        if not self.ready_at:
            return self.most_opened_at
        if self.challengers:
            return self.ready_at
        return self.asked_at if self.candidates(council, opened) and not self.is_pressing else 0


def _able_seats(council: Council) -> list[str]:
    """Return the labels of the seats that have neither failed nor left."""
    return [label for label in council.seated_labels if not council.failure(label)]
