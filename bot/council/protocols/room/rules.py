"""The room: seats work at once, with no chair, until every one agrees on the same revision.

Two rules keep it honest. A seat is blind until its opening. An agreement counts only if the
request that produced it carried the revision, every other opening and every operator post.

A proposal's whole text, and what becomes of one that came too late.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.council.model import events as ev
from bot.council.model.charter import File
from bot.council.model.commands import Move
from bot.council.model.entries import OPERATOR, Entry, Outcome
from bot.council.model.state import POSTS, Council, Turn
from bot.council.model.value import Value
from bot.council.protocols.room.schedule import WAKES, DraftAsked, Drafting, Moment
from bot.council.refusal import Refused
from bot.council.rules import buttons, choices, moves, positions
from bot.council.rules.moves import ProposeArguments
from bot.council.rules.protocol import Brief, Need, Rules
from bot.council.text.wording import gist, listed

TOOLS: dict[str, type[Value]] = {
    "post": moves.PostArguments,
    "propose": moves.ProposeArguments,
    "stance": moves.StanceArguments,
    "wait": moves.WaitArguments,
    "attach": moves.AttachArguments,
}
TURNS_TO_OPEN = 2


class Nudged(ev.Event, name="room.Nudged", was="Nudged"):
    labels: tuple[str, ...]


class Repeated(ev.Event, name="room.Repeated"):
    label: str
    move: str


@dataclass
class Room(Rules):
    opened: set[str] = field(default_factory=set)
    openings: frozenset[int] = frozenset()  # Those of replaced and excused seats too.
    silent_turns: dict[str, int] = field(default_factory=dict)
    introduced: set[str] = field(default_factory=set)  # Woken once to read the other openings.
    wakes: dict[str, frozenset[int]] = field(default_factory=dict)  # Entries still to be read.
    nudged: set[str] = field(default_factory=set)
    repeated: dict[str, frozenset[str]] = field(default_factory=dict)  # Moves, in this turn.
    positions: dict[str, str] = field(default_factory=dict)
    drafting: Drafting = field(default_factory=Drafting)
    progress_at: int = 0
    nudged_at: int = -1

    # Who is woken.

    def evolve(self, council: Council, event: ev.Event) -> None:
        self._keep_count(council, event)
        self.drafting.evolve(council, event)
        rows = [row for row in WAKES if isinstance(event, row.on)]
        if not rows:
            return
        labels = _labels(council)
        opened = self.opened.intersection(labels)
        new = opened - self.introduced if len(opened) * 2 > len(labels) else set()
        self.introduced |= new
        agreed = [label for label, position in self.positions.items() if position == "agree"]
        now = Moment(council, event, self.openings, agreed, new)
        for row in rows:
            for label in set(row.who(now)) - {OPERATOR}:
                self._wake(council, label, row.to_read(now))

    def _wake(self, council: Council, label: str, entries: Iterable[int]) -> None:
        own = council.conversation(label)
        waiting = self.wakes.get(label, frozenset()).union(entries).difference(own.unsaved)
        self.wakes[label] = frozenset(seq for seq in waiting if not own.knows(seq))

    def _keep_count(self, council: Council, event: ev.Event) -> None:
        match event:
            case ev.Said() if council.seq in council.operator_posts:
                self.progress_at = council.seq
            case ev.Said(entry=entry) if entry.kind in POSTS and entry.author not in self.opened:
                self.opened.add(entry.author)
                self.openings, self.progress_at = self.openings | {council.seq}, council.seq
            case ev.Proposed():
                self.positions, self.progress_at = {}, council.seq
            case ev.StanceTaken(label=label) if self.positions.get(label) != event.position:
                self.positions[label], self.progress_at = event.position, council.seq
            case ev.AgreementVoided():
                del self.positions[event.label]
            case ev.CallMade():
                self._wake(council, council.running[event.turn].actor, [])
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
            case ev.QuestionsPassed() | ev.QuestionChanged(to="dismissed"):
                self.progress_at = council.seq
            case Nudged():
                self.nudged, self.nudged_at = set(event.labels), council.seq
            case Repeated(label=label):
                self.repeated[label] = self.repeated.get(label, frozenset()) | {event.move}

    def due(self, council: Council) -> list[str]:
        return [
            label
            for label in _labels(council)
            if label not in self.opened
            or self.wakes.get(label)
            or label in self.nudged
            or label == self.drafting.drafter
            or label in council.unfinished
        ]

    def settle(self, council: Council) -> None:
        for label in _labels(council):
            silent = self.silent_turns.get(label, 0) >= TURNS_TO_OPEN and label not in self.opened
            if silent and label not in council.failures:
                reason = f"it posted no opening in {TURNS_TO_OPEN} turns"
                council.record(ev.Failed(conversation=label, reason=reason))
        if self.introduced and not council.revision and not self.nudged:
            drafter = self.drafting.next(council, self.opened, self.due(council))
            if drafter:
                council.record(DraftAsked(label=drafter))
        if self.nudged_at < self.progress_at and (behind := self._idle_and_behind(council)):
            council.record(Nudged(labels=tuple(behind)))

    def awaited(self, council: Council) -> int:
        has_another = council.running and self.drafting.others(council, self.opened)
        waits = has_another and not self.nudged and not self.drafting.is_pressing
        return self.drafting.asked_at if waits else 0

    def _idle_and_behind(self, council: Council) -> list[str]:
        """If nothing else is going to happen: the seats that could still move things on."""
        if council.running or council.reading or council.awaits_an_answer or len(self.openings) < 2:
            return []
        able = [label for label in _labels(council) if label not in council.failures]
        if set(able).intersection(self.due(council)):
            return []
        return [label for label in able if not self.counts(council, label)]

    def needs(self, council: Council) -> list[Need]:
        if not self._idle_and_behind(council):
            return []
        sentence = "The seats have stopped without agreeing. Reply to steer them, or end it."
        key, where = f"stall:{self.nudged_at}", (positions.in_their_words(council),)
        cause = "It stalled: the seats stopped without agreeing."
        return [Need(key, sentence, "No agreement", where, (buttons.END,), cause=cause)]

    # Moves.

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        try:
            return self._decide(council, turn, move)
        except moves.Repeat:
            council.record(Repeated(label=turn.actor, move=move.name))
            raise

    def _decide(self, council: Council, turn: Turn, move: Move) -> str:
        if move.name == "post":
            return moves.post(council, turn, move, is_opening=turn.actor not in self.opened)
        if move.name == "attach":
            return moves.attach(council, turn, move)
        if move.name == "wait":
            return "You will be woken when there is something for you."
        if move.name not in ("propose", "stance"):
            raise Refused(f"There is no tool called {move.name!r}. Use {listed(TOOLS, 'or')}.")
        if turn.actor not in self.opened:
            raise Refused(
                "Post your opening first. Until then you cannot propose or take a stance."
            )
        if move.name == "propose":
            return self._propose(council, turn, move)
        stance = moves.parse(moves.StanceArguments, move)
        return moves.take_stance(council, turn, stance.revision, stance.position, stance.reason)

    def _propose(self, council: Council, turn: Turn, move: Move) -> str:
        if not council.revision:  # The first has no base, whatever its author calls it.
            move = replace(move, arguments=move.arguments | {"base": 0})
        proposal = moves.parse(moves.ProposeArguments, move)
        check_form(proposal)
        if not self._has_read_a_peer(council, turn.actor):
            raise Refused(
                "You have not read another seat yet. If none follows below, `wait`: "
                "you will be woken when they have opened."
            )
        files = moves.files_named(council, turn, proposal.files)
        current, own = council.revision, council.conversation(turn.conversation)
        unseen = current is not None and current.entry.seq not in own.delivered
        if proposal.base != len(council.revisions) or unseen:
            kept = keep_late(council, turn, proposal, files)
            raise Refused(
                f"The current revision is {len(council.revisions)}, and you did not build on it. "
                f"{kept} Read what you missed, then take a stance or propose again."
            )
        if current and proposal.edits:
            if current.entry.seq > own.last_seq:  # The scope's check has not seen the result.
                raise Refused("You made that revision in this same response. Edit it in the next.")
            files = files if "files" in proposal.model_fields_set else current.entry.files
        text = self.accepted(whole_text(council, proposal))
        choice = choices.named(council.charter, proposal.choice)
        if move.faults:
            raise Refused(f"The team's check rejected this package:\n{move.faults}")
        number = moves.propose(council, turn, text, files, choice)
        if proposal.agree:
            moves.take_stance(council, turn, number, "agree", "")
        return f"That is revision {number}" + (", and you agree." if proposal.agree else ".")

    def accepted(self, text: str) -> str:
        """A proposal's text as it is stored. It may be refused here."""
        return text

    def readable(self, text: str) -> str:
        """A revision's text as people are shown it."""
        return text

    def _has_read_a_peer(self, council: Council, label: str) -> bool:
        read = self.openings & council.conversation(label).delivered
        return any(council.entries[seq].author != label for seq in read)

    # The close.

    def _required(self, council: Council) -> frozenset[int]:
        return self.openings | positions.must_read(council)

    def counts(self, council: Council, label: str) -> bool:
        stance = council.stance(label)
        if stance is None or stance.position != "agree" or label in council.failures:
            return False
        return self._required(council) <= stance.heard

    def outcome(self, council: Council) -> Outcome | None:
        agreed = all(self.counts(council, label) for label in _labels(council))
        return positions.agreed(council) if agreed else None

    def cut_short(self, council: Council) -> Outcome:
        return positions.no_agreement(council, self.readable)

    # What seats see.

    def brief(self, council: Council, conversation: str) -> Brief:
        label, member = conversation, council.members[conversation]
        blind = label not in self.opened

        def sees(entry: Entry) -> bool:
            if entry.kind in ("objective", "abstention"):
                return False
            if not blind or entry.is_by_a_person:
                return True
            return entry.author == label and entry.seq > member.since

        stances = council.revision.stances.values() if council.revision else ()
        stance = council.stance(label)
        return Brief(
            system="room/system.md",
            status="room/status.md",
            shows=[entry.seq for entry in council.entries.values() if sees(entry)],
            essential=self._required(council) | {s.entry for s in stances if s.entry},
            facts={
                "blind": blind,
                "missed_a_turn": label in self.silent_turns,
                "has_read_a_peer": self._has_read_a_peer(council, label),
                "position": stance.position if stance else None,
                "counts": self.counts(council, label),
                "nudged": label in self.nudged,
                "drafter": self.drafting.drafter,
                "draws_soon": not self.introduced,
                "author": council.revision.entry.author if council.revision else "",
                "is_disputed": any(s.position in ("object", "reserve") for s in stances),
                "unopened": [other for other in _labels(council) if other not in self.opened],
            },
            moves=TOOLS,
            needs_move=self._needs_move(council, label),
            choices=choices.legal(council.charter),
            own_words=not blind,
            legal=self._legal(council, label),
        )

    def _needs_move(self, council: Council, label: str) -> bool:
        """Whether the room waits for this seat to name a choice, to propose or to take a stance."""
        if label not in self.opened:
            return bool(council.charter.choices)
        if not council.revision:
            return label == self.drafting.drafter or label in self.nudged
        stance = council.stance(label)
        return stance is None or (stance.position == "agree" and not self.counts(council, label))

    def _legal(self, council: Council, label: str) -> Mapping[str, Mapping[str, Sequence[object]]]:
        if label not in self.opened:
            return {"post": {"kind": ["finding"], "notify": [], "issue": []}}
        others, number = [o for o in _labels(council) if o != label], len(council.revisions)
        legal: dict[str, dict[str, Sequence[object]]] = {}
        if self.drafting.drafter not in ("", label):
            legal["wait"] = {}
        if number:
            legal["stance"] = {"revision": [number]}
        if len(self.openings) > 1:
            legal["propose"] = {"base": [number], "files": list(council.files), "edits": []}
        legal["post"] = {"notify": [*others, OPERATOR], "choice": []}
        # Refused for a repeat, a small model would only say the same again.
        return {move: legal[move] for move in legal if move not in self.repeated.get(label, ())}


def _labels(council: Council) -> list[str]:
    return [member.label for member in council.seated]


LONG, EXCERPT = 600, 240  # Characters.


def check_form(proposal: ProposeArguments) -> None:
    if bool(proposal.text.strip()) == bool(proposal.edits):
        raise Refused("Give the whole answer as `text`, or changes as `edits`: one of the two.")
    if proposal.edits and not proposal.base:
        raise Refused("`edits` need a revision as their `base`. Give the first whole, as `text`.")


def whole_text(council: Council, proposal: ProposeArguments) -> str:
    """As built on the current revision."""
    if proposal.edits and council.revision:
        return moves.apply_edits(council.revision.entry.text, proposal.edits)
    return proposal.text.strip()


def keep_late(
    council: Council, turn: Turn, proposal: ProposeArguments, files: tuple[File, ...]
) -> str:
    """Keep it as a finding, and return what to tell its author."""
    text = proposal.text.strip()
    if proposal.edits:
        text = f"I would change revision {proposal.base}:\n{moves.describe_edits(proposal.edits)}"
    seq = council.said_before(turn.actor, text)
    if len(text) > LONG:
        seq = seq or council.say(turn, "finding", text, excerpt=gist(text, EXCERPT))
        return f"Your text was kept as entry {seq}, of which the others are sent only the start."
    if files or not seq:
        council.say(turn, "finding", text, files=files)
    return "Your text was kept as a finding."
