"""The floor's speaking queue, and what each move does.

The first seat in the queue has the floor, and leaves the queue when its turn is done. A seat joins
it when it is addressed, when its challenge is answered, when an operator posts, or when code calls
on it to open a gate. Code in that role is called the conductor.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import Field

from bot.council.model import events as ev
from bot.council.model import view
from bot.council.model.commands import Move
from bot.council.model.entries import OPERATOR, Entry, EntryKind, Outcome
from bot.council.model.state import Council, Turn
from bot.council.model.value import Value
from bot.council.model.view import Section
from bot.council.protocols.floor.gates import FloorProgress, Gate, Item, shut_gates
from bot.council.refusal import Refused
from bot.council.rules import buttons, leading, moves, positions
from bot.council.rules.moves import Ending, Words
from bot.council.rules.protocol import Brief, Need, Rules
from bot.council.text.wording import gist, listed

ITEMS = ("question", "challenge", "revision_request")  # The kinds of entry that open an item.


class StateArguments(Ending):
    text: Words = Field(description="Your position.")
    ready: bool = Field(False, description="You are ready for a proposal.")


class AddressArguments(Ending):
    seat: str = Field(description="Its letter.")
    text: Words = Field(description="What you ask of it.")


class ChallengeArguments(Ending):
    entry: int = Field(description="Its number.")
    issue: Words = Field(description="What is wrong with it.")


class RespondArguments(Ending):
    item: int = Field(description="Its entry's number.")
    text: Words = Field(description="What you say.")


class DraftArguments(Ending):
    text: Words = Field(description="The whole answer.")


class ReviewArguments(Ending):
    revision: int = Field(description="The current one.")
    accept: bool = Field(description="False asks for changes.")
    text: Words = Field(description="What you checked, or what must change.")


TOOLS: dict[str, type[Value]] = {
    "state": StateArguments,
    "ask": AddressArguments,
    "challenge": ChallengeArguments,
    "request_revision": AddressArguments,
    "respond": RespondArguments,
    "resolve": RespondArguments,
    "draft": DraftArguments,
    "review": ReviewArguments,
    "stance": moves.StanceArguments,
}


class CalledOn(ev.Event, name="floor.CalledOn", was="CalledOn"):
    """The conductor queued the seats that can open the next gate, once for this `occasion`."""

    labels: tuple[str, ...]
    occasion: str


@dataclass
class Floor(Rules):
    """The rules of a council whose seats speak one at a time, from a queue."""

    queue: list[str] = field(default_factory=list)
    turns_spoken: dict[str, frozenset[int]] = field(default_factory=dict)  # Turns' ids, by label.
    ready: set[str] = field(default_factory=set)  # Seats that are ready for a proposal.
    items: dict[int, Item] = field(default_factory=dict)
    lapsed: list[int] = field(default_factory=list)  # Items closed because a seat was excused.
    reviews: dict[str, bool] = field(default_factory=dict)  # Who accepts the current revision.
    called: set[str] = field(default_factory=set)  # The occasions already called on.
    steered_at: int = 0  # The last event by which an operator gave cause to call on seats again.

    def evolve(self, council: Council, event: ev.Event) -> None:
        """Update the queue, the items and the reviews for an event.

        An item is a question, a challenge or a request from one seat to another. Those of an
        excused seat lapse. An operator's entry queues every seat, and a seat leaves the queue when
        its turn is done. A revision's author counts as having accepted it. `steered_at` marks an
        operator's last intervention, after which seats may be called on again.
        """
        match event:
            case ev.Said() if council.seq in council.operator_entries and council.objective:
                self.steered_at = council.seq
                self._enqueue(council.seated_labels)
            case ev.Said(turn=int(turn)) if council.objective:
                self._on_said(council.entries[council.seq], turn)
            case ev.Proposed():
                self.reviews = {council.revisions[-1].entry.author: True}
            case ev.TurnEnded(how="done") if event.conversation in self.queue:
                self.queue.remove(event.conversation)
            case ev.Seated(label=label):
                self.turns_spoken.pop(label, None)
                self.reviews.pop(label, None)
                self.ready.discard(label)
                self.steered_at = council.seq
            case ev.Retried() | ev.QuestionsPassed() | ev.QuestionChanged(to="dismissed"):
                self.steered_at = council.seq
            case ev.Excused(label=label):
                self.queue = [other for other in self.queue if other != label]
                for item in self._open_items():
                    if label in (item.author, item.to):
                        self.items[item.seq] = replace(item, closed=True)
                        self.lapsed.append(item.seq)
            case CalledOn():
                self.called.add(event.occasion)
                self._enqueue(event.labels)

    def _on_said(self, entry: Entry, turn: int) -> None:
        """Update the floor's state for a seat's entry.

        A question, a challenge or a request to another seat opens an item, and queues that seat. A
        response closes a question or a request. A challenge stays open, and its author is queued to
        resolve it.
        """
        label = entry.author
        self.turns_spoken[label] = self.turns_spoken.get(label, frozenset()) | {turn}
        if entry.kind in ITEMS and entry.to and entry.to != (OPERATOR,):
            self.items[entry.seq] = Item(entry.seq, entry.kind, entry.author, entry.to[0])
            self._enqueue(entry.to)
        elif entry.kind == "position":
            self.ready = self.ready | {label} if entry.data["ready"] else self.ready - {label}
        elif entry.kind == "review":
            self.reviews[label] = entry.data["accept"]
        elif entry.kind == "resolution" and entry.about:
            self.items[entry.about] = replace(self.items[entry.about], closed=True)
        elif entry.kind == "response" and entry.about:
            item = self.items[entry.about]
            stays_open = item.kind == "challenge"
            self.items[entry.about] = replace(item, answered=True, closed=not stays_open)
            self._enqueue([item.author] if stays_open else [])

    def _enqueue(self, labels: Sequence[str]) -> None:
        """Add these seats to the end of the speaking queue, unless they are in it already."""
        self.queue += [label for label in labels if label not in self.queue]

    def _open_items(self) -> list[Item]:
        """Return the questions, challenges and requests between seats that are not yet closed."""
        return [item for item in self.items.values() if not item.closed]

    # The conductor.

    def gates(self, council: Council) -> list[Gate]:
        """Return the gates that are still shut, the next one first."""
        seats = council.seated_labels
        items = self.items.values()
        progress = FloorProgress(council, seats, self.turns_spoken, self.ready, items, self.reviews)
        return shut_gates(progress)

    def _occasion(self, council: Council, gate: Gate) -> str:
        """Return a string that stands for the present state of a shut gate.

        `settle` calls on seats once for each such string. So it calls again only after something
        has changed: the gate, its seats, the revision, the open items, or an operator's
        intervention.
        """
        open_items = [(seq, item.answered) for seq, item in self.items.items() if not item.closed]
        return f"{gate.name}/{gate.who}/{len(council.revisions)}/{open_items}/{self.steered_at}"

    def _stuck_at(self, council: Council) -> Gate | None:
        """Return the next shut gate if nothing else is going to happen, or else None."""
        if council.running or council.reading or council.awaits_an_answer or self.due(council):
            return None
        return next(iter(self.gates(council)), None)

    def settle(self, council: Council) -> None:
        """If the queue has run dry, call once on the seats that can open the next gate."""
        gate = self._stuck_at(council)
        occasion = self._occasion(council, gate) if gate else ""
        if gate and occasion not in self.called:
            council.record(CalledOn(labels=tuple(gate.who), occasion=occasion))

    def due(self, council: Council) -> list[str]:
        """Return the first seat in the queue that has not failed, unless one is speaking."""
        able = [label for label in self.queue if not council.failure(label)]
        return [] if council.running else able[:1]

    def needs(self, council: Council) -> list[Need]:
        """Tell the operator if the seats that were called on have left the next gate shut.

        It says nothing if all those seats have failed, since the engine reports that. The
        conductor, in its sentence, is the code that calls on seats.
        """
        gate = self._stuck_at(council)
        if gate is None or all(map(council.failure, gate.who)):
            return []
        cause = f"It cannot go on until {gate.wants}."
        sentence = (
            f"{cause} The conductor called on {listed(gate.who)}, in vain. "
            "Reply to steer them, or end it."
        )
        key = f"stuck:{self._occasion(council, gate)}"
        stances = (positions.stances_section(council),)
        actions = tuple(buttons.for_ending(council))
        cause = f"It stalled. {cause}"
        return [Need(key, sentence, title="Stuck", sections=stances, actions=actions, cause=cause)]

    # Moves.

    def decide(self, council: Council, turn: Turn, move: Move) -> str:
        """Carry out the move of the seat that has the floor, and return what to tell it.

        Prose arrives as a `post`, and counts as stating a position. The last gate before a revision
        is the draft itself, so a first draft waits for all the others. Any move not named here is a
        stance, and an agreement waits for every review.
        """
        match move.name:
            case "state" | "post":
                state = moves.parse(StateArguments, move)
                ready = state.ready if "ready" in move.arguments else turn.actor in self.ready
                seq = council.say(turn, "position", state.text, data={"ready": ready})
            case "ask" | "request_revision":
                seq = self._ask_or_request(council, turn, move)
            case "challenge":
                seq = self._challenge(council, turn, moves.parse(ChallengeArguments, move))
            case "respond" | "resolve":
                seq = self._respond_or_resolve(council, turn, move)
            case "draft":
                earlier_gates = [] if council.revision else self.gates(council)[:-1]
                if earlier_gates:
                    raise Refused(f"No proposal until {listed(g.wants for g in earlier_gates)}.")
                number = moves.propose(council, turn, moves.parse(DraftArguments, move).text)
                return f"That is revision {number}. It goes to review."
            case "review":
                seq = self._review(council, turn, moves.parse(ReviewArguments, move))
            case _:
                args = moves.parse(moves.StanceArguments, move)
                if args.position == "agree" and not self._is_reviewed(council):
                    raise Refused("Ratification comes once every seat has accepted it in review.")
                return moves.take_stance(council, turn, args.revision, args.position, args.reason)
        return f"That is entry {seq}."

    def _is_reviewed(self, council: Council) -> bool:
        """Whether every seat has accepted the current revision in review."""
        return all(self.reviews.get(member.label) for member in council.seated)

    def _ask_or_request(self, council: Council, turn: Turn, move: Move) -> int:
        """Record a question or a request for revision to another seat, and return its number.

        Only a question may go to the operator.
        """
        request = moves.parse(AddressArguments, move)
        kind: EntryKind = "question" if move.name == "ask" else "revision_request"
        others = _others(council, turn.actor)
        to, _ = moves.addressees(council, turn, [request.seat])
        asks_the_operator = kind == "question" and to == (OPERATOR,)
        if not to or not (to[0] in others or asks_the_operator):
            raise Refused(f"Name {listed(others, 'or')}.")
        return council.say(turn, kind, request.text, to=to)

    def _challenge(self, council: Council, turn: Turn, challenge: ChallengeArguments) -> int:
        """Record a challenge to the author of another seat's entry, and return its number."""
        disputed = council.entries.get(challenge.entry)
        if disputed is None or disputed.seq not in self._disputable(council, turn.actor):
            raise Refused("Give the number of an entry by another seat.")
        to = (disputed.author,)
        return council.say(turn, "challenge", challenge.issue, to=to, about=disputed.seq)

    def _disputable(self, council: Council, label: str) -> list[int]:
        """Return the entries that this seat may challenge: the other seats', less abstentions."""
        others = _others(council, label)
        entries = council.entries.values()
        return [e.seq for e in entries if e.author in others and e.kind != "abstention"]

    def _respond_or_resolve(self, council: Council, turn: Turn, move: Move) -> int:
        """Record a response to an open item, or its resolution, and return the entry's number.

        An item is a question, a challenge or a request from one seat to another, known by its
        entry's number. Only the seat to which it was put may respond, and only its author may
        resolve it.
        """
        arguments = moves.parse(RespondArguments, move)
        item = self.items.get(arguments.item)
        if item is None or item.closed:
            raise Refused(f"There is no open item {arguments.item}.")
        if move.name == "resolve" and turn.actor != item.author:
            raise Refused(f"Only Seat {item.author}, who raised it, can resolve that item.")
        if move.name == "respond" and turn.actor != item.to:
            raise Refused(f"That item is for Seat {item.to} to respond to.")
        kind: EntryKind = "resolution" if move.name == "resolve" else "response"
        return council.say(turn, kind, arguments.text, about=arguments.item)

    def _review(self, council: Council, turn: Turn, review: ReviewArguments) -> int:
        """Record whether a seat accepts the current revision, and return the entry's number."""
        if not council.revision or review.revision != council.revision.number:
            raise Refused(f"The current revision is {len(council.revisions)}. Review that, if any.")
        data = {"accept": review.accept}
        return council.say(turn, "review", review.text, revision=review.revision, data=data)

    # The end.

    def outcome(self, council: Council) -> Outcome | None:
        """Return the agreement once every gate is open and no seat has failed, or else None.

        It also lists the questions, challenges and requests that lapsed when a seat was excused.
        """
        if self.gates(council) or any(council.failure(m.label) for m in council.seated):
            return None
        entries = map(council.entries.__getitem__, self.lapsed)
        lapsed = [f"**{council.author(e)}** to {e.to[0]}: {e.text}" for e in entries]
        agreed = positions.agreed(council)
        more = view.sections({"Items that lapsed when a seat was excused": lapsed})
        return agreed.but(sections=(*agreed.sections, *more))

    def cut_short(self, council: Council) -> Outcome:
        """Return where each seat stands, and the items that were still open."""
        outcome = positions.no_agreement(council)
        return outcome.but(sections=(*outcome.sections, *self.open_items(council)))

    def answer_now(self, council: Council) -> Outcome:
        """Return the latest draft with those who ratified it, and the items still open."""
        outcome = leading.from_stances(council)
        return outcome.but(sections=(*outcome.sections, *self.open_items(council)))

    def open_items(self, council: Council) -> tuple[Section, ...]:
        """Return a section on the open questions, challenges and requests between seats, if any.

        Each line says who raised it, to whom, and which of them must act next.
        """
        lines = [
            f"{i.author} to {i.to}, with {i.waits_on}: {gist(council.entries[i.seq].text)}"
            for i in self._open_items()
        ]
        return view.sections({"Open items": lines})

    # What seats see.

    def brief(self, council: Council, conversation: str) -> Brief:
        """Return the speaker's brief: the discussion, the next gate, and its own open items.

        An item is a question, a challenge or a request between seats. `mine` are the open ones that
        this seat raised, and `for_me` those that it must respond to.
        """

        def with_what_it_disputes(entry: Entry) -> str:
            """Return an entry's text and, for a challenge, the words that it disputes."""
            if entry.kind != "challenge" or entry.about is None:
                return entry.text
            disputed = council.entries[entry.about].text
            return f"{entry.text}\n\nThe disputed entry, word for word:\n{disputed}"

        entries = [e for e in council.entries.values() if e.kind not in ("objective", "abstention")]
        items = self._open_items()
        gate = next(iter(self.gates(council)), None)
        mine = [item.seq for item in items if item.author == conversation]
        for_me = [item.seq for item in items if conversation == item.waits_on != item.author]
        is_ready = conversation in self.ready
        return Brief(
            system="floor/system.md",
            status="floor/status.md",
            shows=[entry.seq for entry in entries],
            reword=with_what_it_disputes,
            essential=positions.must_read(council) | {item.seq for item in items},
            facts={"gate": gate, "mine": mine, "for_me": for_me, "ready": is_ready},
            moves=TOOLS,
            needs_move=bool(for_me) or self._needs_more_than_words(gate, conversation),
            legal=self._legal_moves(council, conversation, mine, for_me),
        )

    def _needs_more_than_words(self, gate: Gate | None, label: str) -> bool:
        """Whether the next gate waits for this seat to make a move, so that prose will not do.

        Prose counts as the move `state`, which is all that a seat's first two turns are asked for.
        After those, a gate that still wants `state` wants the seat to say that it is ready, which
        prose cannot.
        """
        if gate is None or label not in gate.who:
            return False
        return gate.move != "state" or len(self.turns_spoken.get(label, ())) >= 2

    def _legal_moves(
        self, council: Council, label: str, mine: list[int], for_me: list[int]
    ) -> Mapping[str, Mapping[str, Sequence[object]]]:
        """Return the moves to offer a small model now, with the values that they can take.

        `mine` are the open questions, challenges and requests that the seat raised, and `for_me`
        those that it must respond to. A move is left out if one of its arguments has no value to
        take. A small model favours the first, so responding comes first, then resolving, and then
        the move that opens the next gate.
        """
        others = _others(council, label)
        revision = [len(council.revisions)] if council.revision else []
        legal: dict[str, dict[str, Sequence[object]]] = {
            "state": {},
            "ask": {"seat": others},
            "request_revision": {"seat": others},
            "challenge": {"entry": self._disputable(council, label)[-8:]},
            "respond": {"item": for_me},
            "resolve": {"item": mine},
            "review": {"revision": revision},
            "stance": {"revision": revision if self._is_reviewed(council) else []},
        }
        gates = self.gates(council)
        if council.revision or len(gates) == 1:
            legal["draft"] = {}
        preferred = ["respond"]
        preferred += ["resolve" for seq in mine if self.items[seq].answered]
        preferred += [gate.move for gate in gates[:1] if label in gate.who]
        return {name: legal[name] for name in [*preferred, *legal] if all(legal[name].values())}


def _others(council: Council, label: str) -> list[str]:
    """Return the labels of the other seats that have not been excused."""
    return [other for other in council.seated_labels if other != label]
