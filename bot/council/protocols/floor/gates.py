"""The floor's gates, in the order in which they open. One is shut while any seat is wanted."""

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
    def with_(self) -> str:
        """Whose move it is. Only the seat that raised a challenge can close it."""
        return self.author if self.answered else self.to


@dataclass(frozen=True)
class FloorProgress:
    council: Council
    seats: list[str]
    turns_spoken: Mapping[str, Collection[int]]
    ready: Collection[str]
    items: Collection[Item]
    reviews: Mapping[str, bool]


@dataclass(frozen=True)
class Gate:
    name: str
    wants: str
    move: str  # That opens it.
    who: list[str]  # Can open it.


def _spoke_less_than(now: FloorProgress, times: int) -> list[str]:
    return [label for label in now.seats if len(now.turns_spoken.get(label, ())) < times]


def _to_speak_again(now: FloorProgress) -> list[str]:
    once = _spoke_less_than(now, 2)
    return once if len(now.seats) - len(once) < 2 else []


def _with_open_items(now: FloorProgress) -> list[str]:
    return list(dict.fromkeys(item.with_ for item in now.items if not item.closed))


def _to_challenge(now: FloorProgress) -> list[str]:
    answered = any(item.answered and item.kind == "challenge" for item in now.items)
    return [] if answered else _with_open_items(now) or now.seats


def _not_ready(now: FloorProgress) -> list[str]:
    return [label for label in now.seats if label not in now.ready]


def _to_draft(now: FloorProgress) -> list[str]:
    return ([label for label in now.seats if not now.council.failure(label)] or now.seats)[:1]


def _to_amend(now: FloorProgress) -> list[str]:
    stances = filter(None, map(now.council.stance, now.seats))
    doubted = any(stance.position in ("object", "reserve") for stance in stances)
    if not doubted and not any(now.reviews.get(label) is False for label in now.seats):
        return []
    author = now.council.revisions[-1].entry.author
    return [author if author in now.seats else now.seats[0]]


def _to_ratify(now: FloorProgress) -> list[str]:
    return [label for label in now.seats if not positions.agrees_informed(now.council, label)]


Table = dict[str, tuple[str, str, Callable[[FloorProgress], list[str]]]]
TO_THE_DRAFT: Table = {
    "opened": ("every seat has opened", "state", lambda now: _spoke_less_than(now, 1)),
    "twice": ("two seats have spoken twice", "state", _to_speak_again),
    "challenged": ("one challenge is answered", "challenge", _to_challenge),
    "closed": ("every item is closed", "resolve", _with_open_items),
    "ready": ("every seat is ready", "state", _not_ready),
    "draft": ("a seat drafts the proposal", "draft", _to_draft),
}
TO_THE_CLOSE: Table = {
    "opened": TO_THE_DRAFT["opened"],
    "closed": TO_THE_DRAFT["closed"],
    "review": (
        "every seat has reviewed the draft",
        "review",
        lambda now: [label for label in now.seats if label not in now.reviews],
    ),
    "amend": ("the changes that were asked for are made", "draft", _to_amend),
    "ratify": ("every seat ratifies this exact revision", "stance", _to_ratify),
}


def shut(now: FloorProgress) -> list[Gate]:
    """None: the revision is ratified."""
    table = TO_THE_CLOSE if now.council.revision else TO_THE_DRAFT
    gates = (Gate(name, wants, move, who(now)) for name, (wants, move, who) in table.items())
    return [gate for gate in gates if gate.who]
