"""A real MCP server, made with the SDK: python -m testkit.servers.tracker [PORT [json]]"""

import os
import sys

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("tracker")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)


@reads
def get_issue(number: int, fields: list | None = None) -> str:
    """An issue, by its number."""
    if number != 4411:
        raise ToolError(f"There is no issue {number}.")
    return "Issue 4411\nAcme was down for 340 minutes in March."


@reads
def search(query: str) -> str:
    return f"No results for: {query}"


@reads
def whoami(context: Context) -> str:
    """What it was given."""
    request = context.request_context.request
    return repr(dict(request.headers if request else os.environ))


@reads
def export(characters: int) -> str:
    return "a line\n" * (characters // 7) + "The end."


@reads
async def wait() -> str:
    await anyio.sleep_forever()


@reads
def crash() -> str:
    os._exit(1)


@server.tool()
def close_issue(number: int) -> str:
    return "Closed."


if __name__ == "__main__":
    if port := sys.argv[1:2]:
        server.run("streamable-http", port=int(port[0]), json_response="json" in sys.argv)
    else:
        server.run()
        os._exit(0)  # Unloading would take longer than all the rest.
