"""What the closing message, its thread and the reports say of the seats' points."""

import pytest

from bot import report
from bot.council.display import messages
from bot.report import closing
from bot.store.log import Stored
from tests.report.test_closing import said
from tests.rules.table import Table, seat

LOCKS = "Schema changes lock the invoices table."
RAISED = {
    "A": [("deciding", "Dual writes keep a way back."), ("minor", "Rename the columns.")],
    "B": [("important", "Write to both at first."), ("deciding", LOCKS)],
    "C": [("important", "The contract renews in July.")],
}
ANSWER = "Use Postgres. Write to both for a week, and finish before July."
BOTH = {"points": ["A1", "B1"], "quote": "Write to both for a week"}
JULY = {"points": ["C1"], "quote": "finish before July"}
LEFT_OUT = [
    {"points": ["B2"], "why": "Postgres locks too."},
    {"points": ["A2"], "why": "It can wait."},
]


def opened(raised=RAISED, chosen=None, **more):
    table = Table(choices=("ship", "hold") if chosen else (), **more)
    for label in raised:
        table.call(label)
    for label, claims in raised.items():
        points = [{"weight": weight, "text": text} for weight, text in claims]
        choice = {"choice": chosen[label]} if chosen else {}
        table.move(label, "post", kind="finding", text=f"View of {label}.", points=points, **choice)
        table.end(label)
    return table


def agree(table, *labels, **more):
    for label in labels:
        table.play(label, "stance", revision=len(table.council.revisions), position="agree", **more)


def closed(covers=(BOTH, JULY), leaves_out=LEFT_OUT, **more):
    table = opened(**more)
    table.propose("A", ANSWER, covers=list(covers), leaves_out=list(leaves_out))
    agree(table, "B", "C")
    return table


def in_slack(table):
    """The words of the closing message, and those of its thread."""
    first, *thread = closing.messages(messages.outcome_message(table.council))
    return said(first), "\n".join(map(said, thread))


def reports(table):
    log = [Stored(seq, seq, event) for seq, event in enumerate(table.log, 1)]
    return [report.render(format, "t3st", log) for format in report.FOR_PEOPLE]


def test_the_closing_message_counts_what_is_not_in_and_its_thread_gives_the_reasons():
    first, thread = in_slack(closed(covers=[BOTH]))
    counted = "2 left out with a reason and 1 not accounted for."
    assert f"{counted} B calls this deciding: “{LOCKS}”" in first
    assert f"**B2** (deciding): {LOCKS}  \n  *Left out:* Postgres locks too." in thread
    assert "The contract renews in July.  \n  *Not accounted for" in thread
    assert "1 minor point" in thread and "Rename" not in first + thread
    assert "Who agreed" not in first + thread and (first + thread).count(ANSWER) == 1


def test_minor_points_alone_are_counted_once():
    first, thread = in_slack(closed([BOTH, JULY | {"points": ["C1", "B2"]}], LEFT_OUT[1:]))
    assert "1 minor point, listed in the report" in first and not thread


def test_the_council_claims_only_what_no_one_opening_had():
    first, thread = in_slack(closed())
    added = "2 points are in the answer. 1 was raised by one seat alone, and no opening had more"
    assert f"{added} than 1. The grouping is the drafter's." in first and added not in thread
    first, _ = in_slack(closed(covers=[BOTH, JULY | {"points": ["C1", "B2"]}], leaves_out=[]))
    assert "2 points are in the answer, and B's opening had them all." in first


def test_a_change_of_choice_is_told_with_the_point_that_moved_the_most():
    table = opened(chosen={"A": "ship", "B": "hold", "C": "ship"})
    table.propose("A", ANSWER, choice="hold", covers=[BOTH, JULY])
    table.play("B", "post", kind="finding", text="That is right.", notify=["A"])
    agree(table, "A", moved_by=["B2", "A1"], note="Mind the freeze.")
    agree(table, "C", moved_by=["B1", "B2"])
    agree(table, "B")
    first, thread = in_slack(table)
    tally = "Opened 2 to 1 for ship, and closed on hold."
    assert f"{tally} A and C say that this moved them: “{LOCKS}” (B2)" in first
    assert "C says that this moved it: “Write to both at first.” (B1)" in thread
    assert (first + thread).count("this moved") == 2  # A seat's own point does not count.
    assert "A (model0): Mind the freeze." in first and "Mind the freeze." not in thread
    assert tally not in thread and "without challenge" not in first + thread


def test_a_long_point_is_quoted_by_its_start_and_printed_whole():
    long = f"It locks. {'And more. ' * 80}The end."
    first, thread = in_slack(closed(raised=RAISED | {"B": [RAISED["B"][0], ("deciding", long)]}))
    assert "deciding: “It locks. And more." in first and " …”" in first and len(first) < 800
    assert long in thread


@pytest.mark.parametrize("doubt", ["", "challenge", "reserve", "object", "a second revision"])
def test_agreed_without_challenge_is_said_once_and_only_if_nobody_doubted(doubt):
    table = opened()
    table.propose("A", ANSWER)
    if doubt == "challenge":
        table.play("B", "post", kind="challenge", text="Why?", issue="No gain is shown")
    elif doubt == "a second revision":
        table.propose("B", f"{ANSWER} Then rest.", agree=False)
    elif doubt:
        table.stance("B", doubt, "Too soon.")
    table.say("Finish, please.")  # It wakes every seat.
    agree(table, "A", "B", "C")
    assert "\n".join(in_slack(table)).count("Agreed without challenge") == (not doubt)


def test_both_reports_have_every_point_beside_what_became_of_it():
    for text in reports(closed(covers=[BOTH])):
        ledger = text.partition("Where each point went")[2].partition("Objective")[0]
        in_order = [
            *(LOCKS, "Postgres locks too."),
            *("Dual writes keep", "Write to both at first.", "“Write to both for a week"),
            "The contract renews in July.",
            *("Rename the columns.", "It can wait."),
        ]
        places = [ledger.index(words) for words in in_order]
        assert places == sorted(places)
        assert "as 4. Revision 1 has 1 of them, with 2 left out and 1 unaccounted." in text


def test_points_are_not_called_unaccounted_where_nobody_could_account_for_them():
    small = opened(seats=(seat("tiny", small=True), seat("b"), seat("c")))
    small.propose("A", ANSWER)
    agree(small, "B", "C")
    assert "Points were not checked" in in_slack(small)[0]
    for table, status in [(small, "not checked"), (opened(), "raised")]:
        markdown, page = reports(table)
        assert f"### B2: {status}" in markdown and f'<span class="state">{status}</span>' in page


def test_a_council_that_was_ended_calls_no_draft_the_answer_and_repeats_no_opening():
    table = opened()
    table.propose("A", ANSWER, covers=[BOTH, JULY], leaves_out=LEFT_OUT)
    table.act("end")
    assert "Points not in r1" in table.closing() and "in the answer" not in table.closing()
    table = opened(RAISED | {"C": []})
    table.act("end")
    assert table.closing().count("View of C.") == 1 and LOCKS in table.closing()
