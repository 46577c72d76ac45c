"""What the engine asks of a protocol.

An instance is the protocol's own share of a council's state. Two rules keep it so. Only `evolve`
changes it, and whatever decides does so by `council.record`; if that then raises `Refused`, what it
recorded stands. And it holds entries' numbers, never entries, since those can be withdrawn.

How one protocol looks to people: on the card, in the place and in JSON.

What operators can do in one protocol, beyond what they can in all.

A protocol as it is registered: its facts, and its three parts.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from bot.council.model.charter import Charter
from bot.council.model.commands import Act, Move
from bot.council.model.entries import CODE, OPERATOR, Entry, Outcome
from bot.council.model.events import Event
from bot.council.model.state import Council, Facts, Follower, Member, Turn
from bot.council.model.value import Json, Value
from bot.council.model.view import Action, Message, Section, Speaker
from bot.council.refusal import Refused
from bot.council.rules import choices
from bot.council.text.wording import listed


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


R = TypeVar("R", bound=Rules)


@dataclass(frozen=True)
class Presentation(Generic[R]):
    rules: R

    def stage(self, council: Council) -> str:
        """A few words for the card's status line."""
        return ""

    def doing(self, council: Council, member: Member) -> str:
        """The card's words for a seat that is not working."""
        return "waiting"

    def sections(self, council: Council) -> list[Section]:
        return []

    def afterwards(self, usual: list[Action]) -> list[Action]:
        """The buttons of a finished council."""
        return usual

    def message(self, council: Council, entry: Entry) -> Message | None:
        """How an entry is shown in the place, if it is. The transcript has them all."""
        return spoken(council, entry)

    def in_transcript(self, council: Council, entry: Entry) -> Message:
        """An entry that is not shown in the place."""
        return spoken(council, entry)

    def document(self, council: Council) -> Json:
        """What this protocol adds to a council's JSON."""
        return {}


def spoken(council: Council, entry: Entry) -> Message:
    """An entry as a message under its author's name."""
    if entry.author == CODE:
        text = (
            "A note on a message that was withdrawn." if entry.kind == "withdrawn" else entry.text
        )
        return Message(council=council.id, seq=entry.seq, text=text)
    title = entry.kind.replace("_", " ").capitalize()
    if entry.kind == "question" and "number" in entry.data:
        title += f" {entry.data['number']}"
    elif entry.kind == "proposal":
        title += f" r{entry.revision}"
    elif entry.revision:
        title += f" on r{entry.revision}"
    if entry.to:
        title += " for " + ", ".join("you" if to == OPERATOR else to for to in entry.to)
    if entry.choice:
        title += f" · choice: {entry.choice}"
    return Message(
        council=council.id,
        seq=entry.seq,
        speaker=Speaker(label=entry.author, name=council.author(entry).name),
        title=title,
        text=entry.text,
        sections=(Section(title="Unresolved", text=entry.issue),) if entry.issue else (),
        files=entry.files if entry.kind == "attachment" else (),
    )


@dataclass(frozen=True)
class Steering(Generic[R]):
    """Like `Rules.decide`, it acts only by `council.record`."""

    rules: R

    def frame(self, council: Council, brief: Brief) -> Brief | None:
        """The facilitator's brief, adjusted. None if there is no objective to frame."""
        return brief

    def hear(self, council: Council, entry: Entry) -> None:
        """React to an operator's post."""

    def actions(self, council: Council) -> list[Action]:
        return []

    def act(self, council: Council, act: Act) -> str:
        """Carry out one of `actions`."""
        raise NotImplementedError

    def winds_up(self, council: Council) -> bool:
        """The operator pressed *End*. True if that leads to its own outcome, and cuts nothing."""
        return False

    def may_return(self, member: Member) -> bool:
        """Whether retrying or replacing it could still change anything."""
        return True

    def may_excuse(self, member: Member) -> bool:
        return True

    def next_round(self, council: Council, text: str) -> Charter:
        """The charter of the council that continues this finished one."""
        ask = text or "Take the earlier outcome further, and settle what it left open."
        question = f"{ask}\n\nThis follows on from: {council.charter.question}"
        return council.charter.but(question=question, seats=tuple(m.seat for m in council.seats))


@dataclass(frozen=True)
class FollowUp:
    """A button on a finished council, and the charter that it makes from its form's values."""

    button: Action
    charter: Callable[[Council, Mapping[str, str]], Charter]


@dataclass(frozen=True, kw_only=True)
class Kind(Facts):
    name: str
    rules: type[Rules]
    steering: type[Steering[Any]] = Steering
    presentation: type[Presentation[Any]] = Presentation
    follow_up: FollowUp | None = None  # If set, this is the only way to open one.
    # A council is of this kind if its options have this key, whatever its protocol is called.
    marker: str = ""
    own_options: Json | None = None

    def charter_options(self, chosen: Json) -> Json:
        fields, options = {field.id: field for field in self.builder_fields}, {}
        for key, value in chosen.items():
            if key not in fields:
                fix = f"It takes {listed(fields)}" if fields else "Leave it out"
                raise Refused(f"This kind of council takes no {key}. {fix}.")
            legal = [option.value for option in fields[key].options]
            options[key] = choices.find(legal, value) if legal and value else value
            if value and options[key] is None:
                raise Refused(f"{key} must be {listed(legal, 'or')}, not {value!r}.")
        return options | (self.own_options or {})


def rules_of(council: Council) -> Rules:
    assert isinstance(council.rules, Rules)
    return council.rules


def steering_of(council: Council) -> Steering[Any]:
    assert isinstance(council.kind, Kind)
    return council.kind.steering(council.rules)


def presentation_of(council: Council) -> Presentation[Any]:
    assert isinstance(council.kind, Kind)
    return council.kind.presentation(council.rules)
