"""The record of an Elenchus: its questions, the answers, and what each round produced."""

from dataclasses import dataclass, field, replace
from typing import Literal

from bot.council.model import events as ev
from bot.council.model.entries import Entry
from bot.council.model.state import Council
from bot.council.model.value import Forkable, Json, Value
from bot.council.protocols.elenchus.front_end import FrontEnd, RoundPlan
from bot.council.text import numbered

Phase = Literal["roster", "seats", "chairman", "check", "answers", "gate", "closing", "closed"]


class Group(Value):
    """Items that go under one number."""

    category: str
    items: tuple[int, ...]


class Advanced(ev.Event, name="elenchus.Advanced", was="Advanced"):
    phase: Phase
    round: int


class Contributed(ev.Event, name="elenchus.Contributed", was="Contributed"):
    label: str
    items: tuple[int, ...]
    bottom_line: int | None = None


class Clustered(ev.Event, name="elenchus.Clustered", was="Clustered"):
    groups: tuple[Group, ...]


class Answered(ev.Event, name="elenchus.Answered", was="Answered"):
    number: int
    text: str
    key: str = ""
    entry: int | None = None  # A reply that held nothing but answers.


class ChairmanWrote(ev.Event, name="elenchus.ChairmanWrote", was="ChairmanWrote"):
    answer: Json


@dataclass(frozen=True)
class InquiryQuestion:
    number: int
    round: int
    category: str
    items: tuple[int, ...]
    words: str  # Those of its first item, without the front end's other fields.
    answer: str | None = None
    key: str = ""

    @property
    def is_unknown(self) -> bool:
        return self.answer is not None and numbered.is_unknown(self.answer)

    @property
    def is_open(self) -> bool:
        return self.answer is None or self.is_unknown


@dataclass(frozen=True)
class Round:
    """One round as it went."""

    number: int
    plan: RoundPlan
    contributions: dict[str, Contributed]
    synthesis: Json = field(default_factory=dict)
    absent: tuple[str, ...] = ()

    @property
    def items(self) -> list[int]:
        return [seq for _, each in sorted(self.contributions.items()) for seq in each.items]


@dataclass
class Inquiry(Forkable):
    front_end: FrontEnd
    phase: Phase | None = None
    since: int = 0
    rounds: list[Round] = field(default_factory=list)
    questions: dict[int, InquiryQuestion] = field(default_factory=dict)
    only_answers: set[int] = field(default_factory=set)
    closing: Json | None = None

    @property
    def now(self) -> Round:
        return self.rounds[-1]

    @property
    def left(self) -> list[InquiryQuestion]:
        return [question for question in self.questions.values() if question.answer is None]

    @property
    def tested(self) -> list[Round]:
        return [round for round in self.rounds if round.synthesis]

    def evolve(self, council: Council, event: ev.Event) -> None:
        match event:
            case Advanced():
                self.phase, self.since = event.phase, council.seq
                if event.phase == "seats":
                    rounds = self.front_end.rounds
                    plan = rounds[(event.round - 1) % len(rounds)]
                    self.rounds.append(Round(event.round, plan, {}))
                elif event.phase == "chairman":
                    absent = [m for m in council.seats if m.label not in self.now.contributions]
                    self.rounds[-1] = replace(self.now, absent=tuple(map(str, absent)))
            case Contributed():
                contributions = self.now.contributions | {event.label: event}
                self.rounds[-1] = replace(self.now, contributions=contributions)
            case Clustered():
                for number, group in enumerate(event.groups, len(self.questions) + 1):
                    words = str(council.entries[group.items[0]].data["text"])
                    self.questions[number] = InquiryQuestion(
                        number, self.now.number, group.category, group.items, words
                    )
            case Answered(number=number):
                question = self.questions[number]
                self.questions[number] = replace(question, answer=event.text, key=event.key)
                self.only_answers |= {event.entry} if event.entry else set()
            case ev.Withdrawn():
                self._unanswer(event.keys)
            case ev.Said(entry=entry) if entry.kind == "correction":
                self._unanswer((entry.key,))
            case ChairmanWrote() if self.phase == "closing":
                self.closing = event.answer
            case ChairmanWrote():
                self.rounds[-1] = replace(self.now, synthesis=event.answer)

    def _unanswer(self, keys: tuple[str, ...]) -> None:
        for number, question in self.questions.items():
            if question.key and question.key in keys:
                self.questions[number] = replace(question, answer=None, key="")

    def conversation(self, label: str) -> str:
        return f"{label}/{'closing' if self.phase == 'closing' else self.now.number}"

    def findings(self, council: Council, round: Round) -> dict[str, Entry]:
        """A test round's items, by the ids that the chairman cites: A1, A2, B1."""
        return {
            f"{label}{nth}": council.entries[seq]
            for label, contribution in sorted(round.contributions.items())
            for nth, seq in enumerate(contribution.items, 1)
        }

    def uncited(self, council: Council, round: Round) -> list[str]:
        synthesis = round.synthesis
        positions = [each for split in synthesis.get("dissent", []) for each in split["positions"]]
        points = [
            *synthesis.get("agreements", []),
            *synthesis.get("contradictions", []),
            *positions,
        ]
        cited = {id for point in points for id in point["findings"]}
        return [id for id in self.findings(council, round) if id not in cited]

    def without_a_step(self) -> list[InquiryQuestion]:
        steps = self.tested[-1].synthesis["study_path"] if self.tested else []
        covered = {step["about"] for step in steps}
        return [q for q in self.questions.values() if q.is_open and f"Q{q.number}" not in covered]
