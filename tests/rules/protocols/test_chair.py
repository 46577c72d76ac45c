import pytest

from bot.council.refusal import Refused
from tests.rules.table import Table

CLAIM = "We are unanimous: everyone agrees on Postgres."


def chairs(table, action, seat="B", text=CLAIM):
    table.play("A", "answer", action=action, seat=seat, text=text)


def at_the_vote(issue="No rollback.", seats=4):
    table = Table("chair", seats=seats)
    chairs(table, "synthesis")
    assert (table.due, table.council.revisions) == (["B"], [])  # One seat must challenge first.
    table.play("B", "answer", text="Think again.", issue=issue)
    chairs(table, "synthesis")
    return table


def vote(table, positions):
    for label, position in zip("ABCD", positions.split(), strict=False):
        assert not table.outcome
        table.play(label, "answer", position=position, reason=f"Reason of {label}.")


@pytest.mark.parametrize(
    ("positions", "kind"),
    [
        ("agree agree agree agree", "unanimous"),
        ("agree reserve agree agree", "consensus_with_reservations"),
        ("agree reserve agree object", "majority"),
        ("agree agree agree abstain", "majority"),
        ("agree agree object abstain", "no_consensus"),
    ],
)
def test_the_stances_name_the_outcome_whatever_the_chair_claims(positions, kind):
    table = at_the_vote()
    vote(table, positions)
    assert table.outcome.kind == kind
    assert (table.outcome.text == CLAIM) == (kind != "no_consensus")
    assert ("All 4" in table.outcome.headline) == (kind == "unanimous")
    assert "Reason of D." in table.closing()
    assert "Not heard before the vote\nC (model2) and D (model3)" in table.closing()


def test_with_no_challenge_even_full_agreement_is_untested():
    table = at_the_vote(issue="")
    vote(table, "agree agree agree agree")
    assert table.outcome.kind == "challenge_unavailable"


def test_a_lost_challenger_stops_nobody_but_its_vote_is_waited_for():
    table = Table("chair")
    chairs(table, "challenge", seat="C")
    table.fail("C")
    chairs(table, "synthesis")
    vote(table, "agree agree")
    assert table.status == "waiting"
    table.act("excuse", seat="C")
    assert table.outcome.kind == "challenge_unavailable"
    assert "C was excused" in table.outcome.headline


def test_the_operators_ruling_comes_first():
    table = at_the_vote()
    vote(table, "agree agree agree")
    table.act("rule", text="We stay on MySQL.")
    assert (table.outcome.kind, table.outcome.text) == ("operator_decision", "We stay on MySQL.")


def test_an_operator_post_during_the_vote_is_voted_on_again():
    table = at_the_vote(seats=2)
    vote(table, "agree")
    table.say("The budget is halved.")
    table.play("B", "answer", position="agree", reason="Still.")
    assert (table.outcome, table.due) == (None, ["A"])


def test_workers_have_no_vote():
    table = Table("chair", seats=2)
    chairs(table, "call", text="Between us.")
    table.play("B", "answer", text="Noted.")
    chairs(table, "worker", text="How many rows?")
    assert table.sees("worker1") == ["How many rows?"]
    with pytest.raises(Refused, match="does not fit"):
        table.move("worker1", "answer", position="agree", reason="Me too.")
    table.play("worker1", "answer", text="Forty thousand.")
    chairs(table, "challenge")
    table.play("B", "answer", text="Too many.", issue="Size.")
    chairs(table, "synthesis")
    assert table.due == ["A", "B"]
    vote(table, "agree object")
    assert table.outcome.kind == "no_consensus"


def test_an_untested_synthesis_that_the_seats_reject_is_not_the_answer():
    table = at_the_vote(issue="")
    vote(table, "agree object object object")
    assert (table.outcome.kind, table.outcome.revision) == ("challenge_unavailable", None)
    assert table.outcome.text != CLAIM


def test_a_replacement_is_shown_the_objection_of_the_seat_before_it():
    table = at_the_vote()
    vote(table, "agree object object")
    table.say("Costs have doubled.")
    table.fail("B")
    table.act("replace", seat="B", **{"with": "spare"})
    assert "Reason of B." in table.sees("B")
    assert "Reason of C." not in table.sees("B")
