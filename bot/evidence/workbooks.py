"""The cells of the workbooks that were read last, so that a calculation need not parse again."""

import asyncio
import hashlib
from contextlib import suppress

from cachetools import LRUCache

from bot.evidence.formats import Sheet

REMEMBERED_CHARACTERS = 40_000_000

_sheets: LRUCache[bytes, tuple[Sheet, ...]] = LRUCache(
    REMEMBERED_CHARACTERS, lambda sheets: sum(len(row) for sheet in sheets for row in sheet.rows)
)


async def remember(data: bytes, sheets: tuple[Sheet, ...]) -> None:
    key = await _key(data)
    with suppress(ValueError):  # Too large to keep.
        _sheets[key] = sheets


async def recall(data: bytes) -> tuple[Sheet, ...]:
    return _sheets.get(await _key(data), ())


async def _key(data: bytes) -> bytes:
    return (await asyncio.to_thread(hashlib.sha256, data)).digest()
