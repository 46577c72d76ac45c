"""A request as plain chat and one schema, which is all that a small model can be relied on for.

Asks for a move as structured output, of a model that wrote prose where it had to call a tool.

This is for the vendors' APIs. Chat Completions has shapes of its own for it, in `chat_shapes`.
"""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from bot.council.model.schema import unfenced
from bot.council.model.value import Json
from bot.seats.exchange import ModelRequest, ModelResponse, Reply, Sent, ToolCall, ToolSpec
from bot.seats.providers import schemas, wire
from bot.seats.providers.wire import new_call_id


def body(request: ModelRequest) -> Json:
    schema, small = request.schema, request.seat.small
    turns = [("system", request.system)]
    for message in request.messages:
        text = _sent(message) if isinstance(message, Sent) else _reply(message, small)
        turns.append((message.role, text))
    if schema is not None:
        turns.append(("user", f"Answer in JSON, with {_names(schema)}."))
    elif request.tools:
        schema = one_of(request.tools)
        # Near the end, as the tools change from call to call and what precedes them stays cached.
        offer = ("user", menu(request.tools, small))
        if small and turns[-1][0] == "user":
            # It does what it read last, so the status, which closes a message, follows the menu.
            news, _, status = turns.pop()[1].rpartition("\n\n")
            turns += [("user", news), offer, ("user", status)]
        else:
            turns.append(offer)
    return {"model": request.seat.model, "messages": _alternating(turns), "schema": schema}


def menu(tools: Sequence[ToolSpec], small: bool) -> str:
    lines = ["Answer in JSON, with one of these tools:"]
    for tool in tools:
        name = json.dumps(tool.name) if small else f"{tool.name}({_names(tool.parameters)})"
        lines.append(f"- {name}: {tool.description}")
    return "\n".join(lines)


def _names(schema: Json) -> str:
    return ", ".join(schema.get("properties", ()))


def one_of(tools: Sequence[ToolSpec]) -> Json:
    choices: list[Json] = []
    definitions: Json = {}
    for tool in tools:
        parameters = dict(tool.parameters)
        definitions |= parameters.pop("$defs", {})  # A reference starts from the root.
        properties = {"tool": {"const": tool.name}, "arguments": parameters}
        choices.append({"type": "object", "properties": properties, "required": list(properties)})
    return {"anyOf": choices, "$defs": definitions}


def _sent(sent: Sent) -> str:
    results = [result.text for result in sent.results]
    pictures = [
        f"({picture.name} is a picture, which you cannot see.)" for picture in sent.pictures
    ]
    return wire.or_blank("\n\n".join(filter(None, [*results, *pictures, sent.text])))


def _reply(reply: Reply, small: bool) -> str:
    calls = map(_words if small else as_json, reply.calls)
    return wire.or_blank("\n".join(filter(None, [reply.text, *calls])))


def as_json(call: ToolCall) -> str:
    return f'{{"tool": {json.dumps(call.name)}, "arguments": {call.arguments}}}'


def _words(call: ToolCall) -> str:
    """Shown its last move as JSON, a small model makes that move again."""
    arguments = wire.as_object(call.arguments) or {}
    said = [value for name, value in arguments.items() if name != "kind"]
    return "\n".join(value for value in said if isinstance(value, str))


def _alternating(turns: list[tuple[str, str]]) -> list[dict[str, str]]:
    """Some chat templates refuse two turns in a row from one side."""
    messages: list[dict[str, str]] = []
    for role, text in turns:
        # The tokenizer would read a quoted <|im_start|> as the start of a new turn.
        content = text.replace("<|", "< |")
        if content and messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{content}"
        elif content:
            messages.append({"role": role, "content": content})
    return messages


MOVE = "move"  # The one field of the answer, since neither vendor takes `anyOf` at the root.


async def call_for_a_move(
    request: ModelRequest, send: Callable[[ModelRequest], Awaitable[ModelResponse]]
) -> ModelResponse:
    """Send a request with a schema in place of its tools, and return the move as a tool call."""
    response = await send(_without_tools(request))
    reply = Reply(text=response.reply.text)
    move = (wire.as_object(unfenced(reply.text)) or {}).get(MOVE)
    if response.stop == "cut":
        reply = Reply()
    elif isinstance(move, dict):
        arguments = wire.encode(move.get("arguments") or {}).decode()
        made = ToolCall(id=new_call_id(), name=str(move.get("tool")), arguments=arguments)
        reply = Reply(calls=(made,))
    return replace(response, reply=reply, moves_as_json=True)


def _without_tools(request: ModelRequest) -> ModelRequest:
    messages: list[Sent | Reply] = []
    for message in request.messages:
        if isinstance(message, Sent):
            texts = [*(result.text for result in message.results), message.text]
            messages.append(message.but(results=(), text="\n\n".join(filter(None, texts))))
        else:
            moves = (f'{{"{MOVE}": {as_json(each)}}}' for each in message.calls)
            messages.append(Reply(text="\n".join(filter(None, [message.text, *moves]))))
    messages.append(Sent(text=menu(request.legal, small=False)))
    moves_schema = one_of(request.legal)
    schema = {
        "type": "object",
        "$defs": moves_schema.pop("$defs"),
        "properties": {MOVE: moves_schema},
    }
    return replace(request, messages=messages, tools=(), schema=schemas.answer(schema)["schema"])
