"""The Markdown report: the outcome first, then how it was reached."""

from collections.abc import Sequence

from bot import resources
from bot.council.model.state import Council
from bot.council.text.wording import inert
from bot.report import contents
from bot.store.log import Stored


def quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in inert(text).splitlines())


def cell(text: str) -> str:
    return " ".join(inert(text).split()).replace("|", "\\|")


def report(council: Council, log: Sequence[Stored]) -> str:
    template = resources.templates().get_template("report/report.md")
    text = template.render(contents.of(council, log), inert=inert, quoted=quoted, cell=cell)
    return text.rstrip() + "\n"
