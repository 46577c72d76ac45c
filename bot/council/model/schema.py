"""JSON schemas for one-shot answers, in the subset that every provider can decode to."""

from collections.abc import Iterable

from bot.council.model.value import Json
from bot.council.refusal import Refused


def record(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def text(required: bool = True) -> Json:
    return {"type": "string", "minLength": 1} if required else {"type": "string"}


def one_of(values: Iterable[str]) -> Json:
    return {"type": "string", "enum": list(values)}


def many(item: Json, most: int | None = None, least: int = 0) -> Json:
    bounds = {"maxItems": most, "minItems": least}
    return {"type": "array", "items": item} | {key: n for key, n in bounds.items() if n}


def texts(most: int) -> Json:
    return many(text(), most)


def unfenced(text: str) -> str:
    """Models like to put JSON in a code block."""
    return text.strip().removeprefix("```json").strip("`")


def check(answer: object, schema: Json) -> None:
    import jsonschema  # Slow to import, and reading a council never needs it.

    errors = list(jsonschema.Draft202012Validator(schema).iter_errors(answer))
    if errors:
        found = "; ".join(f"{error.json_path}: {error.message[:200]}" for error in errors[:5])
        raise Refused(f"The answer does not fit its schema. {found}")
