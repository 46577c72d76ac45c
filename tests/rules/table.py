"""A council on the table: the pure core, with the test playing every seat and the operator."""

import os
from itertools import count

from bot.config import front_ends, settings
from bot.council import engine, protocols
from bot.council.display import messages
from bot.council.model.charter import Budget, Charter, Person, Seat
from bot.council.model.commands import (
    Act,
    EndTurn,
    FailTurn,
    Move,
    Open,
    Post,
    Respond,
    StartTurns,
    StopWaiting,
)
from bot.council.model.entries import Call
from testkit.scripts import SEED

OPERATOR = Person(id="U1", name="operator")
COLLEAGUE = Person(id="U2", name="colleague")
LENSES = {f"lens{n}": f"Look at it in way {n}." for n in range(8)}


def seat(name, **more):
    return Seat(**{"name": name, "provider": "p", "model": f"m-{name}", "vendor": name} | more)


FRONT_ENDS = front_ends.load(settings.load({"COUNCIL_CONFIG": os.devnull}))
KINDS = protocols.offered(FRONT_ENDS)


def charter(protocol="room", seats=3, turns=100, usd=10, options=None, seed=SEED, **more):
    return Charter(
        protocol=protocol,
        question="Which database?",
        seats=tuple(seat(f"model{n}") for n in range(seats)) if isinstance(seats, int) else seats,
        facilitator=seat("small"),
        chairman=seat("large"),
        budget=Budget(turns=turns, usd=usd),
        operators=(OPERATOR,),
        seed=seed,
        catalogue=(seat("spare"),),
        lenses=LENSES,
        options=KINDS[protocol].charter_options({}) | (options or {}),
        **more,
    )


class Table:
    def __init__(self, *args, lock=True, uploads=(), **more):
        self.log, self.messages, self.hearing, self.keys = [], [], True, count()
        command = Open(charter(*args, **more), lock=lock, uploads=uploads)
        self._take(engine.open_council("t3st", command))

    def _take(self, decision):
        self.council = decision.council
        self.log += decision.events
        self.messages += messages.for_events(self.council, decision.events)
        return decision

    def try_(self, command):
        return self._take(engine.decide(self.council, command, self.hearing))

    def do(self, command):
        decision = self.try_(command)
        if decision.refusal:
            raise decision.refusal
        return decision.reply

    @property
    def due(self):
        return engine.due(self.council)

    @property
    def status(self):
        return engine.status(self.council)

    @property
    def outcome(self):
        return self.council.outcome

    def turn(self, name):
        """Its running turn. Turns that are due start first."""
        if name not in self.running:
            self.do(StartTurns())
        return self.running[name]

    @property
    def running(self):
        return {turn.conversation: turn.id for turn in self.council.running.values()}

    def request(self, name):
        """What a request made now would carry."""
        self.turn(name)
        known = self.council.conversation(name)
        return [e.seq for e in engine.brief(self.council, name).entries if not known.knows(e.seq)]

    def call(self, name, carried=None, usd=0.0):
        carried = self.request(name) if carried is None else carried
        afresh = not self.council.conversation(name).since
        proof = {"request_sha256": "0" * 64, "response_id": f"r{len(self.log)}", "input_tokens": 9}
        call = Call(carried=tuple(carried), afresh=afresh, usd=usd, **proof)
        self.do(Respond(self.turn(name), call))

    def move(self, who, tool, /, **arguments):
        return self.do(Move(self.turn(who), tool, arguments))

    def end(self, name):
        if name in self.running:
            self.do(EndTurn(self.running[name]))

    def play(self, who, tool=None, /, **arguments):
        """A whole turn: read all that is new, make one move, and stop."""
        self.call(who)
        reply = self.move(who, tool, **arguments) if tool else None
        self.end(who)
        return reply

    def fail(self, name, reason="the key was refused"):
        self.do(FailTurn(self.turn(name), reason))

    def open(self, *labels):
        for label in labels:
            self.call(label)
        for label in labels:
            self.move(label, "post", kind="finding", text=f"Opening of {label}.")
            self.end(label)

    def stop_waiting(self):
        """The driver's clock runs out on a slow seat."""
        self.do(StopWaiting(engine.awaited(self.council)))

    def propose(self, label, text="Use Postgres.", **more):
        base = len(self.council.revisions)
        return self.play(label, "propose", **{"base": base, "text": text, "agree": True} | more)

    def stance(self, label, position="agree", reason=""):
        revision = len(self.council.revisions)
        return self.play(label, "stance", revision=revision, position=position, reason=reason)

    def say(self, text, key=None, **more):
        return self.do(Post(OPERATOR, key or str(next(self.keys)), text, **more))

    def act(self, action, by=OPERATOR, seq=None, admin=False, **values):
        return self.do(Act(by, action, values, seq, admin))

    def rest(self):
        """Let every seat read and say nothing, until none is due."""
        while not self.outcome and (self.running or engine.can_start(self.council)):
            self.play(next(iter(self.running or self.due)))

    def sees(self, name):
        return [entry.text for entry in engine.brief(self.council, name).entries]

    def closing(self):
        message = messages.outcome_message(self.council)
        sections = (f"{section.title}\n{section.text}" for section in message.sections)
        return "\n".join([message.title, message.text, *sections, message.footer])


def proposed(seats=3, **more):
    """Everyone has opened, and A has proposed and agreed."""
    table = Table(seats=seats, **more)
    table.open(*table.due)
    table.propose("A")
    return table


def agreed(**more):
    table = proposed(**more)
    for member in table.council.seats[1:]:
        table.stance(member.label)
    return table
