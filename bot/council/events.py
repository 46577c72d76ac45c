"""What can have happened to any council. Protocols add events of their own.

Events are stored by class name and version, and read back for ever. So never rename one: add
fields with defaults, or raise `version` and translate the older form in `upgrade`.
"""

from typing import Any, ClassVar, Literal

from bot.council.charter import Charter, Person, Seat, Upload
from bot.council.entry import Call, Entry, Outcome, Position
from bot.council.value import Json, Refused, Value

Ending = Literal["done", "unfinished", "lost", "failed"]

_BY_NAME: dict[str, type["Event"]] = {}


class Event(Value):
    version: ClassVar[int] = 1

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        assert cls.__name__ not in _BY_NAME, f"two events are called {cls.__name__}"
        _BY_NAME[cls.__name__] = cls

    @classmethod
    def upgrade(cls, version: int, body: Json) -> Json:
        return body


def revive(name: str, version: int, body: Json) -> Event:
    kind = _BY_NAME.get(name)
    if kind is None or version > kind.version:
        raise Refused("A newer version of Council wrote this council. Upgrade to open it.")
    return kind.model_validate(kind.upgrade(version, body))


class Opened(Event):
    charter: Charter


class Said(Event):
    entry: Entry
    turn: int | None = None
    streamed: bool = False  # The response that holds it may yet be lost.


class MessageSeen(Event):
    """The newest known state of an operator's message. With no `edition` it is deleted for good."""

    key: str
    edition: float | None
    digest: str = ""
    sources: tuple[str, ...] = ()


class Withdrawn(Event):
    keys: tuple[str, ...]


class FileExpected(Event):
    upload: Upload
    by: str
    key: str


class FileDone(Event):
    upload: int


class Locked(Event):
    text: str
    draft: int | None  # The facilitator's entry. None: these are the operator's own words.


class Seated(Event):
    """Someone takes a label. If it was held, the holder is replaced and this one starts afresh."""

    label: str
    seat: Seat
    votes: bool = True


class RosterChanged(Event):
    """Before any seat has started."""

    seats: tuple[Seat, ...]


class Excused(Event):
    label: str


class Retried(Event):
    label: str


class OperatorsChanged(Event):
    operators: tuple[Person, ...]


class TurnStarted(Event):
    conversation: str
    counted: bool


class CallStarted(Event):
    """`usd` is its input, by estimate. That is what it costs unless a later event says more."""

    turn: int
    usd: float | None


class CallUnaffordable(Event):
    usd: float


class CallBroke(Event):
    turn: int
    billed: bool
    usd: float  # For its output, by estimate.


class CallMade(Event):
    turn: int
    call: Call


class AnswerRefused(Event):
    turn: int


class TurnEnded(Event):
    """A `lost` or `failed` turn is given back to the budget."""

    turn: int
    conversation: str
    how: Ending


class Failed(Event):
    conversation: str
    reason: str


class Proposed(Event):
    entry: int


class StanceTaken(Event):
    label: str
    conversation: str
    position: Position
    reason: str
    entry: int | None = None


class AgreementVoided(Event):
    label: str


class QuestionsPassed(Event):
    """The operator pressed *Go on without*."""


class Paused(Event):
    cause: Literal["operator", "budget", "month", "place"]
    reason: str


class Resumed(Event):
    pass


class BudgetAdded(Event):
    turns: int
    usd: float


class Held(Event):
    """It would close but cannot hear its operators; or, with `on` false, no longer so."""

    on: bool


class Told(Event):
    need: str


class Closed(Event):
    outcome: Outcome
