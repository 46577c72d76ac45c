"""Explain: one seat of a finished council answers a question from its record.

It is an aside: it posts in that council's place and changes nothing of its outcome. This is the
shortest protocol, and a good one to copy.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.council.model import events as ev
from bot.council.model import schema, view
from bot.council.model.charter import PRESETS, Charter
from bot.council.model.commands import Move
from bot.council.model.entries import Entry, Outcome
from bot.council.model.state import Council, Member, Turn
from bot.council.model.view import Action, Field, Message
from bot.council.refusal import Refused
from bot.council.rules import roster
from bot.council.rules.protocol import Brief, FollowUp, Kind, Presentation, Rules, one_shot

SEAT = "A"
ANSWER = schema.record(answer=schema.text())


@dataclass
class Explain(Rules):
    """The rules of an aside in which one seat gives one answer."""

    answer: int | None = None  # The entry that answers the question, once there is one.

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Keep an explanation as the answer only if its seat had been sent all that operators gave.

        Any other entry clears the answer, so that the seat is asked again.
        """
        if isinstance(event, ev.Said):
            is_informed = council.operator_entries <= council.conversation(SEAT).delivered
            self.answer = council.seq if event.entry.kind == "explanation" and is_informed else None

    def due(self, council: Council) -> list[str]:
        """Return the one seat, until it has answered."""
        return [] if self.answer else [SEAT]

    def brief(self, council: Council, conversation: str) -> Brief:
        """Ask the seat for one answer from the record.

        The finished council's outcome and transcript came as entries from the operator. The option
        `was` tells the seat which label it had there, unless it is a replacement.
        """
        record = [entry.seq for entry in council.entries.values() if entry.is_by_a_person]
        is_replaced = council.members[SEAT].since > 0
        facts = {"was": "" if is_replaced else council.charter.options["was"]}
        return one_shot("explain/system.md", "explain/task.md", ANSWER, record, facts)

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Record the seat's answer as its explanation."""
        council.say(turn, "explanation", move.arguments["answer"])
        return "Recorded."

    def outcome(self, council: Council) -> Outcome | None:
        """Return the explanation, marked as one model's reading, or None if there is none yet."""
        if self.answer is None:
            return None
        what = (
            f"{council.members[SEAT].seat.name} wrote this alone, from the record. No other seat "
            f"has seen it, and the outcome of council {council.charter.parent} stands as it was."
        )
        return Outcome(
            kind="explanation",
            headline="One model's reading, not the council's",
            text=council.entries[self.answer].text,
            sections=view.sections({"What this is": what}),
        )

    def cut_short(self, council: Council) -> Outcome:
        """Return an outcome that says only that the seat had not answered."""
        return Outcome(kind="ended", headline="Ended with no answer")


class ExplainPresentation(Presentation[Explain]):
    def stage(self, council: Council) -> str:
        """Say on the card which council is being asked about."""
        return f"about council {council.charter.parent}"

    def doing(self, council: Council, member: Member) -> str:
        """Say on the card whether the seat has answered."""
        return "answered" if self.rules.answer else "waiting"

    def message(self, council: Council, entry: Entry) -> Message | None:
        """Post every entry but the explanation, which the outcome shows."""
        return None if entry.kind == "explanation" else super().message(council, entry)


def _charter(earlier: Council, values: Mapping[str, str]) -> Charter:
    """Return the charter of an aside in which one seat of a finished council answers a question.

    `values` are those of the form: the question as `text`, and perhaps a `seat`. That seat fills
    every role, and the option `was` keeps its earlier label.
    """
    member = _seat_to_ask(earlier, values.get("seat", "").strip())
    return earlier.charter.but(
        protocol="explain",
        question=values.get("text", "").strip(),
        seats=(member.seat,),
        facilitator=member.seat,
        chairman=member.seat,
        budget=PRESETS["quick"].pooled(1),
        options={"was": member.label},
    )


def _seat_to_ask(earlier: Council, name: str) -> Member:
    """Return the seat that is to explain a finished council.

    Unless one is named, it is the author of the last revision, or else the first seat that did not
    fail.
    """
    if not earlier.seats:
        raise Refused(
            f"No seat sat in council {earlier.id}, so there is none to ask. "
            "Continue it to convene a council."
        )
    if name:
        member = roster.find(earlier, name)
        if member not in earlier.seats:
            raise Refused(f"The {member.label} is not a seat. Name one by its letter.")
        return member
    author = earlier.revision.entry.author if earlier.revision else ""
    return min(earlier.seats, key=lambda m: (bool(earlier.failure(m.label)), m.label != author))


BUTTON = Action(
    id="explain",
    label="Ask about this",
    opens=True,
    fields=(
        Field(id="text", label="Your question", kind="paragraph"),
        Field(id="seat", label="Seat", hint="Its letter or its name.", optional=True),
    ),
)
EXPLAIN = Kind(
    name="explain",
    rules=Explain,
    presentation=ExplainPresentation,
    follow_up=FollowUp(BUTTON, _charter),
    caps_turns=False,
    is_aside=True,
)
