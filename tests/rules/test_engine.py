"""What all councils share, shown on a room."""

from itertools import permutations

import pytest

from bot.council import engine
from bot.council.display import cards
from bot.council.engine.operators import NotAnOperator
from bot.council.engine.turns import TurnGivenUp
from bot.council.model import events as ev
from bot.council.model.charter import File, Upload
from bot.council.model.commands import (
    FinishReading,
    LosePlace,
    Move,
    Post,
    Recover,
    Settle,
    StartTurns,
    Withdraw,
)
from bot.council.refusal import Refused
from bot.council.rules import buttons
from testkit.scripts import OBJECTIVE
from tests.rules.table import COLLEAGUE, OPERATOR, Table, proposed

UPLOAD = Upload(name="costs.csv", source="F1")
FILE = File(name="costs.csv", sha256="a", text_sha256="a", characters=30_000)


def test_no_seat_starts_before_the_lock_and_a_reply_refines_the_draft():
    table = Table(lock=False)
    assert table.due == ["facilitator"]
    table.play("facilitator", "answer", **OBJECTIVE)
    assert (table.status, table.due) == ("framing", [])
    table.say("It is only about billing.")
    table.play("facilitator", "answer", **OBJECTIVE | {"context": "Billing only."})
    table.act("lock")
    assert "Billing only." in table.council.objective.text
    assert table.due == ["A", "B", "C"]
    assert table.council.spending.usage.turns == 0


def test_the_lock_takes_what_the_operator_was_looking_at():
    table = Table(lock=False)
    seen = table.council.seq
    table.play("facilitator", "answer", **OBJECTIVE)
    table.act("lock", seq=seen)
    assert table.council.objective.text == "Which database?"


def test_the_lock_and_an_edit_work_while_the_facilitator_is_slow_or_down():
    table = Table(lock=False)
    slow = table.turn("facilitator")
    table.act("edit", text="My own words.")
    assert isinstance(table.try_(Move(slow, "answer", OBJECTIVE)).refusal, TurnGivenUp)
    table.say("One more thing.")
    table.fail("facilitator")
    assert "Lock objective" in [action.label for action in table.messages[-1].actions]
    table.act("lock")
    assert table.council.objective.text == "My own words."
    assert engine.waiting_for(table.council) is None


def test_an_answer_that_does_not_fit_is_asked_for_once_more():
    table = Table(lock=False)
    for _ in range(2):
        assert "facilitator" not in table.council.failures
        with pytest.raises(Refused, match="does not fit"):
            table.move("facilitator", "answer", **OBJECTIVE | {"asks": list("1234")})
    assert "no valid answer" in table.council.failure("facilitator")


def test_at_the_cap_running_turns_finish_and_can_still_close():
    table = proposed(turns=6)
    table.do(StartTurns())
    assert table.council.spending.usage.turns == 6
    table.stance("B")
    assert table.status == "working"
    table.stance("C")
    assert table.outcome.kind == "unanimous"


def test_otherwise_it_pauses_and_resumes_with_its_wakes():
    table = proposed(turns=6)
    table.stance("B", "object", "No rollback.")
    assert table.status == "working"
    table.stance("C")
    assert table.status == "paused"
    told = table.messages[-1]
    assert (told.mention, told.actions[0].label) == ("U1", "Add budget")
    table.act("add_budget", turns="3", seq=told.seq)
    assert (table.status, table.due) == ("working", ["A"])
    with pytest.raises(Refused, match="was added since"):
        table.act("add_budget", turns="3", seq=told.seq)


def test_the_dollar_cap_and_the_monthly_cap_pause_too():
    table = Table(usd=1)
    table.call("A", usd=1.5)
    table.open("A", "B", "C")
    assert "$1.50 of its $1" in engine.waiting_for(table.council)
    table.act("add_budget", usd="$2")
    table.do(StartTurns(out_of_money="The month is spent."))
    assert (table.status, table.running) == ("paused", {})


@pytest.mark.parametrize("values", [{"turns": "-1"}, {"usd": "inf"}, {"usd": "nan"}, {}])
def test_nonsense_is_not_a_budget(values):
    with pytest.raises(Refused, match="whole number"):
        Table().act("add_budget", **values)


def test_an_operator_post_adds_a_turn_a_seat():
    table = Table(turns=3)
    table.open("A", "B", "C")
    assert table.status == "paused"
    table.say("Go on.")
    assert (table.status, table.council.spending.budget.turns) == ("working", 6)


def test_a_restart_gives_turns_back_and_refuses_their_late_words():
    table = Table(turns=3)
    old = table.turn("A")
    table.call("A")
    table.move("A", "post", kind="finding", text="Said before the crash.")
    table.do(Recover())
    assert (table.council.spending.usage.turns, table.due) == (0, ["A", "B", "C"])
    late = table.try_(Move(old, "post", {"kind": "finding", "text": "Late."}))
    assert isinstance(late.refusal, TurnGivenUp)
    assert [table.council.entries[seq].text for seq in table.request("A")] == [
        "Said before the crash."
    ]


def test_a_failed_seat_stops_nobody_and_blocks_the_close_until_it_is_excused():
    table = Table()
    table.fail("C")
    assert table.messages[-1].mention == "U1"
    table.open("A", "B")
    table.propose("A")
    table.stance("B")
    assert (table.status, table.council.spending.usage.turns) == ("waiting", 4)
    table.act("excuse", seat="model2")
    assert table.outcome.kind == "agreed_with_excused"
    assert table.outcome.headline == "2 of 3 agreed; C was excused"
    assert "unanimous" not in table.closing()


def test_a_seat_is_never_excused_below_two_or_while_it_objects():
    table = Table(seats=2)
    table.fail("B")
    with pytest.raises(Refused, match="not a council"):
        table.act("excuse", seat="B")
    table = proposed()
    table.call("C")
    table.move("C", "stance", revision=1, position="object", reason="No rollback.")
    table.fail("C")
    with pytest.raises(Refused, match="objection stands"):
        table.act("excuse", seat="C")
    with pytest.raises(Refused, match="not a failed seat"):
        table.act("excuse", seat="B")
    table.propose("A", "Use Postgres, slowly.")
    table.act("excuse", seat="C")
    table.stance("B")
    assert "Its last objection, to r1: No rollback." in table.closing()


def test_a_replacement_starts_afresh_and_is_shown_the_objections():
    table = proposed()
    table.stance("B")
    table.call("C")
    table.move("C", "stance", revision=1, position="object", reason="No rollback.")
    table.fail("C")
    with pytest.raises(Refused, match="must be spare"):
        table.act("replace", seat="C", **{"with": "outsider"})
    table.act("replace", seat="C", **{"with": "spare"})
    assert table.sees("C") == ["No rollback."]
    table.open("C")
    for label in "CAB":
        assert not table.outcome
        table.stance(label)
    assert "C (model2) was replaced by spare. Its last objection, to r1: No rollback." in (
        table.closing()
    )


def test_nothing_closes_while_a_file_is_being_read():
    table = proposed(seats=2)
    table.say("", uploads=(UPLOAD,))
    table.stance("B")
    assert (table.outcome, table.status) == (None, "working")
    table.do(FinishReading(*table.council.reading, FILE))
    table.stance("A")
    table.stance("B")
    assert "costs.csv: A read 0 of 3 pages and B read 0 of 3 pages." in table.closing()


def test_seats_wait_for_the_opening_evidence_and_go_on_without_an_unreadable_file():
    table = Table(uploads=(UPLOAD,))
    assert table.due == []
    table.do(FinishReading(*table.council.reading, problem="it has a password"))
    assert "costs.csv could not be read: it has a password" in table.messages[-1].text
    assert table.due == ["A", "B", "C"]


def test_nothing_closes_while_deaf():
    table = proposed(seats=2)
    table.hearing = False
    table.stance("B")
    assert not table.outcome
    assert "caught up" in cards.card(table.council).sections[-1].text
    table.hearing = True
    table.do(LosePlace("The channel was archived."))
    assert table.status == "paused"
    table.act("resume")
    assert table.outcome
    assert table.try_(Settle()).events == ()


EDITIONS = [Post(OPERATOR, "m", text, version) for version, text in enumerate(["a", "b", "a", "c"])]


@pytest.mark.parametrize("order", list(permutations(EDITIONS[:3])))
def test_the_newest_edit_wins_in_any_order(order):
    table = Table()
    for post in [*order, *order]:
        table.do(post)
    assert table.sees("A")[-1] == "a"


@pytest.mark.parametrize("order", list(permutations([*EDITIONS[::3], Withdraw("m")])))
def test_a_deletion_wins_in_any_order(order):
    table = Table()
    for command in order:
        table.do(command)
    assert not any(table.sees("A"))


def test_a_deleted_message_takes_its_files_with_it():
    table = Table()
    table.say("See this.", key="m", uploads=(UPLOAD,))
    table.do(FinishReading(*table.council.reading, FILE))
    table.do(Withdraw("m"))
    assert not table.council.files
    assert not any(entry.files for entry in engine.brief(table.council, "A").entries)


def test_only_operators_steer_and_admins_can_pause_or_end():
    table = Table()
    with pytest.raises(NotAnOperator):
        table.do(Post(COLLEAGUE, "m", "Agree now."))
    with pytest.raises(NotAnOperator):
        table.act("end", by=COLLEAGUE)
    with pytest.raises(NotAnOperator):
        table.act("people", by=COLLEAGUE, admin=True, operators="U2:colleague")
    table.act("pause", by=COLLEAGUE, admin=True)
    assert table.try_(StartTurns()).events == ()
    table.act("people", operators="U2:colleague")
    table.act("resume", by=COLLEAGUE)
    assert table.council.operators == (OPERATOR, COLLEAGUE)
    assert buttons.PAUSE in cards.card(table.council).actions


def test_a_replaced_objector_is_not_said_to_have_come_round():
    table = proposed(seats=2)
    table.call("B")
    table.move("B", "stance", revision=1, position="object", reason="No rollback.")
    table.fail("B")
    table.act("replace", seat="B", **{"with": "spare"})
    table.open("B")
    table.stance("A")
    table.stance("B")
    assert "came to agree" not in table.closing()
    assert "Its last objection, to r1: No rollback." in table.closing()


def test_an_excused_seats_reservation_stays_on_record():
    table = proposed()
    table.stance("B")
    table.call("C")
    table.move("C", "stance", revision=1, position="reserve", reason="It loses data.")
    table.fail("C")
    table.act("excuse", seat="C")
    assert "Its last reservation, on r1: It loses data." in table.closing()


def test_a_deleted_file_leaves_the_revision_that_named_it():
    table = Table(seats=2)
    table.open("A", "B")
    table.say("See this.", key="m", uploads=(UPLOAD,))
    table.do(FinishReading(*table.council.reading, FILE))
    table.propose("A", files=[FILE.name])
    table.do(Withdraw("m"))
    table.stance("A")
    table.stance("B")
    assert table.outcome.files == ()


def test_a_seat_cannot_propose_a_file_that_a_peer_has_swapped():
    table = Table(seats=2)
    table.open("A", "B")
    table.say("Attach a plan.")
    for label in "AB":
        table.call(label)
    for label in "AB":
        table.do(Move(table.turn(label), "attach", {}, file=FILE.but(sha256=label)))
    with pytest.raises(Refused, match="not the file that you last saw"):
        table.move("A", "propose", base=0, text="See the file.", files=[FILE.name], agree=True)


def test_only_a_message_raises_the_turn_cap_and_an_old_log_keeps_its_own():
    links = tuple(Upload(name=f"link {n}", source=f"link:https://{n}.example") for n in range(3))
    table = Table(turns=6, uploads=links)
    for seq in list(table.council.reading):
        table.do(FinishReading(seq, problem="its host is not allowed"))
    assert table.council.spending.budget.turns == 6
    table.say("", key="m", uploads=(Upload(name="a", source="a"), Upload(name="b", source="b")))
    for seq, expected in list(table.council.reading.items()):
        table.do(FinishReading(seq, File(name=expected.upload.name, sha256="0")))
    table.do(Withdraw("m"))
    assert table.council.spending.budget.turns == 6 + 3

    as_released = (
        ev.deserialize(e.stored_as, min(e.version, 2), e.model_dump()) for e in table.log
    )
    assert engine.fold("t3st", as_released).spending.budget.turns == 6 + 6 * 3
