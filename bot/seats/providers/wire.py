"""How bodies, pictures and arguments are written, whatever the API."""

import json
from base64 import b64encode
from secrets import token_hex
from typing import Any, TypeVar, cast

from pydantic_core import PydanticSerializationError, to_json

from bot.council.model.value import Json
from bot.seats.exchange import ModelRequest, Picture, Sent, ToolSpec

T = TypeVar("T")
PDF = "application/pdf"
# The APIs reject a message with nothing in it, and leaving one out would break the roles' order.
BLANK = "(empty)"


def encode(body: Json) -> bytes:
    """Return JSON as the compact UTF-8 bytes that are sent."""
    try:
        return to_json(body)  # Several times as quick as `json`.
    except PydanticSerializationError:
        # Half a surrogate pair, from a file or a model, would make the whole body invalid.
        return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def or_blank(text: str) -> str:
    """Return the text, or a placeholder if it is blank, since the APIs reject an empty message."""
    return text if text.strip() else BLANK


def words(sent: Sent) -> str:
    """Return the text that follows a message's tool results and pictures.

    It is "" if those can stand alone, and a placeholder if the message would otherwise be empty.
    """
    if sent.text.strip():
        return sent.text
    return "" if sent.results or sent.pictures else BLANK


def base64(picture: Picture, request: ModelRequest) -> str:
    """Return a picture's bytes, which the request holds by their hash, in base64."""
    return b64encode(request.pictures[picture.sha256]).decode()


def data_url(picture: Picture, request: ModelRequest) -> str:
    """Return a picture as a data URL, which is how OpenAI's APIs take one inline."""
    return f"data:{picture.media_type};base64,{base64(picture, request)}"


def function(tool: ToolSpec) -> Json:
    """Return a tool as both of OpenAI's APIs describe a function."""
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def as_object(arguments: str) -> Json | None:
    """Return a text parsed as one whole JSON object, or None if it is anything else."""
    try:
        value = json.loads(arguments)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def repair_surrogates(value: T) -> T:
    """Return a value whose strings, at any depth, can be encoded as UTF-8.

    A stream may split a character between two events. Such halves are joined, and a lone half is
    replaced.
    """
    whole: Any = value
    if isinstance(value, str) and not value.isascii():
        whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    elif isinstance(value, list):
        whole = list(map(repair_surrogates, value))
    elif isinstance(value, dict):
        whole = {repair_surrogates(key): repair_surrogates(each) for key, each in value.items()}
    return cast(T, whole)


def new_call_id() -> str:
    """Return a random id for a tool call. Mistral takes only nine letters and digits."""
    return token_hex(5)[:9]
