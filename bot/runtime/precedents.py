"""Gives a new council the decisions that stand in its channel."""

import re
import textwrap
from dataclasses import replace

from bot import evidence
from bot.config.catalogue import why_not_in
from bot.council import protocols
from bot.council.model.charter import Quote
from bot.council.model.commands import Open
from bot.council.model.state import Council
from bot.council.rules import sources
from bot.report import clock, decision
from bot.runtime import continuation
from bot.runtime.commit import Committer
from bot.runtime.files import describe
from bot.runtime.replay import Damaged
from bot.store import councils, decisions
from bot.store.decisions import Decided

LATEST = 20
KEY = "decisions"  # Of the entries that bring them, so that a next round can leave those behind.
FILE = "adopted-decisions.md"
HEADING = (
    "The team adopted these decisions in this channel, the latest first. Where an answer would "
    "go against one, the team wants to be told which."
)


async def added_to(committer: Committer, command: Open) -> tuple[Open, list[bytes]]:
    """A line for each, and one file of their whole texts. Also returns that file's blobs."""
    charter = command.charter
    if not charter.address.channel or protocols.kind_of(charter).is_aside:
        return command, []
    quotes = [quote for quote in command.quotes if quote.key != KEY]
    keys = {name: key for name, key in command.file_keys.items() if key != KEY}
    files = [file for file in command.files if command.file_keys.get(file.name) != KEY]
    given, blobs = await _allowed(committer, command), list[bytes]()
    heading = HEADING
    # A next round has its earlier round's outcome already.
    if texts := [_whole(*each) for each in given if each[0].id != charter.parent]:
        text = "\n\n".join(texts)
        file, blobs = describe(FILE, text.encode(), evidence.Extract(text, "text/plain"))
        files.append(file.but(on_request=True, by_seats=True))
        keys[FILE], heading = KEY, f"{HEADING} Their whole texts are in the file {FILE}."
    if given:
        quotes.append(_lines(heading, given, charter.parent))
    scopes = {scope for earlier, _ in given for scope in _scopes(earlier)} - {charter.scope}
    charter = charter.but(other_scopes=tuple(sorted(scopes.union(charter.other_scopes))))
    changed = replace(
        command, charter=charter, quotes=tuple(quotes), files=tuple(files), file_keys=keys
    )
    return changed, blobs


async def _allowed(committer: Committer, command: Open) -> list[tuple[Council, Decided]]:
    charter, found = command.charter, []
    seats = (*charter.seats, charter.facilitator, charter.chairman)
    channel = charter.address.channel
    for decided in await committer.database.read(decisions.standing_in, channel, LATEST):
        try:
            earlier = await committer.load(decided.council)
        except (councils.NoSuchCouncil, Damaged):
            continue
        others = _scopes(earlier) - {charter.scope}
        if not any(why_not_in(committer.settings, each, seat) for each in others for seat in seats):
            found.append((earlier, decided))
    return found


def _scopes(earlier: Council) -> set[str]:
    return {earlier.charter.scope, *earlier.other_scopes}


def _lines(heading: str, given: list[tuple[Council, Decided]], parent: str | None) -> Quote:
    lines, unsourced = [heading], list[str]()
    for earlier, decided in given:
        answer = (
            "the earlier round's outcome." if earlier.id == parent else answer_in_short(earlier)
        )
        day, question = clock.day(decided.decided_at), _short(earlier.charter.question)
        review = decision.REVIEWS.get(decided.reviewed, "")
        lines.append(f"- {day}, council {earlier.id}. Asked: {question} Adopted: {answer} {review}")
        # Nor may the 26 of a date pass as the source of "$26".
        unsourced += [*sources.as_written(earlier, answer), day]
    return Quote(
        source="the channel's decision log",
        text="\n".join(line.rstrip() for line in lines),
        key=KEY,
        unsourced=tuple(unsourced),
    )


def answer_in_short(council: Council) -> str:
    """The start of its first paragraph that is more than a heading."""
    assert council.outcome is not None
    text = continuation.without_models(council, council.outcome.text)
    prose = re.sub(r"(?m)^(#+ .*|\*\*[^*.]*\*\*:?)$", "", text).strip()
    return _short((prose or text).partition("\n\n")[0])


def _short(text: str) -> str:
    """Cut between words, so that no figure becomes another. A link would count as not read."""
    return textwrap.shorten(re.sub(r"https?://\S+", "(link)", text[:2_000]), 200, placeholder=" …")


def _whole(earlier: Council, decided: Decided) -> str:
    parts = [
        f"# Council {earlier.id}, adopted on {clock.day(decided.decided_at)}",
        decided.note and f"The team's note: {decided.note}",
        f"{decision.REVIEWS.get(decided.reviewed, '')} {decided.review_note}".strip(),
        f"The question was: {earlier.charter.question}",
        continuation.outcome_of(earlier, "").text,
    ]
    return "\n\n".join(filter(None, parts))
