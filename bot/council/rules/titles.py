"""What a council is called, on its card, in lists, in search and in the decision log.

The title is the question of the locked objective, unless an operator has given another. Until the
lock it is the question as it was typed. A follow-up's question may be a formula that code wrote,
such as "Revisit this decision", which names nothing. Its charter then has a title to use instead.
"""

import re

from bot.council.model.state import Council
from bot.council.model.view import Action, Field
from bot.council.refusal import Refused
from bot.council.text.wording import gist

LONGEST = 110
RENAME = "rename"  # The id of the button.
FOLLOWS_ON = "\n\nThis follows on from: "  # Joins a next round's question to the earlier one.
FORMULA_START = 20  # An objective that shares this many first characters repeats the formula.
_STATED_QUESTION = re.compile(r"\s*\**Question:\**\s*(\S.*?)(?:\n\s*\n|\Z)", re.S)


def title(council: Council) -> str:
    """Return the council's title, on one line and short enough for a list."""
    return gist(subject(council), LONGEST)


def subject(council: Council) -> str:
    """Return what the council is about, which is its title before that is shortened.

    An operator's own title wins. Otherwise it is the "Question:" paragraph of the objective, or
    else the whole objective or question, less any earlier question that it follows on from. A
    follow-up whose question is still the formula that code wrote, such as "Revisit this decision",
    uses its charter's title.
    """
    if council.given_title:
        return council.given_title
    charter = council.charter
    text = council.objective.text if council.objective else charter.question
    if stated := _STATED_QUESTION.match(text):
        text = stated[1]
    if charter.title and text.startswith(charter.question[:FORMULA_START]):
        return charter.title
    return text.partition(FOLLOWS_ON)[0].replace("\0", "").strip()


def after(earlier: Council, label: str) -> str:
    """Return the title of a follow-up that is named after `earlier`, such as "Revisit: …".

    `label` is the word before the colon, or "" for none. It is not repeated if the earlier title
    has it already.
    """
    prefix = f"{label}: " if label else ""
    return prefix + title(earlier).removeprefix(prefix)


def button(council: Council) -> Action:
    """Return the Rename button, whose form holds the present title."""
    hint = "Lists, search and the decision log use it."
    field = Field(id="title", label="Title", initial=title(council), hint=hint)
    return Action(id=RENAME, label="Rename", fields=(field,))


def validated(typed: str) -> str:
    """Return a typed title on one line. Raises `Refused` if it is empty or too long."""
    visible = "".join(char for char in typed if char.isprintable() or char.isspace())
    tidy = " ".join(visible.split())
    if not tidy:
        raise Refused("The title is empty. Write a few words that say what was asked.")
    if len(tidy) > LONGEST:
        raise Refused(
            f"That title has {len(tidy):,} characters, and the limit is {LONGEST}. Shorten it."
        )
    return tidy


def receipt(council: Council) -> str:
    """Return what to tell the person who has just renamed a council."""
    return f"Council {council.id} is now called “{title(council)}”."
