"""Keeps a busy process quick to answer people."""

import asyncio
from weakref import WeakKeyDictionary

STEPS_BETWEEN = 8  # Of the loop. A reply takes a few dozen to become a seat's request.
_LINES: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


async def give_way() -> None:
    """Await this before work that nobody is waiting on to the millisecond.

    Such work then passes one piece at a time. Without that, each step of answering a person would
    queue behind every stream and outbox that is ready.
    """
    async with _LINES.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        for _ in range(STEPS_BETWEEN):
            await asyncio.sleep(0)
