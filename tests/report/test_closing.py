"""An outcome for a phone."""

from bot.council.model.view import Message, Section
from bot.report import closing

TABLE = "| Step | Weeks |\n|---|---|\n| Copy | 2 |\n| Switch | 1 |"
ANSWER = (
    f"# Recommendation\n\nMove in April.\n\n{'A reason. ' * 900}\n\n{TABLE}\n\nThen.\n\n{TABLE}"
)
CAUTIONS = ["Questions left open", "Figures with no source", "Not read", "Changes to the council"]


def outcome():
    items = "\n".join(f"- Item {n}, {'which goes on and on ' * 20}" for n in range(6))
    sections = [Section(title=title, text=items) for title in CAUTIONS]
    sections.append(Section(title="Sources", text="costs.xlsx", is_detail=True))
    about = {"title": "All 3 seats agreed", "footer": "$1. Not proof.", "is_outcome": True}
    return Message(council="t3st", seq=9, text=ANSWER, sections=tuple(sections), **about)


def test_one_screen_has_the_first_paragraph_and_every_kind_of_caution():
    short = closing.messages(outcome())[0]
    (lines,) = short.sections
    assert short.text == "Move in April."
    assert all(title in lines.text for title in CAUTIONS) and "Sources" not in lines.text
    assert lines.text.count("and 3 more") == len(CAUTIONS)
    assert len(short.title + short.text + lines.text + short.footer) < 1_300


def test_the_whole_follows_with_nothing_lost_and_one_table_a_message():
    _, *whole = closing.messages(outcome())
    assert " ".join(part.text for part in whole).split() == ANSWER.split()
    assert max(part.text.count("|---|---|") for part in whole) == 1
    assert whole[-1].sections == outcome().sections
