"""A loopback server that speaks Messages, Responses and Chat Completions, and is as strict.

async with ModelServer(lambda seen: [Say("Hello"), Use("post", text=seen.last)]) as server:
    ...  # Anthropic's base_url is server.url, and OpenAI's is server.url + "/v1".
"""

from testkit.servers.models.quirks import SERVERS, THOUGHT, Quirks
from testkit.servers.models.script import (
    Cut,
    Decline,
    Drop,
    Endless,
    Fail,
    Halves,
    Pause,
    Raw,
    Say,
    Search,
    Seen,
    Think,
    Usage,
    Use,
    Wait,
)
from testkit.servers.models.server import ModelServer

__all__ = [
    "SERVERS",
    "THOUGHT",
    "Cut",
    "Decline",
    "Drop",
    "Endless",
    "Fail",
    "Halves",
    "ModelServer",
    "Pause",
    "Quirks",
    "Raw",
    "Say",
    "Search",
    "Seen",
    "Think",
    "Usage",
    "Use",
    "Wait",
]
