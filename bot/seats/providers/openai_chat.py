"""Any server that speaks Chat Completions: Ollama, vLLM, llama.cpp, gateways."""

from dataclasses import dataclass
from secrets import token_hex

import openai

from bot.council.value import Json
from bot.seats.exchange import Picture, ProviderError, Reply, Request, Sent, Tokens
from bot.seats.providers import failures, schemas, wire
from bot.seats.providers.reader import Reader, Stop, StreamError
from bot.seats.providers.remote import Remote

_STOPS: dict[str, Stop] = {"length": "cut", "content_filter": "declined"}


@dataclass
class _Draft:
    """A tool call that is still arriving."""

    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    ended: bool = False


class _ChunkReader(Reader):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.texts = [""]
        self._drafts: list[_Draft] = []
        self._refused = False

    def feed(self, event: Json) -> None:
        self.id = event.get("id") or self.id
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            self._refused |= bool(delta.get("refusal"))
            self.texts[0] += delta.get("content") or delta.get("refusal") or ""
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

    def _extend(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        draft = self._draft(fragment.get("index"), fragment.get("id"), function.get("name"))
        piece = function.get("arguments") or ""
        draft.name = draft.name or function.get("name") or ""
        draft.arguments += piece if isinstance(piece, str) else wire.encode(piece).decode()
        # No event ends a call, but nothing can be added to a whole JSON object.
        arguments = draft.arguments.rstrip()
        if draft.name and arguments.endswith("}") and wire.as_object(arguments) is not None:
            self._end_draft(draft)

    def _draft(self, index: int | None, id: str | None, name: str | None) -> _Draft:
        """The call that a fragment belongs to. Servers omit ids, or give every call one index."""
        for draft in reversed(self._drafts):
            if draft.index == index:
                if draft.id == id if id else not (draft.ended and name):
                    return draft
                break
        self._drafts.append(_Draft(index, id or f"call_{token_hex(8)}"))
        return self._drafts[-1]

    def _end_draft(self, draft: _Draft) -> None:
        if not draft.ended:
            draft.ended = True
            self.end_call(draft.id, draft.name, draft.arguments)

    def _end(self, reason: str) -> None:
        if reason in ("error", "abort"):
            raise StreamError({"message": "it gave up on the response"})
        stop = "declined" if self._refused else _STOPS.get(reason, "end")
        if stop == "end":
            for draft in self._drafts:
                self._end_draft(draft)
        self.finish(stop)


class Chat(Remote):
    may_cut_prompts = True

    sdk = openai
    path = "/chat/completions"
    models_path = "/models"
    reader = _ChunkReader

    async def check(self, model: str) -> None:
        # All of these servers list their models, and few describe just one.
        with self._explained(model):
            served = [entry["id"] for entry in (await self._get(self.models_path))["data"]]
        if model not in served and f"{model}:latest" not in served:
            offer = failures.one_line(", ".join(served), self._key) or "none"
            raise ProviderError(f"unknown model {model}: the server has {offer}", "final")

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": request.seat.model,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.seat.effort:
            body["reasoning_effort"] = request.seat.effort
        if request.schema is not None:
            answer = schemas.answer(request.schema)
            body["response_format"] = {"type": "json_schema", "json_schema": answer}
        if request.tools:
            body["tools"] = [
                {"type": "function", "function": wire.function(tool)} for tool in request.tools
            ]
        messages = [{"role": "system", "content": request.system}] if request.system else []
        for message in request.messages:
            messages += _sent(message, request) if isinstance(message, Sent) else [_reply(message)]
        return body | {"messages": messages}


def _sent(sent: Sent, request: Request) -> list[Json]:
    messages: list[Json] = [
        {"role": "tool", "tool_call_id": result.call_id, "content": wire.or_blank(result.text)}
        for result in sent.results
    ]
    text = wire.words(sent)
    parts = [_picture(picture, request) for picture in sent.pictures]
    if parts and text:
        parts.append({"type": "text", "text": text})
    # A plain string where possible: servers for text-only models may take nothing else.
    if content := parts or text:
        messages.append({"role": "user", "content": content})
    return messages


def _picture(picture: Picture, request: Request) -> Json:
    url = wire.data_url(picture, request)
    if picture.media_type == wire.PDF:
        return {"type": "file", "file": {"filename": picture.name, "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def _reply(reply: Reply) -> Json:
    if not reply.calls:
        return {"role": "assistant", "content": wire.or_blank(reply.text)}
    calls = []
    for call in reply.calls:
        # Chat templates parse past arguments, so broken ones would fail every later request.
        arguments = call.arguments if wire.as_object(call.arguments) else "{}"
        function = {"name": call.name, "arguments": arguments}
        calls.append({"id": call.id, "type": "function", "function": function})
    return {"role": "assistant", "content": reply.text or None, "tool_calls": calls}
