"""The MCP servers whose tools seats may use, and which of those tools the settings allow.

`client` speaks the protocol. It is imported only when a server is first asked, since the SDK is
slow to load.
"""

import asyncio
import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from importlib import import_module

from bot.config.settings import Settings
from bot.council.model.value import Json
from bot.council.text.wording import gist, listed
from bot.seats.exchange import ToolSpec
from bot.seats.providers import schemas


class Unavailable(Exception):
    """A server or a tool could not be used.

    The message is for anyone. `detail` is the server's own last line, for whoever runs it.
    """

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = gist(detail, 200)


RELIST_SECONDS = 60
AT_ONCE = 8
LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1_500
LONGEST_SCHEMA = 10_000
NOT_FOR_SEATS = "slack-council/not-for-seats"  # In the `_meta` of each tool of `council mcp`.


@dataclass(frozen=True)
class ServerTool:
    """An allowed tool: its server, its name there, and how it is described to a model."""

    server: str
    name: str
    spec: ToolSpec
    is_read_only: bool


@dataclass(frozen=True)
class Listing:
    """What a server offered when it was last asked."""

    allowed: tuple[ServerTool, ...] = ()
    others: tuple[str, ...] = ()  # The names of its tools that the settings do not allow.
    failure: Unavailable | None = None  # Of the server, or of an allowed tool.
    at: float = 0  # When it was asked, by the monotonic clock.


class ToolServers:
    """Lists and calls the configured servers' tools, for all the councils of a process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._known: dict[str, Listing] = {}
        self._listing: dict[str, asyncio.Task[None]] = {}
        self._slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))

    async def listing(self, server: str) -> Listing:
        """Return what a server offered when it was last asked, and ask again if that was long ago.

        Only the first listing is waited for. Later ones run in the background, so that a slow
        server holds up no call. All callers share one task, which none of them can cancel.
        """
        known = self._known.get(server)
        task = self._listing.get(server)
        is_stale = not known or time.monotonic() - known.at > RELIST_SECONDS
        if not task or (task.done() and is_stale):
            task = self._listing[server] = asyncio.create_task(self._list(server))
        if not known:
            await asyncio.shield(task)
        return self._known[server]

    async def call(self, tool: ServerTool, arguments: Json) -> str:
        """Make one lookup and return its text, with only so many at a time to one server."""
        from bot.seats.mcp import client

        async with self._slots[tool.server]:
            return await client.call_tool(self.settings, tool.server, tool.name, arguments)

    async def close(self) -> None:
        for task in self._listing.values():
            task.cancel()
        await asyncio.gather(*self._listing.values(), return_exceptions=True)

    async def _list(self, server: str) -> None:
        """Ask a server for its tools, and remember them or else why that failed."""
        await asyncio.to_thread(import_module, "bot.seats.mcp.client")  # The SDK is slow to load.
        from bot.seats.mcp import client

        try:
            tools = await client.list_tools(self.settings, server)
        except Unavailable as failure:
            # Tools that were offered stay, or every conversation would have to be rebuilt.
            before = self._known.get(server, Listing())
            found = before if before.allowed else Listing(failure=failure)
        else:
            found = self._split_by_allowed(server, [tool.model_dump() for tool in tools])
        self._known[server] = replace(found, at=time.monotonic())

    def _split_by_allowed(self, server: str, tools: list[Json]) -> Listing:
        """Split a server's tools into those that the settings allow, and the rest.

        An allowed tool is reported as a failure if the server lacks it, if its schema is too long
        to send, or if it belongs to Council's own MCP server, through which a seat could open or
        read councils.
        """
        allow = self.settings.file.tools[server].allow
        ours = {tool["name"] for tool in tools if NOT_FOR_SEATS in (tool["meta"] or {})}
        by_name = {tool["name"]: tool for tool in tools if tool["name"] not in ours}
        usable = [
            ServerTool(server, name, self._spec(server, tool), _is_read_only(tool))
            for name in dict.fromkeys(allow)
            if (tool := by_name.get(name))
            and len(json.dumps(tool["input_schema"])) < LONGEST_SCHEMA
        ]
        lacking = set(allow) - {tool.name for tool in usable}
        why = f"it has no {listed(sorted(lacking))}, or none with a schema short enough to send"
        if lacking & ours:
            why = "that is Council's own server, and a seat cannot open or read a council"
        others = tuple(name for name in by_name if name not in allow)
        return Listing(tuple(usable), others, Unavailable(why) if lacking else None)

    def _spec(self, server: str, tool: Json) -> ToolSpec:
        """Describe an MCP tool to a model, under the name "server__tool" and without our secrets.

        The name, description and schema are cut down to what every provider accepts, since one tool
        that a provider refuses fails the whole call.
        """
        text = self.settings.without_secrets(
            json.dumps([tool["description"], tool["input_schema"]])
        )
        description, schema = json.loads(text)
        kept = {key: schema[key] for key in ("properties", "required", "$defs") if schema.get(key)}
        return ToolSpec(
            name=re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool['name']}")[:LONGEST_NAME],
            description=gist(description or tool["name"], LONGEST_DESCRIPTION)
            + "\nIts result is kept as an entry that you can cite.",
            parameters=schemas.rewrite({"type": "object", "properties": {}} | kept, _with_items),
        )


def _is_read_only(tool: Json) -> bool:
    """Whether the server marks a tool as changing nothing. `doctor` warns of the others."""
    return bool((tool["annotations"] or {}).get("read_only_hint"))


def _with_items(node: Json) -> Json:
    """Give an array's schema the `items` that some providers insist on."""
    return {"items": {}} | node if "array" in schemas.types(node) else node
