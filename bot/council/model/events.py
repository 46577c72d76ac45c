"""What can have happened to any council. Protocols add events of their own.

Events are stored under the name that each declares, and read back for ever. So never change that
name: add fields with defaults, or raise `version` and translate the older form in `upgrade`.
"""

from typing import Any, ClassVar, Literal

from bot.council.model.charter import Charter, Person, Seat, Upload
from bot.council.model.entries import Call, Citation, Entry, Outcome, Position, QuestionState
from bot.council.model.value import Json, Value
from bot.council.refusal import Refused

Ending = Literal["done", "unfinished", "lost", "failed"]

_BY_NAME: dict[str, type["Event"]] = {}


class Event(Value):
    version: ClassVar[int] = 1

    stored_as: ClassVar[str]

    def __init_subclass__(cls, *, name: str, was: str = "", **options: Any) -> None:
        """A protocol's own are named `protocol.Event`. `was` is what format 0001 called it."""
        super().__init_subclass__(**options)
        if ("." in name) == (cls.__module__ == __name__) or {name, was} & _BY_NAME.keys():
            raise TypeError(f"{name} is taken, or does not start with its protocol's name")
        cls.stored_as = name
        _BY_NAME.update(dict.fromkeys(filter(None, [name, was]), cls))

    @classmethod
    def upgrade(cls, version: int, body: Json) -> Json:
        return body


def revive(name: str, version: int, body: Json) -> Event:
    kind = _BY_NAME.get(name)
    if kind is None or version > kind.version:
        raise Refused("A newer version of Council wrote this council. Upgrade to open it.")
    return kind.model_validate(kind.upgrade(version, body))


class Opened(Event, name="Opened"):
    charter: Charter


class Said(Event, name="Said"):
    version = 3

    entry: Entry
    turn: int | None = None
    streamed: bool = False  # The response that holds it may yet be lost.
    closes_questions: bool = False  # Under version 1, any operator post closed them all.
    always_adds_turns: bool = False  # Up to version 2, files and notes of ours raised the cap too.

    @classmethod
    def upgrade(cls, version: int, body: Json) -> Json:
        if version < 2:
            body = body | {"closes_questions": True}
        if version < 3:
            body = body | {"always_adds_turns": True}
        return body


class Worked(Event, name="Worked"):
    """A calculation or a lookup."""

    entry: Entry
    conversation: str
    pages: int = 0  # Of its result. 0 in a log that did not record which of them were read.


class Cited(Event, name="Cited"):
    version = 2  # Under version 1 every citation was one that had been found.

    entry: int | None  # None: its move made no entry, and went into the outcome.
    cites: tuple[Citation, ...]


class FiguresFound(Event, name="FiguresFound"):
    found: dict[str, int]  # The entry that brought a file with each, or 0 for the folder.


class Missed(Event, name="Missed"):
    """Something that the seats could not read or use, for the outcome to say."""

    sentence: str
    is_gap: bool = False  # It leaves the outcome incomplete.


class ToolFailed(Event, name="ToolFailed"):
    """A server answered a lookup with an error. Only the first for each tool is recorded."""

    tool: str
    reason: str


class MessageSeen(Event, name="MessageSeen"):
    """The newest known state of an operator's message. With no `edition` it is deleted for good."""

    key: str
    edition: float | None
    digest: str = ""
    sources: tuple[str, ...] = ()


class Unheard(Event, name="Unheard"):
    """A colleague wrote in the place. Neither their words nor their name is stored."""

    key: str


class Withdrawn(Event, name="Withdrawn"):
    keys: tuple[str, ...]


class FileExpected(Event, name="FileExpected"):
    upload: Upload
    by: str
    key: str


class FileDone(Event, name="FileDone"):
    upload: int
    scopes: tuple[str, ...] = ()  # Others, whose text the council holds from now on.


class Locked(Event, name="Locked"):
    text: str
    draft: int | None  # The facilitator's entry. None: these are the operator's own words.


class Seated(Event, name="Seated"):
    """Someone takes a label. If it was held, the holder is replaced and this one starts afresh."""

    label: str
    seat: Seat
    votes: bool = True


class RosterChanged(Event, name="RosterChanged"):
    """Before any seat has started."""

    seats: tuple[Seat, ...]


class Excused(Event, name="Excused"):
    label: str


class Retried(Event, name="Retried"):
    label: str


class OperatorsChanged(Event, name="OperatorsChanged"):
    operators: tuple[Person, ...]


class TurnStarted(Event, name="TurnStarted"):
    conversation: str
    counted: bool


class CallStarted(Event, name="CallStarted"):
    """`usd` is its input, by estimate. That is what it costs unless a later event says more."""

    turn: int
    usd: float | None


class CallUnaffordable(Event, name="CallUnaffordable"):
    usd: float


class CallBroke(Event, name="CallBroke"):
    turn: int
    billed: bool
    usd: float  # For its output, by estimate.


class CallMade(Event, name="CallMade"):
    turn: int
    call: Call


class AnswerRefused(Event, name="AnswerRefused"):
    turn: int


class ResponseWasted(Event, name="ResponseWasted"):
    """Nothing came of a response. `in_a_row` counts those of its conversation, this one too."""

    conversation: str
    reason: str
    in_a_row: int


class SchemaImposed(Event, name="SchemaImposed"):
    """A seat wrote prose where a move was needed, and now gives its moves by JSON schema."""

    label: str


class TurnEnded(Event, name="TurnEnded"):
    """A `lost` or `failed` turn is given back to the budget."""

    turn: int
    conversation: str
    how: Ending


class Failed(Event, name="Failed"):
    conversation: str
    reason: str


class Proposed(Event, name="Proposed"):
    entry: int


class StanceTaken(Event, name="StanceTaken"):
    label: str
    conversation: str
    position: Position
    reason: str
    entry: int | None = None


class AgreementVoided(Event, name="AgreementVoided"):
    label: str


class QuestionsPassed(Event, name="QuestionsPassed"):
    """The operator goes on without an answer to any that is open."""


class QuestionChanged(Event, name="QuestionChanged"):
    number: int
    to: QuestionState
    text: str = ""
    entry: int = 0  # The operator's post that answers it.


class Overdue(Event, name="Overdue"):
    """What `Rules.awaited` named has taken too long."""


class Paused(Event, name="Paused"):
    cause: Literal["operator", "budget", "month", "place"]
    reason: str


class Resumed(Event, name="Resumed"):
    pass


class BudgetAdded(Event, name="BudgetAdded"):
    turns: int
    usd: float


class Held(Event, name="Held"):
    """It would close but cannot hear its operators; or, with `on` false, no longer so."""

    on: bool


class Told(Event, name="Told"):
    need: str


class Closed(Event, name="Closed"):
    outcome: Outcome
