"""A council's state: a fold over its events.

A stored council is never changed. A command works on a `fork`, which is cheap because every
value inside the containers is immutable.

What is true of a protocol in every council, as a table that anyone may read.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from string import ascii_uppercase
from typing import Unpack

from bot.council.model import events as ev
from bot.council.model.calls import CallInFlight, ConversationState, Spending
from bot.council.model.charter import Charter, File, Person, Seat
from bot.council.model.entries import (
    CHAIRMAN,
    CODE,
    FACILITATOR,
    OPERATOR,
    PEOPLE,
    Call,
    Citation,
    Entry,
    EntryDetails,
    EntryKind,
    Outcome,
    Position,
    Questions,
    message_of,
)
from bot.council.model.value import Forkable
from bot.council.model.view import Field

POSTS = ("finding", "question", "challenge")


class Follower(Forkable, ABC):
    """A protocol's state, as far as the fold needs to know it."""

    @abstractmethod
    def evolve(self, council: Council, event: ev.Event) -> None: ...


class BrokenRule(Exception):
    """A protocol tried what none may. Its command is not stored."""


@dataclass(frozen=True)
class Member:
    """Whoever holds a label: a seat, the facilitator, the chairman or a temporary worker."""

    label: str
    seat: Seat
    votes: bool = True
    excused: bool = False
    since: int = 0
    moves_by_schema: bool = False

    @property
    def name(self) -> str:
        return self.seat.name + (f", {self.seat.lens}" if self.seat.lens else "")

    def __str__(self) -> str:
        return f"{self.label} ({self.name})"


@dataclass(frozen=True)
class Turn:
    id: int
    conversation: str
    counted: bool
    said: tuple[int, ...] = ()
    refusals: int = 0

    @property
    def actor(self) -> str:
        return actor_of(self.conversation)


@dataclass(frozen=True)
class Stance:
    name: str
    position: Position
    reason: str
    heard: frozenset[int]  # What the request that produced it had carried.
    entry: int | None


@dataclass(frozen=True)
class Revision:
    number: int
    entry: Entry
    stances: dict[str, Stance]


def actor_of(conversation: str) -> str:
    """A conversation is named `label` or `label/task`."""
    return conversation.partition("/")[0]


@dataclass
class Council(Forkable):
    id: str
    charter: Charter
    kind: Facts
    rules: Follower
    spending: Spending
    operators: tuple[Person, ...]
    seq: int = 0
    members: dict[str, Member] = field(default_factory=dict)
    replaced: list[Member] = field(default_factory=list)
    objective: ev.Locked | None = None
    entries: dict[int, Entry] = field(default_factory=dict)
    work: dict[int, Entry] = field(default_factory=dict)  # Calculations and lookups.
    outcome_citations: tuple[Citation, ...] = ()
    figures_found: dict[str, int] = field(default_factory=dict)
    other_scopes: frozenset[str] = frozenset()  # Every seat must be allowed in these too.
    missed: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()  # Those of `missed` that leave the outcome incomplete.
    tool_errors: dict[str, str] = field(default_factory=dict)
    page_counts: dict[str, int] = field(default_factory=dict)  # Of folder files and lookups.
    # For `said_before`. In parts, by a hash's first digit, so that a fork need not copy them all.
    posts: dict[str, dict[str, int]] = field(default_factory=dict)
    drafts: list[Entry] = field(default_factory=list)
    operator_posts: frozenset[int] = frozenset()
    questions: Questions = field(default_factory=Questions)
    unheard: frozenset[str] = frozenset()  # The keys of colleagues' messages.
    revisions: list[Revision] = field(default_factory=list)
    messages: dict[str, ev.MessageSeen] = field(default_factory=dict)
    files: dict[str, Entry] = field(default_factory=dict)  # The entry that brought each, by name.
    reading: dict[int, ev.FileExpected] = field(default_factory=dict)
    pages_read: dict[str, frozenset[tuple[str, int]]] = field(default_factory=dict)
    seen_in_part: dict[str, frozenset[int]] = field(default_factory=dict)  # Entries, by label.
    withdrawn_at: int = 0
    links: frozenset[str] = frozenset()
    running: dict[int, Turn] = field(default_factory=dict)
    conversations: dict[str, ConversationState] = field(default_factory=dict)
    unfinished: set[str] = field(default_factory=set)
    failures: dict[str, tuple[int, str]] = field(default_factory=dict)
    paused: ev.Paused | None = None
    paused_at: int = 0
    held: bool = False
    told: set[str] = field(default_factory=set)
    told_at: int = 0
    outcome: Outcome | None = None
    new_events: list[ev.Event] = field(default_factory=list)

    @property
    def seats(self) -> list[Member]:
        return [member for member in self.members.values() if member.votes]

    @property
    def seated(self) -> list[Member]:
        return [member for member in self.members.values() if member.votes and not member.excused]

    @property
    def revision(self) -> Revision | None:
        return self.revisions[-1] if self.revisions else None

    @property
    def awaits_an_answer(self) -> bool:
        """The operator has been asked something, and has not posted since."""
        last_post = max(self.operator_posts, default=0)
        return any(question.entry > last_post for question in self.questions.open_for(OPERATOR))

    @property
    def lost_place(self) -> str:
        """Why its place cannot be used, if it is paused for that."""
        return self.paused.reason if self.paused and self.paused.cause == "place" else ""

    @property
    def record_in_order(self) -> list[Entry]:
        """Its entries, with the calculations and lookups among them."""
        return sorted([*self.entries.values(), *self.work.values()], key=lambda entry: entry.seq)

    @property
    def cites(self) -> list[Citation]:
        """Every citation that was found, as often as it was made."""
        made = [cite for entry in self.entries.values() for cite in entry.citations]
        return [cite for cite in (*made, *self.outcome_citations) if cite.status == "found"]

    def entry_or_work(self, seq: int) -> Entry | None:
        return self.entries.get(seq) or self.work.get(seq)

    def is_withdrawn(self, seq: int) -> bool:
        entry = self.entry_or_work(seq)
        return entry is not None and entry.kind == "withdrawn"

    def must_rebuild(self, conversation: str) -> bool:
        """It may hold something that has been withdrawn since."""
        return self.conversation(conversation).written_at < self.withdrawn_at

    def stance(self, label: str) -> Stance | None:
        return self.revisions[-1].stances.get(label) if self.revisions else None

    def conversation(self, name: str) -> ConversationState:
        return self.conversations.get(name) or ConversationState()

    def failure(self, label: str) -> str:
        reasons = (why for name, (_, why) in self.failures.items() if actor_of(name) == label)
        return next(reasons, "")

    def is_operator(self, person: str) -> bool:
        return any(operator.id == person for operator in self.operators)

    def file(self, name: str) -> File | None:
        return self.files[name].files[0] if name in self.files else None

    def author(self, entry: Entry) -> Member:
        """Who held the entry's label when it was said."""
        holders = [*self.replaced, *self.members.values()]
        return [m for m in holders if m.label == entry.author and m.since < entry.seq][-1]

    def said_before(self, label: str, text: str) -> int | None:
        """This seat's own post with these words, whatever their case and spacing."""
        key = self._post_key(label, text)
        return self.posts.get(key[0], {}).get(key)

    def _post_key(self, label: str, text: str) -> str:
        words = "".join(text.casefold().split())
        key = f"{label} {self.members[label].since} {words}"
        return sha256(key.encode(errors="replace")).hexdigest()

    def record(self, event: ev.Event) -> int:
        """Let it happen, as part of the command being decided."""
        if isinstance(event, ev.Closed):
            raise BrokenRule(f"{self.charter.protocol} tried to close the council itself")
        self.new_events.append(event)
        self.evolve(event)
        return self.seq

    def say(
        self,
        turn: Turn,
        kind: EntryKind,
        text: str,
        streamed: bool = False,
        **more: Unpack[EntryDetails],
    ) -> int:
        name = self.members[turn.actor].seat.name
        entry = Entry(kind=kind, author=turn.actor, name=name, text=text, **more)
        return self.record(ev.Said(entry=entry, turn=turn.id, streamed=streamed))

    def say_as_operator(
        self, kind: EntryKind, text: str, name: str, **more: Unpack[EntryDetails]
    ) -> int:
        entry = Entry(kind=kind, author=OPERATOR, name=name, text=text, **more)
        return self.record(ev.Said(entry=entry))

    def end(self, turn: Turn, how: ev.Ending) -> None:
        self.record(ev.TurnEnded(turn=turn.id, conversation=turn.conversation, how=how))

    def fail(self, turn: Turn, reason: str) -> None:
        self.end(turn, "failed")
        self.record(ev.Failed(conversation=turn.conversation, reason=reason))

    def dismiss_turns(self) -> None:
        for turn in list(self.running.values()):
            self.end(turn, "done")

    def note(self, text: str, key: str = "") -> int:
        """`key`: an operator's message that it quotes, and is withdrawn with."""
        return self.record(ev.Said(entry=Entry(kind="note", author=CODE, text=text, key=key)))

    def evolve(self, event: ev.Event) -> None:
        self.seq += 1
        match event:
            case ev.Opened():
                self._seat(self.charter.seats)
                self.other_scopes = frozenset(self.charter.other_scopes)
            case ev.RosterChanged():
                self._seat(event.seats)
            case ev.Said():
                self._said(event)
            case ev.Worked(conversation=name):
                self.work[self.seq], own = event.entry.but(seq=self.seq), self.conversation(name)
                self.conversations[name] = replace(own, work=(*own.work, self.seq))
                if event.pages > 1:
                    self.page_counts[self.work[self.seq].page_key] = event.pages
            case ev.Cited(entry=None):
                self.outcome_citations = event.cites
            case ev.Cited(entry=int(seq)):
                self.entries[seq] = self.entries[seq].but(citations=event.cites)
                self._refresh_revisions()
            case ev.FiguresFound():
                self.figures_found |= event.found
            case ev.Missed():
                self._miss(event.sentence, event.is_gap)
            case ev.ToolFailed():
                self.tool_errors[event.tool] = event.reason
            case ev.MessageSeen():
                self.messages[event.key] = event
                self.unheard -= {event.key}
            case ev.Unheard():
                self.messages.pop(event.key, None)
                self.unheard |= {event.key}
            case ev.Withdrawn():
                self._withdraw(event.keys)
            case ev.FileExpected():
                self.reading[self.seq] = event
            case ev.FileDone():
                del self.reading[event.upload]
                self.other_scopes |= set(event.scopes)
            case ev.Locked():
                self.objective = event
                self._forgive(FACILITATOR)
            case ev.Seated():
                self._replace(event)
            case ev.Excused(label=label):
                self.members[label] = replace(self.members[label], excused=True)
            case ev.Retried():
                self._forgive(event.label)
            case ev.OperatorsChanged():
                self.operators = event.operators
            case ev.TurnStarted():
                self.running[self.seq] = Turn(self.seq, event.conversation, event.counted)
                self.unfinished.discard(event.conversation)
                self.spending.count_turns(event.counted)
                self.spending.next_call_usd = 0
            case ev.CallStarted():
                self.spending.charge_unfinished(event.turn)
                self.spending.in_flight[event.turn] = CallInFlight(self.seq, event.usd)
            case ev.CallUnaffordable():
                self.spending.next_call_usd = event.usd
            case ev.CallBroke():
                self.spending.charge_unfinished(event.turn, event.billed, event.usd)
            case ev.CallMade():
                self._called(self.running[event.turn], event.call)
            case ev.AnswerRefused():
                turn = self.running[event.turn]
                self.running[turn.id] = replace(turn, refusals=turn.refusals + 1)
            case ev.ResponseWasted(conversation=name):
                self.conversations[name] = replace(
                    self.conversation(name),
                    wasted_responses=event.in_a_row,
                    wasted_because=event.reason,
                )
            case ev.SchemaImposed(label=label):
                self.members[label] = replace(self.members[label], moves_by_schema=True)
            case ev.TurnEnded():
                self.spending.charge_unfinished(event.turn)
                self._ended(self.running.pop(event.turn), event.how)
            case ev.Failed():
                self.failures[event.conversation] = (self.seq, event.reason)
            case ev.Proposed():
                number = len(self.revisions) + 1
                self.revisions.append(Revision(number, self.entries[event.entry], {}))
            case ev.StanceTaken():
                heard = self.conversation(event.conversation).delivered
                name = self.members[event.label].seat.name
                stance = Stance(name, event.position, event.reason, heard, event.entry)
                self._set_stances({**self.revisions[-1].stances, event.label: stance})
            case ev.AgreementVoided(label=label):
                self._drop_stance(label)
            case ev.QuestionsPassed():
                self.questions.close_all("dismissed")
            case ev.QuestionChanged():
                self.questions.change(event.number, event.to, event.text, event.entry)
            case ev.Paused():
                self.paused, self.paused_at = event, self.seq
            case ev.Resumed():
                self.paused = None
            case ev.BudgetAdded():
                self.spending.raise_caps(event.turns, event.usd)
                self.spending.budget_added_at = self.seq
            case ev.Held():
                self.held = event.on
            case ev.Told():
                self.told.add(event.need)
                self.told_at = self.seq
            case ev.Closed():
                for id in list(self.spending.in_flight):
                    self.spending.charge_unfinished(id)
                for expected in self.reading.values():
                    self._miss(f"{expected.upload.name} had not been read yet.", is_gap=True)
                self.outcome, self.paused, self.held = event.outcome, None, False
                self.running, self.reading, self.told_at = {}, {}, self.seq
        self.rules.evolve(self, event)

    def _seat(self, seats: Iterable[Seat]) -> None:
        lettered = zip(ascii_uppercase, seats, strict=False)
        self.members = {label: Member(label, seat) for label, seat in lettered} | {
            label: self.members.get(label) or Member(label, seat, votes=False)
            for label, seat in [
                (FACILITATOR, self.charter.facilitator),
                (CHAIRMAN, self.charter.chairman),
            ]
        }

    def _said(self, said: ev.Said) -> None:
        entry = self.entries[self.seq] = said.entry.but(seq=self.seq)
        if entry.kind in POSTS and entry.author in self.members:
            key = self._post_key(entry.author, entry.text)
            self.posts[key[0]] = {key: entry.seq} | self.posts.get(key[0], {})
        if entry.kind in ("file", "attachment"):
            self.files[entry.files[0].name] = entry
        if entry.kind == "objective":
            self.drafts.append(entry)
        elif entry.is_by_the_operator:
            self.operator_posts |= {entry.seq}
            if said.closes_questions:
                self.questions.close_all("answered")
            if self.objective and self._adds_turns(entry, said.always_adds_turns):
                self.spending.raise_caps(len(self.seated))
        elif entry.kind == "question" and (people := [to for to in entry.to if to in PEOPLE]):
            number = self.questions.ask(entry.seq, addressee=people[0])
            self.entries[entry.seq] = entry.but(data=entry.data | {"number": number})
        if turn := self.running.get(said.turn or 0):
            self.running[turn.id] = replace(turn, said=(*turn.said, entry.seq))
            own = self.conversation(turn.conversation)
            if said.streamed:
                own = replace(own, unsaved=(*own.unsaved, entry.seq))
            else:
                own = replace(own, delivered=own.delivered | {entry.seq})
            self.conversations[turn.conversation] = own

    def _adds_turns(self, entry: Entry, under_the_old_rule: bool) -> bool:
        """Whether an operator's entry raises the turn cap, as each of their messages does once."""
        if under_the_old_rule:
            return entry.kind != "evidence"
        if entry.kind != "file":
            return entry.kind not in ("evidence", "unreadable", "withdrawal")
        message = message_of(entry.key)
        others = (self.entries[seq] for seq in self.operator_posts - {entry.seq})
        return message in self.messages and all(message_of(e.key) != message for e in others)

    def _miss(self, sentence: str, is_gap: bool) -> None:
        self.missed += (sentence,)
        if is_gap:
            self.gaps += (sentence,)

    def _withdraw(self, keys: tuple[str, ...]) -> None:
        gone = {
            file for entry in self.entries.values() if entry.key in keys for file in entry.files
        }
        for entry in list(self.entries.values()):
            if entry.key in keys:
                self.withdrawn_at = self.seq
                self.entries[entry.seq] = entry.withdrawn()
            elif gone.intersection(entry.files):  # A revision that names it, say.
                self.entries[entry.seq] = entry.but(
                    files=tuple(f for f in entry.files if f not in gone)
                )
        self._withdraw_what_rests_on_it()
        self._refresh_revisions()
        self.files = {name: entry for name, entry in self.files.items() if entry.key not in keys}
        self.reading = {seq: file for seq, file in self.reading.items() if file.key not in keys}

    def _withdraw_what_rests_on_it(self) -> None:
        def standing(cites: tuple[Citation, ...]) -> tuple[Citation, ...]:
            return tuple(cite for cite in cites if not self.is_withdrawn(cite.entry))

        for seq, work in list(self.work.items()):
            if any(map(self.is_withdrawn, work.rests_on)):
                self.work[seq] = work.withdrawn()
        for entry in [entry for entry in self.entries.values() if entry.citations]:
            self.entries[entry.seq] = entry.but(citations=standing(entry.citations))
        self.outcome_citations = standing(self.outcome_citations)
        for question in self.questions.asked.values():
            if self.is_withdrawn(question.answer_entry):
                self.questions.change(question.number, "open")
        found = self.figures_found.items()
        self.figures_found = {key: seq for key, seq in found if not self.is_withdrawn(seq)}

    def _refresh_revisions(self) -> None:
        self.revisions = [replace(r, entry=self.entries[r.entry.seq]) for r in self.revisions]

    def _replace(self, event: ev.Seated) -> None:
        label = event.label
        if label in self.members:
            self.replaced.append(self.members[label])
            self._forgive(label)
            self.pages_read.pop(label, None)
            self.seen_in_part.pop(label, None)
            for name in [name for name in self.conversations if actor_of(name) == label]:
                del self.conversations[name]
            self._drop_stance(label)
        self.members[label] = Member(label, event.seat, event.votes, since=self.seq)

    def _forgive(self, label: str) -> None:
        for name in [name for name in self.failures if actor_of(name) == label]:
            del self.failures[name]
            self.unfinished.add(name)
            if name in self.conversations:
                self.conversations[name] = replace(self.conversations[name], wasted_turns=0)

    def _called(self, turn: Turn, call: Call) -> None:
        started_at, _ = self.spending.in_flight.pop(turn.id, (self.seq, None))
        self.spending.usage = self.spending.usage.after(call)
        if call.cut:
            return
        before = self.conversation(turn.conversation)
        partly = self.seen_in_part.get(turn.actor, frozenset())
        if partly or call.in_part:
            partly = partly.union(set(call.in_part) - before.delivered).difference(call.carried)
            self.seen_in_part[turn.actor] = partly
        self.conversations[turn.conversation] = before.after(call, started_at, self.seq)
        self.pages_read[turn.actor] = self.pages_read.get(turn.actor, frozenset()).union(call.pages)
        self.page_counts |= call.page_counts
        self.links = self.links.union(call.links)

    def _ended(self, turn: Turn, how: str) -> None:
        own = self.conversation(turn.conversation)
        if own.wasted_responses:
            own = replace(own, wasted_responses=0, wasted_turns=own.wasted_turns + own.is_stuck)
            self.conversations[turn.conversation] = own
        if how in ("unfinished", "lost"):
            self.unfinished.add(turn.conversation)
        else:
            self.conversations[turn.conversation] = replace(own, calls=0)
        if how == "lost":
            # It cannot know which of its moves took effect, so they are sent to it again.
            delivered = own.delivered.difference(turn.said)
            self.conversations[turn.conversation] = replace(own, delivered=delivered)
        if how in ("lost", "failed"):
            self.spending.count_turns(-turn.counted)

    def _drop_stance(self, label: str) -> None:
        if self.revision:
            self._set_stances({k: v for k, v in self.revision.stances.items() if k != label})

    def _set_stances(self, stances: dict[str, Stance]) -> None:
        self.revisions[-1] = replace(self.revisions[-1], stances=stances)


@dataclass(frozen=True, kw_only=True)
class Facts:
    purpose: str = ""
    flaw: str = ""
    builder_fields: tuple[Field, ...] = ()  # Its options. Their values go in `Charter.options`.
    # Why it cannot take choices. Empty if its outcome names one.
    no_verdict: str = "it gives no verdict"
    one_seat_a_tier: bool = False  # Of the default roster.
    lenses_are_roles: bool = False  # And so must stay as they are.
    caps_turns: bool = True
    # Whether a failure needs the operator. If not, `needs` must say when too few are left.
    needs_every_seat: bool = True
    # It is about a finished council: it may have one seat, has no objective to frame, and posts in
    # that council's place without taking it over.
    is_aside: bool = False
