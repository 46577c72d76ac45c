"""The chair: seat A calls the others one at a time, and then all vote on its synthesis.

Every turn is one JSON answer. The chair may call a seat, ask one for a challenge, start a temporary
worker, or write the synthesis, which is the only revision. If it has asked for no challenge by
then, code sends its draft to a challenger first. Code also names the outcome from the votes, so the
chair cannot claim more support than it has.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from bot.council.model import events as ev
from bot.council.model import schema, view
from bot.council.model.commands import Act, Move
from bot.council.model.entries import Entry, Outcome
from bot.council.model.state import Council, Member, Turn
from bot.council.model.value import Json
from bot.council.model.view import Action, Field, Message
from bot.council.rules import leading, moves, positions
from bot.council.rules.protocol import (
    Brief,
    Kind,
    Presentation,
    Rules,
    Steering,
    as_message,
    one_shot,
)
from bot.council.text.wording import listed

CHAIR = "A"
MOST_WORKERS = 3
RULE = Action(
    id="rule", label="Rule", fields=(Field(id="text", label="Decision", kind="paragraph"),)
)
Task = Literal["speak", "challenge", "work"]
ANSWERS = {
    "speak": schema.record(text=schema.text()),
    "work": schema.record(text=schema.text()),
    "challenge": schema.record(text=schema.text(), issue=schema.text(required=False)),
    "vote": schema.record(
        reason=schema.text(), position=schema.one_of(["agree", "reserve", "object", "abstain"])
    ),
}


@dataclass(frozen=True)
class Tally:
    """The facts from which a chaired council's outcome is named."""

    ruled: bool
    challenged: bool
    seats: int
    agree: int
    reserve: int


# Each kind of outcome, with its test and its headline. The first that fits is taken.
OUTCOMES: dict[str, tuple[Callable[[Tally], bool], str]] = {
    "operator_decision": (lambda t: t.ruled, "The operator's own decision"),
    "challenge_unavailable": (lambda t: not t.challenged, "Untested: no challenge was delivered"),
    "unanimous": (lambda t: t.agree == t.seats, "All {seats} voting seats agreed"),
    "consensus_with_reservations": (
        lambda t: t.agree + t.reserve == t.seats,
        "{agree} of {seats} agreed, and {reserve} with a reservation",
    ),
    "majority": (
        lambda t: (t.agree + t.reserve) * 2 > t.seats,
        "A majority only: {agree} of {seats} agreed, and {reserve} with a reservation",
    ),
    "no_consensus": (lambda t: True, "No consensus"),
}


class FloorGiven(ev.Event, name="chair.FloorGiven", was="FloorGiven"):
    """A member was called on for a task. With no label, the floor goes back to the chair."""

    label: str = ""
    task: Task = "speak"


class Ruled(ev.Event, name="chair.Ruled", was="Ruled"):
    """The operator decided the question in their own words."""

    text: str


@dataclass
class Chair(Rules):
    """The rules of a council in which seat A decides who speaks."""

    floor: FloorGiven | None = None  # Who has been called, and for what. None: the chair's turn.
    challenge_asked: bool = False
    challenged: bool = False  # The chair had been sent a challenge when it wrote its synthesis.
    ruling: str = ""  # The operator's own decision, which ends the council.

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Track who has the floor, any ruling, and whether the synthesis faced a challenge.

        `floor` is the member that the chair has called on, or None while it is the chair's turn.
        The synthesis, which is the only revision, faced a challenge if the chair had been sent one.
        """
        match event:
            case FloorGiven():
                self.floor = event if event.label else None
                self.challenge_asked |= event.task == "challenge"
            case ev.Proposed():
                read = map(council.entries.__getitem__, council.conversation(CHAIR).delivered)
                self.challenged = any(entry.kind == "challenge" for entry in read)
            case Ruled():
                self.ruling = event.text

    def settle(self, council: Council) -> None:
        """Give the floor back to the chair if the member called has failed.

        `FloorGiven` with no label does that. A temporary worker, which has no vote, is also
        excused, so that its failure does not wait for the operator.
        """
        if self.floor and council.failure(self.floor.label):
            if not council.members[self.floor.label].votes:
                council.record(ev.Excused(label=self.floor.label))
            council.record(FloorGiven())

    def due(self, council: Council) -> list[str]:
        """Return whoever has the floor or, after the synthesis, the seats that have yet to vote.

        The chair has the floor whenever nobody else has been called on. A seat whose vote is not
        informed votes again. Once the operator has ruled, nobody is due.
        """
        if self.ruling:
            return []
        if council.revision:
            return [m.label for m in council.seated if not positions.is_informed(council, m.label)]
        return [self.floor.label if self.floor else CHAIR]

    def _task_of(self, council: Council, label: str) -> str:
        """Return what a member is to do now: "chair", "vote", or the task that it was given."""
        if council.revision:
            return "vote"
        return self.floor.task if self.floor and label != CHAIR else "chair"

    def _callable_seats(self, council: Council) -> list[str]:
        """Return the seats that the chair can call on: the others that have not failed."""
        return [k for k in council.seated_labels if k != CHAIR and not council.failure(k)]

    def _worker_count(self, council: Council) -> int:
        """Count the temporary workers that the chair has started."""
        return sum(label.startswith("worker") for label in council.members)

    def brief(self, council: Council, conversation: str) -> Brief:
        """Ask a member for one answer to its task.

        The chair's schema offers only the actions that are possible now, and it is told which seats
        have not spoken. Nobody sees the votes, and a worker sees only what people gave and what was
        addressed to it. The last two entries are essential, since they hold what the member is
        asked.
        """
        task = self._task_of(council, conversation)
        others = self._callable_seats(council)
        is_possible = {
            "call": others,
            "challenge": others,
            "worker": self._worker_count(council) < MOST_WORKERS,
        }
        actions = [*(action for action in is_possible if is_possible[action]), "synthesis"]
        chairs_schema = schema.record(
            action=schema.one_of(actions), seat=schema.one_of(others or [CHAIR]), text=schema.text()
        )
        entries = [
            entry
            for entry in council.entries.values()
            if entry.kind not in ("objective", *moves.STANCE_ENTRIES.values())
            and (task != "work" or entry.is_by_a_person or conversation in entry.to)
        ]
        spoke = {entry.author for entry in entries}
        facts = {"task": task, "chair": CHAIR, "unheard": [k for k in others if k not in spoke]}
        shows = [entry.seq for entry in entries]
        wanted = ANSWERS.get(task, chairs_schema)
        brief = one_shot("chair/system.md", "chair/task.md", wanted, shows, facts)
        return replace(brief, essential=positions.must_read(council) | {*shows[-2:]})

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Record the chair's next step, a vote, or a speech, which hands the floor back.

        A vote is on the chair's synthesis, which is the only revision. A speech that names an
        `issue` is a challenge.
        """
        answer = move.arguments
        task = self._task_of(council, turn.actor)
        if task == "chair":
            self._apply_chairs_answer(council, turn, answer)
        elif task == "vote":
            position = answer["position"]
            moves.take_stance(council, turn, revision=1, position=position, why=answer["reason"])
        else:
            issue = answer.get("issue", "").strip()
            council.say(turn, "challenge" if issue else "finding", answer["text"], issue=issue)
            council.record(FloorGiven())
        return "Recorded."

    def _apply_chairs_answer(self, council: Council, turn: Turn, answer: Json) -> None:
        """Carry out the chair's answer: call a seat, start a worker, or propose the synthesis.

        The chair may also ask a seat for a challenge. If it writes its synthesis before it has
        asked for any, that text is not proposed: it goes to the named seat as a draft to challenge.
        A worker runs on the facilitator's model, and has no vote.
        """
        action = answer["action"]
        label = answer["seat"]
        text = answer["text"]
        if action == "synthesis":
            if self.challenge_asked or not self._callable_seats(council):
                moves.propose(council, turn, text)
                return
            action = "draft"
        elif action == "worker":
            label = f"worker{self._worker_count(council) + 1}"
            council.record(ev.Seated(label=label, seat=council.charter.facilitator, votes=False))
        council.say(turn, "draft" if action == "draft" else "question", text, to=(label,))
        tasks: dict[str, Task] = {"call": "speak", "worker": "work"}
        council.record(FloorGiven(label=label, task=tasks.get(action, "challenge")))

    def outcome(self, council: Council) -> Outcome | None:
        """Name the outcome once all have voted or the operator has ruled, or else return None.

        The outcome's kind and headline are the first in `OUTCOMES` that the votes fit. The chair's
        synthesis is the answer only if a majority agreed or had a mere reservation, and the
        operator has not ruled. Where all agreed, the headline says so, and their stances are only a
        detail.
        """
        has_failure = any(map(council.failure, council.seated_labels))
        if not self.ruling and (not council.revision or self.due(council) or has_failure):
            return None
        votes = [stance.position for m in council.seated if (stance := council.stance(m.label))]
        tally = Tally(
            ruled=bool(self.ruling),
            challenged=self.challenged,
            seats=len(council.seated),
            agree=votes.count("agree"),
            reserve=votes.count("reserve"),
        )
        kind = next(kind for kind, (fits, _) in OUTCOMES.items() if fits(tally))
        headline = OUTCOMES[kind][1].format(**vars(tally))
        if excused := positions.excused(council):
            headline = f"{headline}; {excused}"
            if kind == "unanimous":
                kind = "agreed_with_excused"
                headline = positions.agreed_headline(council)
        synthesis = council.revisions[0].entry.text if council.revision else ""
        has_majority = not self.ruling and OUTCOMES["majority"][0](tally)
        otherwise = self.ruling or "Too few seats backed the chair's synthesis."
        text = synthesis if has_majority else otherwise
        notes = {
            "The chair's synthesis, which was not adopted": "" if has_majority else synthesis,
            "Not heard before the vote": listed(map(str, _seats_never_heard(council))),
        }
        stances = positions.stances_section(council).but(is_detail=kind == "unanimous")
        sections = (stances, *view.sections(notes))
        number = 1 if has_majority else None
        return Outcome(kind=kind, headline=headline, text=text, revision=number, sections=sections)

    def cut_short(self, council: Council) -> Outcome:
        """Return an outcome with no answer, which says where each seat stood."""
        return positions.no_agreement(council)

    def answer_now(self, council: Council) -> Outcome:
        """Return the chair's synthesis with the votes so far, or else what each seat first said."""
        return leading.from_stances(council)


def _seats_never_heard(council: Council) -> list[Member]:
    """Return the seats, other than the chair, that never got to speak."""
    spoke = {e.author for e in council.entries.values() if e.kind in ("finding", "challenge")}
    return [member for member in council.seated if member.label not in {CHAIR, *spoke}]


class ChairSteering(Steering[Chair]):
    """Lets the operator end the council with a ruling, and keeps the chair from being excused."""

    def may_excuse(self, member: Member) -> bool:
        """Whether this seat can be done without. The chair cannot, as it calls the others."""
        return member.label != CHAIR

    def actions(self, council: Council) -> list[Action]:
        """Offer the Rule button, by which the operator decides, until it has been used."""
        return [] if self.rules.ruling else [RULE]

    def act(self, council: Council, act: Act) -> str:
        """Record the operator's own decision, from the Rule button, which becomes the outcome."""
        council.record(Ruled(text=act.values["text"].strip()))
        return ""


class ChairPresentation(Presentation[Chair]):
    def stage(self, council: Council) -> str:
        """Say on the card who has the floor, or that the seats are voting."""
        speaker = self.rules.floor.label if self.rules.floor else CHAIR
        return "voting" if council.revision else f"{speaker} has the floor"

    def doing(self, council: Council, member: Member) -> str:
        """Give an idle seat's vote for the card, or else say that it chairs or waits."""
        waits = "in the chair" if member.label == CHAIR else "waits to be called"
        return positions.describe_stance(council, member) or waits

    def message(self, council: Council, entry: Entry) -> Message:
        """Return an entry's message, with the chair's proposal titled as its synthesis."""
        message = as_message(council, entry)
        return message.but(title="Synthesis") if entry.kind == "proposal" else message


CHAIRED = Kind(
    name="chair",
    purpose="One seat calls the others in turn, and then they vote",
    flaw="one model decides who is heard",
    no_verdict="it is kept for comparison, and its seats vote on prose alone",
    has_drafts=True,
    rules=Chair,
    steering=ChairSteering,
    presentation=ChairPresentation,
)
