"""How a response's bytes are waited for."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from time import monotonic

import httpx2

from bot.background import give_way
from bot.seats.exchange import Output

REST_A_STREAM, SHORTEST_REST = 0.001, 0.05  # Seconds. So up to 50 streams never rest.
FULL_CHUNK = 16_384  # Bytes. One of these means that more is waiting.
UNSEEN_THINKING = 6  # Times as long as silence.
_open: set[httpx2.Response] = set()


class OnlyKeptAlive(TimeoutError):
    pass


async def chunks_of(
    response: httpx2.Response, silence_seconds: float, output: Output
) -> AsyncGenerator[bytes]:
    """Times out on silence and, among many streams, lets events gather between reads.

    Waking a stream costs far more than reading one more event, and so does resetting the socket's
    own timer for every packet.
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
            if (rest := len(_open) * REST_A_STREAM) > SHORTEST_REST:
                with _paused(transport_of(response)) as has_more:
                    if has_more and len(chunk) < FULL_CHUNK:
                        await asyncio.sleep(rest)
                    await give_way()  # Last, or all whose rest is over would go on at once.
    finally:
        _open.discard(response)


@contextmanager
def _paused(transport: asyncio.Transport | None) -> Iterator[bool]:
    """Leaves packets with the kernel. Otherwise the loop wakes for each, read or not."""
    if not transport or not transport.is_reading():  # It has ended, or much is already waiting.
        yield False
        return
    transport.pause_reading()
    try:
        yield True
    finally:
        if not transport.is_closing():
            transport.resume_reading()


def transport_of(response: httpx2.Response) -> asyncio.Transport | None:
    """No SDK hands it out, so this looks through their wrappers. Without it, we are only slower."""
    stream: object = response.stream
    while wrapped := getattr(stream, "_stream", None) or getattr(stream, "_body", None):
        stream = wrapped
    inner = getattr(stream, "_aiohttp_response", None)
    return inner.connection.transport if inner and inner.connection else None
