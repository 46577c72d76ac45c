"""The commands that run until they are stopped."""

import asyncio
import gc
import logging
import signal
from pathlib import Path

from bot.cli import logs
from bot.cli.running import DONE
from bot.council.refusal import Refused
from bot.runtime.councils import Councils

logger = logging.getLogger(__name__)


def _prepare(councils: Councils) -> None:
    """Ready the process for hundreds of streams at once."""
    logs.configure(councils.settings)
    # A collection stops everything, so the young ones are kept short and the full ones rare.
    gc.set_threshold(1_000, 3, 1_000)


def _until_stopped() -> asyncio.Event:
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    return stop


async def serve(councils: Councils, http: bool, port: int | None) -> int:
    from bot.slack import server

    _prepare(councils)
    if port is None and (http or "PORT" in councils.settings.variables):  # Socket Mode needs none.
        port = councils.settings.env.port
    await server.serve(councils, http=http, port=port, stop=_until_stopped())
    return DONE


async def work(councils: Councils) -> int:
    from bot.slack.workspace import connect

    if not councils.serving.takes_workers:
        raise Refused("Workers share a Postgres: set DATABASE_URL. On SQLite, `serve` does it all.")
    _prepare(councils)
    stop = _until_stopped()
    async with connect(councils) as slack, councils.serving.driving(slack.place):
        logger.info("working")
        await stop.wait()
    return DONE


async def to_an_agent(councils: Councils, roots: list[Path], scope: str) -> int:
    from bot.mcp import server

    logs.configure(councils.settings)
    await server.serve(councils, roots, scope)
    return DONE
