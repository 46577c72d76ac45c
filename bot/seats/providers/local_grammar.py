"""The grammar that keeps a local model brief. Asked to be, a small model is not."""

import json

from bot.council.model.value import Json
from bot.seats.providers import schemas

SENTENCES, POINTS = 4, 3
# A sentence cannot end on a colon, which would promise a list.
_PART = r"[^.:\n]|[0-9][.:][0-9]|: [A-Za-z]|https?://[!-~]*"
# Only an earlier one may have a name such as Node.js, or the model would run on through that stop.
_EARLIER, _LAST = rf"({_PART}|\.[a-z])*", rf"({_PART})*"
_POINT = rf"^\w{_LAST}\.?$"
_PARAGRAPH = rf"^(\w{_EARLIER}(\. {_EARLIER}){{0,{SENTENCES - 2}}}(\. {_LAST})?\.?)?$"


def grammar(schema: Json, characters: int) -> str:
    """A string is one short paragraph, and a list of them a few points of one sentence each."""
    return json.dumps(schemas.bounded(schemas.rewrite(schema, _brief), characters))


def _brief(node: Json) -> Json:
    if _is_prose(node):
        return {"pattern": _PARAGRAPH, "minLength": 0} | node
    if _is_prose(node.get("items", {})):
        most = max(node.get("minItems", 0), min(node.get("maxItems", POINTS), POINTS))
        return node | {"items": node["items"] | {"pattern": _POINT}, "maxItems": most}
    return node


def _is_prose(node: Json) -> bool:
    return "string" in schemas.types(node) and not node.keys() & {"enum", "const", "format"}
