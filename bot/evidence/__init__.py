"""Files and folders as text."""

from typing import TYPE_CHECKING

from bot.evidence import kinds
from bot.evidence.bounds import Bounds, PastLimit
from bot.evidence.formats import Extract, plain

if TYPE_CHECKING:  # Every parser's process imports this package, and needs no settings.
    from bot.config.settings import Limits

__all__ = ["Extract", "PastLimit", "check_size", "extract"]

SMALL_BYTES = 2**20


def check_size(size: int, limits: "Limits") -> None:
    if size > limits.file_bytes:
        raise PastLimit(f"it is over the limit of {limits.file_megabytes:g} MB a file")


async def extract(name: str, data: bytes, limits: "Limits") -> Extract:
    """One file, with its parts unread: `uploads.read` goes on to those.

    Raises `Refused` with a reason that reads on from "could not be read: ".
    """
    import asyncio  # Nor does a parser's process need these.

    from bot.evidence import process

    check_size(len(data), limits)
    bounds, kind = Bounds.of(limits), kinds.identify(name, data)
    if kind == "plain" and len(data) <= SMALL_BYTES:
        # No parser runs, so there is nothing to contain and no reason to queue behind one.
        return await asyncio.to_thread(plain.read, data, bounds)
    read = await process.parse(kind, data, bounds)
    if read.sheets:
        await process.remember_sheets(data, read.sheets)
    return read
