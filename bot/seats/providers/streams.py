"""What every stream's reader shares: deciding when a tool call is complete.

A stream's bytes as server-sent events. The SDKs' own decoders take six times the CPU.

How a response's bytes are waited for.
"""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator
from dataclasses import replace
from time import monotonic
from typing import Literal

import httpx2
from pydantic_core import from_json

from bot.background import give_way
from bot.council.model.value import Json
from bot.seats.exchange import (
    MOST_OUTPUT_TOKENS,
    MOST_TOOL_CALLS,
    ModelRequest,
    ModelResponse,
    Output,
    Reply,
    Tokens,
    ToolCall,
)
from bot.seats.providers.wire import as_object, new_call_id, repair_surrogates

Stop = Literal["end", "cut", "paused", "declined"]


class StreamError(Exception):
    """An error that arrived as an event, in a stream that began with 200."""

    def __init__(self, body: Json) -> None:
        self.body = body


class Reader(ABC):
    """Folds one response's events into a `Response`, with no I/O."""

    def __init__(self, request: ModelRequest) -> None:
        self.id = ""
        self.calls: list[ToolCall] = []  # The complete ones. It only grows.
        self.texts: list[str] = []
        self.links: list[str] = []
        self.tokens: Tokens | None = None
        self.stop: Stop | None = None  # Set by the terminal event, which a dropped stream lacks.
        self.output = request.output
        self._is_cut_by_us = False
        self._doubtful: ToolCall | None = None
        self._wants_json = request.schema is not None

    @abstractmethod
    def feed(self, event: Json) -> None: ...

    def native(self) -> list[Json]:
        return []

    def end_call(self, id: str | None, name: str, arguments: str) -> str:
        """Take a call that the stream has closed, and return an id that is its alone.

        Streams close a call that was cut off just like any other, and say why only afterwards. So
        whole JSON is complete at once, and anything else when the model is seen to have gone on.
        """
        self.went_on()
        name, arguments = repair_surrogates(name), repair_surrogates(arguments)
        if not id or any(call.id == id for call in self.calls):
            id = new_call_id()
        if as_object(arguments) is None:
            self._doubtful = ToolCall(id=id, name=name, arguments=arguments or "{}")
        else:
            self.calls.append(ToolCall(id=id, name=name, arguments=arguments))
        return id

    def went_on(self) -> None:
        if self._doubtful:
            self.calls.append(self._doubtful)
            self._doubtful = None

    def keep_within_bounds(self) -> bool:
        """Cut a response that would not end by itself. False once that is done."""
        if len(self.calls) > MOST_TOOL_CALLS or self.output.tokens > MOST_OUTPUT_TOKENS:
            del self.calls[MOST_TOOL_CALLS:]
            self._is_cut_by_us, self.stop = not self.stop, "cut"
            return False
        return True

    def finish(self, stop: Stop) -> None:
        if stop == "end":
            self.went_on()
        self.stop = stop

    def response(self, request_sha256: str) -> ModelResponse:
        assert self.stop
        texts = [text for text in self.texts if text.strip()]
        # Remarks made between searches are no part of an answer that must parse.
        text = "\n\n".join(texts[-1:] if self._wants_json else texts)
        if self._is_cut_by_us and self.tokens:  # Its count of output comes only at the end.
            self.tokens = replace(self.tokens, output=self.output.tokens)
        return ModelResponse(
            id=repair_surrogates(self.id),
            reply=Reply(
                text=repair_surrogates(text),
                calls=tuple(self.calls),
                native=tuple(repair_surrogates(self.native())),
            ),
            request_sha256=request_sha256,
            tokens=self.tokens,
            stop=self.stop,
            links=tuple(dict.fromkeys(repair_surrogates(self.links))),
        )


class EventDecoder:
    def __init__(self) -> None:
        self.are_over = False
        self._rest, self._name = b"", b""
        self._data: list[bytes] = []

    def of(self, chunk: bytes) -> Iterator[Json]:
        """Those that this chunk completes. An event that reports an error is raised."""
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif line.startswith(b"event:"):
                self._name = line[6:].strip()
            elif line in (b"", b"\r"):
                name, data = self._name, b"\n".join(self._data).strip()
                self._name, self._data = b"", []
                if data == b"[DONE]":
                    self.are_over = True
                    return
                if data and name != b"ping":
                    yield _parse_event(name, data)


def _parse_event(name: bytes, data: bytes) -> Json:
    if name == b"error" and not data.startswith(b"{"):
        raise StreamError({"message": data.decode(errors="replace")})
    try:
        event: Json = from_json(data)
    except ValueError:
        event = json.loads(data)  # Slower, but it takes half a surrogate pair.
    if name == b"error" or event.get("error"):
        raise StreamError(event)
    return event


MANY_STREAMS = 50  # With more than this open, each gives way between its reads.
UNSEEN_THINKING = 6  # Times as long as silence.
_open_streams: set[httpx2.Response] = set()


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
    _open_streams.add(response)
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
            if len(_open_streams) > MANY_STREAMS:
                await give_way()
    finally:
        _open_streams.discard(response)
