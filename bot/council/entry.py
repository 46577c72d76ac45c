"""What a council's record is made of."""

from typing import Literal

from bot.council.charter import File
from bot.council.value import Json, Value
from bot.council.view import Section

OPERATOR, FACILITATOR, CHAIRMAN = "operator", "facilitator", "chairman"
CODE = "council"  # The author of a note to people, which no seat is sent.
THE_OBJECTIVE = 0  # In place of an entry's number.
OBJECTIVE_PAGES = "(objective)"  # What `read` calls it, and what its pages are counted under.
FOLDER_PAGES = "folder:"  # Before a path, for the same.
CONTEXT_FILE = "context:file"  # The key of the entry that holds a scope's context file.

Position = Literal["agree", "reserve", "object", "abstain"]


def key_within(key: str, source: str) -> str:
    """Of a file or a link that a message brought, or that such a link brought in turn."""
    return f"{key}#{source}"


def sources_in(key: str) -> list[str]:
    """The message's own key, and then each source on the way."""
    return key.split("#")


def message_of(key: str) -> str:
    return sources_in(key)[0]


class Citation(Value):
    """A quotation that a seat gave for a claim, and what code made of it.

    Only one that is `found` is a source, and its `quote` is then the source's own passage. One
    that is `not_found` keeps the seat's wording. `seat` means that it leads to a seat's own words.
    """

    source: str
    quote: str
    where: str = ""
    status: Literal["found", "not_found", "seat"] = "found"
    sha256: str = ""  # Of a file's text.
    entry: int = 0  # The one cited, or that brought the file. 0: a file in the folder.


class Entry(Value):
    """One thing said. Its `seq` is that of the event that said it."""

    kind: str
    author: str  # A seat's letter or a role. Evidence counts as the operator's.
    text: str = ""
    name: str = ""  # The seat's or the person's name, or where evidence comes from.
    to: tuple[str, ...] = ()
    issue: str = ""
    excerpt: str = ""  # If set, it is sent and posted in place of `text`, which is there to read.
    files: tuple[File, ...] = ()
    about: int | None = None  # An earlier entry.
    revision: int | None = None
    choice: str = ""  # Of an opening, a proposal or an advice.
    key: str = ""  # The message that brought it, by which it can be withdrawn.
    alias: str = ""  # In a brief: all that its reader may know of where it came from.
    data: Json = {}
    citations: tuple[Citation, ...] = ()
    # What a seat typed to get it: code or arguments. Its figures have no source in `text`.
    input: str = ""
    rests_on: tuple[int, ...] = ()  # Entries with which it is withdrawn.
    seq: int = 0

    @property
    def words(self) -> str:
        if self.input and self.author != OPERATOR:
            return f"{self.text}\n\nThat is the result of:\n{self.input}"
        return f"{self.text}\n{self.issue}".strip()

    @property
    def cites(self) -> tuple[Citation, ...]:
        """Its citations that were found."""
        return tuple(cite for cite in self.citations if cite.status == "found")

    @property
    def unfound(self) -> tuple[Citation, ...]:
        return tuple(cite for cite in self.citations if cite.status == "not_found")

    @property
    def public_text(self) -> str:
        """Its text as people are shown it. A scope's context file is for the seats alone."""
        if self.key == CONTEXT_FILE and self.text:
            return "The seats were given this file. It is not shown here."
        return self.text

    @property
    def sent(self) -> str:
        return self.excerpt or self.text

    def withdrawn(self) -> "Entry":
        return self.but(kind="withdrawn", text="", excerpt="", input="", files=())

    @property
    def page_key(self) -> str:
        """What its pages are counted under, as a file's are under its hash."""
        return f"entry {self.seq}"


QuestionState = Literal["open", "answered", "dismissed"]


class Question(Value):
    """One that a seat has put to the operator."""

    number: int
    entry: int
    state: QuestionState = "open"
    answer: str = ""
    answer_entry: int = 0  # If that is withdrawn, the question is open again.


class Call(Value):
    """The proof of one model call: what its request carried, and what the provider said of it."""

    request_sha256: str
    response_id: str
    carried: tuple[int, ...] = ()  # Entries, beyond those of the conversation's earlier calls.
    skipped: tuple[int, ...] = ()  # Entries that were only listed, for want of room.
    in_part: tuple[int, ...] = ()  # Those that it must have, and could be sent only in part.
    pages: tuple[tuple[str, int], ...] = ()  # Of files, by hash.
    page_counts: dict[str, int] = {}  # How many pages there are, of each folder file among those.
    afresh: bool = False  # The conversation starts, or is rebuilt, with this call.
    cut: bool = False  # The prompt was cut or declined, so nothing was delivered.
    input_tokens: int | None = None  # None: the server reports no usage.
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = None
    links: tuple[str, ...] = ()
    setup: str = ""  # The hash of its system prompt and tools.
    layout: str = ""  # Token counts can be compared only between calls that share this.


class Outcome(Value):
    kind: str
    headline: str
    text: str = ""
    revision: int | None = None
    choice: str = ""
    why: str = ""  # An unattended council ended where it would have waited, for this reason.
    sections: tuple[Section, ...] = ()
    files: tuple[File, ...] = ()
    documents: dict[str, str] = {}  # Files that code wrote, by name.
    data: Json = {}
    unsourced: tuple[str, ...] = ()  # Figures of `text`. The engine fills it in.
    concluded: bool = True  # False if the operator cut it short.
