"""Random lives of a council, checked after every step against the test's own bookkeeping."""

import json
import random
from collections import Counter

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from bot.council import buttons, controls, engine, present
from bot.council import events as ev
from bot.council.charter import File, Upload
from bot.council.commands import (
    Act,
    EndTurn,
    FinishReading,
    Move,
    Post,
    Recover,
    Settle,
    StartTurns,
    Withdraw,
)
from bot.report import document
from bot.seats import prompt
from bot.seats.tools.moves import Moves
from tests.filling import fill
from tests.rules.table import KINDS, OPERATOR, Table

SEEDS = st.integers(0, 2**32).map(random.Random)
# Shrinking a failure takes minutes, so it is left for whoever is chasing one.
QUICK = settings(max_examples=80, stateful_step_count=40, phases=[Phase.generate])

WILLING = {"position": "agree", "ready": True, "accept": True}


def _most_useful(offered, brief):
    gate = brief.facts.get("gate")
    for_gate = {"challenged": "challenge", "draft": "draft", "amend": "draft", "review": "review"}
    wanted = ["respond", "resolve", gate and for_gate.get(gate.name), "stance", "propose"]
    by_name = {tool.name: tool for tool in offered}
    return next((by_name[name] for name in wanted if name in by_name), offered[0])


class Life(RuleBasedStateMachine):
    protocol = "room"
    endings = Counter()

    @initialize(seats=st.integers(2, 4), turns=st.sampled_from([8, 200]), lock=st.booleans())
    def convene(self, seats, turns, lock):
        self.table = Table(self.protocol, seats=seats, turns=turns, lock=lock)
        self.in_flight = {}  # By turn: what its request carries.
        self.sent = {}  # By conversation: all that answered requests have carried.
        self.agreed = {}  # By seat: the revision, and what it had been sent by then.
        self.openings = {}
        self.all_openings = set()  # Those of replaced seats too.
        self.posts = set()

    @property
    def council(self):
        return self.table.council

    def do(self, command):
        before = self.council
        decision = self.table.try_(command)
        for seq, event in enumerate(decision.events, before.seq + 1):
            self._follow(before, seq, event, command)
        return decision

    def _follow(self, before, seq, event, command):
        match event:
            case ev.Said(entry=entry) if entry.author == "operator":
                self.posts |= {seq} if entry.kind != "objective" else set()
            case ev.Said(entry=entry):
                self.sent.setdefault(entry.author, set()).add(seq)
                if entry.kind in ("finding", "question", "challenge"):
                    self.all_openings.add(self.openings.setdefault(entry.author, seq))
            case ev.StanceTaken(position="agree"):
                revision = self.council.revision.entry.seq
                self.agreed[event.label] = (revision, set(self.sent[event.label]))
            case ev.StanceTaken():
                self.agreed.pop(event.label, None)
            case ev.Seated():
                for book in (self.sent, self.agreed, self.openings):
                    book.pop(event.label, None)
            case ev.Closed(outcome=outcome):
                self.endings[outcome.kind] += 1
                if outcome.concluded:
                    assert self.table.hearing
                    assert not set(before.reading) - {getattr(command, "upload", None)} or (
                        isinstance(command, Withdraw | Post)
                    )
                    self._judge(outcome)

    def _judge(self, outcome):
        council = self.council
        if outcome.kind not in ("unanimous", "agreed_with_excused"):
            return
        revision = council.revision.entry.seq
        assert len(council.seated) >= 2
        assert (outcome.kind == "agreed_with_excused") == (council.seated != council.seats)
        for member in council.seated:
            agreed_to, had_read = self.agreed[member.label]
            assert agreed_to == revision
            assert revision in had_read
            assert not council.failure(member.label)
            assert self.posts <= had_read
            if self.protocol == "room":
                assert member.label in self.openings
                assert self.all_openings <= had_read

    def _step(self, rng, friendly, quiet=False):
        """One seat sends a request, or gets its response."""
        self.do(StartTurns())
        if not self.council.running:
            return
        turn = rng.choice(list(self.council.running.values()))
        name = turn.conversation
        if turn.id not in self.in_flight:
            brief = engine.brief(self.council, name)
            member = self.council.members[turn.actor]
            for template in (brief.system, brief.status):
                assert prompt.render(template, self.council, member, brief, rng.random() < 0.5)
            self.in_flight[turn.id] = (self.table.request(name), brief)
            return
        carried, brief = self.in_flight.pop(turn.id)
        self.table.call(name, carried, usd=0.01)
        self.sent.setdefault(name, set()).update(carried)
        if brief.schema:
            answer = fill(brief.schema, rng) if rng.random() < 0.95 else {}
            self.do(
                Move(
                    turn.id,
                    "answer",
                    answer | {"position": "agree"} if friendly and "position" in answer else answer,
                )
            )
            return
        if quiet:
            self.do(EndTurn(turn.id))
            return
        offered = Moves(None, brief, turn.id, only_legal=True).legal()
        tool = _most_useful(offered, brief) if friendly else rng.choice(offered)
        arguments = fill(tool.parameters, rng)
        if friendly:
            arguments |= {key: value for key, value in WILLING.items() if key in arguments}
        self.do(Move(turn.id, tool.name, arguments))
        if friendly or rng.random() < 0.7:
            self.do(EndTurn(turn.id, unfinished=rng.random() < 0.05))

    @rule(rng=SEEDS, steps=st.integers(1, 12))
    def seats_work(self, rng, steps):
        for _ in range(steps):
            self._step(rng, friendly=False)
            self.never_two_turns_or_a_silent_stall()

    @rule(rng=SEEDS, steps=st.integers(1, 40))
    def seats_converge(self, rng, steps):
        for _ in range(steps):
            self._step(rng, friendly=True)
            self.never_two_turns_or_a_silent_stall()

    @rule(rng=SEEDS)
    def seats_go_quiet(self, rng):
        for _ in range(30):
            self._step(rng, friendly=False, quiet=True)
            self.never_two_turns_or_a_silent_stall()

    @rule(key=st.sampled_from("abc"), version=st.integers(0, 3), file=st.booleans())
    def operator_posts(self, key, version, file):
        uploads = (Upload(name="a.txt", source=key),) * file
        self.do(Post(OPERATOR, key, f"{version + 1}. Edition {version}", version, uploads=uploads))

    @rule(key=st.sampled_from("abc"))
    def operator_deletes(self, key):
        self.do(Withdraw(key))

    @rule(readable=st.booleans())
    def files_are_read(self, readable):
        for seq in list(self.council.reading):
            file = File(name="a.txt", sha256="a", text_sha256="a") if readable else None
            self.do(FinishReading(seq, file, "it is broken"))

    @rule(rng=SEEDS)
    def operator_does_what_is_needed(self, rng):
        wanted = [action for need in engine.needs(self.council) for action in need.actions]
        self._press([action for action in wanted if action is not buttons.END], rng)

    @rule(rng=SEEDS)
    def operator_presses_anything(self, rng):
        self._press(controls.offered(self.council), rng)

    def _press(self, actions, rng):
        if actions:
            action = rng.choice(actions)
            values = {
                field.id: rng.choice(field.options).value if field.options else field.initial or "x"
                for field in action.fields
            }
            self.do(Act(OPERATOR, action.id, values | action.args))

    @rule(rng=SEEDS)
    def a_seat_fails(self, rng):
        if self.council.running:
            self.table.fail(rng.choice(list(self.table.running)))

    @rule(hearing=st.booleans())
    def restart(self, hearing):
        self.table.hearing = hearing
        self.do(Recover())
        self.do(Settle())

    @invariant()
    def never_two_turns_or_a_silent_stall(self):
        council = self.council
        assert len(self.table.running) == len(council.running)
        if not (council.outcome or council.held or engine.is_busy(council)):
            needs = engine.needs(council)
            assert needs
            assert all(need.key in council.told for need in needs)
            assert any(message.mention for message in self.table.messages)

    @invariant()
    def closes_once_and_last(self):
        closes = [n for n, event in enumerate(self.table.log, 1) if isinstance(event, ev.Closed)]
        assert closes in ([], [len(self.table.log)])
        assert sum(message.is_outcome for message in self.table.messages) == len(closes)

    def _see_it_through(self, rng):
        """From wherever it has got to, so that closes are judged often and not by luck."""
        self.restart(hearing=True)
        self.files_are_read(readable=True)
        for _ in range(8):
            self.seats_converge(rng, steps=12)
            self.operator_does_what_is_needed(rng)
        self.closes_once_and_last()

    def teardown(self):
        if not hasattr(self, "table"):
            return
        self._see_it_through(random.Random(len(self.table.log)))
        stored = [(e.stored_as, e.version, e.model_dump_json()) for e in self.table.log]
        events = [ev.revive(name, version, json.loads(body)) for name, version, body in stored]
        replayed = engine.fold(self.council.id, events)
        assert replayed == self.council
        assert present.card(replayed) == present.card(self.council)
        assert len(present.transcript(replayed)) == len(document.of(replayed)["entries"])


@pytest.mark.parametrize("protocol", KINDS)
def test_the_invariants_hold(protocol):
    machine = type("Life", (Life,), {"protocol": protocol, "endings": Counter()})
    run_state_machine_as_test(machine, settings=QUICK)
    cut_short = ("no_agreement", "ended")
    assert sum(n for kind, n in machine.endings.items() if kind not in cut_short) >= 10
