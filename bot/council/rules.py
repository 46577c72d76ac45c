"""What a protocol must answer, and what it gets for free.

An instance is the protocol's own share of a council's state. Only `evolve` changes it, and its
containers hold immutable values. Methods that decide do so by `council.record`; if one then
raises `Refused`, what it recorded stands.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from bot.council.charter import Charter
from bot.council.commands import Act, Move
from bot.council.entry import CODE, OPERATOR, Entry, Outcome
from bot.council.events import Closed, Event
from bot.council.state import Council, Forkable, Member, Turn
from bot.council.value import Json, Value
from bot.council.view import Action, Field, Message, Section, Speaker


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
    legal: Mapping[str, Mapping[str, Sequence[object]]] = field(default_factory=dict)
    schema: Json | None = None  # Asks for one answer instead of moves.
    may_read: bool = True  # Files and the folder.
    web_search: bool = True  # If the scope allows it.
    # The text, if any, that the scope's check command must judge before this move.
    checked: Callable[[str, Json], str | None] = lambda name, arguments: None
    aliases: Mapping[int, str] = field(default_factory=dict)  # In place of an entry's author.
    reword: Callable[[Entry], str] | None = None


@dataclass(frozen=True, kw_only=True)
class Briefing(Brief):
    """A brief with its entries, which only the engine fetches."""

    entries: Sequence[Entry]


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


class Rules(Forkable, ABC):
    purpose: ClassVar[str] = ""
    flaw: ClassVar[str] = ""
    caps_turns: ClassVar[bool] = True
    # Whether a failure needs the operator. If not, `needs` must say when too few are left.
    needs_every_seat: ClassVar[bool] = True
    builder_fields: ClassVar[tuple[Field, ...]] = ()  # Their values go in `Charter.options`.
    lenses_are_roles: ClassVar[bool] = False  # And so must stay as they are.
    one_seat_a_tier: ClassVar[bool] = False  # Of the default roster.

    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        """The first state, and the charter as this protocol needs it. Run again on replay."""
        return cls(), charter

    def needs_framing(self) -> bool:
        return True

    def sequel(self, council: Council, text: str) -> Charter:
        """The charter of the round that continues this finished one."""
        ask = text or "Take the earlier outcome further, and settle what it left open."
        question = f"{ask}\n\nThis follows on from: {council.charter.question}"
        return council.charter.but(question=question, seats=tuple(m.seat for m in council.seats))

    def evolve(self, council: Council, event: Event) -> None:
        """Follow any event. The council's own state already has."""

    @abstractmethod
    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Take a move, and return what to tell its author. An answer already fits its schema."""

    def act(self, council: Council, act: Act) -> str:
        """Carry out one of `actions`."""
        raise NotImplementedError

    def hear(self, council: Council, entry: Entry) -> None:
        """React to an operator's post."""

    def settle(self, council: Council) -> None:
        """Record what follows from the command just decided."""

    @abstractmethod
    def outcome(self, council: Council) -> Outcome | None:
        """The outcome, if it has been reached."""

    @abstractmethod
    def cut_short(self, council: Council) -> Outcome:
        """Where things stand, for an operator who ends it now."""

    def end(self, council: Council) -> None:
        """The operator pressed *End*."""
        self.stop(council)

    def stop(self, council: Council) -> None:
        council.record(Closed(outcome=self.cut_short(council).but(concluded=False)))

    @abstractmethod
    def due(self, council: Council) -> list[str]:
        """The conversations that want a turn. The engine leaves out the busy and the failed."""

    @abstractmethod
    def brief(self, council: Council, conversation: str) -> Brief: ...

    def frame(self, council: Council, brief: Brief) -> Brief:
        """Adjust the facilitator's brief."""
        return brief

    def needs(self, council: Council) -> list[Need]:
        """Never empty when nothing is running or due: there is no silent stall."""
        return []

    def may_return(self, member: Member) -> bool:
        """Whether retrying or replacing it could still change anything."""
        return True

    def may_excuse(self, council: Council, member: Member) -> bool:
        return self.needs_every_seat

    def stage(self, council: Council) -> str:
        """A few words for the card's status line."""
        return ""

    def doing(self, council: Council, member: Member) -> str:
        """The card's words for a seat that is not working."""
        return "waiting"

    def sections(self, council: Council) -> list[Section]:
        return []

    def actions(self, council: Council) -> list[Action]:
        return []

    def afterwards(self, usual: list[Action]) -> list[Action]:
        """The buttons of a finished council."""
        return usual

    def message(self, council: Council, entry: Entry) -> Message | None:
        """How an entry is shown in the place, if it is. The transcript has them all."""
        return spoken(council, entry)

    def document(self, council: Council) -> Json:
        """What this protocol adds to a council's JSON."""
        return {}

    def audit(self, council: Council) -> list[str]:
        """What is wrong with a replayed council, beyond what the engine can tell."""
        return []


def spoken(council: Council, entry: Entry) -> Message:
    """An entry as a message under its author's name."""
    if entry.author == CODE:
        return Message(council=council.id, seq=entry.seq, text=entry.text)
    title = entry.kind.replace("_", " ").capitalize()
    if entry.kind == "proposal":
        title += f" r{entry.revision}"
    elif entry.revision:
        title += f" on r{entry.revision}"
    if entry.to:
        title += " for " + ", ".join("you" if to == OPERATOR else to for to in entry.to)
    return Message(
        council=council.id,
        seq=entry.seq,
        speaker=Speaker(label=entry.author, name=council.author(entry).name),
        title=title,
        text=entry.text,
        sections=(Section(title="Unresolved", text=entry.issue),) if entry.issue else (),
        files=entry.files if entry.kind == "attachment" else (),
    )
