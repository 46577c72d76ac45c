"""`council list`. It reads rows alone, and imports none of the rules, so it answers at once."""

import asyncio
import json
from datetime import UTC, datetime

from bot.cli.running import explained, say
from bot.config import settings
from bot.runtime import index


def councils(words: str, as_json: bool) -> None:
    with explained(), index.alone(settings.load()) as listed:
        rows = asyncio.run(listed.search(words))
    if as_json:
        shown = ("id", "protocol", "status", "title", "waiting_for")
        items = [
            {key: getattr(row, key) for key in shown}
            | {"opened_at": datetime.fromtimestamp(row.opened_at, UTC).isoformat("T", "seconds")}
            for row in rows
        ]
        print(json.dumps(items, indent=2, ensure_ascii=False))
    elif not rows:
        say("No council has those words." if words else 'No councils yet. Try: council ask "…"')
    else:
        for row in rows:
            day = f"{datetime.fromtimestamp(row.opened_at):%Y-%m-%d}"
            title = "".join(filter(str.isprintable, row.title))
            print(f"{row.id:5} {day}  {row.protocol:9} {row.status:10} {title}")
