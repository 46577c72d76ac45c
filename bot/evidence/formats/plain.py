"""Text, code, Markdown, CSV and JSON. Seats get them as written, so no separator is guessed."""

from bot import resources
from bot.evidence.bounds import Bounds
from bot.evidence.formats import Extract

GUESSED = "[Not saved as Unicode, so read as Windows-1252. Other alphabets would look garbled.]"


def read(data: bytes, bounds: Bounds) -> Extract:
    notes, text = decode(data)
    return Extract(bounds.join([*notes, text]), "text/plain")


def decode(data: bytes) -> tuple[list[str], str]:
    text, guessed = resources.decode(data)
    return [GUESSED] if guessed else [], text
