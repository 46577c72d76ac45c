"""Builds and checks the JSON schemas of one-shot answers.

A protocol can ask a model for one JSON answer in place of tool calls. The builders here keep to the
subset of JSON Schema that every provider can decode to. The engine checks each answer all the same,
so a protocol may rely on its shape.
"""

from collections.abc import Iterable

from bot.council.model.value import Json
from bot.council.refusal import Refused


def record(**properties: Json) -> Json:
    """Return the schema of an object with exactly these properties.

    All are required and no other is allowed, as providers' strict modes demand.
    """
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def text(required: bool = True) -> Json:
    """Return the schema of a string, which may be empty only if it is not `required`."""
    return {"type": "string", "minLength": 1} if required else {"type": "string"}


def one_of(values: Iterable[str]) -> Json:
    """Return the schema of a string that must be one of these values."""
    return {"type": "string", "enum": list(values)}


def many(item: Json, most: int | None = None, least: int = 0) -> Json:
    """Return the schema of a list of `item`, with optional bounds on its length.

    A bound of 0 or None is left out.
    """
    bounds = {"maxItems": most, "minItems": least}
    return {"type": "array", "items": item} | {key: n for key, n in bounds.items() if n}


def texts(most: int) -> Json:
    """Return the schema of a list of at most `most` strings, none of them empty."""
    return many(text(), most=most)


def unfenced(text: str) -> str:
    """Strip the Markdown code fence that models like to put around JSON."""
    return text.strip().removeprefix("```json").strip("`")


def check(answer: object, schema: Json) -> None:
    """Raise `Refused` if an answer does not fit its schema.

    The message names the first five faults, so that the model can correct them.
    """
    import jsonschema  # Slow to import, and reading a council never needs it.

    errors = list(jsonschema.Draft202012Validator(schema).iter_errors(answer))
    if errors:
        found = "; ".join(f"{error.json_path}: {error.message[:200]}" for error in errors[:5])
        raise Refused(f"The answer does not fit its schema. {found}")
