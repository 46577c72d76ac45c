"""What a model can do in a call.

A toolset both lists and runs its tools, so only what is offered can run. A tool either returns a
`Reading`, which goes straight back to the model, or a `PendingMove`, which waits for the engine.
`moves` has the protocol's moves, and `evidence` has `read`, `calculate` and the lookups.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

from bot import resources
from bot.council.model.commands import Move
from bot.council.model.value import Json, Value
from bot.council.refusal import Refused
from bot.seats import arguments
from bot.seats.exchange import ToolSpec
from bot.seats.providers.schemas import rewrite


@dataclass(frozen=True)
class Reading:
    """What `read` found, and which pages of the record that holds."""

    text: str
    pages: Sequence[tuple[str, int]] = ()
    page_counts: Mapping[str, int] = field(default_factory=dict)  # Of a file in the folder.


@dataclass(frozen=True)
class PendingMove:
    """A move for the engine to decide, and the bytes to store with it."""

    move: Move
    blobs: Sequence[bytes] = ()


@dataclass(frozen=True)
class Tool:
    """A tool's description for the model, and the function that runs it."""

    spec: ToolSpec
    run: Callable[[Json], Awaitable[Reading | PendingMove]]  # It may raise `Refused`.
    streams: bool = False  # It takes effect at once, without waiting for the response to end.


class Toolset(Protocol):
    """A group of tools that share what they need to run."""

    def tools(self) -> list[Tool]:
        """Return every tool of the set."""

    def legal(self) -> list[ToolSpec]:
        """Describe the tools that are of use now, for a model that must write one move as JSON."""


def by_name(toolsets: Iterable[Toolset]) -> dict[str, Tool]:
    """Return every tool of these toolsets, by the name under which a model calls it."""
    return {tool.spec.name: tool for toolset in toolsets for tool in toolset.tools()}


async def run(tools: dict[str, Tool], name: str, raw: str) -> Reading | PendingMove:
    """Run the tool that a model called, with the `raw` JSON that it wrote for the arguments.

    Raises `Refused` if the tool is not among those offered, or the arguments are broken.
    """
    if name not in tools:
        raise Refused(f"There is no tool called {name!r} now.")
    tool = tools[name]
    return await tool.run(arguments.parse(raw, tool.spec.parameters))


@cache
def spec_of(name: str, model: type[Value]) -> ToolSpec:
    """Describe a tool from the model of its arguments and its text in `templates/tools`."""
    schema = model.model_json_schema()

    def plain(node: Json) -> Json:
        """Inline a reference, which some chat templates cannot follow, and drop unneeded keys."""
        if "$ref" in node:
            return rewrite(schema["$defs"][node["$ref"].rpartition("/")[2]], plain)
        return {key: value for key, value in node.items() if key not in ("title", "default")}

    properties = {name: rewrite(each, plain) for name, each in schema["properties"].items()}
    description = (resources.TEMPLATES / "tools" / f"{name}.md").read_text("utf-8").strip()
    parameters = {
        "type": "object",
        "properties": properties,
        "required": schema.get("required", []),
    }
    return ToolSpec(name=name, description=description, parameters=parameters)
