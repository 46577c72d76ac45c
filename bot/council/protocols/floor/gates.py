"""The floor's gates: the conditions for drafting a proposal, and then for closing on it.

Each gate has a function that returns the seats which must act to open it, and is open when that
list is empty. The tables give the gates in the order in which they open.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from bot.council.model.state import Council
from bot.council.rules import positions


@dataclass(frozen=True)
class Item:
    """A question, a challenge or a request, from one seat to another."""

    seq: int
    kind: str
    author: str
    to: str
    answered: bool = False
    closed: bool = False

    @property
    def waits_on(self) -> str:
        """The seat that must act on the item next.

        That is the seat to which it was put, until that responds. A challenge stays open after the
        response, and waits for its author to resolve it.
        """
        return self.author if self.answered else self.to


@dataclass(frozen=True)
class FloorProgress:
    """What the gates are judged on: who has spoken, is ready or has reviewed, and the items."""

    council: Council
    seats: list[str]
    turns_spoken: Mapping[str, Collection[int]]
    ready: Collection[str]
    items: Collection[Item]
    reviews: Mapping[str, bool]


@dataclass(frozen=True)
class Gate:
    """A condition that the floor must meet before it goes on."""

    name: str
    wants: str  # The condition, in words.
    move: str  # The move that opens it.
    who: list[str]  # The seats that can open it.


def _spoke_less_than(progress: FloorProgress, times: int) -> list[str]:
    """Return the seats that have spoken in fewer than this many turns."""
    return [label for label in progress.seats if len(progress.turns_spoken.get(label, ())) < times]


def _to_speak_again(progress: FloorProgress) -> list[str]:
    """Return the seats that have not spoken twice, or none once two seats have.

    This gate keeps a proposal from being drafted before there has been any discussion.
    """
    under_twice = _spoke_less_than(progress, 2)
    return under_twice if len(progress.seats) - len(under_twice) < 2 else []


def _with_open_items(progress: FloorProgress) -> list[str]:
    """Return the seats that must act next on an open question, challenge or request."""
    return list(dict.fromkeys(item.waits_on for item in progress.items if not item.closed))


def _to_challenge(progress: FloorProgress) -> list[str]:
    """Return the seats that can get a challenge answered, or none once one has been.

    No proposal may be drafted before that. If any questions, challenges or requests are open, the
    seats that they wait on are named. Otherwise every seat is, since any can raise a challenge.
    """
    answered = any(item.answered and item.kind == "challenge" for item in progress.items)
    return [] if answered else _with_open_items(progress) or progress.seats


def _not_ready(progress: FloorProgress) -> list[str]:
    """Return the seats that have not said that they are ready for a proposal."""
    return [label for label in progress.seats if label not in progress.ready]


def _to_draft(progress: FloorProgress) -> list[str]:
    """Return the one seat that is to draft the proposal: the first that has not failed."""
    able = [label for label in progress.seats if not progress.council.failure(label)]
    return (able or progress.seats)[:1]


def _to_review(progress: FloorProgress) -> list[str]:
    """Return the seats that have not reviewed the current revision."""
    return [label for label in progress.seats if label not in progress.reviews]


def _to_amend(progress: FloorProgress) -> list[str]:
    """Return the seat that must amend the revision, or none if no review or stance asks for that.

    It is the author, or the first seat if the author was excused.
    """
    stances = filter(None, map(progress.council.stance, progress.seats))
    doubted = any(stance.position in ("object", "reserve") for stance in stances)
    if not doubted and not any(progress.reviews.get(label) is False for label in progress.seats):
        return []
    author = progress.council.revisions[-1].entry.author
    return [author if author in progress.seats else progress.seats[0]]


def _to_ratify(progress: FloorProgress) -> list[str]:
    """Return the seats that have yet to agree with the revision, having read all that they must."""
    return [
        label for label in progress.seats if not positions.agrees_informed(progress.council, label)
    ]


Table = dict[str, tuple[str, str, Callable[[FloorProgress], list[str]]]]
TO_THE_DRAFT: Table = {
    "opened": ("every seat has opened", "state", lambda progress: _spoke_less_than(progress, 1)),
    "twice": ("two seats have spoken twice", "state", _to_speak_again),
    "challenged": ("one challenge is answered", "challenge", _to_challenge),
    "closed": ("every item is closed", "resolve", _with_open_items),
    "ready": ("every seat is ready", "state", _not_ready),
    "draft": ("a seat drafts the proposal", "draft", _to_draft),
}
TO_THE_CLOSE: Table = {
    "opened": TO_THE_DRAFT["opened"],
    "closed": TO_THE_DRAFT["closed"],
    "review": ("every seat has reviewed the draft", "review", _to_review),
    "amend": ("the changes that were asked for are made", "draft", _to_amend),
    "ratify": ("every seat ratifies this exact revision", "stance", _to_ratify),
}


def shut_gates(progress: FloorProgress) -> list[Gate]:
    """Return the gates that are still shut, in order. With none left, the revision is ratified.

    One table leads to the first revision, and the other from a revision to the close. A gate is
    shut while its function names any seat that must act.
    """
    table = TO_THE_CLOSE if progress.council.revision else TO_THE_DRAFT
    gates = (Gate(name, wants, move, who(progress)) for name, (wants, move, who) in table.items())
    return [gate for gate in gates if gate.who]
