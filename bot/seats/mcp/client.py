"""One request to an MCP server. Each has a connection of its own, so none can spoil another's."""

import asyncio
import json
import logging
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TextIO, TypeVar

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from bot.config.settings import Settings
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.council.text.wording import gist
from bot.seats.mcp import Unavailable

T = TypeVar("T")
LIST_SECONDS = 20
CALL_SECONDS = 60
CHARACTERS = 500_000
WIRE_BYTES = 5 * 2**20
TOO_LONG = f"its answer was over the limit of {CHARACTERS:,} characters"

# The SDK logs a traceback for each stray line of a server's, which a terminal would print.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


async def list_tools(settings: Settings, server: str) -> list[types.Tool]:
    """Return all the tools that a server has, through every page of its list."""

    async def every_page(client: Client) -> list[types.Tool]:
        pages = [await client.list_tools()]
        while cursor := pages[-1].next_cursor:
            pages.append(await client.list_tools(cursor=cursor))
        return [tool for page in pages for tool in page.tools]

    return await _ask(settings, server, every_page, LIST_SECONDS)


async def call_tool(settings: Settings, server: str, tool: str, arguments: Json) -> str:
    """Call a tool and return its result as text, with our secrets taken out.

    Raises `Refused` if the tool reports an error, which the seat may mend, and `Unavailable` if the
    server fails or the answer is too long.
    """

    async def call(client: Client) -> types.CallToolResult:
        try:
            return await client.call_tool(tool, arguments)
        except MCPError as error:
            if error.code != types.INVALID_PARAMS:
                raise
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    result = await _ask(settings, server, call, CALL_SECONDS)
    text = "\n\n".join(map(_text, result.content))
    if not text.strip() and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False, indent=1)
    if len(text) > CHARACTERS:
        raise Unavailable(TOO_LONG)
    text = settings.without_secrets(text).encode(errors="replace").decode()
    if result.is_error:
        raise Refused(f"The tool failed, and said: {json.dumps(gist(text, 2_000))}")
    return text if text.strip() else "[Empty]"


def _text(part: types.ContentBlock) -> str:
    """Return one part of a result as text. A picture or a link is only named."""
    match part:
        case types.TextContent():
            return part.text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[A link, not followed: {part.name} {part.uri}]"
    return f"[Not shown: {part.type}]"


async def _ask(
    settings: Settings, server: str, request: Callable[[Client], Awaitable[T]], seconds: float
) -> T:
    """Connect to an MCP server, run `request` on that connection, and return its result.

    Any failure, or no answer in `seconds`, raises `Unavailable`. That has a short reason and the
    last line of the server's standard error, both without our secrets.
    """
    table = settings.file.tools[server]
    if unset := [name for name in table.variables if name not in settings.variables]:
        raise Unavailable(f"{unset[0]} is not set")
    with tempfile.TemporaryFile("w+", errors="replace") as stderr:
        try:
            async with asyncio.timeout(seconds), AsyncExitStack() as stack:
                return await request(await _connect(stack, settings, server, stderr))
        except TimeoutError:
            reason = f"it did not answer in {seconds:g} s"
        except Exception as error:  # The SDK's task groups raise errors of every type, in groups.
            reason = _reason(error)
        stderr.seek(0)
        last = [line for line in stderr.read(100_000).splitlines() if line.strip()][-1:]
    raise Unavailable(settings.without_secrets(reason), settings.without_secrets("".join(last)))


async def _connect(
    stack: AsyncExitStack, settings: Settings, server: str, stderr: TextIO
) -> Client:
    """Reach a server by its URL, or start it as a process whose standard error goes to `stderr`.

    The connection lasts until `stack` closes.
    """
    table = settings.file.tools[server]
    variables = settings.variables
    if table.url:
        http = httpx2.AsyncClient(
            headers={header: variables[name] for header, name in table.headers_env.items()},
            timeout=None,
            event_hooks={"response": [_check]},
        )
        await stack.enter_async_context(http)
        transport = streamable_http_client(
            table.url, http_client=http, max_sse_event_size=WIRE_BYTES
        )
    else:
        program, *arguments = table.command
        env = {name: variables[name] for name in table.env}
        started = StdioServerParameters(command=program, args=arguments, env=env, cwd=settings.home)
        transport = stdio_client(started, errlog=stderr)
    return await stack.enter_async_context(Client(transport, validate_tool_results=False))


async def _check(response: httpx2.Response) -> None:
    """Raise `Unavailable` for an HTTP response that is too long, or that refuses our credentials.

    This is a hook of the HTTP client, so it runs before the body is read.
    """
    if int(response.headers.get("content-length", 0)) > WIRE_BYTES:
        raise Unavailable(TOO_LONG)
    if response.status_code in (401, 403):
        raise Unavailable(f"it refused our credentials, with {response.status_code}")


def _reason(error: BaseException) -> str:
    """Say in a few words why an MCP server failed.

    Most errors' own text could hold a secret, such as a URL with a token, so it is not repeated.
    """
    match error:
        case BaseExceptionGroup():
            return _reason(error.exceptions[0])
        case Unavailable():
            return str(error)
        case httpx2.TransportError():
            return "it could not be reached"
        case OSError():
            return f"it could not be started ({error.strerror})"
        case MCPError():
            return f"it failed ({gist(str(error), 150).rstrip('.')})"
    return f"it failed ({type(error).__name__})"
