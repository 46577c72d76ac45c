"""Protocols that break a shared rule. The engine stops each attempt, or the walk catches it."""

from dataclasses import dataclass, field, replace

import pytest

from bot.council import protocols
from bot.council.engine import closing
from bot.council.model import events as ev
from bot.council.model import schema
from bot.council.model.entries import OPERATOR, Outcome
from bot.council.model.state import BrokenRule
from bot.council.model.view import Action
from bot.council.rules.protocol import FollowUp, Kind, Rules, one_shot
from tests.rules.walk import Walk, every_kind

DONE = Outcome(kind="done", headline="Done")


@dataclass
class Careful(Rules):
    """Every seat answers twice. It never asks whether the council can hear."""

    answers: dict = field(default_factory=dict)
    kept: list = field(default_factory=list)

    def evolve(self, council, event):
        if isinstance(event, ev.Said) and event.entry.kind == "result":
            self.answers[event.entry.author] = self.answers.get(event.entry.author, 0) + 1

    def due(self, council):
        return [seat.label for seat in council.seated if self.answers.get(seat.label, 0) < 2]

    def brief(self, council, conversation):
        wanted, shows = schema.record(result=schema.text()), sorted(council.operator_entries)
        return one_shot("fanout/seat.md", "fanout/task.md", wanted, shows, {"task": "Answer."})

    def decide(self, council, turn, move):
        council.say(turn, "result", move.arguments["result"])
        return "Recorded."

    def outcome(self, council):
        return None if self.due(council) else DONE

    def cut_short(self, council):
        return Outcome(kind="ended", headline="Ended")


def with_task(brief, task):
    return replace(brief, facts={"task": task})


class RecordsItsOwnClose(Careful):
    def settle(self, council):
        if not self.due(council):
            council.record(ev.Closed(outcome=DONE))


class ClosesWhileDeaf(Careful):
    def settle(self, council):
        if not self.due(council):
            closing.if_reached(council, hearing=True)

    def outcome(self, council):
        return None if council.outcome else super().outcome(council)


class ClaimsAgreement(Careful):
    def outcome(self, council):
        return super().outcome(council) and DONE.but(kind="unanimous")


class KeepsEntries(Careful):
    def evolve(self, council, event):
        super().evolve(council, event)
        if isinstance(event, ev.Said):
            self.kept.append(event.entry)


class KeepsWords(Careful):
    def evolve(self, council, event):
        super().evolve(council, event)
        if isinstance(event, ev.Said) and event.entry.author == OPERATOR:
            self.kept.append(self.copy(event.entry.text))

    def copy(self, text):
        return text


class ResendsWords(KeepsWords):
    """It keeps them backwards, so that only what it sends gives it away."""

    def copy(self, text):
        return text[::-1]

    def brief(self, council, conversation):
        return with_task(super().brief(council, conversation), "\n".join(self.kept)[::-1])


class ResendsEntries(ResendsWords):
    def brief(self, council, conversation):
        posts = [entry.seq for entry in council.entries.values() if entry.author == OPERATOR]
        words = dict(zip(posts, self.kept, strict=True))
        brief = Careful.brief(self, council, conversation)
        return replace(brief, reword=lambda entry: words[entry.seq][::-1])


class ChangesStateInDecide(Careful):
    def decide(self, council, turn, move):
        self.kept.append(turn.id)
        return super().decide(council, turn, move)


class ChangesTheStoredCouncil(Careful):
    def evolve(self, council, event):
        super().evolve(council, event)
        self.kept = self.kept or [[]]
        if isinstance(event, ev.TurnStarted):
            self.kept[0].append(council.seq)  # A fork copies the outer list alone.


class NamesAModel(Careful):
    def brief(self, council, conversation):
        return with_task(super().brief(council, conversation), council.seats[0].seat.model)


class Stalls(Careful):
    def outcome(self, council):
        return None


@pytest.fixture
def walks(monkeypatch):
    def register_and_walk(rules, **more):
        kind = Kind(name="careless", rules=rules, **more)
        monkeypatch.setattr(protocols, "REGISTERED", [*protocols.REGISTERED, kind])
        return (Walk(every_kind()["careless"], seed).run() for seed in range(50))

    return register_and_walk


def test_the_engine_holds_its_outcome_until_the_council_can_hear(walks):
    assert any(life.seen["Held"] and life.council.outcome == DONE for life in walks(Careful))


def test_the_engine_sends_a_withdrawn_entry_empty_however_it_is_reworded(walks):
    assert any(life.seen["request with a withdrawn entry"] for life in walks(ResendsEntries))


@pytest.mark.parametrize(
    ("rules", "error"),
    [
        (RecordsItsOwnClose, "tried to close the council itself"),
        (ClaimsAgreement, "an agreement that did not happen"),
    ],
)
def test_the_engine_stops_it(walks, rules, error):
    with pytest.raises(BrokenRule, match=error):
        list(walks(rules))


@pytest.mark.parametrize(
    ("rules", "rule"),
    [
        (ClosesWhileDeaf, "it closed while deaf"),
        (KeepsEntries, "a protocol keeps an entry"),
        (KeepsWords, "a protocol keeps withdrawn words"),
        (ResendsWords, "a brief holds withdrawn words"),
        (ChangesStateInDecide, "the state is not the fold of its events"),
        (ChangesTheStoredCouncil, "the stored council was changed"),
        (NamesAModel, "a seat is told a model's or a vendor's name"),
        (Stalls, "it stalled"),
    ],
)
def test_the_walk_catches_it(walks, rules, rule):
    with pytest.raises(AssertionError, match=rule):
        list(walks(rules))


def test_a_follow_up_with_one_seat_is_walked_once_it_is_registered(walks):
    def charter(earlier, values):
        return earlier.charter.but(protocol="careless", seats=earlier.charter.seats[:1])

    follow_up = FollowUp(Action(id="ask", label="Ask", opens=True), charter)
    lives = walks(Careful, is_aside=True, follow_up=follow_up)
    assert any(life.council.outcome == DONE and len(life.council.seats) == 1 for life in lives)
