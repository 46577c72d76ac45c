"""How a response's bytes are waited for."""

import asyncio
from collections.abc import AsyncGenerator
from time import monotonic

import httpx2

from bot.background import give_way
from bot.seats.exchange import Output

MANY_STREAMS = 50  # With more than this open, each gives way between its reads.
UNSEEN_THINKING = 6  # Times as long as silence.
_open: set[httpx2.Response] = set()


class OnlyKeptAlive(TimeoutError):
    pass


async def chunks_of(
    response: httpx2.Response, silence_seconds: float, output: Output
) -> AsyncGenerator[bytes]:
    """Yield a response's bytes as they arrive, and raise `TimeoutError` if the server stalls.

    It has stalled if it sends nothing for `silence_seconds`, or only keep-alives for several times
    as long, which shows as `output` not growing. Among many streams each gives way after a read, so
    that people are answered first. The timer is ours because resetting the socket's for every
    packet is costly.
    """
    chunks = response.aiter_bytes()
    written, wrote_at = output.counted, monotonic()
    _open.add(response)
    try:
        while True:
            if written != output.counted:
                written, wrote_at = output.counted, monotonic()
            elif monotonic() - wrote_at > (longest := silence_seconds * UNSEEN_THINKING):
                raise OnlyKeptAlive(f"the provider sent only keep-alives for {longest:g} s")
            async with asyncio.timeout(silence_seconds):
                chunk = await anext(chunks, None)
            if chunk is None:
                return
            yield chunk
            if len(_open) > MANY_STREAMS:
                await give_way()
    finally:
        _open.discard(response)
