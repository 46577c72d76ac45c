"""Councils with their decisions. Like `index`, it imports none of the rules."""

from contextlib import closing
from datetime import UTC, datetime

from bot.config.settings import Settings
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.council.text.wording import listed
from bot.runtime.index import Index, Summary
from bot.store.database import Database
from bot.store.decisions import STATES, Decided


async def councils(
    settings: Settings, words: str, state: str
) -> list[tuple[Summary, Decided | None]]:
    """With a `state`, only those whose decision is in it."""
    if state and state not in STATES:
        raise Refused(f"No decision is {state!r}. Use {listed(STATES, 'or')}.")
    with closing(Database(settings.database_url)) as database:
        found = await Index(database).with_decisions(words)
    return [(row, its) for row, its in found if not state or (its and its.state == state)]


def item(row: Summary, decided: Decided | None) -> Json:
    """A council as `list --json` has it."""
    shown = ("id", "protocol", "status", "title", "waiting_for")
    return {key: getattr(row, key) for key in shown} | {
        "opened_at": datetime.fromtimestamp(row.opened_at, UTC).isoformat("T", "seconds"),
        "decision": decided.document() if decided else None,
    }
