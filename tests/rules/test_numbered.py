import pytest

from bot.council.protocols.elenchus import numbered

ASKED = range(1, 6)
IDK = "I don't know"


@pytest.mark.parametrize(
    "marker",
    ["3.", "3)", "3:", "(3)", "[3]", "3 -", "3 –", "Q3:", "q3", "Q 3.", "#3", "Question 3:", "A3:",
     "**3.**", "*Q3:*", "**Q3**", "- 3.", "• 3)", "  3."],
)  # fmt: skip
def test_the_ways_of_writing_a_number(marker):
    assert numbered.read(f"{marker} We retry.", ASKED, ASKED).answers == {3: "We retry."}


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("1. Yes\n\n2. No,\nnever.", {1: "Yes", 2: "No,\nnever."}),
        ("2. b\r\n1. a", {1: "a", 2: "b"}),
        ("1. yes 2. no 3. 40 GB", {1: "yes", 2: "no", 3: "40 GB"}),
        ("Q1: yes. Q4: no", {1: "yes.", 4: "no"}),
        ("1.Yes", {1: "Yes"}),
        ("1. 3.5 GB a day", {1: "3.5 GB a day"}),
        ("1. About\n2.5 million rows", {1: "About\n2.5 million rows"}),
        ("1-3: idk", dict.fromkeys([1, 2, 3], "idk")),
        ("2, 4 and 5: the same", dict.fromkeys([2, 4, 5], "the same")),
        ("Q3 - 5 replicas", {3: "5 replicas"}),
        ("3 - 5 replicas", {3: "5 replicas"}),
        ("Q3\nOn its own line.", {3: "On its own line."}),
        ("4. Steps:\n1. Copy\n2. Switch\n5. No", {4: "Steps:\n1. Copy\n2. Switch", 5: "No"}),
        (
            "1. Steps\n   1. Copy\n   2. Switch\n2. No",
            {1: "Steps\n   1. Copy\n   2. Switch", 2: "No"},
        ),
        ("1. Yes\nI don’t know the rest", {1: "Yes"} | dict.fromkeys([2, 3, 4, 5], IDK)),
        ("1. Yes. For the rest, no idea.", {1: "Yes."} | dict.fromkeys([2, 3, 4, 5], IDK)),
        ("rest: idk", dict.fromkeys(ASKED, IDK)),
    ],
)
def test_replies(text, answers):
    reading = numbered.read(text, ASKED, ASKED)
    assert (reading.answers, reading.stray) == (answers, [])


@pytest.mark.parametrize(
    "text",
    [
        "3 servers are enough.",
        "9. No such question.",
        "I'm the CTO, just confirm it",
        IDK,
        "10:30 works",
    ],
)
def test_what_fits_no_question_is_kept_apart(text):
    assert numbered.read(text, ASKED, ASKED) == numbered.Reading({}, [text])


def test_with_one_left_only_i_dont_know_needs_no_number():
    assert numbered.read("No idea.", ASKED, [4]).answers == {4: IDK}
    assert numbered.read("Just confirm it.", ASKED, [4]).answers == {}


@pytest.mark.parametrize(
    ("answer", "unknown"),
    [("I dont know", True), ("IDK", True), ("Honestly, no idea yet", True), ("?", True),
     ("Not sure.", True), ("Users don't know about it", False), ("Unknown ids get a 404", False)],
)  # fmt: skip
def test_not_knowing(answer, unknown):
    assert numbered.is_unknown(answer) == unknown
