import pytest

from bot.council import engine
from bot.council.model.commands import StartTurns
from bot.council.refusal import Refused
from tests.rules.table import Table

GATES = {
    "opened": "every seat has opened",
    "twice": "two seats have spoken twice",
    "challenged": "one challenge is answered",
    "closed": "every item is closed",
    "ready": "every seat is ready",
}


def speak(table, label, *moves, fail=False):
    """Let the queue run, in silence, until this seat has had the floor for these moves."""
    while [*table.running, *table.due][0] != label:
        table.play([*table.running, *table.due][0])
    table.call(label)
    for tool, arguments in moves:
        table.move(label, tool, **arguments)
    table.fail(label) if fail else table.end(label)


def state(ready=True):
    return "state", {"text": "My position.", "ready": ready}


def last(table):
    return max(table.council.entries)


def discussed(but=None):
    """Every gate open but this one, with A holding the floor."""
    table = Table("floor")
    speak(table, "A", state())
    challenge = ("challenge", {"entry": last(table), "issue": "No rollback."})
    if but == "challenged":
        challenge = ("ask", {"seat": "A", "text": "Why?"})
    speak(table, "B", state(), challenge)
    item = last(table)
    speak(table, "C", state(ready=but != "ready"))
    speak(table, "A", ("respond", {"item": item, "text": "There is one."}))
    settles = but not in ("closed", "challenged")
    speak(table, "B", ("resolve", {"item": item, "text": "Fine."}) if settles else state())
    if but == "twice":  # B's successor has spoken once, which leaves only A.
        table.say("Go on.")
        speak(table, "B", fail=True)
        table.act("replace", seat="B", **{"with": "spare"})
        speak(table, "B", state())
    table.say("Go on.")
    return table


@pytest.mark.parametrize("gate", ["twice", "challenged", "closed", "ready"])
def test_each_gate_blocks_by_itself(gate):
    table = discussed(but=gate)
    with pytest.raises(Refused) as refusal:
        speak(table, "A", ("draft", {"text": "Use Postgres."}))
    assert str(refusal.value) == f"No proposal until {GATES[gate]}."


def test_a_seat_that_has_not_opened_blocks_by_itself():
    """Being ready is said in a statement, so this gate is shown on the state directly."""
    table = discussed()
    del table.council.rules.turns_spoken["C"]
    with pytest.raises(Refused) as refusal:
        speak(table, "A", ("draft", {"text": "Use Postgres."}))
    assert str(refusal.value) == f"No proposal until {GATES['opened']}."


def test_one_seat_speaks_at_a_time():
    table = Table("floor")
    table.do(StartTurns())
    assert (list(table.running), table.due) == (["A"], [])


def test_only_its_author_resolves_a_challenge_and_it_comes_with_the_entry():
    table = discussed(but="closed")
    (item,) = table.council.rules.items
    assert "No rollback.\n\nThe disputed entry, word for word:\nMy position." in table.sees("A")
    for label in "AC":
        with pytest.raises(Refused, match="Only Seat B"):
            speak(table, label, ("resolve", {"item": item, "text": "Nothing to it."}))
        table.end(label)
    assert not table.council.rules.items[item].closed


def review(revision, accept=True):
    return "review", {"revision": revision, "accept": accept, "text": "Checked."}


def ratify(revision, position="agree"):
    return "stance", {"revision": revision, "position": position, "reason": "Dates."}


def test_an_amendment_voids_earlier_ratifications():
    table = discussed()
    speak(table, "A", ("draft", {"text": "Use Postgres."}))
    with pytest.raises(Refused, match="accepted it in review"):
        speak(table, "B", review(1), ratify(1))
    table.end("B")
    speak(table, "C", review(1))
    speak(table, "A", ratify(1))
    speak(table, "B", ratify(1))
    speak(table, "C", ratify(1, "object"))
    speak(table, "A", ("draft", {"text": "Use Postgres by March."}))
    speak(table, "B", review(2))
    speak(table, "C", review(2), ratify(2))
    speak(table, "A", ratify(2))
    assert not table.outcome
    speak(table, "B", ratify(2))
    assert (table.outcome.kind, table.outcome.text) == ("unanimous", "Use Postgres by March.")


def test_the_conductor_calls_once_and_then_tells_the_operator():
    table = discussed(but="ready")
    table.rest()
    assert table.status == "waiting"
    assert "until every seat is ready. The conductor called on C" in engine.waiting_for(
        table.council
    )


def test_an_excused_seats_items_lapse_and_the_outcome_says_so():
    table = discussed(but="closed")
    speak(table, "B", fail=True)
    table.act("excuse", seat="B")
    speak(table, "C", state())
    speak(table, "A", ("draft", {"text": "Use Postgres."}))
    speak(table, "C", review(1), ratify(1))
    speak(table, "A", ratify(1))
    assert table.outcome.headline == "2 of 3 agreed; B was excused"
    assert "lapsed when a seat was excused\n- **B (model1)** to A: No rollback." in table.closing()
