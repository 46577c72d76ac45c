"""One seat is asked to draft, a revision can be mended, and a late one costs the others little."""

import pytest

from bot.council import engine
from bot.council.display import messages
from bot.council.model.commands import StartTurns, StopWaiting
from bot.council.model.events import SchemaImposed
from bot.council.refusal import Refused
from bot.seats import prompt, quoting
from tests.rules.table import Table, proposed, seat


def status(table, label):
    council = table.council
    brief = engine.brief(council, label)
    return prompt.render(brief.status, council, council.members[label], brief, small=False)


def drafter(table):
    return table.council.rules.drafting.drafter


def all_opened(seats=5, **more):
    table = Table(seats=seats, **more)
    table.open(*table.due)
    return table


@pytest.mark.parametrize("seats", [3, 5, 8])
def test_a_room_that_agrees_at_once_takes_two_calls_a_seat(seats):
    table = proposed(seats)
    for label in table.due:
        table.stance(label)
    assert table.outcome.kind == "unanimous"
    assert table.council.spending.usage.calls == 2 * seats


def test_nobody_is_woken_until_every_seat_has_opened_and_then_only_the_drafter():
    table = Table(seats=4)
    table.open("A", "B")
    assert not engine.awaited(table.council), "half is not most"
    table.open("C")
    assert table.due == [] and engine.awaited(table.council)
    table.open("D")
    assert table.due == ["A"]
    assert "You are asked to draft" in status(table, "A")
    assert {f"Opening of {label}." for label in "BCD"} < set(table.sees("A"))


@pytest.mark.parametrize("loses", [lambda table: table.fail("C"), Table.stop_waiting])
def test_a_seat_that_fails_or_is_too_slow_to_open_is_not_waited_for(loses):
    table = Table()
    table.open("A", "B")
    loses(table)
    assert table.due == ["A"]


def test_a_draft_needs_two_openings():
    table = Table(seats=2)
    table.open("A")
    table.fail("B")
    assert not drafter(table)


def test_the_drafter_is_drawn_among_the_highest_tier():
    seats = tuple(seat(name, tier=name[:-1]) for name in ["mid1", "top1", "fast1", "top2"])
    assert {drafter(all_opened(seats, seed=seed)) for seed in range(20)} == {"B", "D"}


def test_with_the_deep_budget_every_seat_first_has_a_turn_to_challenge():
    table = all_opened(3, challenges_first=True)
    assert table.due == ["A", "B", "C"]
    assert all("challenge the weakest deciding point" in status(table, each) for each in "ABC")
    table.play("A", "wait")
    table.play("B", "wait")
    assert not drafter(table)
    table.play("C", "wait")
    assert table.due == ["A"] == [drafter(table)]


def test_drafting_is_no_privilege_and_waiting_shows_nothing():
    table = all_opened()
    table.say("Be quick.")
    assert "Seat A is drafting" in status(table, "B")
    shown = len(table.messages)
    table.play("C", "wait")
    assert len(table.messages) == shown
    table.propose("B")
    assert table.council.revision.entry.author == "B"
    assert "draft" not in status(table, "A")


@pytest.mark.parametrize(
    "loses", [lambda table: table.fail("A"), Table.stop_waiting, lambda table: table.play("A")]
)
def test_it_passes_on_from_a_failed_slow_or_silent_drafter(loses):
    table = all_opened()
    table.do(StartTurns())
    loses(table)
    assert table.due == ["B"] == [drafter(table)]


def test_a_drafter_may_challenge_first_and_is_then_asked_again():
    table = all_opened()
    table.play("A", "post", kind="challenge", text="Why?", issue="No reason.", notify=["C"])
    assert table.due == ["C"]
    table.play("C", "post", kind="finding", text="Because of the cost.")
    assert table.due == ["A"] == [drafter(table)]


def test_a_seat_that_answered_in_prose_is_offered_only_the_move_that_the_room_waits_for():
    table = all_opened(2)
    for label, needed in [("A", "propose"), ("B", "stance")]:
        assert "post" in engine.brief(table.council, label).legal
        table.council.evolve(SchemaImposed(label=label))
        assert list(engine.brief(table.council, label).legal) == [needed]
        if label == "A":
            table.propose("A")


def test_a_late_clock_takes_nothing_from_the_next_drafter():
    table = all_opened()
    table.do(StartTurns())
    awaited = engine.awaited(table.council)
    table.fail("A")
    assert not table.try_(StopWaiting(awaited)).events


def test_edits_make_a_whole_revision():
    table = proposed(seats=2)
    table.propose("B", "Move in May. Keep a backup. Move back if it fails.")
    edits = [{"old": "a backup", "new": "May's backup"}, {"old": "May", "new": "April"}]
    table.propose("A", "", edits=edits)
    table.stance("B")
    assert table.outcome.text == "Move in April. Keep May's backup. Move back if it fails."


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"edits": [("MySQL", "x")]}, "not in the base"),
        ({"edits": [("s", "x")]}, "more than once"),
        ({"edits": [("", "x")]}, "more than once"),
        ({"edits": [("Use P", "x"), ("Post", "y")]}, "overlap"),
        ({"edits": [("Use Postgres.", " ")]}, "leave nothing"),
        ({"edits": [("Use", "Use")]}, "identical"),
        ({"edits": [("Use", "Try")], "text": "Both."}, "one of the two"),
        ({"edits": []}, "one of the two"),
        ({"edits": [("Use", "Try")], "base": 0}, "need a revision"),
    ],
)
def test_wrong_edits_change_nothing(arguments, words):
    table = proposed(seats=2)
    edits = [{"old": old, "new": new} for old, new in arguments["edits"]]
    with pytest.raises(Refused, match=words):
        table.propose("B", **{"text": ""} | arguments | {"edits": edits})
    assert len(table.council.revisions) == 1


def test_a_long_late_proposal_is_kept_whole_and_pushed_only_in_part():
    table, long = proposed(), "Stay on MySQL. " + "It works. " * 400 + "The end."
    with pytest.raises(Refused, match=r"kept as entry \d+"):
        table.propose("B", long, base=0)
    pushed = [quoting.block(engine.brief(table.council, "C").entries[-1]), table.messages[-1].text]
    assert all("Stay on MySQL" in text and len(text) < 400 for text in pushed)
    assert messages.transcript(table.council)[-1].text == long
