"""`council list`. It reads rows alone, and imports none of the rules, so it answers at once."""

import asyncio
import json
from datetime import UTC, datetime

from bot.cli.running import explained, say
from bot.config import settings
from bot.runtime import index


def councils(words: str, state: str, as_json: bool) -> None:
    with explained():
        rows = asyncio.run(index.list_councils(settings.load(), words, state))
    if as_json:
        print(json.dumps([index.as_listed(*each) for each in rows], indent=2, ensure_ascii=False))
    elif not rows and state:
        say(f"No council{' with those words' if words else ''} is marked {state}.")
    elif not rows:
        say("No council has those words." if words else 'No councils yet. Try: council ask "…"')
    else:
        today = datetime.now(UTC).date().isoformat()
        for row, decided in rows:
            day = f"{datetime.fromtimestamp(row.opened_at):%Y-%m-%d}"
            title = "".join(filter(str.isprintable, row.title))
            status = decided.state if decided else row.status
            due = " (review due)" if decided and decided.is_due(today) else ""
            print(f"{row.id:5} {day}  {row.protocol:9} {status:10} {title}{due}")
