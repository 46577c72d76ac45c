"""One seat is asked to draft, a revision can be mended, and a late one costs the others little."""

import pytest

from bot.council import engine
from bot.council.display import messages
from bot.council.model.commands import StartTurns, StopWaiting
from bot.council.refusal import Refused
from bot.seats import prompt, quoting
from tests.rules.table import Table, proposed


def status(table, label):
    council = table.council
    brief = engine.brief(council, label)
    return prompt.render(brief.status, council, council.members[label], brief, small=False)


def drafter(table):
    return table.council.rules.drafting.drafter


def at_work(seats=5, late=0):
    """All but the last `late` have opened, and every seat has a turn running."""
    table = Table(seats=seats)
    table.open(*table.due[: seats - late])
    table.do(StartTurns())
    return (
        table,
        drafter(table),
        [label for label in sorted(table.running) if label != drafter(table)],
    )


def test_one_that_has_opened_is_drawn_by_the_seed_and_the_others_are_told():
    table, first, others = at_work(late=2)
    assert first in "ABC" and "You are asked to draft" in status(table, first)
    assert all(f"Seat {first} is drafting" in status(table, o) for o in others if o in "ABC")
    assert "drafting" not in status(table, "E"), "it is blind"
    drawn = set()
    for seed in range(20):
        table = Table(seats=5, seed=seed)
        table.open(*"ABCDE")
        drawn.add(drafter(table))
    assert drawn == set("ABC")


def test_it_is_no_privilege_and_waiting_shows_nothing():
    table, first, (other, quiet, *_) = at_work()
    shown = len(table.messages)
    table.play(quiet, "wait")
    assert len(table.messages) == shown
    table.propose(other)
    assert table.council.revision.entry.author == other
    assert "draft" not in status(table, first)


@pytest.mark.parametrize(
    "loses",
    [
        lambda table, first: table.fail(first),
        lambda table, first: table.do(StopWaiting(engine.awaited(table.council))),
    ],
)
def test_it_passes_on_at_once_from_a_failed_or_slow_drafter(loses):
    table, first, others = at_work()
    for label in others:
        table.play(label, "wait")
    assert not table.due
    loses(table, first)
    assert table.due == [drafter(table)] and drafter(table) in others


def test_a_late_clock_takes_nothing_from_the_next_drafter():
    table, first, _ = at_work()
    awaited = engine.awaited(table.council)
    table.fail(first)
    assert not table.try_(StopWaiting(awaited)).events


@pytest.mark.parametrize(("late", "woken"), [(0, 5), (2, 1)])
def test_a_silent_drafter_keeps_nobody_waiting(late, woken):
    table, first, others = at_work(late=late)
    for label in [*others[: len(others) - late], first]:
        table.play(label, "wait")
    table.do(StopWaiting(engine.awaited(table.council)))
    assert len(table.due) == woken
    assert all("propose" in status(table, label) for label in table.due)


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
