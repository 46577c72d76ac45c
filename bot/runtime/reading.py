"""Reads an upload or a link that a council is waiting for."""

import asyncio

from bot import evidence
from bot.council.engine.operators import is_link
from bot.council.model.charter import Upload
from bot.council.model.commands import FinishLink, FinishReading
from bot.council.refusal import Refused
from bot.runtime import links
from bot.runtime.files import read_upload
from bot.runtime.place import Gone, Linked, NotSent, Unclear
from bot.runtime.turn_context import DriverContext

DOWNLOAD_TRIES = 5


async def read(context: DriverContext, seq: int, upload: Upload) -> None:
    try:
        finished, blobs = await _read(context, seq, upload)
    except Refused as refusal:
        finished, blobs = FinishReading(seq, problem=str(refusal)), []
    await context.submit(finished, blobs=blobs)


async def _read(
    context: DriverContext, seq: int, upload: Upload
) -> tuple[FinishReading | FinishLink, list[bytes]]:
    limits, council = context.limits, context.council
    found = await links.follow(context, upload) if is_link(upload) else None
    if isinstance(found, Linked):
        return FinishLink(seq, found.quotes, found.uploads, found.scopes), []
    most = context.most_files
    if len(council.files) + sum(other < seq for other in council.reading) >= most:
        raise Refused(f"a council holds at most {limits.files} files")
    evidence.check_size(upload.size, limits)
    name, data = found or (upload.name, await _download(context, upload))
    files, blobs, unreadable = await read_upload(name, data, limits)
    first, more = next(iter(files), None), tuple(files[1:])
    finished = FinishReading(seq, first, more=more, unreadable=tuple(unreadable), most=most)
    return finished, blobs


async def _download(context: DriverContext, upload: Upload) -> bytes:
    for attempt in range(DOWNLOAD_TRIES):
        try:
            return await context.place.download(upload, context.limits.file_bytes)
        except (NotSent, Unclear) as error:
            await asyncio.sleep(error.wait if isinstance(error, NotSent) else 2**attempt)
        except Gone as gone:
            raise Refused(str(gone)) from None
    raise Refused("the download kept failing. Send it again")
