"""Councils with their decisions. Like `index`, it imports none of the rules."""

from contextlib import closing

from bot.config.settings import Settings
from bot.council.refusal import Refused
from bot.council.wording import listed
from bot.runtime.index import Index, Summary
from bot.store import decisions
from bot.store.database import Database
from bot.store.decisions import STATES, Decided


async def councils(
    settings: Settings, words: str, state: str
) -> list[tuple[Summary, Decided | None]]:
    """With a `state`, only those whose decision is in it."""
    if state and state not in STATES:
        raise Refused(f"No decision is {state!r}. Use {listed(STATES, 'or')}.")
    with closing(Database(settings.database_url)) as database:
        rows = await Index(database).search(words)
        log = await database.read(decisions.by_council)
    found = [(row, log.get(row.id)) for row in rows]
    return [(row, its) for row, its in found if not state or (its and its.state == state)]
