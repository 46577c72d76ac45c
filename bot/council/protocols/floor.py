"""The floor: code runs one speaking queue, through five gates, to review and ratification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.council import controls, moves, positions, view
from bot.council import events as ev
from bot.council.commands import Move
from bot.council.entry import OPERATOR, Entry, Outcome
from bot.council.moves import Ending, Words
from bot.council.rules import Brief, Need, Rules, spoken
from bot.council.state import Council, Member, Turn
from bot.council.value import Refused, Value
from bot.council.view import Message, Section
from bot.council.wording import gist, listed


class State(Ending):
    text: Words
    ready: bool = False


class Address(Ending):
    seat: str
    text: Words


class Challenge(Ending):
    entry: int
    issue: Words


class Respond(Ending):
    item: int
    text: Words


class Draft(Ending):
    text: Words


class Review(Ending):
    revision: int
    accept: bool
    text: Words


TOOLS: dict[str, type[Value]] = {
    "state": State,
    "ask": Address,
    "challenge": Challenge,
    "request_revision": Address,
    "respond": Respond,
    "resolve": Respond,
    "draft": Draft,
    "review": Review,
    "stance": moves.Stance,
}
ITEMS = ("question", "challenge", "revision_request")


@dataclass(frozen=True)
class Item:
    entry: Entry
    answered: bool = False
    closed: bool = False

    @property
    def with_(self) -> str:
        """Whose move it is. Only the seat that raised a challenge can close it."""
        return self.entry.author if self.answered else self.entry.to[0]


@dataclass(frozen=True)
class Gate:
    name: str
    wants: str
    who: list[str]  # Can open it.


class CalledOn(ev.Event):
    labels: tuple[str, ...]
    occasion: str


@dataclass
class Floor(Rules):
    purpose = "Seats speak one at a time, settle every challenge, and ratify"
    flaw = "one long turn holds everybody up"

    queue: list[str] = field(default_factory=list)
    turns_spoken: dict[str, frozenset[int]] = field(default_factory=dict)
    ready: set[str] = field(default_factory=set)
    items: dict[int, Item] = field(default_factory=dict)
    lapsed: list[Entry] = field(default_factory=list)
    reviews: dict[str, bool] = field(default_factory=dict)  # Of the current revision.
    called: set[str] = field(default_factory=set)
    stirred_at: int = 0

    def evolve(self, council: Council, event: ev.Event) -> None:
        match event:
            case ev.Said() if council.seq in council.operator_posts and council.objective:
                self.stirred_at = council.seq
                self._enqueue([member.label for member in council.seated])
            case ev.Said(turn=int(turn)) if council.objective:
                self._said(council.entries[council.seq], turn)
            case ev.Proposed():
                self.reviews = {council.revisions[-1].entry.author: True}
            case ev.TurnEnded(how="done") if event.conversation in self.queue:
                self.queue.remove(event.conversation)
            case ev.Seated(label=label):
                self.turns_spoken.pop(label, None)
                self.reviews.pop(label, None)
                self.ready.discard(label)
                self.stirred_at = council.seq
            case ev.Retried() | ev.QuestionsPassed():
                self.stirred_at = council.seq
            case ev.Excused(label=label):
                self.queue = [other for other in self.queue if other != label]
                for item in self._open_items():
                    if label in (item.entry.author, *item.entry.to):
                        self.items[item.entry.seq] = replace(item, closed=True)
                        self.lapsed.append(item.entry)
            case CalledOn():
                self.called.add(event.occasion)
                self._enqueue(event.labels)

    def _said(self, entry: Entry, turn: int) -> None:
        label = entry.author
        self.turns_spoken[label] = self.turns_spoken.get(label, frozenset()) | {turn}
        if entry.kind in ITEMS and entry.to and entry.to != (OPERATOR,):
            self.items[entry.seq] = Item(entry)
            self._enqueue(entry.to)
        elif entry.kind == "position":
            self.ready = self.ready | {label} if entry.data["ready"] else self.ready - {label}
        elif entry.kind == "review":
            self.reviews[label] = entry.data["accept"]
        elif entry.kind == "resolution" and entry.about:
            self.items[entry.about] = replace(self.items[entry.about], closed=True)
        elif entry.kind == "response" and entry.about:
            item = self.items[entry.about]
            lasts = item.entry.kind == "challenge"
            self.items[entry.about] = replace(item, answered=True, closed=not lasts)
            self._enqueue([item.entry.author] * lasts)

    def _enqueue(self, labels: Sequence[str]) -> None:
        self.queue += [label for label in labels if label not in self.queue]

    def _open_items(self) -> list[Item]:
        return [item for item in self.items.values() if not item.closed]

    # The conductor.

    def gates(self, council: Council) -> list[Gate]:
        """Those that are still shut, in order. None: the revision is ratified."""
        seats = [member.label for member in council.seated]
        spoke = {label: len(self.turns_spoken.get(label, ())) for label in seats}
        once = [label for label in seats if spoke[label] < 2]
        answered = any(i.answered and i.entry.kind == "challenge" for i in self.items.values())
        items = list(dict.fromkeys(item.with_ for item in self._open_items()))
        gates = [
            Gate("opened", "every seat has opened", [label for label in seats if not spoke[label]]),
            Gate(
                "twice", "two seats have spoken twice", once if len(seats) - len(once) < 2 else []
            ),
            Gate("challenged", "one challenge is answered", [] if answered else items or seats),
            Gate("closed", "every item is closed", items),
            Gate("ready", "every seat is ready", [k for k in seats if k not in self.ready]),
        ]
        if council.revision is None:
            able = [label for label in seats if not council.failure(label)]
            gates.append(Gate("draft", "a seat drafts the proposal", (able or seats)[:1]))
        else:
            gates = [gates[0], gates[3], *self._gates_after_the_draft(council, seats)]
        return [gate for gate in gates if gate.who]

    def _gates_after_the_draft(self, council: Council, seats: list[str]) -> list[Gate]:
        unreviewed = [label for label in seats if label not in self.reviews]
        stances = {label: council.stance(label) for label in seats}
        against = [k for k, its in stances.items() if its and its.position in ("object", "reserve")]
        wanted = against or [label for label in seats if self.reviews.get(label) is False]
        author = council.revisions[-1].entry.author
        amends = [author if author in seats else seats[0]] if wanted else []
        unratified = [label for label in seats if not positions.agrees_informed(council, label)]
        return [
            Gate("review", "every seat has reviewed the draft", unreviewed),
            Gate("amend", "the changes that were asked for are made", amends),
            Gate("ratify", "every seat ratifies this exact revision", unratified),
        ]

    def _occasion(self, council: Council, gate: Gate) -> str:
        moves_made = [(seq, item.answered) for seq, item in self.items.items() if not item.closed]
        return f"{gate.name}/{gate.who}/{len(council.revisions)}/{moves_made}/{self.stirred_at}"

    def _stuck_at(self, council: Council) -> Gate | None:
        """The next gate, if the queue has run dry."""
        if council.running or council.reading or council.questions or self.due(council):
            return None
        return next(iter(self.gates(council)), None)

    def settle(self, council: Council) -> None:
        gate = self._stuck_at(council)
        if gate and (occasion := self._occasion(council, gate)) not in self.called:
            council.record(CalledOn(labels=tuple(gate.who), occasion=occasion))

    def due(self, council: Council) -> list[str]:
        able = [label for label in self.queue if not council.failure(label)]
        return [] if council.running else able[:1]

    def needs(self, council: Council) -> list[Need]:
        gate = self._stuck_at(council)
        if gate is None or all(map(council.failure, gate.who)):
            return []
        sentence = (
            f"It cannot go on until {gate.wants}. The conductor called on {listed(gate.who)}, "
            "in vain. Reply to steer them, or end it."
        )
        where = (positions.in_their_words(council),)
        return [
            Need(
                f"stuck:{self._occasion(council, gate)}", sentence, "Stuck", where, (controls.END,)
            )
        ]

    # Moves.

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        match move.name:
            case "state" | "post":
                state = moves.parse(State, move)
                ready = state.ready if "ready" in move.arguments else turn.actor in self.ready
                seq = council.say(turn, "position", state.text, data={"ready": ready})
            case "ask" | "request_revision":
                seq = self._address(council, turn, move)
            case "challenge":
                seq = self._challenge(council, turn, moves.parse(Challenge, move))
            case "respond" | "resolve":
                seq = self._take_up(council, turn, move)
            case "draft":
                if not council.revision and (shut := self.gates(council)[:-1]):
                    raise Refused(f"No proposal until {listed(gate.wants for gate in shut)}.")
                number = moves.propose(council, turn, moves.parse(Draft, move).text)
                return f"That is revision {number}. It goes to review."
            case "review":
                seq = self._review(council, turn, moves.parse(Review, move))
            case _:
                stance = moves.parse(moves.Stance, move)
                if stance.position == "agree" and not self._is_reviewed(council):
                    raise Refused("Ratification comes once every seat has accepted it in review.")
                return moves.take_stance(
                    council, turn, stance.revision, stance.position, stance.reason
                )
        return f"That is entry {seq}."

    def _is_reviewed(self, council: Council) -> bool:
        return all(self.reviews.get(member.label) for member in council.seated)

    def _address(self, council: Council, turn: Turn, move: Move) -> int:
        address, is_question = moves.parse(Address, move), move.name == "ask"
        to = moves.addressees(council, turn, [address.seat])
        if not to or not (
            to[0] in _others(council, turn.actor) or (is_question and to == (OPERATOR,))
        ):
            raise Refused(f"Name {listed(_others(council, turn.actor), 'or')}.")
        return council.say(
            turn, "question" if is_question else "revision_request", address.text, to=to
        )

    def _challenge(self, council: Council, turn: Turn, challenge: Challenge) -> int:
        disputed = council.entries.get(challenge.entry)
        if disputed is None or disputed.seq not in self._disputable(council, turn.actor):
            raise Refused("Give the number of an entry by another seat.")
        return council.say(
            turn, "challenge", challenge.issue, to=(disputed.author,), about=disputed.seq
        )

    def _disputable(self, council: Council, label: str) -> list[int]:
        others = _others(council, label)
        return [
            e.seq for e in council.entries.values() if e.author in others and e.kind != "abstention"
        ]

    def _take_up(self, council: Council, turn: Turn, move: Move) -> int:
        arguments = moves.parse(Respond, move)
        item = self.items.get(arguments.item)
        if item is None or item.closed:
            raise Refused(f"There is no open item {arguments.item}.")
        if move.name == "resolve" and turn.actor != item.entry.author:
            raise Refused(f"Only Seat {item.entry.author}, who raised it, can resolve that item.")
        if move.name == "respond" and turn.actor not in item.entry.to:
            raise Refused(f"That item is for Seat {item.entry.to[0]} to respond to.")
        kind = "resolution" if move.name == "resolve" else "response"
        return council.say(turn, kind, arguments.text, about=arguments.item)

    def _review(self, council: Council, turn: Turn, review: Review) -> int:
        if not council.revision or review.revision != council.revision.number:
            raise Refused(f"The current revision is {len(council.revisions)}. Review that, if any.")
        data = {"accept": review.accept}
        return council.say(turn, "review", review.text, revision=review.revision, data=data)

    # The end.

    def outcome(self, council: Council) -> Outcome | None:
        if self.gates(council) or any(council.failure(m.label) for m in council.seated):
            return None
        lapsed = [f"**{council.author(e)}** to {e.to[0]}: {e.text}" for e in self.lapsed]
        agreed = positions.agreed(council)
        more = view.sections({"Items that lapsed when a seat was excused": lapsed})
        return agreed.but(sections=(*agreed.sections, *more))

    def cut_short(self, council: Council) -> Outcome:
        outcome = positions.no_agreement(council)
        return outcome.but(sections=(*outcome.sections, *self.sections(council)))

    # What seats and people see.

    def brief(self, council: Council, conversation: str) -> Brief:
        def with_what_it_disputes(entry: Entry) -> str:
            if entry.kind != "challenge" or entry.about is None:
                return entry.text
            disputed = council.entries[entry.about].text
            return f"{entry.text}\n\nThe disputed entry, word for word:\n{disputed}"

        entries = [e for e in council.entries.values() if e.kind not in ("objective", "abstention")]
        items, gate = self._open_items(), next(iter(self.gates(council)), None)
        mine = [item.entry.seq for item in items if item.entry.author == conversation]
        for_me = [
            item.entry.seq for item in items if conversation == item.with_ != item.entry.author
        ]
        return Brief(
            system="floor/system.md",
            status="floor/status.md",
            shows=[entry.seq for entry in entries],
            reword=with_what_it_disputes,
            essential=positions.must_read(council) | {item.entry.seq for item in items},
            facts={
                "gate": gate,
                "mine": mine,
                "for_me": for_me,
                "ready": conversation in self.ready,
            },
            moves=TOOLS,
            legal=self._legal(council, conversation, mine, for_me),
        )

    def _legal(
        self, council: Council, label: str, mine: list[int], for_me: list[int]
    ) -> Mapping[str, Mapping[str, Sequence[object]]]:
        others, revision = (
            _others(council, label),
            [len(council.revisions)] * bool(council.revisions),
        )
        legal: dict[str, dict[str, Sequence[object]]] = {
            "state": {},
            "ask": {"seat": others},
            "request_revision": {"seat": others},
            "challenge": {"entry": self._disputable(council, label)[-8:]},
            "respond": {"item": for_me},
            "resolve": {"item": mine},
            "review": {"revision": revision},
            "stance": {"revision": revision * self._is_reviewed(council)},
        }
        if council.revision or len(self.gates(council)) == 1:
            legal["draft"] = {}
        return {name: values for name, values in legal.items() if all(values.values())}

    def stage(self, council: Council) -> str:
        return next((f"next: {gate.wants}" for gate in self.gates(council)), "")

    def doing(self, council: Council, member: Member) -> str:
        label = member.label
        place = f"number {self.queue.index(label) + 1} in the queue" if label in self.queue else ""
        state = positions.standing(council, member) or (
            "ready" if label in self.ready else "not ready"
        )
        return state if council.outcome or not place else f"{state}, {place}"

    def sections(self, council: Council) -> list[Section]:
        lines = [
            f"{item.entry.author} to {item.entry.to[0]}, with {item.with_}: {gist(item.entry.text)}"
            for item in self._open_items()
        ]
        return [*view.sections({"Open items": lines})]

    def message(self, council: Council, entry: Entry) -> Message:
        if entry.kind == "proposal":
            return positions.proposal(council, entry)
        message = spoken(council, entry)
        if entry.kind == "review":
            return message.but(
                title=message.title + (": accepts" if entry.data["accept"] else ": wants changes")
            )
        about = gist(council.entries[entry.about].text, 200) if entry.about else ""
        return message.but(text=f"> {about}\n\n{entry.text}") if about else message


def _others(council: Council, label: str) -> list[str]:
    return [member.label for member in council.seated if member.label != label]
