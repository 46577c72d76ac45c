"""A stream's bytes as server-sent events. The SDKs' own decoders take six times the CPU."""

import json
from collections.abc import Iterator

from pydantic_core import from_json

from bot.council.model.value import Json
from bot.seats.providers.reader import StreamError


class Events:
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
                    yield _event(name, data)


def _event(name: bytes, data: bytes) -> Json:
    if name == b"error" and not data.startswith(b"{"):
        raise StreamError({"message": data.decode(errors="replace")})
    try:
        event: Json = from_json(data)
    except ValueError:
        event = json.loads(data)  # Slower, but it takes half a surrogate pair.
    if name == b"error" or event.get("error"):
        raise StreamError(event)
    return event
