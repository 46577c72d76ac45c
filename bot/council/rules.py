"""What the engine asks of a protocol.

An instance is the protocol's own share of a council's state. Two rules keep it so. Only `evolve`
changes it, and whatever decides does so by `council.record`; if that then raises `Refused`, what it
recorded stands. And it holds entries' numbers, never entries, since those can be withdrawn.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from bot.council.charter import Charter
from bot.council.commands import Move
from bot.council.entry import Entry, Outcome
from bot.council.events import Event
from bot.council.state import Council, Follower, Turn
from bot.council.value import Json, Value
from bot.council.view import Action, Section


@dataclass(frozen=True)
class Brief:
    """What a conversation's next call is made from. Templates are named from `templates/`."""

    system: str  # The same on every call, so that providers can cache it.
    status: str  # Closes whatever is sent.
    shows: Sequence[int]  # The entries that it may see. Name them, and never copy their words.
    facts: Json = field(default_factory=dict)
    essential: Collection[int] = ()  # Entries that a rebuilt conversation must carry whole.
    moves: Mapping[str, type[Value]] = field(default_factory=dict)
    # For small models: the moves that are legal now, with the values of arguments that have few.
    # The one that takes the council on comes first, as a small model favours the first.
    legal: Mapping[str, Mapping[str, Sequence[object]]] = field(default_factory=dict)
    choices: tuple[str, ...] = ()  # For the argument `choice`, which a move has only with these.
    schema: Json | None = None  # Asks for one answer instead of moves.
    needs_move: bool = False  # Only a move can take the council on from here, and prose cannot.
    may_read: bool = True  # Files and the folder.
    may_work: bool = True  # Calculate, look up and cite, if it may read.
    web_search: bool = True  # If the scope allows it.
    own_words: bool = False  # It is also sent the question as the operator wrote it.
    # The text, if any, that the scope's check command must judge before this move.
    checked: Callable[[str, Json], str | None] = lambda name, arguments: None
    aliases: Mapping[int, str] = field(default_factory=dict)  # In place of an entry's author.
    reword: Callable[[Entry], str] | None = None


@dataclass(frozen=True, kw_only=True)
class Briefing(Brief):
    """A brief with its entries, which only the engine fetches."""

    entries: Sequence[Entry]
    work: Sequence[Entry]  # Calculations and lookups that it may `read`. It is not sent them.


def one_shot(system: str, task: str, schema: Json, shows: Sequence[int], facts: Json) -> Brief:
    """A brief for one answer, which must be given everything that it is shown."""
    return Brief(system, task, shows, facts, set(shows), schema=schema)


@dataclass(frozen=True)
class Need:
    """Something that the operator must be told, once for each `key`."""

    key: str
    sentence: str
    title: str = ""
    sections: tuple[Section, ...] = ()
    actions: tuple[Action, ...] = ()
    entry: int | None = None  # This entry's own message tells them.
    cause: str = ""  # For a council that ends here instead, if `sentence` also gives advice.


class Rules(Follower):
    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        """The first state, and the charter as this protocol needs it. Run again on replay."""
        return cls(), charter

    def evolve(self, council: Council, event: Event) -> None:
        """Follow any event. The council's own state already has."""

    @abstractmethod
    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Take a move, and return what to tell its author. An answer already fits its schema."""

    def settle(self, council: Council) -> None:
        """Record what follows from the command just decided."""

    @abstractmethod
    def outcome(self, council: Council) -> Outcome | None:
        """The outcome, if it has been reached."""

    @abstractmethod
    def cut_short(self, council: Council) -> Outcome:
        """Where things stand, for an operator who ends it now."""

    @abstractmethod
    def due(self, council: Council) -> list[str]:
        """The conversations that want a turn. The engine leaves out the busy and the failed."""

    @abstractmethod
    def brief(self, council: Council, conversation: str) -> Brief: ...

    def needs(self, council: Council) -> list[Need]:
        """Never empty when nothing is running or due: there is no silent stall."""
        return []

    def awaited(self, council: Council) -> int:
        """The event that began a wait of some seats for another, if there is one.

        The rules have no clock. If the wait grows long, the driver has `Overdue` recorded.
        """
        return 0

    def lacks_support(self, council: Council) -> str:
        """Say why the outcome's choice has too little behind it to pass a gate, or return ""."""
        return ""

    def audit(self, council: Council) -> list[str]:
        """What is wrong with a replayed council, beyond what the engine can tell."""
        return []
