"""Gives a new council the decisions that stand in its channel.

What every council in a channel is given: the channel's note, and its scope's context file.
"""

import re
import textwrap
from dataclasses import replace

from sqlalchemy import Connection

from bot import evidence, resources
from bot.config.catalogue import why_not_in
from bot.config.settings import Settings
from bot.council import protocols
from bot.council.model.charter import Quote
from bot.council.model.commands import Open
from bot.council.model.entries import CONTEXT_FILE
from bot.council.model.state import Council
from bot.council.refusal import Refused
from bot.council.rules import sources
from bot.report import clock, decision
from bot.runtime import continuation
from bot.runtime.commit import Committer
from bot.runtime.files import describe
from bot.runtime.replay import Damaged
from bot.store import channels, councils, decisions
from bot.store.decisions import Decided

# Their keys tell a next round which quotes to replace, and keep them out of its transcript file.
NOTE = "context:note"
CONTEXT_KEY = CONTEXT_FILE


def note(text: str) -> tuple[Quote, ...]:
    return (Quote(source="the channel's context", text=text, key=NOTE),) if text else ()


def with_context(db: Connection, settings: Settings, command: Open, shared: bool | None) -> Open:
    """`shared`: with another organisation. A terminal does not know."""
    address, name = command.charter.address, command.charter.scope
    scope = settings.scope(name)
    stored = channels.context(db, address.channel)
    # Where there never was a note, a council keeps the one that it brought from where it was asked.
    given = [*note(stored.text)] if stored.version else [q for q in command.quotes if q.key == NOTE]
    if shared is None:  # What was off stays off.
        shared = address.can.have_outsiders and all(
            quote.key != CONTEXT_KEY for quote in command.quotes
        )
    is_lent = scope.lends_to(address.channel, shared)
    if is_lent and scope.context and (text := _read_context_file(settings, name, scope.context)):
        given.append(Quote(source="the team's context file", text=text, key=CONTEXT_KEY))
    others = (quote for quote in command.quotes if quote.key not in (NOTE, CONTEXT_KEY))
    return replace(command, quotes=(*given, *others))


def _read_context_file(settings: Settings, scope: str, written: str) -> str:
    path, limits = settings.path(written), settings.limits
    try:
        if not path.is_file():  # A pipe would never end.
            raise Refused(f"there is no such file. Correct scopes.{scope}.context in council.toml")
        if path.stat().st_size > limits.file_bytes:
            raise Refused(f"it is over the limit of {limits.file_megabytes:g} MB. Shorten it")
        text = resources.as_text(path.read_bytes()).strip()
        if len(text) > limits.file_characters:
            raise Refused(f"it has over {limits.file_characters:,} characters. Shorten it")
    except OSError as error:
        cause = f"{error.strerror}. Let Council read it"
    except Refused as refusal:
        cause = str(refusal)
    else:
        return text
    raise Refused(f"The context file {written} cannot be read: {cause}.")


LATEST = 20
KEY = "decisions"  # Of the entries that bring them, so that a next round can leave those behind.
FILE = "adopted-decisions.md"
HEADING = (
    "The team adopted these decisions in this channel, the latest first. Where an answer would "
    "go against one, the team wants to be told which."
)


async def with_decisions(committer: Committer, command: Open) -> tuple[Open, list[bytes]]:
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
