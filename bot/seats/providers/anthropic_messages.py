"""Anthropic's Messages API."""

import re

import anthropic

from bot.council.model.charter import Seat
from bot.council.model.value import Json
from bot.seats.exchange import (
    MOST_OUTPUT_TOKENS,
    ModelRequest,
    ModelResponse,
    OnCall,
    Picture,
    ProviderError,
    Reply,
    Sent,
    Tokens,
)
from bot.seats.providers import plain_chat, wire
from bot.seats.providers.remote import Remote
from bot.seats.providers.streams import Reader, Stop

# The version that every model supports. Later ones filter results by running code.
_WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 8}
# Models up to 4.5 think within a budget. Later ones adapt, and take an effort.
_BUDGETED = re.compile(r"claude-(3|[a-z]+-4(-[015])?(?!-?\d\b))")
_BUDGETS = {"low": 1024, "medium": 4096, "high": 16_000, "xhigh": 24_000, "max": 32_000}
_THINKING = ("thinking", "redacted_thinking")
_STOPS: dict[str, Stop] = {
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "schema_enforcement_failed": "cut",
    "pause_turn": "paused",
    "refusal": "declined",
}
# For each kind of delta, the field that it extends.
_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class _MessageReader(Reader):
    def __init__(self, request: ModelRequest) -> None:
        super().__init__(request)
        self._open: dict[int, Json] = {}
        self._blocks: list[Json] = []
        self._usage: Json = {}
        self._stop_reason = ""

    def feed(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta":
                block, delta = self._open[event["index"]], event["delta"]
                if field := _FIELDS.get(delta["type"]):
                    block[field] = (block.get(field) or "") + delta[field]
                    self.output.add(delta[field])
                elif delta["type"] == "citations_delta":
                    block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
            case "content_block_start":
                self.went_on()
                self.output.add(event["content_block"].get("input"))
                self._open[event["index"]] = event["content_block"]
            case "content_block_stop":
                self._close(self._open.pop(event["index"]))
            case "message_start":
                self.id = event["message"]["id"]
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event.get("usage"))
            case "message_stop":
                self.finish(_STOPS.get(self._stop_reason, "end"))

    def native(self) -> list[Json]:
        """Every block in its place, as thinking must be, less those that the API would reject."""
        blocks = [block for block in self._blocks if self._is_whole(block)]
        while blocks and blocks[-1]["type"] in _THINKING:
            blocks.pop()
        return blocks

    def _is_whole(self, block: Json) -> bool:
        match block["type"]:
            case "text":
                return bool(block["text"].strip())
            case "thinking":
                return bool(block.get("signature"))
            case "tool_use":
                return any(call.id == block["id"] for call in self.calls)
        return True

    def _close(self, block: Json) -> None:
        if arguments := block.pop("partial_json", ""):
            block["input"] = wire.as_object(arguments) or {}
        match block["type"]:
            case "text" if self._blocks and self._blocks[-1]["type"] == "text":
                self.texts[-1] += block["text"]  # A citation splits a sentence into blocks.
            case "text":
                self.texts.append(block["text"])
            case "tool_use":
                if block["input"] and not arguments:  # Some gateways send a call in one piece.
                    arguments = wire.encode(block["input"]).decode()
                block["id"] = self.end_call(block.get("id"), block["name"], arguments)
            case "web_search_tool_result" if isinstance(block["content"], list):
                self.links += [result["url"] for result in block["content"]]
        self._blocks.append(block)

    def _count(self, usage: Json | None) -> None:
        self._usage |= {name: count for name, count in (usage or {}).items() if count is not None}
        if "input_tokens" in self._usage:
            read = self._usage.get("cache_read_input_tokens", 0)
            written = self._usage.get("cache_creation_input_tokens", 0)
            self.tokens = Tokens(
                input=self._usage["input_tokens"] + read + written,
                output=self._usage.get("output_tokens", 0),
                cache_read=read,
                cache_write=written,
                web_searches=self._usage.get("server_tool_use", {}).get("web_search_requests", 0),
            )


class Messages(Remote):
    sdk = anthropic
    path = "/v1/messages"
    models_path = "/v1/models"
    reader = _MessageReader

    async def call(self, request: ModelRequest, on_call: OnCall) -> ModelResponse:
        async def send(request: ModelRequest) -> ModelResponse:
            return await self._send(request, self._body(request), on_call)

        if request.moves_by_schema and request.schema is None:
            return await plain_chat.call_for_a_move(request, send)
        return await send(request)

    def _body(self, request: ModelRequest) -> Json:
        body: Json = {
            "model": request.seat.model,
            "max_tokens": MOST_OUTPUT_TOKENS,
            "stream": True,
            "cache_control": {"type": "ephemeral"},
            **_effort(request.seat),
        }
        if request.schema is not None:
            body.setdefault("output_config", {})["format"] = _format(request.schema)
        tools: list[Json] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        if request.web_search:
            tools.append(_WEB_SEARCH)
        if tools:
            body["tools"] = tools
        if request.system.strip():
            body["system"] = request.system
        return body | {"messages": _messages(request)}


def _effort(seat: Seat) -> Json:
    if seat.effort is None:
        return {}
    if seat.effort not in _BUDGETS:
        reason = f"{seat.model} has no effort {seat.effort!r}: use one of {', '.join(_BUDGETS)}"
        raise ProviderError(reason, "final")
    if _BUDGETED.search(seat.model):
        return {"thinking": {"type": "enabled", "budget_tokens": _BUDGETS[seat.effort]}}
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": seat.effort}}


def _format(schema: Json) -> Json:
    try:
        return {"type": "json_schema", "schema": anthropic.transform_schema(schema)}
    except ValueError as error:
        raise ProviderError(f"the answer's schema cannot be used: {error}", "final") from None


def _messages(request: ModelRequest) -> list[Json]:
    replies = [message for message in request.messages if isinstance(message, Reply)]
    answered = {block.get("tool_use_id") for reply in replies for block in reply.native}
    messages = []
    for position, message in enumerate(request.messages, 1):
        if isinstance(message, Sent):
            content = _sent(message, request)
        elif position == len(request.messages):
            content = _reply(message)  # Paused: the API goes on with the search that it began.
        else:
            content = _without_abandoned_searches(_reply(message), answered)
        content = content or [{"type": "text", "text": wire.BLANK}]
        messages.append({"role": message.role, "content": content})
    return messages


def _without_abandoned_searches(blocks: list[Json], answered: set[str | None]) -> list[Json]:
    kept = [b for b in blocks if b["type"] != "server_tool_use" or b["id"] in answered]
    if kept and kept[-1]["type"] in _THINKING:
        kept.append({"type": "text", "text": wire.BLANK})
    return kept


def _sent(sent: Sent, request: ModelRequest) -> list[Json]:
    blocks: list[Json] = [
        {
            "type": "tool_result",
            "tool_use_id": result.call_id,
            "content": wire.or_blank(result.text),
            "is_error": result.refused,
        }
        for result in sent.results
    ]
    blocks += [_picture(picture, request) for picture in sent.pictures]
    if text := wire.words(sent):
        blocks.append({"type": "text", "text": text})
    return blocks


def _picture(picture: Picture, request: ModelRequest) -> Json:
    data = wire.base64(picture, request)
    source = {"type": "base64", "media_type": picture.media_type, "data": data}
    if picture.media_type == wire.PDF:
        return {"type": "document", "source": source, "title": picture.name}
    return {"type": "image", "source": source}


def _reply(reply: Reply) -> list[Json]:
    if reply.native:
        return list(reply.native)
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
    for call in reply.calls:
        arguments = wire.as_object(call.arguments) or {}
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})
    return blocks
