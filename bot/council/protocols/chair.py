"""The chair: one seat holds the floor and calls the others. Code, not it, names the outcome."""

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
from bot.council.rules import moves, positions
from bot.council.rules.protocol import Brief, Kind, Presentation, Rules, Steering, one_shot, spoken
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
    ruled: bool
    challenged: bool
    seats: int
    agree: int
    reserve: int


# The first row that fits.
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
    """With no label, it goes back to the chair."""

    label: str = ""
    task: Task = "speak"


class Ruled(ev.Event, name="chair.Ruled", was="Ruled"):
    text: str


@dataclass
class Chair(Rules):
    floor: FloorGiven | None = None
    challenge_asked: bool = False
    challenged: bool = False
    ruling: str = ""

    def evolve(self, council: Council, event: ev.Event) -> None:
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
        if self.floor and council.failure(label := self.floor.label):
            if not council.members[label].votes:
                council.record(ev.Excused(label=label))
            council.record(FloorGiven())

    def due(self, council: Council) -> list[str]:
        if self.ruling:
            return []
        if council.revision:
            return [m.label for m in council.seated if not positions.is_informed(council, m.label)]
        return [self.floor.label if self.floor else CHAIR]

    def _task(self, council: Council, label: str) -> str:
        if council.revision:
            return "vote"
        return self.floor.task if self.floor and label != CHAIR else "chair"

    def _callable(self, council: Council) -> list[str]:
        return [
            m.label for m in council.seated if m.label != CHAIR and not council.failure(m.label)
        ]

    def _workers(self, council: Council) -> int:
        return sum(label.startswith("worker") for label in council.members)

    def brief(self, council: Council, conversation: str) -> Brief:
        task, others = self._task(council, conversation), self._callable(council)
        may = {"call": others, "challenge": others, "worker": self._workers(council) < MOST_WORKERS}
        actions = [*(action for action in may if may[action]), "synthesis"]
        chairing = schema.record(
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
        brief = one_shot(
            "chair/system.md", "chair/task.md", ANSWERS.get(task, chairing), shows, facts
        )
        return replace(brief, essential=positions.must_read(council) | {*shows[-2:]})

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        answer, task = move.arguments, self._task(council, turn.actor)
        if task == "chair":
            self._chair(council, turn, answer)
        elif task == "vote":
            moves.take_stance(council, turn, 1, answer["position"], answer["reason"])
        else:
            issue = answer.get("issue", "").strip()
            council.say(turn, "challenge" if issue else "finding", answer["text"], issue=issue)
            council.record(FloorGiven())
        return "Recorded."

    def _chair(self, council: Council, turn: Turn, answer: Json) -> None:
        action, label, text = answer["action"], answer["seat"], answer["text"]
        if action == "synthesis":
            if self.challenge_asked or not self._callable(council):
                moves.propose(council, turn, text)
                return
            action = "draft"  # One seat must challenge, whether the chair asks or not.
        elif action == "worker":
            label = f"worker{self._workers(council) + 1}"
            council.record(ev.Seated(label=label, seat=council.charter.facilitator, votes=False))
        council.say(turn, "draft" if action == "draft" else "question", text, to=(label,))
        tasks: dict[str, Task] = {"call": "speak", "worker": "work"}
        council.record(FloorGiven(label=label, task=tasks.get(action, "challenge")))

    def outcome(self, council: Council) -> Outcome | None:
        if not self.ruling and (not council.revision or self.due(council) or _failed(council)):
            return None
        votes = [stance.position for m in council.seated if (stance := council.stance(m.label))]
        tally = Tally(
            bool(self.ruling),
            self.challenged,
            len(council.seated),
            votes.count("agree"),
            votes.count("reserve"),
        )
        kind = next(kind for kind, (fits, _) in OUTCOMES.items() if fits(tally))
        headline = OUTCOMES[kind][1].format(**vars(tally))
        if excused := positions.excused(council):
            headline = f"{headline}; {excused}"
            if kind == "unanimous":
                kind, headline = "agreed_with_excused", positions.all_agreed(council)
        synthesis = council.revisions[0].entry.text if council.revision else ""
        carried = not self.ruling and OUTCOMES["majority"][0](tally)
        return Outcome(
            kind=kind,
            headline=headline,
            text=synthesis
            if carried
            else self.ruling or "Too few seats backed the chair's synthesis.",
            revision=1 if carried else None,
            sections=(
                positions.in_their_words(council),
                *view.sections(
                    {
                        "The chair's synthesis, which was not adopted": ""
                        if carried
                        else synthesis,
                        "Not heard before the vote": listed(map(str, _unheard(council))),
                    }
                ),
            ),
        )

    def cut_short(self, council: Council) -> Outcome:
        return positions.no_agreement(council)


def _failed(council: Council) -> bool:
    return any(council.failure(member.label) for member in council.seated)


def _unheard(council: Council) -> list[Member]:
    spoke = {e.author for e in council.entries.values() if e.kind in ("finding", "challenge")}
    return [member for member in council.seated if member.label not in {CHAIR, *spoke}]


class ChairSteering(Steering[Chair]):
    def may_excuse(self, member: Member) -> bool:
        return member.label != CHAIR

    def actions(self, council: Council) -> list[Action]:
        return [] if self.rules.ruling else [RULE]

    def act(self, council: Council, act: Act) -> str:
        council.record(Ruled(text=act.values["text"].strip()))
        return ""


class ChairPresentation(Presentation[Chair]):
    def stage(self, council: Council) -> str:
        return (
            "voting"
            if council.revision
            else f"{self.rules.floor.label if self.rules.floor else CHAIR} has the floor"
        )

    def doing(self, council: Council, member: Member) -> str:
        waits = "in the chair" if member.label == CHAIR else "waits to be called"
        return positions.standing(council, member) or waits

    def message(self, council: Council, entry: Entry) -> Message:
        message = spoken(council, entry)
        return message.but(title="Synthesis") if entry.kind == "proposal" else message


CHAIRED = Kind(
    name="chair",
    purpose="One seat calls the others in turn, and then they vote",
    flaw="one model decides who is heard",
    no_verdict="it is kept for comparison, and its seats vote on prose alone",
    rules=Chair,
    steering=ChairSteering,
    presentation=ChairPresentation,
)
