"""The commands that run until they are stopped."""

import asyncio
import signal

from bot.cli import logs
from bot.cli.running import DONE
from bot.runtime.desk import Desk


def _until_stopped() -> asyncio.Event:
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    return stop


async def serve(desk: Desk, http: bool, port: int | None) -> int:
    from bot.slack import server

    logs.configure(desk.settings)
    if port is None and (http or "PORT" in desk.settings.variables):  # Socket Mode needs none.
        port = desk.settings.env.port
    await server.serve(desk, http=http, port=port, stop=_until_stopped())
    return DONE
