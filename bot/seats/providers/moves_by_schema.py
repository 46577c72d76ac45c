"""Asks for a move as structured output, of a model that wrote prose where it had to call a tool.

This is for the vendors' APIs. Chat Completions has shapes of its own for it, in `chat_shapes`.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.council.model.schema import unfenced
from bot.seats.exchange import ModelRequest, ModelResponse, Reply, Sent, ToolCall
from bot.seats.providers import plain_chat, schemas, wire
from bot.seats.providers.reader import new_call_id

MOVE = "move"  # The one field of the answer, since neither vendor takes `anyOf` at the root.


async def call(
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
            moves = (f'{{"{MOVE}": {plain_chat.as_json(each)}}}' for each in message.calls)
            messages.append(Reply(text="\n".join(filter(None, [message.text, *moves]))))
    messages.append(Sent(text=plain_chat.menu(request.legal, small=False)))
    moves_schema = plain_chat.one_of(request.legal)
    schema = {
        "type": "object",
        "$defs": moves_schema.pop("$defs"),
        "properties": {MOVE: moves_schema},
    }
    return replace(request, messages=messages, tools=(), schema=schemas.answer(schema)["schema"])
