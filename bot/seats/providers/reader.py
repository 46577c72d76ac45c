"""What every stream's reader shares: deciding when a tool call is complete."""

from abc import ABC, abstractmethod
from dataclasses import replace
from secrets import token_hex
from typing import Literal

from bot.council.model.value import Json
from bot.seats.exchange import (
    MOST_OUTPUT_TOKENS,
    MOST_TOOL_CALLS,
    ModelRequest,
    ModelResponse,
    Reply,
    Tokens,
    ToolCall,
)
from bot.seats.providers.wire import as_object, repair_surrogates

Stop = Literal["end", "cut", "paused", "declined"]


def new_call_id() -> str:
    return token_hex(5)[:9]  # Mistral takes only nine letters and digits.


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
