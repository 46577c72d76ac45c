"""Fan-out: a coordinator splits the work, gets each result in private, and sums them up.

Every round is planned before any result is in. That is what keeps one seat's result from
reaching another, even inside a task.
"""

import re
from dataclasses import dataclass, field

from bot.council.model import events as ev
from bot.council.model import schema, view
from bot.council.model.commands import Move
from bot.council.model.entries import CHAIRMAN, Entry, Outcome
from bot.council.model.state import Council, Member, Turn
from bot.council.model.view import Message, Speaker
from bot.council.refusal import Refused
from bot.council.rules.protocol import Brief, Kind, Presentation, Rules, as_message, one_shot
from bot.council.text.wording import count

MOST_ROUNDS = 3
RESULT = schema.record(result=schema.text())
SUMMARY = schema.record(summary=schema.text(), conflicts=schema.texts(8))
_AGREEMENT = r"(?:agree[sd]?|agreement|consensus|unanimous(?:ly)?)"
_CLAIMS_AGREEMENT = re.compile(
    rf"\b(?:seats?|council)\b[\w ]{{0,24}}\b{_AGREEMENT}\b"
    rf"|\b{_AGREEMENT} (?:among|between|of|across) (?:all |the )*seats\b",
    re.I,
)


class Planned(ev.Event, name="fanout.Planned", was="Planned"):
    """The coordinator planned the rounds. Each maps a seat's label to its task."""

    rounds: tuple[dict[str, str], ...]


@dataclass
class FanOut(Rules):
    """The rules of a fan-out. The coordinator is the member labelled `chairman`."""

    plan: tuple[dict[str, str], ...] = ()
    results: dict[str, int] = field(default_factory=dict)  # How many each seat has given.
    summary: int | None = None  # The summary's entry, unless something has come in since.

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Track the plan and the results.

        `results` counts those of each seat. A summary stands only if the coordinator, whose label
        is `CHAIRMAN`, wrote it after every result and had been sent all that operators gave.
        Otherwise it is cleared, and is written again.
        """
        match event:
            case Planned():
                self.plan = event.rounds
            case ev.Said(entry=entry) if entry.kind == "result":
                self.results[entry.author] = self.results.get(entry.author, 0) + 1
                self.summary = None
            case ev.Said(entry=entry) if entry.kind == "summary":
                is_informed = council.operator_entries <= council.conversation(CHAIRMAN).delivered
                self.summary = council.seq if is_informed else None
            case ev.Said(entry=entry) if entry.is_by_a_person:
                self.summary = None

    def due(self, council: Council) -> list[str]:
        """Return the coordinator, to plan or to sum up, or else the seats in the earliest round.

        The coordinator's label is `CHAIRMAN`. A seat gives one result a round, and none starts a
        round until all that have not failed have finished the one before.
        """
        if not self.plan:
            return [CHAIRMAN]
        behind = [m.label for m in council.seated if self.results.get(m.label, 0) < len(self.plan)]
        if not behind:
            return [] if self.summary else [CHAIRMAN]
        rounds_done = {k: self.results.get(k, 0) for k in behind if not council.failure(k)}
        return [label for label, done in rounds_done.items() if done == min(rounds_done.values())]

    def brief(self, council: Council, conversation: str) -> Brief:
        """Ask a seat for its next result, or the coordinator for the plan or the summary.

        The coordinator's label is `CHAIRMAN`. All are shown what people gave. The coordinator is
        shown every result, and a seat only its own, so that the results stay independent.
        """
        entries = [
            entry.seq
            for entry in council.entries.values()
            if (entry.is_by_a_person and entry.kind != "objective")
            or (entry.kind == "result" and conversation in (entry.author, CHAIRMAN))
        ]
        if conversation != CHAIRMAN:
            task = self.plan[self.results.get(conversation, 0)][conversation]
            return one_shot("fanout/seat.md", "fanout/task.md", RESULT, entries, {"task": task})
        tasks = schema.record(**{member.label: schema.text() for member in council.seats})
        plan = schema.record(rounds=schema.many(tasks, most=MOST_ROUNDS, least=1))
        template = "reconcile" if self.plan else "plan"
        wanted = SUMMARY if self.plan else plan
        return one_shot("fanout/coordinator.md", f"fanout/{template}.md", wanted, entries, facts={})

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Record a result, the plan or the summary.

        The plan and the summary are the coordinator's, whose label is `CHAIRMAN`. A summary that
        says the seats agreed is refused, since they never met.
        """
        answer = move.arguments
        if turn.actor != CHAIRMAN:
            council.say(turn, "result", answer["result"])
        elif not self.plan:
            lines = [
                f"- Round {number}, {label}: {task}"
                for number, tasks in enumerate(answer["rounds"], 1)
                for label, task in tasks.items()
            ]
            council.say(turn, "plan", "\n".join(lines))
            council.record(Planned(rounds=answer["rounds"]))
        elif claim := _CLAIMS_AGREEMENT.search(answer["summary"]):
            raise Refused(f"The seats never met, so do not write “{claim[0]}”. Say who found what.")
        else:
            council.say(turn, "summary", answer["summary"], data=answer)
        return "Recorded."

    def outcome(self, council: Council) -> Outcome | None:
        """Return the coordinator's summary, marked as no agreement, or None if none stands."""
        if self.summary is None:
            return None
        summary = council.entries[self.summary]
        what = "The coordinator wrote this from results given in private. No seat has seen it."
        notes = {"Where the results conflict": summary.data["conflicts"], "What this is": what}
        return Outcome(
            kind="summary",
            headline="A summary: the seats never met",
            text=summary.text,
            sections=view.sections(notes),
        )

    def cut_short(self, council: Council) -> Outcome:
        """Return the results so far, for a fan-out that is ended before its summary."""
        results = [e for e in council.entries.values() if e.kind == "result"]
        lines = [f"**{council.author(entry)}**: {entry.text}" for entry in results]
        return Outcome(
            kind="ended",
            headline="Ended before the summary",
            text="The seats never met, and nothing was summed up.",
            sections=view.sections({"Results": lines}),
        )


class FanOutPresentation(Presentation[FanOut]):
    def stage(self, council: Council) -> str:
        """Say on the card how many rounds are planned, or that the plan is being made."""
        return f"{count(len(self.rules.plan), 'round')} planned" if self.rules.plan else "planning"

    def doing(self, council: Council, member: Member) -> str:
        """Say on the card how many of its planned results a seat has given."""
        given = self.rules.results.get(member.label, 0)
        rounds = len(self.rules.plan)
        return f"gave {given} of {count(rounds, 'result')}" if rounds else "waiting"

    def message(self, council: Council, entry: Entry) -> Message | None:
        """Post each entry but the summary, which the outcome shows.

        The chairman appears as the coordinator.
        """
        message = as_message(council, entry)
        if entry.author == CHAIRMAN:
            message = message.but(speaker=Speaker(label="coordinator", name=entry.name))
        return None if entry.kind == "summary" else message


FAN_OUT = Kind(
    name="fanout",
    purpose="A coordinator splits the work between seats, and sums it up",
    flaw="the seats never meet",
    no_verdict="it gives a summary, and no verdict",
    rules=FanOut,
    presentation=FanOutPresentation,
)
