"""`council list`, `delete` and `manifest`, which load no council's log.

`list` must answer at once, so it reads only rows, and this module imports none of the rules at its
top. `manifest` loads no settings, as it is run before there are any.
"""

import asyncio
import json
import re
import sys
from datetime import UTC, datetime
from urllib.parse import quote

from bot import resources
from bot.cli.running import DONE, FAILED, explained, say
from bot.config import settings
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.runtime import index

EVENTS_PATH = "/slack/events"
PLACEHOLDER = f"https://council.example.com{EVENTS_PATH}"
CREATE_APP_URL = "https://api.slack.com/apps?new_app=1&manifest_json="
_ADDRESS = re.compile(r"https://[\w-]+(\.[\w-]+)+(:\d+)?(/[\w.~%/-]*)?", re.ASCII)


def list_councils(words: str, state: str, as_json: bool) -> None:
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
            if decided and decided.not_agreed:
                title += " (not agreed)"
            print(f"{row.id:5} {day}  {row.protocol:9} {status:10} {title}{due}")


def delete(id: str, yes: bool) -> int:
    """The question is asked outside the event loop, where Ctrl-C can interrupt it."""
    from bot.runtime.councils import Councils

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


def manifest(url: str | None = None) -> Json:
    """For Socket Mode, or for HTTP at this address."""
    text = (resources.MANIFESTS / f"{'socket' if url is None else 'http'}.json").read_text("utf-8")
    if url is not None:
        if not _ADDRESS.fullmatch(url):
            raise Refused(
                "--url must be a public HTTPS address with no query or password, "
                "like https://council.example.com. Leave it out for Socket Mode."
            )
        text = text.replace(PLACEHOLDER, url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH)
    return dict(json.loads(text))


def show_manifest(url: str | None) -> None:
    with explained():
        app = manifest(url)
    print(json.dumps(app, indent=2), flush=True)
    say("To create the app from this manifest, open:")
    say(CREATE_APP_URL + quote(json.dumps(app, separators=(",", ":")), safe=""))
