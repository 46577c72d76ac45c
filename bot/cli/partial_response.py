"""The words for people in a response that is still being written."""

import re
from collections.abc import Iterator

from pydantic_core import from_json

_JSON = re.compile(r'```(?:j|js|jso|json)?\s*(?:\{|$)|\{\s*(?:"|$)|^\s*`+$')
_LABEL = re.compile(r"[\w.-]*", re.ASCII)  # A tool's name, a position, a seat's letter, a file.


def words(text: str) -> str:
    """Its prose on one line, and of any JSON in it only the strings that are prose."""
    start = _JSON.search(text)
    parts = [text[: start.start()], *_prose(_value(text[start.start() :]))] if start else [text]
    return " ".join(" ".join(parts).split())


def _value(text: str) -> object:
    try:
        return from_json(text[text.index("{") :], allow_partial="trailing-strings")
    except ValueError:
        return None


def _prose(value: object) -> Iterator[str]:
    if isinstance(value, str) and not _LABEL.fullmatch(value):
        yield words(value)  # A work order is JSON inside a string.
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _prose(part)
