"""The room: seats work at once, with no chair, until every one agrees on the same revision.

Two rules keep it honest. A seat is blind until its opening. An agreement counts only if the
request that produced it carried the revision, every other opening and every operator post.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from bot.council import controls, moves, positions
from bot.council import events as ev
from bot.council.charter import Charter
from bot.council.commands import Move
from bot.council.entry import OPERATOR, Entry, Outcome
from bot.council.protocols import work_order
from bot.council.rules import Brief, Need, Rules, spoken
from bot.council.state import POSTS, Council, Member, Turn
from bot.council.value import Refused, Value
from bot.council.view import Message
from bot.council.wording import inert, listed

TOOLS: dict[str, type[Value]] = {
    "post": moves.Post,
    "propose": moves.Propose,
    "stance": moves.Stance,
    "attach": moves.Attach,
}
TURNS_TO_OPEN = 2


class Nudged(ev.Event):
    labels: tuple[str, ...]


class Repeated(ev.Event):
    label: str
    move: str


@dataclass
class Room(Rules):
    purpose = "Work out a plan together, until every seat agrees on one revision"

    is_work_order: bool = False
    opened: set[str] = field(default_factory=set)
    openings: frozenset[int] = frozenset()  # Those of replaced and excused seats too.
    silent_turns: dict[str, int] = field(default_factory=dict)
    introduced: set[str] = field(default_factory=set)  # Woken once to read the other openings.
    wakes: dict[str, frozenset[int]] = field(default_factory=dict)  # Entries still to be read.
    nudged: set[str] = field(default_factory=set)
    repeated: dict[str, frozenset[str]] = field(default_factory=dict)  # Moves, in this turn.
    positions: dict[str, str] = field(default_factory=dict)
    progress_at: int = 0
    nudged_at: int = -1

    @classmethod
    def begin(cls, charter: Charter) -> tuple[Self, Charter]:
        return cls(is_work_order=bool(charter.options.get("work_order"))), charter

    # Who is woken.

    def evolve(self, council: Council, event: ev.Event) -> None:
        match event:
            case ev.Said():
                self._said(council, council.entries[council.seq])
            case ev.Proposed():
                self.positions, self.progress_at = {}, council.seq
                self._wake(council, _labels(council), [event.entry])
            case ev.StanceTaken(label=label):
                if self.positions.get(label) != event.position:
                    self.positions[label], self.progress_at = event.position, council.seq
                if event.position == "agree":
                    self._wake(council, [label], self._required(council))
                elif event.position != "abstain" and event.entry:
                    self._wake(council, [council.revisions[-1].entry.author], [event.entry])
            case ev.AgreementVoided():
                del self.positions[event.label]
            case ev.CallMade():
                self._wake(council, [council.running[event.turn].actor], [])
            case ev.TurnEnded(conversation=label):
                self.nudged.discard(label)
                self.repeated.pop(label, None)
                if label not in self.opened and event.how in ("done", "unfinished"):
                    self.silent_turns[label] = self.silent_turns.get(label, 0) + 1
            case ev.Seated() | ev.Retried() | ev.Excused():
                self.progress_at = council.seq
                self.silent_turns.pop(event.label, None)
                if isinstance(event, ev.Seated):
                    self.opened.discard(event.label)
                    self.introduced.discard(event.label)
                self._introduce(council)
            case ev.QuestionsPassed():
                self.progress_at = council.seq
            case Nudged():
                self.nudged, self.nudged_at = set(event.labels), council.seq
            case Repeated(label=label):
                self.repeated[label] = self.repeated.get(label, frozenset()) | {event.move}

    def _said(self, council: Council, entry: Entry) -> None:
        if entry.seq in council.operator_posts:
            self.progress_at = entry.seq
            self._wake(council, _labels(council), [entry.seq])
        elif entry.kind in POSTS:
            self._wake(council, set(entry.to) - {OPERATOR}, [entry.seq])
            if entry.author not in self.opened:
                self.opened.add(entry.author)
                self.openings |= {entry.seq}
                self.progress_at = entry.seq
                agreed = [label for label, at in self.positions.items() if at == "agree"]
                self._wake(council, set(agreed) - {entry.author}, [entry.seq])
                self._introduce(council)

    def _introduce(self, council: Council) -> None:
        labels = _labels(council)
        opened = self.opened.intersection(labels)
        if len(opened) * 2 > len(labels):
            for label in opened - self.introduced:
                others = [seq for seq in self.openings if council.entries[seq].author != label]
                self._wake(council, [label], others)
            self.introduced |= opened

    def _wake(self, council: Council, labels: Iterable[str], entries: Iterable[int]) -> None:
        for label in labels:
            knows = council.conversation(label).knows
            waiting = self.wakes.get(label, frozenset()).union(entries)
            self.wakes[label] = frozenset(seq for seq in waiting if not knows(seq))

    def due(self, council: Council) -> list[str]:
        return [
            label
            for label in _labels(council)
            if label not in self.opened
            or self.wakes.get(label)
            or label in self.nudged
            or label in council.unfinished
        ]

    def settle(self, council: Council) -> None:
        for label in _labels(council):
            silent = self.silent_turns.get(label, 0) >= TURNS_TO_OPEN and label not in self.opened
            if silent and label not in council.failures:
                reason = f"it posted no opening in {TURNS_TO_OPEN} turns"
                council.record(ev.Failed(conversation=label, reason=reason))
        if self.nudged_at < self.progress_at and (behind := self._idle_and_behind(council)):
            council.record(Nudged(labels=tuple(behind)))

    def _idle_and_behind(self, council: Council) -> list[str]:
        """If nothing else is going to happen: the seats that could still move things on."""
        if council.running or council.reading or council.questions or len(self.openings) < 2:
            return []
        able = [label for label in _labels(council) if label not in council.failures]
        if set(able).intersection(self.due(council)):
            return []
        return [label for label in able if not self._counts(council, label)]

    def needs(self, council: Council) -> list[Need]:
        if not self._idle_and_behind(council):
            return []
        sentence = "The seats have stopped without agreeing. Reply to steer them, or end it."
        where = (positions.in_their_words(council),)
        return [Need(f"stall:{self.nudged_at}", sentence, "No agreement", where, (controls.END,))]

    # Moves.

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        try:
            return self._decide(council, turn, move)
        except moves.Repeat:
            council.record(Repeated(label=turn.actor, move=move.name))
            raise

    def _decide(self, council: Council, turn: Turn, move: Move) -> str:
        if move.name == "post":
            return moves.post(council, turn, move)
        if move.name == "attach":
            return moves.attach(council, turn, move)
        if move.name not in ("propose", "stance"):
            raise Refused(f"There is no tool called {move.name!r}. Use {listed(TOOLS, 'or')}.")
        if turn.actor not in self.opened:
            raise Refused(
                "Post your opening first. Until then you cannot propose or take a stance."
            )
        if move.name == "propose":
            return self._propose(council, turn, move)
        stance = moves.parse(moves.Stance, move)
        return moves.take_stance(council, turn, stance.revision, stance.position, stance.reason)

    def _propose(self, council: Council, turn: Turn, move: Move) -> str:
        proposal = moves.parse(moves.Propose, move)
        if not self._has_read_a_peer(council, turn.actor):
            raise Refused(
                "You have not read another seat yet. If none follows below, end your turn: "
                "you will be woken when they have opened."
            )
        files = moves.files_named(council, turn, proposal.files)
        current, delivered = council.revision, council.conversation(turn.conversation).delivered
        unseen = current is not None and current.entry.seq not in delivered
        if proposal.base != len(council.revisions) or unseen:
            if files or not council.said_before(turn.actor, proposal.text):
                council.say(turn, "finding", proposal.text, files=files)
            raise Refused(
                f"The current revision is {len(council.revisions)}, and you did not build on it. "
                "Your text was kept as a finding. Read what you missed, then take a stance or "
                "propose again."
            )
        text = work_order.validated(proposal.text) if self.is_work_order else proposal.text
        if move.faults:
            raise Refused(f"The team's check rejected this package:\n{move.faults}")
        number = moves.propose(council, turn, text, files)
        if proposal.agree:
            moves.take_stance(council, turn, number, "agree", "")
        return f"That is revision {number}" + (", and you agree." if proposal.agree else ".")

    def _has_read_a_peer(self, council: Council, label: str) -> bool:
        read = self.openings & council.conversation(label).delivered
        return any(council.entries[seq].author != label for seq in read)

    # The close.

    def _required(self, council: Council) -> frozenset[int]:
        return self.openings | positions.must_read(council)

    def _counts(self, council: Council, label: str) -> bool:
        stance = council.stance(label)
        if stance is None or stance.position != "agree" or label in council.failures:
            return False
        return self._required(council) <= stance.heard

    def outcome(self, council: Council) -> Outcome | None:
        if not all(self._counts(council, label) for label in _labels(council)):
            return None
        outcome = positions.agreed(council)
        if not self.is_work_order:
            return outcome
        text = self._readable(outcome.text)
        documents = {"work-order.json": outcome.text, "work-order.md": inert(text)}
        return outcome.but(text=text, documents=documents)

    def cut_short(self, council: Council) -> Outcome:
        return positions.no_agreement(council, self._readable)

    # What seats and people see.

    def brief(self, council: Council, conversation: str) -> Brief:
        label, member = conversation, council.members[conversation]
        blind = label not in self.opened

        def sees(entry: Entry) -> bool:
            if entry.kind in ("objective", "abstention"):
                return False
            if not blind or entry.author == OPERATOR:
                return True
            inherited = entry.kind in ("objection", "reservation")
            return entry.author == label and (entry.seq > member.since or inherited)

        stances = council.revision.stances.values() if council.revision else ()
        stance = council.stance(label)
        return Brief(
            system="room/system.md",
            status="room/status.md",
            shows=[entry.seq for entry in council.entries.values() if sees(entry)],
            essential=self._required(council) | {s.entry for s in stances if s.entry},
            facts={
                "blind": blind,
                "has_read_a_peer": self._has_read_a_peer(council, label),
                "position": stance.position if stance else None,
                "counts": self._counts(council, label),
                "nudged": label in self.nudged,
                "unopened": [other for other in _labels(council) if other not in self.opened],
                "package": work_order.PACKAGE if self.is_work_order else None,
            },
            moves=TOOLS,
            legal=self._legal(council, label),
            checked=work_order.to_check if self.is_work_order else Brief.checked,
        )

    def _legal(self, council: Council, label: str) -> Mapping[str, Mapping[str, Sequence[object]]]:
        if label not in self.opened:
            return {"post": {"kind": ["finding"], "notify": [], "issue": []}}
        others, number = [o for o in _labels(council) if o != label], len(council.revisions)
        # The move that takes the council on comes first, as a small model favours the first.
        legal: dict[str, dict[str, Sequence[object]]] = {}
        if number:
            legal["stance"] = {"revision": [number]}
        if len(self.openings) > 1:
            legal["propose"] = {"base": [number], "files": list(council.files)}
        legal["post"] = {"notify": [*others, OPERATOR]}
        # Refused for a repeat, a small model would only say the same again.
        return {move: legal[move] for move in legal if move not in self.repeated.get(label, ())}

    def stage(self, council: Council) -> str:
        return f"revision {len(council.revisions)}" if council.revisions else "no revision yet"

    def doing(self, council: Council, member: Member) -> str:
        stance = council.stance(member.label)
        if stance and stance.position == "agree" and not self._counts(council, member.label):
            return f"agreed with r{len(council.revisions)}, and must confirm it"
        opened = "has opened" if member.label in self.opened else "has not opened"
        return positions.standing(council, member) or opened

    def message(self, council: Council, entry: Entry) -> Message:
        if entry.kind == "proposal":
            return positions.proposal(council, entry).but(text=self._readable(entry.text))
        message = spoken(council, entry)
        if entry.seq in self.openings:
            return message.but(title=f"Opening {message.title[0].lower()}{message.title[1:]}")
        return message

    def _readable(self, text: str) -> str:
        return work_order.markdown(text) if self.is_work_order else text


def _labels(council: Council) -> list[str]:
    return [member.label for member in council.seated]
