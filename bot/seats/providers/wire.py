"""How bodies, pictures and arguments are written, whatever the API."""

import json
from base64 import b64encode
from secrets import token_hex
from typing import Any, TypeVar, cast

from pydantic_core import PydanticSerializationError, to_json

from bot.council.model.value import Json
from bot.seats.exchange import (
    ModelRequest,
    Picture,
    Sent,
    ToolSpec,
)

T = TypeVar("T")
PDF = "application/pdf"
# The APIs reject a message with nothing in it, and leaving one out would break the order of turns.
BLANK = "(empty)"


def encode(body: Json) -> bytes:
    try:
        return to_json(body)  # Several times as quick as `json`.
    except PydanticSerializationError:
        # Half a surrogate pair, from a file or a model, would make the whole body invalid.
        return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def or_blank(text: str) -> str:
    return text if text.strip() else BLANK


def words(sent: Sent) -> str:
    """The text that follows a message's results and pictures, if it has or needs any."""
    if sent.text.strip():
        return sent.text
    return "" if sent.results or sent.pictures else BLANK


def base64(picture: Picture, request: ModelRequest) -> str:
    return b64encode(request.pictures[picture.sha256]).decode()


def data_url(picture: Picture, request: ModelRequest) -> str:
    return f"data:{picture.media_type};base64,{base64(picture, request)}"


def function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def as_object(arguments: str) -> Json | None:
    """A call's arguments, if they are one whole JSON object."""
    try:
        value = json.loads(arguments)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def repair_surrogates(value: T) -> T:
    """With the halves of a character that came in two deltas joined, and any lone half replaced."""
    whole: Any = value
    if isinstance(value, str) and not value.isascii():
        whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    elif isinstance(value, list):
        whole = list(map(repair_surrogates, value))
    elif isinstance(value, dict):
        whole = {repair_surrogates(key): repair_surrogates(each) for key, each in value.items()}
    return cast(T, whole)


def new_call_id() -> str:
    return token_hex(5)[:9]  # Mistral takes only nine letters and digits.
