"""A protocol's moves as tools. None runs here: each waits for the engine to decide it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from bot.council.model.commands import Move
from bot.council.model.schema import one_of, unfenced
from bot.council.model.value import Json, Value, merged
from bot.council.refusal import Refused
from bot.council.rules import moves, points
from bot.council.rules.protocol import Brief
from bot.council.text.quotations import SourceText
from bot.seats.arguments import parse
from bot.seats.citing import CITES
from bot.seats.context import TurnContext
from bot.seats.exchange import ToolSpec
from bot.seats.providers.schemas import rewrite
from bot.seats.tools import PendingMove, Tool, spec_of


@dataclass(frozen=True)
class MoveTools:
    """Offers the moves of a seat's brief. With `only_legal`, for a small model, just those legal
    now.
    """

    context: TurnContext
    brief: Brief
    turn: int
    only_legal: bool
    may_cite: bool = False
    unused: frozenset[str] = frozenset()  # Arguments that are of no use in this council.
    attached: set[str] = field(default_factory=set)  # In this response, and not yet stored.

    def tools(self) -> list[Tool]:
        """Return a tool for each move. Only `post` takes effect while its response still
        streams.
        """
        brief = self.brief
        whole = (
            _whole(*move, self.may_cite, brief.choices, self.unused) for move in brief.moves.items()
        )
        return [
            # Any other move rests on delivery, which only the end of the response can prove.
            Tool(spec, partial(self._prepare, spec.name), streams=spec.name == "post")
            for spec in (self.legal() if self.only_legal else whole)
        ]

    def legal(self) -> list[ToolSpec]:
        """Describe the moves that are legal now, each with only the values that can be accepted."""
        brief = self.brief
        specs = (
            _narrowed(name, brief.moves[name], {"choice": brief.choices, **legal})
            for name, legal in brief.legal.items()
        )
        return [_citing(spec) if self.may_cite else spec for spec in specs]

    async def _prepare(self, name: str, arguments: Json) -> PendingMove:
        """Make a move from a call, with what the pure engine cannot get: a stored file or a check's
        verdict.
        """
        move = Move(self.turn, name, arguments)
        if name == "attach":
            given = moves.parse(moves.AttachArguments, move)
            file, blobs = self.context.admit_file(given.name, given.text, self.attached)
            self.attached.add(file.name)
            return PendingMove(replace(move, file=file), blobs)
        if name == "propose":
            move = replace(move, quotes_in_files=await self._quotes_in_files(arguments))
        if text := self.brief.checked(name, arguments):
            move = replace(move, faults=await self.context.check(text))
        return PendingMove(move)

    async def _quotes_in_files(self, arguments: Json) -> frozenset[str]:
        """Return the quotations of a proposal's accounting, or of its base's, that its
        files have.
        """
        council = self.context.council
        quotes = points.quotes_in(arguments)
        named = arguments.get("files")
        files = [council.file(str(name)) for name in named or ()]
        if council.revision and not arguments.get("text"):
            quotes += [group.quote for group in council.revision.entry.accounting]
            files += council.revision.entry.files if named is None else ()
        found: set[str] = set()
        for sha256 in {file.text_sha256 for file in files if file and file.text_sha256}:
            source = SourceText((await self.context.blob(sha256)).decode())
            found.update(quote.strip() for quote in quotes if source.find(quote))
        return frozenset(found)


def from_text(turn: int, text: str, schema: Json | None) -> list[PendingMove]:
    """Return the move that a response with no tool call makes, if any.

    Where a `schema` asked for an answer, the text is that answer. Otherwise it is posted as a
    finding.
    """
    if schema is None:
        finding = Move(turn, "post", {"kind": "finding", "text": text})
        return [PendingMove(finding)] if text.strip() else []
    try:
        answer = parse(unfenced(text), schema)
    except Refused:
        answer = {}
    return [PendingMove(Move(turn, "answer", answer))]


@lru_cache(maxsize=256)
def _whole(
    name: str,
    arguments: type[Value],
    may_cite: bool,
    choices: tuple[str, ...],
    unused: frozenset[str],
) -> ToolSpec:
    """Describe a move with all its arguments, and with `choice` only if the council has choices."""
    spec = spec_of(name, arguments)
    properties = dict(spec.parameters["properties"])
    if properties.pop("choice", None) and choices:
        properties["choice"] = spec.parameters["properties"]["choice"] | one_of(choices)

    def without_unused(node: Json) -> Json:
        if "properties" not in node:
            return node
        return node | {
            "properties": {k: v for k, v in node["properties"].items() if k not in unused}
        }

    spec = spec.but(
        parameters=rewrite(spec.parameters | {"properties": properties}, without_unused)
    )
    return _citing(spec) if may_cite else spec


def _citing(spec: ToolSpec) -> ToolSpec:
    """Add the argument `cites` to a move that says something, so that no protocol need know
    of it.
    """
    if "text" not in spec.parameters["properties"] or spec.name == "attach":
        return spec
    cites = {"properties": {"cites": CITES}}
    if "points" in spec.parameters["properties"]:  # There it is the points that make the claims.
        cites = {"properties": {"points": {"items": cites}}}
    return spec.but(parameters=merged(spec.parameters, cites))


def _narrowed(name: str, arguments: type[Value], legal: Mapping[str, Sequence[object]]) -> ToolSpec:
    """Describe a move for a model that writes JSON, with every argument required.

    An argument in `legal` is limited to those values, or left out if there are none. `done` must be
    true, since such a model makes one move a turn.
    """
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
