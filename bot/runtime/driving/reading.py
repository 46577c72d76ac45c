"""Reads an upload or a link that a council is waiting for, and submits the result as a command."""

import asyncio
import re
from dataclasses import replace

from bot import evidence
from bot.config.catalogue import why_not_in
from bot.council.engine import operators
from bot.council.engine.operators import is_link
from bot.council.model.charter import Upload
from bot.council.model.commands import FinishLink, FinishReading
from bot.council.refusal import Refused
from bot.runtime.driving.context import DriverContext
from bot.runtime.files import read_upload
from bot.runtime.opening import continuation
from bot.runtime.place import Gone, Linked, NotSent, Unclear
from bot.runtime.replay import Damaged
from bot.store.councils import NoSuchCouncil

DOWNLOAD_TRIES = 5


async def read(context: DriverContext, seq: int, upload: Upload) -> None:
    """Read the upload that the event `seq` announced, and submit the result to the council.

    One that is refused is submitted as unreadable, with the reason, so that the council stops
    waiting for it.
    """
    try:
        finished, blobs = await _read(context, seq, upload)
    except Refused as refusal:
        finished = FinishReading(seq, problem=str(refusal))
        blobs = []
    await context.submit(finished, blobs=blobs)


async def _read(
    context: DriverContext, seq: int, upload: Upload
) -> tuple[FinishReading | FinishLink, list[bytes]]:
    """Fetch and parse an upload or a link, and return the command that reports it, with its blobs.

    A link to messages or to a council gives quotes. Anything else is a file, which counts towards
    the council's limit together with the uploads queued before it. An archive can give several
    files.
    """
    limits = context.limits
    council = context.council
    found = await follow_link(context, upload) if is_link(upload) else None
    if isinstance(found, Linked):
        return FinishLink(seq, found.quotes, found.uploads, found.scopes), []
    most = context.most_files
    queued_before = sum(other < seq for other in council.reading)
    if len(council.files) + queued_before >= most:
        raise Refused(f"a council holds at most {limits.files} files")
    evidence.check_size(upload.size, limits)
    name, data = found or (upload.name, await _download(context, upload))
    files, blobs, unreadable = await read_upload(name, data, limits)
    first = next(iter(files), None)
    more = tuple(files[1:])
    finished = FinishReading(seq, first, more=more, unreadable=tuple(unreadable), most=most)
    return finished, blobs


async def _download(context: DriverContext, upload: Upload) -> bytes:
    """Fetch a person's file from the place, trying again while the failure may pass."""
    for attempt in range(DOWNLOAD_TRIES):
        try:
            return await context.place.download(upload, context.limits.file_bytes)
        except (NotSent, Unclear) as error:
            await asyncio.sleep(error.wait if isinstance(error, NotSent) else 2**attempt)
        except Gone as gone:
            raise Refused(str(gone)) from None
    raise Refused("the download kept failing. Send it again")


SLACK = re.compile(r"https://[\w.-]+\.slack\.com/archives/")


async def follow_link(context: DriverContext, upload: Upload) -> Linked | tuple[str, bytes]:
    """Return what an operator's link leads to: messages, a council's outcome, or a web file.

    A web file comes as its name and its bytes. A refusal's words follow "could not be read: ".
    """
    if upload.source.startswith(operators.COUNCIL):
        id = upload.source.removeprefix(operators.COUNCIL)
        return await _linked_outcome(context, id, upload.by)
    charter = context.council.charter
    url = upload.source.removeprefix(operators.LINK)
    links = context.place.links
    if links and (linked := await links.read(charter.address, url, upload.by)):
        if linked.council:
            return await _linked_outcome(context, linked.council, upload.by)
        if sum(len(quote.text) for quote in linked.quotes) > context.limits.file_characters:
            raise Refused("its thread is longer than a file may be. Forward the part that matters")
        if linked.channel == charter.address.channel:
            return linked
        return _from_scope(context, context.settings.scope_of(linked.channel), linked)
    if SLACK.match(url):
        raise Refused("only a council in Slack can read that. Paste the message instead")
    from bot.evidence import web  # Most commands never load an HTTP client.

    return await web.fetch(url, context.settings.scope(charter.scope).links, context.limits)


async def _linked_outcome(context: DriverContext, id: str, by: str) -> Linked:
    """Quote another council's outcome, if the person `by` may bring it here and it has one."""
    try:
        earlier = await context.lease.committer.load(id)
    except (NoSuchCouncil, Damaged):
        raise Refused("there is no such council, or it is damaged. Check its id") from None
    if links := context.place.links:
        await links.check_council(context.council.charter.address, earlier, by)
    if not earlier.outcome:
        raise Refused("it is still open, and has no outcome. Name it again once it has")
    quote = continuation.outcome_of(earlier, f"the outcome of council {id}")
    text = f"The question was: {earlier.charter.question}\n\n{quote.text}"
    linked = Linked(quotes=(quote.but(text=text),))
    for scope in (earlier.charter.scope, *earlier.other_scopes):
        linked = _from_scope(context, scope, linked)
    return linked


def _from_scope(context: DriverContext, scope: str, linked: Linked) -> Linked:
    """Mark linked text as another scope's, or refuse it if that scope bars a seat of this council.

    The mark keeps the scope's rule in force for seats that join later.
    """
    council = context.council
    if scope == council.charter.scope:
        return linked
    for member in council.members.values():
        if not member.excused and why_not_in(context.settings, scope, member.seat):
            raise Refused(
                f"its scope does not allow {member.seat.name}, which is in this council. "
                "Open a council with seats that it allows"
            )
    return replace(linked, scopes=(*linked.scopes, scope))
