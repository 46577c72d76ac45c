import copy
import json

import jsonschema
import pytest

from testkit.servers.models import Say

SCHEMA = {
    "type": "object",
    "$defs": {
        "Rank": {
            "type": "object",
            "properties": {
                "label": {"enum": ["A", "B"]},
                "title": {"type": "string", "maxLength": 80, "description": "In brief."},
            },
            "required": ["label"],
        }
    },
    "properties": {
        "ranks": {
            "type": "array",
            "items": {"$ref": "#/$defs/Rank"},
            "minItems": 2,
            "maxItems": 4,
            "uniqueItems": True,
        },
        "best": {"$ref": "#/$defs/Rank", "description": "The first."},
        "score": {"oneOf": [{"type": "integer", "minimum": 0}, {"type": "null"}], "default": None},
        "version": {"const": 1},
        "none": {"type": "array", "items": {"type": "string", "enum": []}},
    },
    "required": ["ranks"],
}
RANKS = [{"label": "A", "title": "Move"}, {"label": "B", "title": "Stay"}]
ANSWER = {"ranks": RANKS, "best": RANKS[0], "score": None, "version": 1, "none": []}


async def test_a_plain_schema_is_made_acceptable_beside_tools(line):
    schema = copy.deepcopy(SCHEMA)

    response = await line.call(Say(ANSWER), schema=schema, effort="low")

    assert json.loads(response.reply.text) == ANSWER
    assert schema == SCHEMA
    assert line.seen.tools == ["post"]
    jsonschema.validate(ANSWER, line.seen.schema)


async def test_enums_still_bind_and_other_limits_are_described(line):
    await line.call(Say(ANSWER), schema=SCHEMA)

    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(ANSWER | {"best": {"label": "Z", "title": ""}}, line.seen.schema)
    description = line.seen.schema["$defs"]["Rank"]["properties"]["title"]["description"]
    assert "In brief." in description
    assert "maxLength: 80" in description
