"""Plain JSON schemas, rewritten for decoders that take only a part of the standard.

The grammar that keeps a local model brief. Asked to be, a small model is not.
"""

import json
from collections.abc import Callable

from bot.council.model.value import Json

_STRICT_KEYWORDS = {
    *("type", "enum", "const", "anyOf", "$ref", "$defs", "title", "description"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_ITEMS = 3
_LARGEST = 10**9


def rewrite(schema: Json, change: Callable[[Json], Json]) -> Json:
    """Apply `change` to a copy of every subschema, innermost first."""
    node = dict(schema) if isinstance(schema, dict) else {}  # `true` is a schema too.
    for keyword in ("properties", "$defs"):
        if keyword in node:
            node[keyword] = {name: rewrite(part, change) for name, part in node[keyword].items()}
    for keyword in ("anyOf", "oneOf", "allOf"):
        if keyword in node:
            node[keyword] = [rewrite(part, change) for part in node[keyword]]
    if isinstance(node.get("items"), dict):
        node["items"] = rewrite(node["items"], change)
    if "oneOf" in node:
        node["anyOf"] = node.pop("oneOf")
    if len(node.get("allOf", ())) == 1:
        node = node.pop("allOf")[0] | node
    return change(node)


def types(node: Json) -> list[str]:
    kind = node.get("type", [])
    return [kind] if isinstance(kind, str) else list(kind)


def answer(schema: Json) -> Json:
    """An answer's format in OpenAI's strict mode. Its SDK makes one only from a pydantic class.

    Optional properties become required rather than nullable, so that an answer still fits the
    original. A limit that cannot be enforced is told to the model in the description.
    """
    return {"name": "answer", "strict": True, "schema": rewrite(schema, _strict)}


def _strict(node: Json) -> Json:
    node.pop("default", None)
    node.pop("discriminator", None)
    if "$ref" in node:
        return {keyword: node[keyword] for keyword in ("$ref", "$defs") if keyword in node}
    if node.get("enum") == []:
        del node["enum"]
    literals = [node["const"]] if "const" in node else node.get("enum")
    if literals and "type" not in node:
        kinds = list(dict.fromkeys(_TYPES[type(literal)] for literal in literals))
        node["type"] = kinds if len(kinds) > 1 else kinds[0]
    if "object" in types(node):
        node |= {"required": list(node.setdefault("properties", {})), "additionalProperties": False}
    if limits := [f"{key}: {node.pop(key)}" for key in list(node) if key not in _STRICT_KEYWORDS]:
        node["description"] = f"{node.get('description', '')} ({', '.join(limits)})".lstrip()
    return node


def limited(schema: Json, characters: int) -> Json:
    """A schema whose every instance ends, as a small model may not."""
    return rewrite(schema, lambda node: _limited(node, characters))


def bounded(schema: Json, characters: int) -> Json:
    """`limited`, with what only the local decoder takes."""
    # One layout only, or whitespace could go on for ever. Unknown keywords are left unenforced.
    layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    worded = rewrite(limited(schema, characters), _starts_with_a_word)
    return worded | {"x-guidance": layout | {"lenient": True}}


def _starts_with_a_word(node: Json) -> Json:
    """Or a small model tries to close the object from inside the string."""
    is_free = node.get("minLength") and not node.keys() & {"enum", "const", "format"}
    return {"pattern": r"^\w"} | node if is_free else node


def _limited(node: Json, characters: int) -> Json:
    if node.get("enum") == []:  # No grammar can be made of it.
        del node["enum"]
    if node.keys() & {"enum", "const", "$ref", "anyOf", "allOf"}:
        return node
    kinds = types(node) or [node.setdefault("type", "string")]
    if "string" in kinds:
        longest: int = min(node.get("maxLength", characters), characters)
        shortest: int = node.get("minLength", min(1, longest))
        node |= {"minLength": shortest, "maxLength": max(shortest, longest)}
    if "array" in kinds:
        items = node.setdefault("items", _limited({}, characters))
        node.setdefault(
            "maxItems", max(node.get("minItems", 0), len(items.get("enum", ())), _ITEMS)
        )
    if "object" in kinds:
        node["additionalProperties"] = False
    if "integer" in kinds or "number" in kinds:
        node = {"minimum": -_LARGEST, "maximum": _LARGEST} | node
    if "number" in kinds:
        node.setdefault("multipleOf", 0.01)
    return node


SENTENCES, POINTS = 4, 3
# A sentence cannot end on a colon, which would promise a list.
_PART = r"[^.:\n]|[0-9][.:][0-9]|: [A-Za-z]|https?://[!-~]*"
# Only an earlier one may have a name such as Node.js, or the model would run on through that stop.
_EARLIER, _LAST = rf"({_PART}|\.[a-z])*", rf"({_PART})*"
_POINT = rf"^\w{_LAST}\.?$"
_PARAGRAPH = rf"^(\w{_EARLIER}(\. {_EARLIER}){{0,{SENTENCES - 2}}}(\. {_LAST})?\.?)?$"


def local_grammar(schema: Json, characters: int) -> str:
    """A string is one short paragraph, and a list of them a few points of one sentence each."""
    return json.dumps(bounded(rewrite(schema, _brief), characters))


def _brief(node: Json) -> Json:
    if _is_prose(node):
        return {"pattern": _PARAGRAPH, "minLength": 0} | node
    if _is_prose(node.get("items", {})):
        most = max(node.get("minItems", 0), min(node.get("maxItems", POINTS), POINTS))
        return node | {"items": node["items"] | {"pattern": _POINT}, "maxItems": most}
    return node


def _is_prose(node: Json) -> bool:
    return "string" in types(node) and not node.keys() & {"enum", "const", "format"}
