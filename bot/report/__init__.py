"""A council as Markdown, HTML or JSON."""

import json
from collections.abc import Sequence

from bot.council import engine
from bot.council.refusal import Refused
from bot.council.wording import listed
from bot.report import document, html, markdown
from bot.store.log import Stored

FOR_PEOPLE = ("md", "html")
FORMATS = (*FOR_PEOPLE, "json")


def render(format: str, id: str, log: Sequence[Stored]) -> str:
    """The same log always gives the same bytes."""
    council = engine.fold(id, (stored.event for stored in log))
    match format:
        case "md":
            return markdown.report(council, log)
        case "html":
            return html.report(council, log)
        case "json":
            return json.dumps(document.of(council), indent=2, ensure_ascii=False) + "\n"
    raise Refused(f"There is no format {format!r}. Use {listed(FORMATS, 'or')}.")
