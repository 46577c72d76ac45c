"""`council delete`."""

import asyncio
import sys

from bot.cli.running import DONE, FAILED, explained, say
from bot.config import settings
from bot.council.value import Refused
from bot.store import councils
from bot.store.database import Database


def delete(id: str, yes: bool) -> int:
    with explained():
        database = Database(settings.load().database_url)
        row = asyncio.run(database.read(councils.get, id.strip().lower()))
        # A finished council never opens again, so this holds while the person thinks.
        if row.status in councils.OPEN:
            raise Refused(f"Council {row.id} is still open. End it first: council end {row.id}")
        if not yes and sys.stdin.isatty():
            say(f"Delete council {row.id}, “{row.title}”, for good? Type y to confirm.")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                say("Nothing was deleted.")
                return FAILED
        asyncio.run(database.write(councils.delete, row.id))
    say(f"Deleted council {row.id}." + " Its messages in Slack remain." * bool(row.channel))
    return DONE
