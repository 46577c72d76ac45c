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
    """Offers the moves of a seat's brief.

    With `only_legal`, for a small model, it offers just those that the protocol would accept now.
    """

    context: TurnContext
    brief: Brief
    turn: int
    only_legal: bool
    may_cite: bool = False
    unused: frozenset[str] = frozenset()  # Arguments that are of no use in this council.
    attached: set[str] = field(default_factory=set)  # In this response, and not yet stored.

    def tools(self) -> list[Tool]:
        """Return a tool for each move or, with `only_legal`, for each that would be accepted now.

        Only `post` takes effect while its response still streams. Any other move depends on what
        the seat was sent, and only the end of the response proves that the prompt was not cut.
        """
        brief = self.brief
        whole = (
            _whole(name, arguments, self.may_cite, brief.choices, self.unused)
            for name, arguments in brief.moves.items()
        )
        return [
            Tool(spec, partial(self._prepare, spec.name), streams=spec.name == "post")
            for spec in (self.legal() if self.only_legal else whole)
        ]

    def legal(self) -> list[ToolSpec]:
        """Describe the moves that the protocol would accept now, with only acceptable values.

        They are for a model that must write one move as JSON, which then cannot make a move that
        would be refused.
        """
        brief = self.brief
        specs = (
            _narrowed(name, brief.moves[name], {"choice": brief.choices, **allowed})
            for name, allowed in brief.legal.items()
        )
        return [_citing(spec) if self.may_cite else spec for spec in specs]

    async def _prepare(self, name: str, arguments: Json) -> PendingMove:
        """Turn a tool call into a move, adding what the engine cannot get without I/O.

        That is the file that `attach` stores, the quotations that a proposal's files contain, and
        the verdict of the scope's check command on a move that the brief wants checked.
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
        """Return those quotations of a proposal that are found in the files which it attaches.

        A proposal shows that it took a point in by quoting itself, and the words may be in one of
        its files, which the engine cannot read. A proposal with no text of its own edits the
        current revision, so that revision's quotations are looked for too, and in its files unless
        the proposal names others.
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
    """Return the move that a response with no tool call makes, in a list, or [] if it makes none.

    Where a `schema` asked for an answer, the text is that answer. One that cannot be parsed becomes
    an empty answer, for the engine to refuse. With no schema, the text is posted as a finding.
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
    """Describe a move to a model that calls tools, with every argument that is of use here.

    `arguments` is the class that declares them. Those in `unused` are left out, `choice` is there
    only if the council has `choices`, and `cites` is added if the seat `may_cite`.
    """
    spec = spec_of(name, arguments)
    properties = dict(spec.parameters["properties"])
    if properties.pop("choice", None) and choices:
        properties["choice"] = spec.parameters["properties"]["choice"] | one_of(choices)

    def without_unused(node: Json) -> Json:
        if "properties" not in node:
            return node
        kept = {name: each for name, each in node["properties"].items() if name not in unused}
        return node | {"properties": kept}

    parameters = rewrite(spec.parameters | {"properties": properties}, without_unused)
    spec = spec.but(parameters=parameters)
    return _citing(spec) if may_cite else spec


def _citing(spec: ToolSpec) -> ToolSpec:
    """Add the argument `cites` to a move that says something, and return any other unchanged.

    It is added here so that no protocol need know of citations.
    """
    if "text" not in spec.parameters["properties"] or spec.name == "attach":
        return spec
    cites = {"properties": {"cites": CITES}}
    if "points" in spec.parameters["properties"]:  # There it is the points that make the claims.
        cites = {"properties": {"points": {"items": cites}}}
    return spec.but(parameters=merged(spec.parameters, cites))


def _narrowed(name: str, arguments: type[Value], only: Mapping[str, Sequence[object]]) -> ToolSpec:
    """Describe a move for a model that writes JSON, with every argument required.

    An argument in `only` is limited to the values listed there, or left out if there are none, as
    `answered` is by default. `done` must be true, since such a model makes one move a turn.
    """
    tool = spec_of(name, arguments)
    properties: Json = {}
    only = {"answered": (), **only}
    for argument, schema in tool.parameters["properties"].items():
        values = [True] if argument == "done" else only.get(argument)
        if values is None:
            properties[argument] = schema | ({"minLength": 1} if schema["type"] == "string" else {})
        elif values and schema["type"] == "array":
            properties[argument] = schema | {"items": {"enum": list(values)}, "maxItems": 1}
        elif values:
            properties[argument] = schema | {"enum": list(values)}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    first_line = tool.description.partition("\n")[0]
    return ToolSpec(name=name, description=first_line, parameters=parameters)
