"""What a council is opened with. The first event holds a copy, so replay needs no settings.

Chance that a replay repeats: it all follows from the council's seed.
"""

import hashlib
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import Field, model_validator

from bot.council.model.value import Json, Value

Tier = Literal["deep", "top", "mid", "fast"]
MIN_SEATS, MAX_SEATS = 2, 8
PAGE = 12_000  # Characters in a page of a file.


def pages_in(characters: int) -> int:
    return max(1, -(-characters // PAGE))


class Price(Value):
    """Dollars for a million tokens. Cached tokens cost as much as input unless stated."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


class Seat(Value):
    """One model with an effort and a persona."""

    name: str
    provider: str
    model: str
    vendor: str
    effort: str | None = None
    lens: str = ""  # The persona's short name, for people.
    persona: str = ""
    tier: Tier = "mid"
    context_tokens: int = 32_000
    sees_images: bool = False
    price: Price | None = None
    small: bool = False  # It gets short prompts, and only the moves that are legal now.


class Budget(Value):
    turns: int
    usd: float


class Preset(Value):
    turns_a_seat: int
    usd: float

    def pooled(self, seats: int) -> Budget:
        return Budget(turns=self.turns_a_seat * seats, usd=self.usd)


PRESETS = {
    "quick": Preset(turns_a_seat=5, usd=2),
    "standard": Preset(turns_a_seat=8, usd=10),
    "deep": Preset(turns_a_seat=20, usd=40),
}


class Person(Value):
    id: str
    name: str


class Abilities(NamedTuple):
    """What a place can do. Code below the fronts asks these, and never which front it is."""

    be_served: bool = False  # A server drives its councils, and not the command that opened them.
    be_heard: bool = False  # A listener brings its replies, and no council closes while it is deaf.
    remind: bool = False  # A person can be told something when they are not looking.
    take_reports: bool = False  # An outcome is one screen, and the whole and the reports follow.
    lag: bool = False  # Posting is rationed, so changes are gathered and a backlog is digested.
    have_outsiders: bool = False  # Another organisation can be let in.


FRONTS = {
    "terminal": Abilities(),
    "mcp": Abilities(),
    "slack": Abilities(
        be_served=True, be_heard=True, remind=True, take_reports=True, lag=True, have_outsiders=True
    ),
}


class Address(Value):
    """A council's place.

    `card`: the card and the outcome are in the channel, and the work is in the card's thread.
    `thread`: everything is in `thread`. `channel`: the council has the whole channel.
    """

    front: str = "terminal"
    kind: Literal["terminal", "card", "thread", "channel"] = "terminal"
    channel: str = ""
    thread: str = ""
    made_by_bot: bool = False
    aside: bool = False  # The council posts there, and neither holds the place nor hears it.

    @model_validator(mode="before")
    @classmethod
    def _from_format_0001(cls, stored: Any) -> Any:
        """It named no front, and only Slack had channels."""
        if isinstance(stored, dict) and "front" not in stored and stored.get("channel"):
            return stored | {"front": "slack"}
        return stored

    @property
    def can(self) -> Abilities:
        can = FRONTS[self.front]
        return can._replace(be_heard=False, take_reports=False) if self.aside else can


class Upload(Value):
    """A person's file that has not been read yet. The place turns `source` into bytes."""

    name: str
    source: str
    size: int = 0
    key: str = ""  # Of its message, if that is not the post or the link that brings it.
    by: str = ""  # Of a link: the id of the operator on whose word it is read.


class File(Value):
    """A file in the room, fixed by the hash of its bytes."""

    name: str
    sha256: str
    text_sha256: str = ""  # Empty for a picture or a scan, which has no text.
    characters: int = 0
    media_type: str = "text/plain"
    on_request: bool = False  # Seats may `read` it, but are not sent it.
    by_seats: bool = False  # An earlier council wrote it, so it is no source.
    parts_not_shown: int = 0  # Pictures, scanned pages and the like, which its text only mentions.

    @property
    def pages(self) -> int:
        return pages_in(self.characters)


class Quote(Value):
    """Words that are evidence and not an instruction: a thread, a forwarded message, an alert."""

    source: str
    text: str
    key: str = Field(default="", repr=False)  # As an upload's. Stored digests are of the repr.
    unsourced: tuple[str, ...] = Field(default=(), repr=False)  # If it is a council's outcome.


class Charter(Value):
    protocol: str
    question: str
    seats: tuple[Seat, ...]
    facilitator: Seat
    chairman: Seat
    budget: Budget
    operators: tuple[Person, ...]  # The opener comes first.
    seed: int
    address: Address = Address()
    scope: str = "default"
    other_scopes: tuple[str, ...] = ()  # Whose text an earlier round was given.
    catalogue: tuple[Seat, ...] = ()  # The seats that may replace one of these.
    lenses: dict[str, str] = {}  # Personas to hand out, by name.
    web_search: bool = False
    has_folder: bool = False
    folder: str = ""  # An absolute path that a terminal's user gave, in place of the scope's.
    has_tools: bool = False  # Those that its scope names, as the settings stand at each call.
    parent: str | None = None  # The council that this one continues.
    options: Json = {}  # The protocol's own.
    choices: tuple[str, ...] = ()  # If there are any, the answer names one.
    unattended: bool = False  # It ends where it would wait for its operator.


T = TypeVar("T", int, str)


def shuffled(items: Iterable[T], seed: int, purpose: str = "") -> list[T]:
    return sorted(
        items, key=lambda item: hashlib.sha256(f"{seed}/{purpose}/{item}".encode()).digest()
    )
