"""A file as a council holds it: its description, and the blobs that are stored for it."""

import asyncio

from bot import evidence
from bot.config.file import Limits
from bot.council.model.charter import File
from bot.evidence import uploads
from bot.evidence.formats import NOT_SHOWN
from bot.store import log


def describe(name: str, data: bytes, read: evidence.Extract) -> tuple[File, list[bytes]]:
    """A file for the room, and the blobs to store for it."""
    text = None if read.text is None else read.text.encode()
    file = File(
        name=" ".join(name.split()),
        sha256=log.sha256(data),
        text_sha256="" if text is None else log.sha256(text),
        characters=len(read.text or ""),
        media_type=read.media_type,
        parts_not_shown=_parts_not_shown(data, read),
    )
    return file, [data] if text in (None, data) else [data, text or b""]


def _parts_not_shown(data: bytes, read: evidence.Extract) -> int:
    """Count what a reader left out of the text. A plain file may only speak of such things."""
    if read.text is None or read.text.encode() == data:
        return 0
    return len(NOT_SHOWN.findall(read.text))


async def read_upload(
    name: str, data: bytes, limits: Limits
) -> tuple[list[File], list[bytes], list[str]]:
    """The files that it is or holds, their blobs, and a sentence for each that was not read."""
    contents = await uploads.read(name, data, limits)
    found = [await asyncio.to_thread(describe, *each) for each in contents.files]
    blobs = [blob for _, own in found for blob in own]
    return [file for file, _ in found], blobs, contents.unreadable
