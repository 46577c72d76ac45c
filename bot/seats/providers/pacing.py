"""How a response's bytes are waited for."""

import asyncio
from collections.abc import AsyncIterator
from time import monotonic
from typing import ClassVar

import httpx2

from bot.background import give_way
from bot.seats.exchange import Output

REST_A_STREAM, SHORTEST_REST = 0.001, 0.05  # Seconds. So up to 50 streams never rest.
UNSEEN_THINKING = 6  # Times as long as silence.


class OnlyKeptAlive(TimeoutError):
    pass


class Paced(httpx2.AsyncByteStream):
    """Times out on silence and, among many streams, lets events gather between reads.

    Waking a stream costs far more than reading one more event, and so does resetting the socket's
    own timer for every packet.
    """

    _open: ClassVar[int] = 0

    def __init__(
        self, inner: httpx2.AsyncByteStream, silence_seconds: float, output: Output
    ) -> None:
        self._output = output
        self._inner, self._silence, self._closed = inner, silence_seconds, False
        Paced._open += 1

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._inner)
        written, wrote_at = self._output.counted, monotonic()
        while True:
            if written != self._output.counted:
                written, wrote_at = self._output.counted, monotonic()
            elif monotonic() - wrote_at > (longest := self._silence * UNSEEN_THINKING):
                raise OnlyKeptAlive(f"the provider sent only keep-alives for {longest:g} s")
            async with asyncio.timeout(self._silence):
                chunk = await anext(chunks, None)
            if chunk is None:
                return
            if is_crowded := (rest := Paced._open * REST_A_STREAM) > SHORTEST_REST:
                await give_way()
            yield chunk
            if is_crowded and len(chunk) < 8_192:  # A large chunk means that more is waiting.
                await asyncio.sleep(rest)

    async def aclose(self) -> None:
        if not self._closed:
            self._closed = True
            Paced._open -= 1
        await self._inner.aclose()
