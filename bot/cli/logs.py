"""A server's log: one JSON object a line, with no keys, and with nobody's words unless asked."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime

from bot.config.settings import Settings

FIELDS = ("council", "turn", "seat", "tokens", "usd")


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
        } | {field: getattr(record, field) for field in FIELDS if hasattr(record, field)}
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = repr(error) if self.with_text else type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        text = json.dumps(line, ensure_ascii=False)
        for secret in self.secrets:
            text = text.replace(secret, "[secret]")
        return text


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(logging.INFO)
