"""The Markdown report: the outcome first, then how it was reached."""

from collections.abc import Sequence
from datetime import UTC, datetime

from bot import resources
from bot.council import framing, present
from bot.council.state import Council
from bot.council.wording import inert
from bot.store.log import Stored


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
