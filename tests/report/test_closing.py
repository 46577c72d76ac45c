"""An outcome for a phone."""

from bot.council.model.charter import File
from bot.council.model.view import Message, Section
from bot.report import closing

TABLE = "| Step | Weeks |\n|---|---|\n| Copy | 2 |\n| Switch | 1 |"
ANSWER = (
    f"# Recommendation\n\nMove in April.\n\n{'A reason. ' * 900}\n\n{TABLE}\n\nThen.\n\n{TABLE}"
)
CAUTIONS = ["Questions left open", "Figures with no source", "Not read", "Changes to the council"]


def brief(*sections, text="Move in April.\n\nIt saves $38,000 a year.", **more):
    return outcome().but(text=text, sections=sections, **more)


def said(message):
    sections = (f"{section.title}\n{section.text}" for section in message.sections)
    return "\n".join([message.title, message.text, *sections, message.footer])


def outcome():
    items = "\n".join(f"- Item {n}, {'which goes on and on ' * 20}" for n in range(6))
    sections = [Section(title=title, text=items) for title in CAUTIONS]
    sections.append(Section(title="Sources", text="costs.xlsx", is_detail=True))
    about = {"title": "All 3 seats agreed", "footer": "$1. Not proof.", "is_outcome": True}
    return Message(council="t3st", seq=9, text=ANSWER, sections=tuple(sections), **about)


def test_one_screen_has_the_answers_start_and_every_kind_of_caution():
    short = closing.messages(outcome())[0]
    (lines,) = short.sections
    assert short.text.startswith("Move in April.\n\nA reason.") and short.text.endswith(". …")
    assert all(title in lines.text for title in CAUTIONS) and "Sources" not in lines.text
    assert lines.text.count(" more") == len(CAUTIONS)
    assert len(short.title + short.text + lines.text + short.footer) < 1_250


def test_the_whole_follows_with_nothing_lost_and_one_table_a_message():
    _, *whole = closing.messages(outcome())
    assert " ".join(part.text for part in whole).split() == ANSWER.split()
    assert max(part.text.count("|---|---|") for part in whole) == 1
    assert whole[-1].sections == outcome().sections


def test_what_fits_on_the_screen_is_said_once_and_needs_no_thread():
    plan = File(name="plan.md", sha256="0" * 64, text_sha256="0" * 64, characters=9)
    limits = Section(title="Limits", text="All seats came from one vendor.", is_small_print=True)
    whole = brief(Section(title="Figures", text="- 2**8 has no source"), limits, files=(plan,))
    (only,) = closing.messages(whole)
    assert (only.text, only.files) == (whole.text, (plan,))
    assert only.sections[0].text == "- **Figures:** 2**8 has no source"
    assert only.footer == f"The report is in the thread. {limits.text} $1. Not proof."


def test_the_thread_has_only_the_items_that_were_cut():
    long = f"{'It goes on. ' * 60}To the end."
    items = f"- costs.xlsx, page 2\n- {long}\n- Two lines\n  of one item"
    short, rest = closing.messages(brief(Section(title="Not read", text=items)))
    assert "costs.xlsx, page 2" in said(short) and "To the end." not in said(short)
    assert (rest.title, rest.text) == ("", "")
    assert rest.sections == (
        Section(title="Not read: the rest", text=f"- {long}\n- Two lines\n  of one item"),
    )


def test_cautions_are_cut_so_as_not_to_outweigh_a_short_answer():
    notes = [f"- Note {n}: {'and so on ' * 28}to its end." for n in range(3)]
    short, rest = closing.messages(brief(Section(title="Notes", text="\n".join(notes))))
    assert len(short.sections[0].text) <= closing.LEAD
    assert all(f"Note {n}" in said(short) and notes[n] in said(rest) for n in range(3))


def test_a_summary_keeps_its_words_however_crowded_the_screen():
    summary = f"1 left out. A calls this deciding: “{'Locks block it. ' * 9}”"
    points = Section(title="Points", text="- The whole point, and the reason.", summary=summary)
    short, *thread = closing.messages(outcome().but(sections=(points, *outcome().sections)))
    assert summary in said(short) and len(said(short)) < 1_250
    assert all(title in said(short) for title in CAUTIONS)
    assert thread[-1].sections[0] == points
