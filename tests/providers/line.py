"""One conversation between a real provider and the loopback server."""

import pytest

from bot.council.model.charter import Seat
from bot.seats.exchange import ModelRequest, ProviderError, Sent, ToolResult, ToolSpec
from bot.seats.providers import Endpoint, connect

POST = ToolSpec(
    name="post",
    description="Say something to the room.",
    parameters={
        "type": "object",
        "properties": {
            "kind": {"enum": ["finding", "question"]},
            "text": {"type": "string"},
            "done": {"type": "boolean"},
        },
        "required": ["kind", "text"],
    },
)


def request(*messages, model="model", effort=None, **options):
    seat = Seat(name="seat", provider="provider", model=model, vendor="vendor", effort=effort)
    options = {"system": "Advise the team.", "cache_key": "k7f2:A", "tools": [POST]} | options
    return ModelRequest(seat=seat, messages=messages, **options)


class Line:
    def __init__(self, api, server, **options):
        url = server.url if api == "anthropic" else f"{server.url}/v1"
        options = {"base_url": url, "api_key": server.key, "silence_seconds": 30} | options
        self.provider = connect(api, Endpoint(**options))
        self.server = server
        self.messages = [Sent(text="Should we move to Postgres?")]
        self.heard = []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.provider.close()

    @property
    def seen(self):
        return self.server.seen[-1]

    async def on_call(self, call):
        self.heard.append(call)

    async def call(self, *steps, on_call=None, **options):
        self.server.script = lambda seen: steps
        asked = request(*self.messages, **options)
        response = await self.provider.call(asked, on_call or self.on_call)
        self.messages.append(response.reply)
        return response

    async def go_on(self, *steps, text="Go on.", **options):
        """Answer the last reply's calls, and call again."""
        results = [ToolResult(call_id=call.id, text="Posted.") for call in self.messages[-1].calls]
        self.messages.append(Sent(results=results, text=text))
        return await self.call(*steps, **options)

    async def failure(self, *steps, **options):
        with pytest.raises(ProviderError) as caught:
            await self.call(*steps, **options)
        return caught.value
