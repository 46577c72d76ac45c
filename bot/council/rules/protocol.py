"""The interface between the engine and a protocol.

A protocol is registered as a `Kind`, which holds its facts and three classes:

- `Rules` is the protocol's share of a council's state, and runs the seats.
- `Steering` is what operators can do in it, beyond what they can in any council.
- `Presentation` is how it looks to people: on the card, in the place and in JSON.

Only `Rules` has state. The other two are made around it whenever they are needed.

Once the objective is locked, the engine asks `due` which conversations want a turn, and `brief`
what each call is made from. It passes each move to `decide`. After a command it calls `settle`,
then `outcome`, and then `needs` if the council is still open. `evolve` follows every event.

A protocol must keep to these rules:

- Only `evolve` changes its state, since a replay decides nothing. All other code acts by
  `council.record`. If that code then raises `Refused`, what it recorded stands.
- It holds entries' numbers and never their words, since those can be withdrawn.
- It returns its outcome and never records it. The engine checks the outcome, and closes.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from bot.council.model import view
from bot.council.model.charter import Charter
from bot.council.model.commands import Act, Move
from bot.council.model.entries import CODE, OPERATOR, WEIGHTS, Entry, Outcome
from bot.council.model.events import Event
from bot.council.model.state import Council, Facts, Follower, Member, Turn
from bot.council.model.value import Json, Value
from bot.council.model.view import POINTS, Action, Message, Section, Speaker
from bot.council.refusal import Refused
from bot.council.rules import choices, titles
from bot.council.text.wording import bullets, listed

POINTS_IN_SHORT = 3  # How many of a post's points are shown in a message's short form.


@dataclass(frozen=True)
class Brief:
    """What a conversation's next call is made from. Templates are named from `templates/`.

    `legal` is for models that give their moves as JSON, such as small ones. It maps each move that
    can be accepted now to the allowed values of those arguments that have few. An argument with no
    values is not offered. The move that takes the council on comes first, as a small model favours
    the first.

    `checked` takes a move's name and arguments, and returns the text that the scope's check command
    must judge before that move, or None.
    """

    system: str  # The same on every call, so that providers can cache it.
    status: str  # The template that ends each request, and says where things stand.
    shows: Sequence[int]  # The entries that it may see. Name them, and never copy their words.
    facts: Json = field(default_factory=dict)  # The templates' variables.
    essential: Collection[int] = ()  # Entries that a rebuilt conversation must carry whole.
    moves: Mapping[str, type[Value]] = field(default_factory=dict)
    legal: Mapping[str, Mapping[str, Sequence[object]]] = field(default_factory=dict)
    choices: tuple[str, ...] = ()  # For the argument `choice`, which a move has only with these.
    schema: Json | None = None  # Asks for one answer instead of moves.
    needs_move: bool = False  # Only a move can take the council on from here, and prose cannot.
    ends_turn: Collection[str] = ()  # Moves that end the turn even if the seat forgets `done`.
    notes: Sequence[str] = ()  # Each is sent to a conversation once, before the status.
    may_read: bool = True  # It may read files and the folder.
    may_work: bool = True  # It may calculate, look up and cite, if it may read.
    web_search: bool = True  # It may search the web, if the scope allows that.
    own_words: bool = False  # It is also sent the question as the operator wrote it.
    checked: Callable[[str, Json], str | None] = lambda name, arguments: None
    aliases: Mapping[int, str] = field(default_factory=dict)  # In place of an entry's author.
    reword: Callable[[Entry], str] | None = None  # Gives the text to send in place of an entry's.


@dataclass(frozen=True, kw_only=True)
class FilledBrief(Brief):
    """A brief with the entries that it names filled in, which only the engine does."""

    entries: Sequence[Entry]
    work: Sequence[Entry]  # Calculations and lookups that it may `read`. It is not sent them.


def one_shot(system: str, task: str, schema: Json, shows: Sequence[int], facts: Json) -> Brief:
    """Return a brief that asks for one JSON answer in place of moves.

    `system` and `task` name its templates, and `facts` holds their variables. Every entry that it
    `shows` is essential, so each is sent whole if that is possible.
    """
    return Brief(system, status=task, shows=shows, facts=facts, essential=set(shows), schema=schema)


@dataclass(frozen=True)
class Need:
    """Something that the operator must be told, once for each `key`."""

    key: str
    sentence: str
    title: str = ""
    sections: tuple[Section, ...] = ()
    actions: tuple[Action, ...] = ()
    entry: int | None = None  # If set, the need joins this entry's message and has none itself.
    cause: str = ""  # What an unattended council ends with, if `sentence` also gives advice.


class Rules(Follower):
    """A protocol's state in one council, and the decisions that it makes from that state."""

    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        """Return the first state, and the charter as this protocol needs it.

        It runs again on every replay, and raises `Refused` if the charter does not suit the
        protocol.
        """
        return cls(), charter

    def evolve(self, council: Council, event: Event) -> None:
        """Update the protocol's state for an event, which the council has already applied."""

    @abstractmethod
    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Take a move, and return what to tell its author. An answer already fits its schema."""

    def settle(self, council: Council) -> None:
        """Record what follows from the command just decided, such as the next phase."""

    @abstractmethod
    def outcome(self, council: Council) -> Outcome | None:
        """Return the outcome if it has been reached, or else None."""

    @abstractmethod
    def cut_short(self, council: Council) -> Outcome:
        """Return an outcome that says where things stand, for a council that is ended now."""

    def answer_now(self, council: Council) -> Outcome:
        """Return the best that the council has, for one that must answer before it has finished."""
        return self.cut_short(council)

    @abstractmethod
    def due(self, council: Council) -> list[str]:
        """Return the conversations that want a turn.

        The engine drops those that are in a turn already or have failed.
        """

    @abstractmethod
    def brief(self, council: Council, conversation: str) -> Brief:
        """Return what this conversation's next call is made from."""

    def needs(self, council: Council) -> list[Need]:
        """Return what the operator must be told.

        With nothing running or due it should say why, or the engine reports a stall in general
        words.
        """
        return []

    def awaited(self, council: Council) -> int:
        """Return the event at which some seats began to wait for another, or 0 if none waits.

        The rules have no clock. If the wait grows long, the driver has `Overdue` recorded.
        """
        return 0

    def is_before_drafting(self, council: Council) -> bool:
        """Whether the wait that `awaited` names keeps the first revision from being started.

        The driver gives up such a wait once half of a deadline is gone.
        """
        return False

    def lacks_support(self, council: Council) -> str:
        """Say why the outcome's choice has too little behind it to pass a gate, or return ""."""
        return ""

    def audit(self, council: Council) -> list[str]:
        """Return a sentence for each fault of a replayed council that the engine cannot see."""
        return []


R = TypeVar("R", bound=Rules)


@dataclass(frozen=True)
class Presentation(Generic[R]):
    """How a protocol looks to people. It only reads the council and its `rules`."""

    rules: R

    def stage(self, council: Council) -> str:
        """Return a few words on the protocol's progress, for the card's status line."""
        return ""

    def doing(self, council: Council, member: Member) -> str:
        """Return the card's words for a seat that has no turn running."""
        return "waiting"

    def sections(self, council: Council) -> list[Section]:
        """Return the protocol's own sections for the card of an open council."""
        return []

    def final_actions(self, usual: list[Action]) -> list[Action]:
        """Return the buttons of a finished council, given those that it would usually have."""
        return usual

    def message(self, council: Council, entry: Entry) -> Message | None:
        """Return the message to post for an entry, or None to keep it for the transcript alone."""
        return as_message(council, entry)

    def in_transcript(self, council: Council, entry: Entry) -> Message:
        """Return how the transcript shows an entry for which no message was posted."""
        return as_message(council, entry)

    def document(self, council: Council) -> Json:
        """Return what this protocol adds to a council's JSON."""
        return {}


def as_message(council: Council, entry: Entry) -> Message:
    """Return the default message for an entry: under its author's name, and titled by its kind.

    A note from the bot has neither a speaker nor a title.
    """
    if entry.author == CODE:
        gone = "A note on a message that was withdrawn."
        text = gone if entry.kind == "withdrawn" else entry.text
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
        sections=(*view.sections({"Unresolved": entry.issue}), *_points_section(entry)),
        files=entry.files if entry.kind == "attachment" else (),
    )


def _points_section(entry: Entry) -> list[Section]:
    """Return the section that lists a post's points, the weightiest first, or [] if it has none.

    If there are many, its summary counts them by weight and gives only the first few, for a place
    that shows messages in short.
    """
    ranked = sorted(entry.listed_points, key=lambda point: WEIGHTS.index(point.weight))
    if not ranked:
        return []
    lines = [point.in_words for point in ranked]
    section = Section(title=POINTS, text=bullets(lines))
    if len(lines) <= POINTS_IN_SHORT:
        return [section]
    weights = Counter(point.weight for point in ranked)
    tally = listed(f"{number} {weight}" for weight, number in weights.items())
    first = bullets(lines[:POINTS_IN_SHORT])
    return [section.but(summary=f"{tally}. The first {POINTS_IN_SHORT}:\n{first}")]


@dataclass(frozen=True)
class Steering(Generic[R]):
    """What operators can do in one protocol. Like `Rules.decide`, it acts by `council.record`."""

    rules: R

    def frame(self, council: Council, brief: Brief) -> Brief | None:
        """Return the facilitator's brief as this protocol wants it, or None to skip framing."""
        return brief

    def hear(self, council: Council, entry: Entry) -> None:
        """React to an operator's entry, which has just been recorded."""

    def actions(self, council: Council) -> list[Action]:
        """Return the protocol's own buttons, as they are now."""
        return []

    def act(self, council: Council, act: Act) -> str:
        """Carry out one of `actions`, and return the reply for whoever pressed it, or ""."""
        raise NotImplementedError

    def handle_end(self, council: Council) -> bool:
        """Handle an operator's *End* in the protocol's own way, and return whether it did.

        If it returns False, the engine cuts the council short.
        """
        return False

    def may_retry(self, member: Member) -> bool:
        """Whether retrying or replacing this failed member could still change anything."""
        return True

    def may_excuse(self, member: Member) -> bool:
        """Whether the protocol can go on without this seat."""
        return True

    def next_round(self, council: Council, text: str) -> Charter:
        """Return the charter of a council that continues this finished one, with `text` to do."""
        ask = text or "Take the earlier outcome further, and settle what it left open."
        question = f"{ask}{titles.FOLLOWS_ON}{council.charter.question}"
        return council.charter.but(question=question, seats=tuple(m.seat for m in council.seats))


@dataclass(frozen=True)
class FollowUp:
    """A button on a finished council, and the charter that it makes from its form's values."""

    button: Action
    charter: Callable[[Council, Mapping[str, str]], Charter]


@dataclass(frozen=True, kw_only=True)
class Kind(Facts):
    """A protocol as it is registered: its facts, its name and its three classes.

    If a charter's options have the key `marker`, the council is of this kind, whatever its protocol
    is called.
    """

    name: str
    rules: type[Rules]
    steering: type[Steering[Any]] = Steering
    presentation: type[Presentation[Any]] = Presentation
    follow_up: FollowUp | None = None  # If set, this is the only way to open one.
    marker: str = ""
    own_options: Json | None = None  # Options that every charter of this kind is given.

    def charter_options(self, chosen: Json) -> Json:
        """Check a person's options against this kind's fields, and return them for a charter.

        A value may be in any case, and is returned as its field spells it. The kind's
        `own_options`, such as an Elenchus front end, are added. Raises `Refused` for an unknown
        option or value.
        """
        fields = {field.id: field for field in self.builder_fields}
        options = {}
        for key, value in chosen.items():
            if key not in fields:
                fix = f"It takes {listed(fields)}" if fields else "Leave it out"
                raise Refused(f"This kind of council takes no {key}. {fix}.")
            allowed = [option.value for option in fields[key].options]
            options[key] = choices.find(allowed, value) if allowed and value else value
            if value and options[key] is None:
                raise Refused(f"{key} must be {listed(allowed, 'or')}, not {value!r}.")
        return options | (self.own_options or {})


def rules_of(council: Council) -> Rules:
    """Return a council's rules with their full type, which the model layer cannot name."""
    assert isinstance(council.rules, Rules)
    return council.rules


def steering_of(council: Council) -> Steering[Any]:
    """Return the protocol's `Steering`, made around this council's rules."""
    assert isinstance(council.kind, Kind)
    return council.kind.steering(council.rules)


def presentation_of(council: Council) -> Presentation[Any]:
    """Return the protocol's `Presentation`, made around this council's rules."""
    assert isinstance(council.kind, Kind)
    return council.kind.presentation(council.rules)
