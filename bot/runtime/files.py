"""Turns a file's bytes into what a council holds: its description, and the blobs to store."""

import asyncio
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bot import evidence
from bot.config.settings import Limits
from bot.council.model.charter import File
from bot.council.refusal import Refused
from bot.evidence import uploads
from bot.evidence.formats import NOT_SHOWN
from bot.store import log


def describe(name: str, data: bytes, read: evidence.Extract) -> tuple[File, list[bytes]]:
    """Return a parsed file's description, and its blobs: its bytes and then, if that differs, its
    text.
    """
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
    """Parse an upload, which as a zip or an email may hold several files.

    Returns the files, their blobs, and a sentence for each part that could not be read.
    """
    contents = await uploads.read(name, data, limits)
    found = [await asyncio.to_thread(describe, *each) for each in contents.files]
    blobs = [blob for _, own in found for blob in own]
    return [file for file, _ in found], blobs, contents.unreadable


class LocalFile(NamedTuple):
    """A file from the user's own machine, as the terminal or the MCP server was given it."""

    written: str  # As the user named it.
    name: str
    data: bytes


def file_at(path: Path, written: str, limits: Limits) -> LocalFile:
    """Read a file from disk. `written` is the path as the user typed it, for error messages."""
    try:
        with path.open("rb") as file:
            return LocalFile(written, path.name, read_within(file, written, limits))
    except OSError as error:
        raise Refused(f"{written} cannot be opened: {error.strerror}. Check the path.") from None


def read_within(file: BinaryIO, written: str, limits: Limits) -> bytes:
    """Read a stream to its end, and refuse it as soon as it passes the limit on a file's size."""
    data = file.read(limits.file_bytes + 1)
    try:
        evidence.check_size(len(data), limits)
    except Refused as refusal:
        raise Refused(f"{written} cannot be used: {refusal}.") from None
    return data
