import pytest

from bot.council import engine
from bot.council.model import events
from bot.council.model.commands import Move, Recover
from bot.council.model.entries import Entry
from bot.council.refusal import Refused
from tests.rules.table import Table, proposed


def posts(table):
    return [entry.text for entry in table.council.entries.values() if entry.kind == "finding"]


def offered(table, label):
    return list(engine.brief(table.council, label).legal)


@pytest.mark.parametrize("again", ["Opening of A.", " opening\nOF  a . "])
def test_a_seat_cannot_repeat_its_own_post_but_may_echo_a_peer(again):
    table = Table(seats=2)
    table.open("A", "B")
    table.call("A")
    with pytest.raises(Refused, match="repeats your entry"):
        table.move("A", "post", kind="question", text=again)
    table.move("A", "post", kind="finding", text="Opening of B.")
    assert posts(table) == ["Opening of A.", "Opening of B.", "Opening of B."]


def test_a_late_proposal_is_not_kept_if_it_repeats_a_post():
    table = proposed(seats=2)
    with pytest.raises(Refused, match="did not build on it"):
        table.propose("B", "Opening of B.", base=0)
    assert posts(table) == ["Opening of A.", "Opening of B."]


def test_a_replacement_may_say_what_the_seat_before_it_said():
    table = Table(seats=2)
    table.open("A", "B")
    table.fail("A")
    table.act("replace", seat="A", **{"with": "spare"})
    table.open("A")
    assert posts(table).count("Opening of A.") == 2


@pytest.mark.parametrize("restarted", [False, True])
def test_a_seat_that_cannot_know_of_its_post_is_not_refused(restarted):
    table, post = Table(seats=2), {"kind": "finding", "text": "Mine."}
    table.do(Move(table.turn("A"), "post", post, streamed=True))
    if restarted:
        table.call("A")
        table.do(Recover())
    assert "Already posted" in table.do(Move(table.turn("A"), "post", post, streamed=True))
    assert posts(table) == ["Mine."]


def test_a_small_model_is_not_offered_a_move_that_it_repeated_until_its_next_turn():
    table = proposed(seats=2)
    table.call("B")
    assert offered(table, "B") == ["stance", "propose", "post"]
    with pytest.raises(Refused, match="repeats"):
        table.move("B", "post", kind="finding", text="Opening of B.")
    with pytest.raises(Refused, match="identical"):
        table.move("B", "propose", base=1, text="Use Postgres.")
    assert offered(table, "B") == ["stance"]
    assert offered(table, "A") == ["stance", "propose", "post"]
    table.end("B")
    assert offered(table, "B") == ["stance", "propose", "post"]


def test_an_old_log_with_a_repeat_in_it_replays_as_it_was():
    table = proposed(seats=2)
    again = events.Said(entry=Entry(kind="finding", author="A", text="Opening of A."))
    table.council = engine.fold("t3st", [*table.log, again])
    table.stance("B")
    assert (table.outcome.kind, posts(table).count("Opening of A.")) == ("unanimous", 2)
