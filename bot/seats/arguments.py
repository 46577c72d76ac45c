"""Reads a model's arguments as it meant them, where the schema leaves no doubt.

Models send a list as a JSON string, one name where a list is wanted, or "Agree" for "agree". A
refusal would cost a call each time, and a model with the habit would never get past it.
"""

import json
import re
from contextlib import suppress
from typing import Any

from bot.council.model.value import Json
from bot.council.refusal import Refused


def parse(text: str, schema: Json) -> Json:
    """Parse a tool call's arguments, or an answer, and coerce the values to the types in `schema`.

    Raises `Refused` unless the text is one JSON object.
    """
    value = _decoded(text or "{}")
    if isinstance(value, str):  # Encoded twice.
        value = _decoded(value)
    if not isinstance(value, dict):
        raise Refused("The arguments must be one JSON object.")
    return dict(fitted(value, schema))


def _decoded(text: str) -> Any:
    """Parse JSON, or return None if it is broken.

    JSON can hold half of a surrogate pair, which could not be stored, so that becomes "?".
    """
    with suppress(ValueError, RecursionError):
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    return None


def fitted(value: Any, schema: Json) -> Any:
    """Return a value in the type that its schema asks for, or as it is if that cannot be done.

    This forgives the slips that models make: a list or an object sent as a JSON string, one item
    where a list is wanted, "r2" for 2, "true" for true, and the wrong letter case in an enum.
    Refusing them would cost a call.
    """
    kind = schema.get("type")
    if isinstance(value, str) and kind in ("array", "object"):
        decoded = _decoded(value.strip() or ("[]" if kind == "array" else "{}"))
        if isinstance(decoded, list | dict):
            value = decoded
    if kind == "array" and value is not None:
        items = value if isinstance(value, list) else [value]
        return [fitted(item, _subschema(schema.get("items"))) for item in items]
    if isinstance(value, dict):
        properties = _subschema(schema.get("properties"))
        return {key: fitted(each, _subschema(properties.get(key))) for key, each in value.items()}
    if not isinstance(value, str):
        return value
    if kind == "integer" and (number := re.fullmatch(r"(?:r|revision |entry )?(\d{1,9})", value)):
        return int(number[1])
    if kind == "boolean" and value.casefold() in ("true", "false"):
        return value.casefold() == "true"
    if value not in (allowed := schema.get("enum") or ()):
        spellings = {each.casefold(): each for each in allowed if isinstance(each, str)}
        return spellings.get(value.strip().casefold(), value)
    return value


def _subschema(schema: object) -> Json:
    """Return a part of a schema, or an empty one where an MCP server gave `true` or a list."""
    return schema if isinstance(schema, dict) else {}
