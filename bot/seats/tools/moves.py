"""A protocol's moves as tools. None runs here: each waits for the engine to decide it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from bot.council.model.commands import Move
from bot.council.model.schema import one_of, unfenced
from bot.council.model.value import Json, Value, merged
from bot.council.refusal import Refused
from bot.council.rules import moves
from bot.council.rules.protocol import Brief
from bot.seats.arguments import parse
from bot.seats.citing import CITES
from bot.seats.context import TurnContext
from bot.seats.exchange import ToolSpec
from bot.seats.tools import PendingMove, Tool, spec_of


@dataclass(frozen=True)
class MoveTools:
    context: TurnContext
    brief: Brief
    turn: int
    only_legal: bool
    may_cite: bool = False
    attached: set[str] = field(default_factory=set)  # In this response, and not yet stored.

    def tools(self) -> list[Tool]:
        brief = self.brief
        whole = (_whole(*move, self.may_cite, brief.choices) for move in brief.moves.items())
        return [
            # Any other move rests on delivery, which only the end of the response can prove.
            Tool(spec, partial(self._prepare, spec.name), streams=spec.name == "post")
            for spec in (self.legal() if self.only_legal else whole)
        ]

    def legal(self) -> list[ToolSpec]:
        brief = self.brief
        specs = (
            _narrowed(name, brief.moves[name], {"choice": brief.choices, **legal})
            for name, legal in brief.legal.items()
        )
        return [_citing(spec) if self.may_cite else spec for spec in specs]

    async def _prepare(self, name: str, arguments: Json) -> PendingMove:
        move = Move(self.turn, name, arguments)
        if name == "attach":
            given = moves.parse(moves.AttachArguments, move)
            file, blobs = self.context.admit_file(given.name, given.text, self.attached)
            self.attached.add(file.name)
            return PendingMove(replace(move, file=file), blobs)
        if text := self.brief.checked(name, arguments):
            move = replace(move, faults=await self.context.check(text))
        return PendingMove(move)


def from_text(turn: int, text: str, schema: Json | None) -> list[PendingMove]:
    """The move that a response with no tool call makes, if any."""
    if schema is None:
        finding = Move(turn, "post", {"kind": "finding", "text": text})
        return [PendingMove(finding)] if text.strip() else []
    try:
        answer = parse(unfenced(text), schema)
    except Refused:
        answer = {}
    return [PendingMove(Move(turn, "answer", answer))]


@lru_cache(maxsize=256)
def _whole(name: str, arguments: type[Value], may_cite: bool, choices: tuple[str, ...]) -> ToolSpec:
    spec = spec_of(name, arguments)
    properties = dict(spec.parameters["properties"])
    if properties.pop("choice", None) and choices:
        properties["choice"] = one_of(choices)
    spec = spec.but(parameters=spec.parameters | {"properties": properties})
    return _citing(spec) if may_cite else spec


def _citing(spec: ToolSpec) -> ToolSpec:
    """Any move that says something can cite, and no protocol need know."""
    if "text" not in spec.parameters["properties"] or spec.name == "attach":
        return spec
    return spec.but(parameters=merged(spec.parameters, {"properties": {"cites": CITES}}))


def _narrowed(name: str, arguments: type[Value], legal: Mapping[str, Sequence[object]]) -> ToolSpec:
    """A small model makes one whole move a turn, with only the values that can be accepted."""
    tool = spec_of(name, arguments)
    properties: Json = {}
    legal = {"answered": (), **legal}
    for argument, schema in tool.parameters["properties"].items():
        values = [True] if argument == "done" else legal.get(argument)
        if values is None:
            properties[argument] = schema | ({"minLength": 1} if schema["type"] == "string" else {})
        elif values and schema["type"] == "array":
            properties[argument] = schema | {"items": {"enum": list(values)}, "maxItems": 1}
        elif values:
            properties[argument] = schema | {"enum": list(values)}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return ToolSpec(
        name=name, description=tool.description.partition("\n")[0], parameters=parameters
    )
