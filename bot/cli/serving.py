"""The commands that run until they are stopped."""

import asyncio
import gc
import logging
import signal

from bot.cli import logs
from bot.cli.running import DONE
from bot.council.value import Refused
from bot.runtime.desk import Desk
from bot.runtime.service import driving

logger = logging.getLogger(__name__)


def _prepare(desk: Desk) -> None:
    """Ready the process for hundreds of streams at once."""
    logs.configure(desk.settings)
    # A full collection stops everything, and by default there is one every few seconds.
    gc.set_threshold(5_000, 5, 100)


def _until_stopped() -> asyncio.Event:
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    return stop


async def serve(desk: Desk, http: bool, port: int | None) -> int:
    from bot.slack import server

    _prepare(desk)
    if port is None and (http or "PORT" in desk.settings.variables):  # Socket Mode needs none.
        port = desk.settings.env.port
    await server.serve(desk, http=http, port=port, stop=_until_stopped())
    return DONE


async def work(desk: Desk) -> int:
    from bot.slack.workspace import connect

    if desk.database.is_sqlite:
        raise Refused("Workers share a Postgres: set DATABASE_URL. On SQLite, `serve` does it all.")
    _prepare(desk)
    stop = _until_stopped()
    async with connect(desk) as slack, driving(desk, slack.place):
        logger.info("working")
        await stop.wait()
    return DONE
