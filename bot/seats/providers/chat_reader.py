"""A Chat Completions stream as a response, however the server writes thinking and tool calls."""

import re
from dataclasses import dataclass, replace

from bot.council.model.value import Json
from bot.seats.exchange import ModelRequest, ModelResponse, Tokens
from bot.seats.providers import wire
from bot.seats.providers.streams import Reader, Stop, StreamError

_STOPS: dict[str, Stop] = {"length": "cut", "content_filter": "declined"}
# Inside JSON no tag can start or end a line, so an answer that mentions one is safe.
_THINKING = re.compile(r"^\s*<think>.*?(</think>\s*|\Z)", re.S | re.M)
# Some chat templates write the opening tag themselves, so that only the closing one arrives.
_UNOPENED = re.compile(r"\A(?:(?!<think>).)*?</think>(\s*\n\s*|(?=\{)|\Z)", re.S)


def without_thinking(text: str) -> str:
    text = _THINKING.sub("", text)
    return _UNOPENED.sub("", text) if "</think>" in text else text


@dataclass
class _Draft:
    """A tool call that is still arriving."""

    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    ended: bool = False


class ChunkReader(Reader):
    def __init__(self, request: ModelRequest) -> None:
        super().__init__(request)
        self._on_text = request.on_text if request.seat.small else None
        self._content = ""
        self._reasoning: str | None = None
        self._drafts: list[_Draft] = []
        self._refused = False

    def feed(self, event: Json) -> None:
        self.id = event.get("id") or self.id
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            self._refused |= bool(delta.get("refusal"))
            for field in ("content", "refusal", "reasoning_content", "reasoning"):
                self.output.add(delta.get(field))
            self._write(delta.get("content") or delta.get("refusal") or "")
            if isinstance(thought := delta.get("reasoning_content"), str):
                self._reasoning = (self._reasoning or "") + thought
            for fragment in delta.get("tool_calls") or ():
                self._extend(fragment)
            if reason := choice.get("finish_reason"):
                self._end(reason)
        # Some servers fill in zeros for a count that they do not keep.
        if (usage := event.get("usage")) and usage.get("prompt_tokens"):
            details = usage.get("prompt_tokens_details") or {}
            self.tokens = Tokens(
                input=usage["prompt_tokens"],
                output=usage.get("completion_tokens") or 0,
                cache_read=details.get("cached_tokens") or 0,
                cache_write=details.get("cache_write_tokens") or 0,
            )

    def native(self) -> list[Json]:
        return [] if self._reasoning is None else [{"reasoning_content": self._reasoning}]

    def response(self, request_sha256: str) -> ModelResponse:
        self.texts = [without_thinking(self._content)]
        return super().response(request_sha256)

    def _write(self, content: str | list[Json]) -> None:
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        self._content += content
        if content and self._on_text:
            self._on_text(wire.repair_surrogates(without_thinking(self._content)))

    def _extend(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        draft = self._draft(fragment.get("index"), fragment.get("id"), function.get("name"))
        piece = function.get("arguments") or ""
        self.output.add(piece)
        draft.name = draft.name or function.get("name") or ""
        draft.arguments += piece if isinstance(piece, str) else wire.encode(piece).decode()
        # No event ends a call, but nothing can be added to a whole JSON object.
        arguments = draft.arguments.rstrip()
        if draft.name and arguments.endswith("}") and wire.as_object(arguments) is not None:
            self._end_draft(draft)

    def _draft(self, index: int | None, id: str | None, name: str | None) -> _Draft:
        """The call that a fragment belongs to. Servers omit or repeat both indexes and ids."""
        for draft in reversed(self._drafts):
            if draft.index == index:
                if (not id or draft.id == id) and not (draft.ended and name):
                    return draft
                break
        self._drafts.append(_Draft(index, id))
        return self._drafts[-1]

    def _end_draft(self, draft: _Draft) -> None:
        if not draft.ended:
            draft.ended = True
            self.end_call(draft.id, draft.name, draft.arguments)

    def _is_echo(self, draft: _Draft) -> bool:
        """Some servers repeat a call's name and id on every fragment, down to an empty last one."""
        earlier = self._drafts[: self._drafts.index(draft)]
        return any(replace(each, arguments="", ended=False) == draft for each in earlier)

    def _end(self, reason: str) -> None:
        if reason in ("error", "abort"):
            raise StreamError({"message": "it gave up on the response"})
        stop = "declined" if self._refused else _STOPS.get(reason, "end")
        if stop == "end":
            for draft in self._drafts:
                if not self._is_echo(draft):
                    self._end_draft(draft)
        self.finish(stop)
