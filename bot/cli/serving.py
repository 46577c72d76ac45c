"""The commands that run until they are stopped, and their log.

The log is one JSON object a line, with no keys, and with nobody's words unless a setting asks for
them.
"""

import asyncio
import gc
import json
import logging
import re
import signal
import traceback
from datetime import UTC, datetime
from pathlib import Path

from bot.cli.running import DONE
from bot.config.settings import Settings
from bot.council.refusal import Refused
from bot.runtime.councils import Councils

logger = logging.getLogger(__name__)
LOG_FIELDS = ("council", "turn", "seat", "tokens", "usd")


def _prepare(councils: Councils) -> None:
    """Ready the process for hundreds of streams at once."""
    configure_logging(councils.settings)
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

    configure_logging(councils.settings)
    await server.serve(councils, roots, scope)
    return DONE


class JsonLines(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.with_text, self.secrets = settings.env.council_log_text, settings.secrets()

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if not self.with_text and not record.name.startswith("bot."):
            # Libraries quote payloads in their warnings, after a colon or a bracket.
            message = re.split(r"[:({\[\n]", message, maxsplit=1)[0].strip()
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        } | {field: getattr(record, field) for field in LOG_FIELDS if hasattr(record, field)}
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = repr(error) if self.with_text else type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        text = json.dumps(line, ensure_ascii=False)
        for secret in self.secrets:
            text = text.replace(secret, "[secret]")
        return text


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(logging.INFO)
