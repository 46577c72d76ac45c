"""*Answer now* and deadlines, against the pure core."""

import random

import pytest

from bot.council import engine
from bot.council.model.commands import Move, PassDeadline, StopWaiting
from bot.council.model.state import BrokenRule
from bot.council.protocols.room.rules import Room
from bot.council.refusal import Refused
from bot.report import decision, document
from testkit.filling import fill
from tests.rules.table import COLLEAGUE, KINDS, Table, proposed


def leading(table):
    return document.of(table.council)["outcome"]["leading"]


@pytest.mark.parametrize("end", [lambda t: t.act("answer_now"), lambda t: t.do(PassDeadline())])
def test_it_leads_with_the_draft_and_says_who_backs_it(end):
    table = proposed(deadline=300)
    table.stance("B")
    end(table)
    assert (table.status, table.outcome.kind) == ("ended", "no_agreement")
    assert table.closing().startswith(
        "Not agreed: 2 of 3 seats back this, and C had not answered\nUse Postgres.\n"
    )
    backers = ["model0", "model1"]
    assert leading(table) == {"revision": 1, "text": "Use Postgres.", "backed_by": backers}
    assert decision.why_not(table.council) == ""


def test_end_still_gives_no_answer():
    table = proposed()
    table.act("end")
    assert leading(table) is None
    assert "no answer to adopt" in decision.why_not(table.council)


def test_every_objection_follows_the_draft_also_those_to_an_earlier_one():
    table = proposed(seats=4)
    table.stance("C", "object", "No rollback.")
    table.propose("A", "Use Postgres, in May.")
    table.stance("B", "reserve", "May is busy.")
    table.stance("D", "object", "Too dear.")
    table.play("A", "post", kind="finding", text="It is cheap.", notify=["D"])
    table.stance("D")
    table.act("answer_now")
    assert table.outcome.headline == (
        "Not agreed: 2 of 4 seats back this, B had a reservation, and C had not answered"
    )
    assert table.outcome.sections[0].text.splitlines() == [
        "- **B (model1)** had a reservation on this draft: May is busy.",
        "- **D (model3)** objected to this draft, and later agreed with it: Too dear.",
        "- **C (model2)** objected to the earlier r1: No rollback.",
    ]


def test_an_agreement_from_before_a_reply_backs_nothing():
    table = proposed()
    table.say("The budget is gone.")
    table.stance("B")
    table.act("answer_now")
    assert leading(table)["backed_by"] == ["model1"]
    assert "1 of 3 seats backs this, A agreed before reading everything" in table.outcome.headline


def test_nor_does_one_from_before_a_late_opening():
    table = Table()
    table.open("A", "B")
    table.do(StopWaiting(engine.awaited(table.council)))
    table.propose("A")
    table.open("C")
    table.act("answer_now")
    assert leading(table)["backed_by"] == []


def test_the_engine_refuses_backing_that_was_not_given(monkeypatch):
    table = proposed()
    monkeypatch.setattr(Room, "has_agreed", lambda self, council, label: True)
    with pytest.raises(BrokenRule, match="backing"):
        table.act("answer_now")


def test_with_no_revision_it_gives_each_opening_and_nothing_to_adopt():
    table = Table()
    table.open("B", "A")
    table.act("answer_now")
    assert table.outcome.headline == "Not agreed: there was no draft yet, and C had not answered"
    assert table.outcome.text == "- **A (model0)**: Opening of A.\n- **B (model1)**: Opening of B."
    assert leading(table) is None and decision.why_not(table.council)


def test_a_draft_names_no_choice_even_if_every_seat_backs_it():
    table = Table(seats=2, choices=("ship", "hold"), deadline=60)
    for label in "AB":
        table.play(label, "post", kind="finding", text=f"Ship, says {label}.", choice="ship")
    table.propose("A", choice="ship")
    table.hearing = False
    table.stance("B")
    table.do(PassDeadline())
    assert table.outcome.headline == "Not agreed: 2 of 2 seats back this, but it had not closed"
    assert table.outcome.choice == ""


def test_only_an_operator_asks_and_only_after_the_lock():
    with pytest.raises(Refused, match="operators"):
        proposed().act("answer_now", by=COLLEAGUE, admin=True)
    table = Table(lock=False, deadline=60)
    with pytest.raises(Refused, match="cannot be done now"):
        table.act("answer_now")
    assert not table.try_(PassDeadline()).events
    assert not Table().try_(PassDeadline()).events


@pytest.mark.parametrize("protocol", KINDS)
def test_a_deadline_ends_every_kind_even_while_it_is_paused(protocol):
    table = Table(protocol, deadline=300)
    table.act("pause")
    table.do(PassDeadline())
    assert table.status == "ended" and "Its deadline of 5m passed." in table.closing()


def test_an_unattended_council_with_a_deadline_gives_its_draft_when_a_seat_fails():
    table = proposed(unattended=True, deadline=300)
    table.fail("C")
    assert table.outcome.text == "Use Postgres." and "the key was refused" in table.outcome.why
    assert table.outcome.headline.endswith("B had not answered, and C had failed")


def test_the_chairs_synthesis_is_its_draft():
    table = Table("chair", seats=3)
    rng = random.Random(0)
    while not table.council.revision:
        name = next(iter(table.running or table.due))
        table.call(name)
        answer = fill(engine.brief(table.council, name).schema, rng)
        table.try_(Move(table.turn(name), "answer", answer))
    table.play("B", "answer", position="agree", reason="It holds.")
    table.play("C", "answer", position="object", reason="No rollback.")
    table.act("answer_now")
    assert leading(table)["backed_by"] == ["model1"]
    assert "objected to this draft: No rollback." in table.closing()
