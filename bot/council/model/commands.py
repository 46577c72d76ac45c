"""Everything that can be asked of a council. Facts from outside arrive inside these."""

from dataclasses import dataclass, field

from bot.council.model.charter import Charter, File, Person, Quote, Upload
from bot.council.model.entries import Call, Citation, Entry
from bot.council.model.value import Json


@dataclass(frozen=True)
class Open:
    charter: Charter
    quotes: tuple[Quote, ...] = ()
    uploads: tuple[Upload, ...] = ()
    files: tuple[File, ...] = ()  # Already read.
    unreadable: tuple[str, ...] = ()  # A sentence for each file that could not be read.
    lock: bool = False
    file_keys: dict[str, str] = field(default_factory=dict)  # `Entry.key`, by a file's name.


@dataclass(frozen=True)
class Post:
    """An operator's message, or a later state of it. For one `key` the highest `version` wins."""

    by: Person
    key: str
    text: str
    version: float = 0
    quotes: tuple[Quote, ...] = ()
    uploads: tuple[Upload, ...] = ()


@dataclass(frozen=True)
class CountUnheard:
    """A colleague's message, or a later state of it."""

    key: str
    version: float = 0


@dataclass(frozen=True)
class Withdraw:
    """The message with this key is deleted, or has become an aside as of `version`."""

    key: str
    version: float | None = None


@dataclass(frozen=True)
class Act:
    """A button or a form. `seq` is where the council stood in what the person was looking at."""

    by: Person
    action: str
    values: dict[str, str] = field(default_factory=dict)
    seq: int | None = None
    admin: bool = False


@dataclass(frozen=True)
class FinishReading:
    upload: int
    file: File | None = None
    problem: str = ""
    more: tuple[File, ...] = ()  # That the same upload held.
    unreadable: tuple[str, ...] = ()  # A sentence for each part of it that could not be read.
    most: int = 0  # Files that the council may hold, which is what limits `more`.


@dataclass(frozen=True)
class FinishLink:
    """A link led to messages, and perhaps to their files, which are read next."""

    upload: int
    quotes: tuple[Quote, ...]
    uploads: tuple[Upload, ...] = ()
    scopes: tuple[str, ...] = ()  # Others, whose text this is.


@dataclass(frozen=True)
class StartTurns:
    """Start what is due, unless `out_of_money` says why no council may."""

    out_of_money: str = ""


@dataclass(frozen=True)
class MonthLeft:
    left: float  # Under the tightest of the monthly caps, with every call in flight counted.
    sentence: str


@dataclass(frozen=True)
class StartCall:
    """Asks leave to send a request. The committer fills in `month` and `barred`."""

    turn: int
    written_at: int  # The council's seq when the request was written.
    afresh: bool
    usd: float | None  # What its input will cost, by estimate.
    month: MonthLeft | None = None
    barred: str = ""  # Why its seat may no longer see this council.


@dataclass(frozen=True)
class BreakCall:
    """A call gave no response. `usd` is the estimate for what it had written by then."""

    turn: int
    billed: bool
    usd: float = 0


@dataclass(frozen=True)
class Move:
    """A tool call, or with the name `answer` a one-shot answer. Only a post comes by itself."""

    turn: int
    name: str
    arguments: Json
    streamed: bool = False  # Its response has not ended yet.
    file: File | None = None  # What `attach` stored.
    work: Entry | None = None  # A calculation or a lookup. No protocol is asked about it.
    cites: tuple[Citation, ...] = ()  # Already looked for in their sources.
    remark: str = ""  # What its author is told of those, whatever becomes of the move.
    faults: str = ""  # What the scope's check command said against it.
    refusal: str = ""  # Why it could not even be put to the protocol.


@dataclass(frozen=True)
class Respond:
    """A whole response: the proof of its call, and the moves that waited for that.

    The last four fields tell of the rest of it, so that the engine can judge if it was wasted.
    """

    turn: int
    call: Call | None
    moves: tuple[Move, ...] = ()
    is_cut: bool = False  # It would have gone on.
    figures: dict[str, int] = field(default_factory=dict)  # As `FiguresFound` has them.
    read_or_posted: bool = False  # It read something, or a post took effect while it streamed.
    streamed_refusal: str = ""
    is_repeat: bool = False  # It only made calls that its conversation had made before.
    is_prose: bool = False  # It had words, and neither a tool call nor a JSON answer.


@dataclass(frozen=True)
class EndTurn:
    turn: int
    unfinished: bool = False  # It used all its calls, and goes on in a new turn.


@dataclass(frozen=True)
class FailTurn:
    turn: int
    reason: str


@dataclass(frozen=True)
class Recover:
    """A driver has taken the council, so no earlier turn is running."""


@dataclass(frozen=True)
class StopWaiting:
    """The driver's clock has run out on what `Rules.awaited` named."""

    awaited: int


@dataclass(frozen=True)
class LosePlace:
    reason: str


@dataclass(frozen=True)
class Miss:
    """Put on record that something could not be read or used. A sentence is kept only once."""

    sentence: str
    is_gap: bool = False  # It leaves the outcome incomplete.


@dataclass(frozen=True)
class FailTool:
    """A server answered a lookup with an error."""

    tool: str
    reason: str


@dataclass(frozen=True)
class Settle:
    """Nothing new, except that the council may be able to hear its operators again."""


Command = (
    Open
    | Post
    | CountUnheard
    | Withdraw
    | Act
    | FinishReading
    | FinishLink
    | StartTurns
    | StartCall
    | BreakCall
    | Respond
    | Move
    | EndTurn
    | FailTurn
    | Recover
    | StopWaiting
    | LosePlace
    | Miss
    | FailTool
    | Settle
)
