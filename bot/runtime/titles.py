"""Keeps a council's title in its row and in the search index, and renames a finished council.

An open council is renamed by an event, like any other change. A finished council's log never
changes, so its new title is only in its row, and `titled` lays that over the state for display.
"""

from dataclasses import replace

from sqlalchemy import Connection

from bot.council.engine import CommandResult, operators
from bot.council.model.commands import Act
from bot.council.model.state import Council
from bot.council.rules import titles
from bot.store import councils, once, outbox, search


def store(db: Connection, council: Council) -> None:
    """Write a council's title to its row, and index it for search with the question and outcome."""
    title = titles.title(council)
    councils.update(db, council.id, title=title)
    question = council.charter.question
    if title not in question:
        question = f"{title}\n{question}"
    answer = rest = ""
    if outcome := council.outcome:
        answer = f"{outcome.headline}\n{outcome.text}"
        rest = "\n".join(section.text for section in outcome.sections)
    search.put(db, council.id, question, answer, rest)


def rename_finished(db: Connection, council: Council, act: Act) -> CommandResult:
    """Rename a finished council whose row is locked, and have its card drawn again.

    Raises `Refused` unless an operator gives a usable title.
    """
    operators.require(council, act.by.id)
    renamed = replace(council, given_title=titles.validated(act.values.get("title", "")))
    store(db, renamed)
    once.claim(db, _renamed_key(council.id), council.id)
    outbox.wake(db, council.id)
    return CommandResult(council, events=(), reply=titles.receipt(renamed))


def given_since_the_close(db: Connection, council: Council) -> str:
    """Return the title that a council was given after it closed, or "" if it was given none.

    A finished log never changes, so such a title is only in the council's row.
    """
    if council.outcome and once.is_claimed(db, _renamed_key(council.id)):
        return councils.get(db, council.id).title
    return ""


def titled(council: Council, given: str) -> Council:
    """Return a copy of a council to be shown under a `given` title, or with "" the council."""
    return replace(council, given_title=given) if given else council


def _renamed_key(id: str) -> str:
    """Return the key that is claimed to record that a council was renamed after its close."""
    return f"renamed:{id}"
