import pytest

from bot.council import engine
from bot.council.engine import Over
from bot.council.model.commands import Move, StartTurns
from bot.council.refusal import Refused
from tests.rules.table import Table, proposed, seat


def test_a_seat_is_blind_until_its_opening():
    table = Table()
    table.open("A", "B")
    table.stop_waiting()
    table.propose("A")
    table.say("We have five engineers.")
    assert table.sees("C") == ["We have five engineers."]
    with pytest.raises(Refused, match="opening first"):
        table.move("C", "stance", revision=1, position="agree", reason="")
    with pytest.raises(Refused, match="opening first"):
        table.move("C", "propose", base=1, text="Mine.")
    table.move("C", "post", kind="finding", text="Mine.")
    assert {"Opening of A.", "Use Postgres."} < set(table.sees("C"))


def test_two_turns_with_no_opening_fail_a_seat():
    table = Table()
    table.play("A")
    assert not table.council.failure("A")
    table.play("A")
    assert "no opening" in table.council.failure("A")
    table.act("retry", seat="A")
    table.play("A")
    assert not table.council.failure("A")


def test_a_late_opening_wakes_those_who_agreed_without_it_and_holds_the_close():
    table = Table(seats=4)
    table.open("A", "B", "C")
    table.stop_waiting()
    table.propose("A")
    table.stance("B")
    table.stance("C", "abstain")
    table.open("D")
    assert table.due == ["A", "B", "D"]
    table.stance("D")
    table.stance("A")
    table.play("B")
    assert not table.outcome
    table.stance("B")
    table.stance("C")
    assert table.outcome.kind == "unanimous"


def test_a_post_wakes_only_those_it_names_and_only_once():
    table = Table()
    table.open("A", "B", "C")
    for text in ("One.", "Two."):
        table.move("A", "post", kind="question", text=text, notify=["b"])
    assert table.due == ["B"]
    table.play("B")
    assert table.due == []


def test_a_busy_seat_that_has_read_what_woke_it_is_not_woken():
    table = Table()
    table.open("A", "B", "C")
    table.move("A", "post", kind="finding", text="First.", notify=["B"])
    table.call("B")
    table.move("A", "post", kind="finding", text="For B.", notify=["B"])
    table.call("B")
    table.end("B")
    assert table.due == []


def test_an_objection_wakes_the_author_and_a_new_revision_voids_every_stance():
    table = proposed()
    table.stance("B")
    table.stance("C", "object", "No rollback.")
    assert table.due == ["A"]
    table.propose("A", "Use Postgres, and keep MySQL warm.")
    assert table.due == ["B", "C"]
    table.stance("C")
    assert not table.outcome
    table.stance("B")
    assert table.outcome.revision == 2
    changed = "No rollback.\n\nWhat r2 changed:\n- Now (adds “and keep MySQL warm”): Use Postgres"
    assert changed in table.closing()
    assert "without challenge" not in table.closing()


def test_idle_seats_are_nudged_once_and_then_the_operator_is_told():
    table = proposed()
    table.stance("B")
    table.stance("C", "reserve", "Cost is unknown.")
    table.play("A")
    assert table.due == ["C"]
    assert engine.brief(table.council, "C").facts["nudged"]
    table.stance("C", "reserve", "Cost is still unknown.")
    table.play("A")
    assert table.status == "waiting"
    told = table.messages[-1]
    assert told.mention == "U1"
    assert "Cost is still unknown." in told.sections[0].text
    table.say("It costs nothing.")
    assert table.due == ["A", "B", "C"]


def test_an_open_question_suspends_the_nudge_but_not_the_close():
    table = proposed()
    table.call("B")
    table.move("B", "post", kind="question", text="How big?", notify=["operator"])
    assert table.messages[-1].mention == "U1"
    table.rest()
    assert (table.status, table.due) == ("waiting", [])
    table.act("go_on")
    table.stance("B")
    table.stance("C")
    assert "Questions left open\n- **B (model1)**: How big?" in table.closing()


def test_a_proposal_needs_a_peer_to_have_been_read():
    table = Table()
    table.open("B")
    table.call("A")
    table.move("A", "post", kind="finding", text="Mine.")
    with pytest.raises(Refused, match="not read another seat"):
        table.move("A", "propose", base=0, text="Use Postgres.")


def test_simultaneous_proposals_do_not_bury_each_other():
    table = Table()
    table.open("A", "B", "C")
    table.say("Be quick.")
    table.call("B")
    table.propose("A")
    for base in (0, 1):  # Guessing the new number is no better than naming the old.
        with pytest.raises(Refused, match="kept as a finding"):
            table.move("B", "propose", base=base, text="Use MySQL.")
    assert len(table.council.revisions) == 1
    assert "Use MySQL." in table.sees("C")


def test_an_identical_proposal_is_refused_and_proposing_is_not_agreeing():
    table = Table(seats=2)
    table.open("A", "B")
    table.propose("A", agree=False)
    with pytest.raises(Refused, match="identical"):
        table.propose("B")
    table.stance("B")
    assert not table.outcome


def test_an_objection_to_an_old_revision_is_kept_as_a_challenge():
    table = proposed()
    table.call("C")
    table.propose("B", "Use both.")
    with pytest.raises(Refused, match="kept as a challenge"):
        table.move("C", "stance", revision="1", position="object", reason="No rollback.")
    assert list(table.council.entries.values())[-1].kind == "challenge"
    assert table.council.stance("C") is None


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        ("stance", {"revision": 1, "position": "object", "reason": " "}, "unresolved issue"),
        ("stance", {"revision": 1, "position": "yes", "reason": ""}, "position"),
        ("post", {"kind": "challenge", "text": "Wrong."}, "unresolved issue"),
        ("propose", {"base": 1, "text": "See the file.", "files": ["a.md"]}, "no file"),
        ("declare_consensus", {}, "no tool"),
    ],
)
def test_a_bad_move_is_refused_with_its_reason(tool, arguments, reason):
    table = proposed()
    table.call("B")
    before = table.council.seq
    with pytest.raises(Refused, match=reason):
        table.move("B", tool, **arguments)
    assert table.council.seq == before


def test_an_operator_post_makes_every_seat_confirm_again():
    table = proposed(seats=2)
    table.call("B")
    table.say("The deadline is Friday.")
    table.move("B", "stance", revision=1, position="agree", reason="")
    table.end("B")
    table.stance("A")
    assert not table.outcome
    table.stance("B")
    assert table.outcome


@pytest.mark.parametrize("position", ["reserve", "object", "abstain"])
def test_anything_short_of_agreement_blocks_the_close(position):
    table = proposed()
    table.stance("B")
    table.stance("C", position, "Not sure.")
    assert not table.outcome
    table.act("end")
    assert (table.status, table.outcome.kind) == ("ended", "no_agreement")
    assert "Not sure." in table.closing()
    assert "consensus" not in table.closing()


def test_the_close_is_part_of_the_last_agreement_and_happens_once():
    table = proposed()
    table.stance("B")
    table.call("C")
    turn = table.turn("C")
    agree = Move(turn, "stance", {"revision": 1, "position": "agree", "reason": ""})
    assert [type(event).__name__ for event in table.try_(agree).events] == ["StanceTaken", "Closed"]
    assert not table.running
    for late in (agree, StartTurns()):
        assert isinstance(table.try_(late).refusal, Over)
    assert sum(message.is_outcome for message in table.messages) == 1
    assert "Agreed without challenge" in table.closing()


def test_seats_on_one_model_get_their_own_names_and_lenses():
    table = Table(seats=(seat("gpt"), seat("gpt"), seat("gpt", persona="Be kind.")))
    seats = [member.seat for member in table.council.seats]
    assert [each.name for each in seats] == ["gpt", "gpt-2", "gpt-3"]
    assert len({each.persona for each in seats}) == 3
    assert seats[2].persona == "Be kind."
    table.act("end")
    assert "All seats came from one vendor" in table.closing()


@pytest.mark.parametrize(("seats", "reason"), [(1, "One seat is not a council"), (9, "at most 8")])
def test_a_council_has_two_to_eight_seats(seats, reason):
    with pytest.raises(Refused, match=reason):
        Table(seats=seats)
