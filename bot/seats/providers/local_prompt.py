"""A request as plain chat and one schema, which is all that a small model can be relied on for."""

import json

from bot.council.value import Json
from bot.seats.exchange import Reply, Request, Sent, Tool
from bot.seats.providers import wire


def body(request: Request) -> Json:
    schema, closing = request.schema, ""
    if schema is not None:
        closing = f"Answer in JSON, with {_names(schema)}."
    elif request.tools:
        schema = _one_of(list(request.tools))
        menu = "\n".join(
            f"- {t.name}({_names(t.parameters)}): {t.description}" for t in request.tools
        )
        closing = f"Answer in JSON, with one of these tools:\n{menu}"

    turns = [("system", request.system)]
    turns += [(m.role, _sent(m) if isinstance(m, Sent) else _reply(m)) for m in request.messages]
    # Last, because the tools change from call to call and everything before them can stay cached.
    turns.append(("user", closing))
    return {"model": request.seat.model, "messages": _alternating(turns), "schema": schema}


def _names(schema: Json) -> str:
    return ", ".join(schema.get("properties", ()))


def _one_of(tools: list[Tool]) -> Json:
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


def _reply(reply: Reply) -> str:
    calls = [f'{{"tool": {json.dumps(c.name)}, "arguments": {c.arguments}}}' for c in reply.calls]
    return wire.or_blank("\n".join(filter(None, [reply.text, *calls])))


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
