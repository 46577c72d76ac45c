"""How one protocol looks to people: on the card, in the place and in JSON."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.council.entry import CODE, OPERATOR, Entry
from bot.council.rules import Rules
from bot.council.state import Council, Member
from bot.council.value import Json
from bot.council.view import Action, Message, Section, Speaker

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
