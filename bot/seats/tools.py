"""The tools that a call offers, and the one that needs no command: `read`."""

from collections.abc import Mapping, Sequence
from functools import cache

from bot import resources
from bot.council import moves
from bot.council.charter import PAGE
from bot.council.commands import Move
from bot.council.rules import Brief
from bot.council.value import Json, Refused, Value
from bot.council.wording import count
from bot.seats import prompt, quoting
from bot.seats.context import Context
from bot.seats.exchange import Tool


def offered(brief: Brief, small: bool, has_reading: bool) -> list[Tool]:
    if brief.schema is not None:
        return [_tool("read", moves.Read)] if has_reading and brief.may_read and not small else []
    if small:
        return [_narrowed(name, brief.moves[name], legal) for name, legal in brief.legal.items()]
    return [_tool(name, arguments) for name, arguments in brief.moves.items()]


@cache
def _tool(name: str, arguments: type[Value]) -> Tool:
    schema = arguments.model_json_schema()
    properties = {
        argument: {key: value for key, value in each.items() if key not in ("title", "default")}
        for argument, each in schema["properties"].items()
    }
    description = (resources.TEMPLATES / "tools" / f"{name}.md").read_text("utf-8").strip()
    parameters = {
        "type": "object",
        "properties": properties,
        "required": schema.get("required", []),
    }
    return Tool(name=name, description=description, parameters=parameters)


def _narrowed(name: str, arguments: type[Value], legal: Mapping[str, Sequence[object]]) -> Tool:
    """A small model makes one whole move a turn, with only the values that can be accepted."""
    tool = _tool(name, arguments)
    properties: Json = {}
    for argument, schema in tool.parameters["properties"].items():
        values = [True] if argument == "done" else legal.get(argument)
        if values is None:
            properties[argument] = schema | ({"minLength": 1} if schema["type"] == "string" else {})
        elif values and schema["type"] == "array":
            properties[argument] = schema | {"items": {"enum": list(values)}, "maxItems": 1}
        elif values:
            properties[argument] = schema | {"enum": list(values)}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return Tool(name=name, description=tool.description.partition("\n")[0], parameters=parameters)


async def read(context: Context, brief: Brief, move: Move) -> tuple[str, list[tuple[str, int]]]:
    """The result, and the page of a room file that it holds, if any."""
    arguments = moves.parse(moves.Read, move)
    entries = {entry.seq: entry for entry in brief.entries}
    # A later file of the same name replaces an earlier one, unless an entry is named too.
    holders = [entries[arguments.entry]] if arguments.entry in entries else entries.values()
    file = {file.name: file for entry in holders for file in entry.files}.get(arguments.file)
    if file and not file.text_sha256:
        raise Refused(f"{quoting.name(file.name)} is an image or a scan, and has no text to read.")
    if file:
        title, text = (
            f"File {quoting.name(file.name)}",
            (await context.blob(file.text_sha256)).decode(),
        )
    elif arguments.entry:
        if arguments.entry not in entries:
            raise Refused(f"There is no entry {arguments.entry} that you can read.")
        entry = entries[arguments.entry]
        title, text = quoting.header(entry), f"{entry.text}\n{entry.issue}".strip()
    elif arguments.search:
        title, text = "Matches in the folder", await context.search_folder(arguments.search)
    else:
        title = f"{quoting.name(arguments.file or '.')} in the folder"
        text = await context.read_folder(arguments.file)
    pages = max(1, -(-len(text) // PAGE))
    if not 1 <= arguments.page <= pages:
        raise Refused(f"That has {count(pages, 'page')}.")
    shown = quoting.quote(prompt.page(text, arguments.page))
    result = f"{title}, page {arguments.page} of {pages}:\n{shown}"
    return result, [(file.sha256, arguments.page)] if file else []
