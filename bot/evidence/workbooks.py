"""The cells of the workbooks that were read last, so that a calculation need not parse again."""

import asyncio
import hashlib
from collections import OrderedDict

from bot.evidence.formats import Sheet

REMEMBERED_CHARACTERS = 40_000_000

_sheets: OrderedDict[bytes, tuple[tuple[Sheet, ...], int]] = OrderedDict()


async def remember(data: bytes, sheets: tuple[Sheet, ...]) -> None:
    key = await _key(data)
    _sheets[key] = sheets, sum(sum(map(len, sheet.rows)) for sheet in sheets)
    _sheets.move_to_end(key)
    while sum(size for _, size in _sheets.values()) > REMEMBERED_CHARACTERS:
        _sheets.popitem(last=False)


async def recall(data: bytes) -> tuple[Sheet, ...]:
    if (key := await _key(data)) not in _sheets:
        return ()
    _sheets.move_to_end(key)
    return _sheets[key][0]


async def _key(data: bytes) -> bytes:
    return (await asyncio.to_thread(hashlib.sha256, data)).digest()
