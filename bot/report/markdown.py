"""The Markdown report: the outcome first, then how it was reached."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from bot import resources
from bot.council import framing, present
from bot.council.state import Council
from bot.store.log import Stored

_CODE = re.compile(
    r"(^ {0,3}```[^`\n]*\n.*?^ {0,3}```[ \t]*$|(?<![`\\])`[^`\n]+`(?!`))", re.M | re.S
)


def inert(text: str) -> str:
    """Markdown in which no viewer finds HTML to run or an image to load."""
    parts = _CODE.split(text)
    for index, part in enumerate(parts):
        if index % 2 == 0 or "![" in part or re.search(r"<\w[^>]*\b(src|href)\b", part):
            part = re.sub(r"(?<!\\)((?:\\\\)*)<(?=[A-Za-z/!?])", r"\1\\<", part)
            parts[index] = part.replace("![", "!\\[")
    return "".join(parts)


def quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in inert(text).splitlines())


def cell(text: str) -> str:
    return " ".join(inert(text).split()).replace("|", "\\|")


def moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def report(council: Council, log: Sequence[Stored]) -> str:
    template = resources.templates().get_template("report/report.md")
    text = template.render(
        council=council,
        card=present.card(council),
        outcome=present.outcome_message(council) if council.outcome else None,
        objective=framing.wording(council),
        transcript=present.transcript(council),
        cost=present.cost(council),
        opened=moment(log[0].at),
        inert=inert,
        quoted=quoted,
        cell=cell,
    )
    return text.rstrip() + "\n"
