"""The state of an Elenchus: its phase, its questions and answers, and what each round produced.

After an optional `roster` phase, an ask round goes through `seats`, `chairman` and `answers`. A
test round goes through `seats`, `chairman` and `check`, in which the chairman revises its own
synthesis. A cycle of rounds ends at the `gate`, which leads to `seats` again, or to `closing` and
then `closed`.
"""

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
    """Seats' items that the chairman found to ask the same, and that go under one number."""

    category: str
    items: tuple[int, ...]


class Advanced(ev.Event, name="elenchus.Advanced", was="Advanced"):
    """The inquiry moved to a phase. Moving to `seats` starts a new round."""

    phase: Phase
    round: int


class Contributed(ev.Event, name="elenchus.Contributed", was="Contributed"):
    """A seat finished its part of a round, with these entries."""

    label: str
    items: tuple[int, ...]
    bottom_line: int | None = None


class Clustered(ev.Event, name="elenchus.Clustered", was="Clustered"):
    """The chairman's groups of an ask round's items became numbered questions."""

    groups: tuple[Group, ...]


class Answered(ev.Event, name="elenchus.Answered", was="Answered"):
    """The operator answered a numbered question, in the message with this `key` if any."""

    number: int
    text: str
    key: str = ""
    entry: int | None = None  # A reply that held nothing but answers.


class ChairmanWrote(ev.Event, name="elenchus.ChairmanWrote", was="ChairmanWrote"):
    """The chairman wrote a test round's synthesis, or the closing document."""

    answer: Json


@dataclass(frozen=True)
class InquiryQuestion:
    """A numbered question to the operator, made of one or more seats' items."""

    number: int
    round: int
    category: str
    items: tuple[int, ...]
    words: str  # The text of its first item, without the front end's other fields.
    answer: str | None = None
    key: str = ""  # The message that answered it. Editing or deleting that reopens it.

    @property
    def is_unknown(self) -> bool:
        """Whether the operator's answer amounts to "I don't know"."""
        return self.answer is not None and numbered.is_unknown(self.answer)

    @property
    def is_open(self) -> bool:
        """Whether the question has no answer yet, or only "I don't know"."""
        return self.answer is None or self.is_unknown


@dataclass(frozen=True)
class Round:
    """One round as it went."""

    number: int
    plan: RoundPlan
    contributions: dict[str, Contributed]
    synthesis: Json = field(default_factory=dict)
    absent: tuple[str, ...] = ()  # The seats that brought nothing to it.

    @property
    def items(self) -> list[int]:
        """The entries of all the seats' questions or findings, in the order of the seats."""
        return [seq for _, brought in sorted(self.contributions.items()) for seq in brought.items]


@dataclass
class Inquiry(Forkable):
    """All that an Elenchus has asked, been told and found so far."""

    front_end: FrontEnd
    phase: Phase | None = None
    since: int = 0  # The event at which the phase began.
    rounds: list[Round] = field(default_factory=list)
    questions: dict[int, InquiryQuestion] = field(default_factory=dict)
    only_answers: set[int] = field(default_factory=set)  # Replies that held nothing but answers.
    closing: Json | None = None

    @property
    def current(self) -> Round:
        """The current round. There must be one."""
        return self.rounds[-1]

    @property
    def left(self) -> list[InquiryQuestion]:
        """The questions that have no answer at all, not even "I don't know"."""
        return [question for question in self.questions.values() if question.answer is None]

    @property
    def tested(self) -> list[Round]:
        """The test rounds for which the chairman has written a synthesis.

        In a test round the seats attack the operator's answers, and the synthesis sums up their
        findings.
        """
        return [round for round in self.rounds if round.synthesis]

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Track the phase, the rounds, and the questions with their answers, as events come.

        The `seats` phase starts a round, and the front end's plans for rounds repeat in a cycle.
        Seats that have brought nothing when the chairman starts are noted as absent. Each of the
        chairman's groups becomes a numbered question. An edited or deleted message loses the
        answers that it gave.
        """
        match event:
            case Advanced():
                self.phase = event.phase
                self.since = council.seq
                if event.phase == "seats":
                    rounds = self.front_end.rounds
                    plan = rounds[(event.round - 1) % len(rounds)]
                    self.rounds.append(Round(event.round, plan, contributions={}))
                elif event.phase == "chairman":
                    absent = [m for m in council.seats if m.label not in self.current.contributions]
                    self.rounds[-1] = replace(self.current, absent=tuple(map(str, absent)))
            case Contributed():
                contributions = self.current.contributions | {event.label: event}
                self.rounds[-1] = replace(self.current, contributions=contributions)
            case Clustered():
                for number, group in enumerate(event.groups, len(self.questions) + 1):
                    words = str(council.entries[group.items[0]].data["text"])
                    self.questions[number] = InquiryQuestion(
                        number, self.current.number, group.category, group.items, words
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
                self.rounds[-1] = replace(self.current, synthesis=event.answer)

    def _unanswer(self, keys: tuple[str, ...]) -> None:
        """Clear the answers that came in these messages, which were edited or withdrawn."""
        for number, question in self.questions.items():
            if question.key and question.key in keys:
                self.questions[number] = replace(question, answer=None, key="")

    def conversation(self, label: str) -> str:
        """Name a member's conversation for this round, so that each round starts afresh."""
        return f"{label}/{'closing' if self.phase == 'closing' else self.current.number}"

    def findings(self, council: Council, round: Round) -> dict[str, Entry]:
        """Return a test round's findings, by the ids that the chairman cites: A1, A2, B1."""
        return {
            f"{label}{nth}": council.entries[seq]
            for label, contribution in sorted(round.contributions.items())
            for nth, seq in enumerate(contribution.items, 1)
        }

    def uncited(self, council: Council, round: Round) -> list[str]:
        """Return the ids of the findings that the chairman's synthesis of a round left out."""
        synthesis = round.synthesis
        claims = [*synthesis.get("agreements", []), *synthesis.get("contradictions", [])]
        claims += [side for split in synthesis.get("dissent", []) for side in split["positions"]]
        cited = {id for claim in claims for id in claim["findings"]}
        return [id for id in self.findings(council, round) if id not in cited]

    def not_in_study_path(self) -> list[InquiryQuestion]:
        """Return the open questions for which the latest study path has no step.

        The study path is the part of the chairman's synthesis that tells the operator what to
        learn. Code adds a step for each of these questions, so that none is dropped.
        """
        steps = self.tested[-1].synthesis["study_path"] if self.tested else []
        covered = {step["about"] for step in steps}
        return [q for q in self.questions.values() if q.is_open and f"Q{q.number}" not in covered]
