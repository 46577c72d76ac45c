"""`council delete`."""

import asyncio
import sys

from bot.cli.running import DONE, FAILED, explained, say
from bot.config import settings
from bot.runtime.councils import Councils


def delete(id: str, yes: bool) -> int:
    """The question is asked outside the event loop, where Ctrl-C can interrupt it."""
    with explained():
        councils = Councils(settings.load())
        row = asyncio.run(councils.deletable(id))
        if not yes and sys.stdin.isatty():
            say(f"Delete council {row.id}, “{row.title}”, for good? Type y to confirm.")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                say("Nothing was deleted.")
                return FAILED
        asyncio.run(councils.delete(row.id))
    remains = " Its messages in Slack remain." if row.channel else ""
    say(f"Deleted council {row.id}.{remains}")
    return DONE
