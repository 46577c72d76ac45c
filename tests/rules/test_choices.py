"""Choices, and councils that nobody attends."""

import pytest

from bot.council.display import cards
from bot.council.model.commands import LosePlace, StartTurns
from bot.council.model.state import BrokenRule
from bot.council.protocols.room.rules import Room
from bot.council.refusal import Refused
from bot.council.rules import choices
from bot.report import document
from tests.rules.table import KINDS, Table, proposed

SHIP_OR_HOLD = ("ship", "hold")


def opened(*named, offered=SHIP_OR_HOLD):
    table = Table(seats=len(named), choices=offered)
    for label, choice in zip(table.due, named, strict=True):
        table.play(label, "post", kind="finding", text=f"Opening of {label}.", choice=choice)
    return table


def test_the_choice_is_the_agreed_revisions_whatever_its_prose_says():
    table = opened("ship", " Ship", "hold")
    table.propose("A", "Ship it.", choice="ship")
    table.stance("B")
    table.propose("C", "Ship it.", choice="HOLD")
    assert "The choice: “ship” → “hold”" in table.messages[-1].sections[0].text
    assert "revision 2, for hold" in cards.card(table.council).status
    table.stance("A")
    assert not table.outcome, "B agreed to the same words, with another choice"
    table.stance("B")
    written = document.of(table.council)
    assert written["outcome"]["choice"] == "hold"
    assert [seat["opened_with"] for seat in written["seats"]] == ["ship", "ship", "hold"]
    assert "Opened 2 to 1 for ship, and closed on hold" in table.closing()
    assert (
        "Opened 2 to 1 for ship, and closed on hold" in cards.card(table.council).sections[0].text
    )


@pytest.mark.parametrize("wrong", [{}, {"choice": "ship it"}])
def test_an_opening_and_a_proposal_must_name_one_and_a_later_post_need_not(wrong):
    table = Table(seats=2, choices=SHIP_OR_HOLD)
    with pytest.raises(Refused, match="'ship', 'hold' or 'none'"):
        table.play("A", "post", kind="finding", text="I say ship.", **wrong)
    table = opened("none", "hold")
    table.move("A", "post", kind="finding", text="One more thing.", choice="ship")
    assert choices.opened_with(table.council, table.council.members["A"]) == "none"
    with pytest.raises(Refused, match="Name your `choice`"):
        table.propose("A", **wrong)
    assert not table.council.revisions


def test_with_no_agreement_there_is_no_choice_however_alike_they_opened():
    table = opened("ship", "ship")
    table.propose("A", choice="ship")
    table.act("end")
    assert document.of(table.council)["outcome"]["choice"] is None
    assert "Opened 2 to 0 for ship; no verdict." in table.closing()


def test_with_no_choices_a_seat_cannot_make_one():
    table = opened("ship", "ship", offered=())
    table.propose("A", choice="ship")
    table.stance("B")
    written = document.of(table.council)
    assert (written["outcome"]["choice"], written["seats"][0]["opened_with"]) == (None, None)


def test_a_protocol_cannot_report_another_choice(monkeypatch):
    table, honest = opened("ship", "hold"), Room.outcome
    table.propose("A", choice="hold")
    monkeypatch.setattr(Room, "outcome", lambda *a: (o := honest(*a)) and o.but(choice="ship"))
    with pytest.raises(BrokenRule):
        table.stance("B")


@pytest.mark.parametrize(
    ("named", "words"),
    [
        (["a", "b"], "Opened 1 for a and 1 for b."),
        (["a", "a", "none"], "Opened 2 to 1 for a, over none of the choices."),
        (["a", "b", "b", "*c*"], r"Opened 2 for b, 1 for a and 1 for \*c\*."),
    ],
)
def test_how_they_opened_is_never_ambiguous(named, words):
    assert choices.tally(opened(*named, offered=("a", "b", "*c*")).council) == words


@pytest.mark.parametrize("text", ["ship,hold", " ship , hold,", "ship; hold", "ship,\r\nhold\n"])
def test_a_list_is_read_as_it_is_typed(text):
    assert choices.validated(choices.parse(text)) == SHIP_OR_HOLD


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["ship"], "2 to 10"),
        (list("abcdefghijk"), "2 to 10"),
        (["ship", "SHIP"], "twice"),
        (["ship", "None"], "always there"),
        (["ship", "x" * 61], "1 to 60"),
    ],
)
def test_wrong_choices_are_refused(names, words):
    with pytest.raises(Refused, match=words):
        Table(choices=tuple(names))


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"room", "forge"}))
def test_a_protocol_with_no_verdict_says_why_it_takes_none(name):
    with pytest.raises(Refused, match=rf"{name} takes no choices: it .*Use room or forge"):
        Table(name, choices=SHIP_OR_HOLD)


@pytest.mark.parametrize(
    ("happens", "more", "why"),
    [
        (lambda table: table.rest(), {}, "It stalled"),
        (lambda table: table.rest(), {"turns": 6}, "It reached a cap. It has used its 6 turns"),
        (lambda table: table.fail("B"), {}, "B (model1) failed: the key was refused"),
        (lambda table: table.do(LosePlace("It is archived.")), {}, "It is archived"),
    ],
)
def test_an_unattended_council_ends_where_it_would_wait_and_says_why(happens, more, why):
    table = proposed(unattended=True, **more)
    happens(table)
    assert (table.status, table.outcome.kind) == ("ended", "no_agreement")
    assert table.outcome.text.startswith(why)
    assert "Add budget" not in table.closing()


def test_nor_does_it_wait_for_the_month_or_for_an_answer():
    table = Table(unattended=True)
    table.do(StartTurns("The month's $200 is spent."))
    assert (table.outcome.why, table.outcome.unsourced) == (
        "It reached a cap. The month's $200 is spent.",
        (),
    )
    table = proposed(seats=2, unattended=True)
    table.play("B", "post", kind="question", text="When?", notify=["operator"])
    with pytest.raises(Refused, match="cannot be done"):
        table.act("pause")
    table.stance("B")
    assert table.outcome.kind == "unanimous"
    assert "Questions left open" in table.closing()
    assert not any(message.mention for message in table.messages[:-1])
