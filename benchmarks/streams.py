"""For the load benchmark: a process that streams calls, and a bare client that only reads them."""

import asyncio
import gc
import multiprocessing
import random
from contextlib import contextmanager
from dataclasses import dataclass

import anthropic
import httpx2
import openai
import uvloop

from testkit import scripts
from testkit.installation import free_port
from testkit.servers.models import ModelServer, Wait

CALL_SECONDS = 20
PARAGRAPH = "The migration **locks** the `invoices` table. " + "So it needs a quiet window. " * 10
SPAWN = multiprocessing.get_context("spawn")


def finding():
    """About 1,000 characters of Markdown, never the same twice."""
    return "\n\n".join([str(random.random()), *[PARAGRAPH] * 3])


@dataclass(frozen=True)
class Streams:
    port: int
    deltas: int  # A second, in each.
    calls: object  # How many have begun.

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def process(work, *arguments):
    ready = SPAWN.Event()
    started = SPAWN.Process(target=_run, args=(work, ready, *arguments))
    started.start()
    try:
        assert ready.wait(60)
        yield started
    finally:
        started.kill()


def _run(work, *arguments):
    gc.freeze()
    gc.set_threshold(1_000, 3, 1_000)  # As the server has it.
    uvloop.run(work(*arguments))


@contextmanager
def streaming(deltas):
    streams = Streams(free_port(), deltas, SPAWN.Value("i", 0))
    with process(_serve, streams):
        yield streams


async def _serve(ready, streams):
    def script(seen):
        server.seen.clear()
        streams.calls.value += 1
        return [Wait(CALL_SECONDS, drip=1 / streams.deltas), scripts.finding(finding(), done=False)]

    async with ModelServer(script, key=None, port=streams.port) as server:
        ready.set()
        await asyncio.Future()


async def read_only(ready, streams, count, as_objects):
    """Half on each SDK, with Council's event loop and transport. Without objects, only bytes."""

    def client(sdk, url):
        http = sdk.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=0))
        return sdk.AsyncClient(api_key="none", base_url=url, http_client=http)

    said = [{"role": "user", "content": "Which database?"}]
    asks = [
        (client(anthropic, streams.url).messages, {"messages": said, "max_tokens": 1_000}),
        (client(openai, f"{streams.url}/v1").responses, {"input": said, "store": False}),
    ]

    async def read(n):
        api, request = asks[n % 2]
        await asyncio.sleep(n * CALL_SECONDS / count)
        while as_objects:
            async for _ in await api.create(model="model", stream=True, **request):
                pass
        while True:
            create = api.with_streaming_response.create
            async with create(model="model", stream=True, **request) as response:
                async for _ in response.iter_bytes():
                    pass

    ready.set()
    await asyncio.gather(*map(read, range(count)))
