"""Keeps a busy process quick to answer people."""

import asyncio
from weakref import WeakKeyDictionary

_LINES: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


async def give_way() -> None:
    """Await this before work that nobody is waiting on to the millisecond.

    Such work then passes one piece at a time. Without that, each step of answering a person would
    queue behind every stream and outbox that is ready.
    """
    async with _LINES.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        await asyncio.sleep(0)
