"""Files and folders as text."""

from dataclasses import dataclass

from bot import resources
from bot.config.file import Limits
from bot.council.value import Refused


class PastLimit(Refused):
    """The message names the limit."""


@dataclass(frozen=True)
class Extract:
    text: str | None  # None for an image or a scan, which only a seat that can see may read.
    media_type: str


def check_size(size: int, limits: Limits) -> None:
    if size > limits.file_bytes:
        raise PastLimit(f"it is over the limit of {limits.file_megabytes:g} MB a file")


async def extract(name: str, data: bytes, limits: Limits) -> Extract:
    """Raises `Refused` with a reason that reads on from "could not be read: "."""
    check_size(len(data), limits)
    text = resources.as_text(data)
    if len(text) > limits.file_characters:
        raise PastLimit(f"it has more than {limits.file_characters:,} characters, the limit")
    return Extract(text, "text/plain")
