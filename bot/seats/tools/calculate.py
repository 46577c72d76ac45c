"""`calculate`: a seat's Python, over the files that it may see."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from bot.config.file import Limits
from bot.council.model.charter import File
from bot.council.model.commands import Move
from bot.council.model.entries import Entry
from bot.council.model.value import Json, Value
from bot.council.refusal import Refused
from bot.council.rules import moves
from bot.seats.context import TurnContext
from bot.seats.exchange import ToolSpec
from bot.seats.sources import Sources
from bot.seats.tools.toolset import PendingMove, Tool, spec_of


class Calculate(Value):
    code: moves.Words


@dataclass(frozen=True)
class CalculationTools:
    context: TurnContext
    conversation: str
    turn: int
    has_files: bool

    def tools(self) -> list[Tool]:
        return [Tool(spec_of("calculate", Calculate), self._calculate)]

    def legal(self) -> list[ToolSpec]:
        return [spec_of("calculate", Calculate)] if self.has_files else []

    async def _calculate(self, arguments: Json) -> PendingMove:
        code = moves.parse_arguments(Calculate, "calculate", arguments).code
        sources = Sources(self.context, self.conversation)
        calculation = Calculation(sources.file, sources.blob, self.context.limits)
        result = await calculation.run(code)
        files = tuple(calculation.used.values())
        work = Entry(
            kind="calculation",
            author="",
            text=result,
            input=code,
            files=files,
            rests_on=tuple(filter(None, map(sources.entry_of, files))),
        )
        return PendingMove(Move(self.turn, "calculate", {}, work=work), sources.from_the_folder)


@dataclass
class Calculation:
    """What the code can call. `verify` runs it again, on the files that it used."""

    find: Callable[[str], Awaitable[File]]
    blob: Callable[[str], Awaitable[bytes]]
    limits: Limits
    used: dict[str, File] = field(default_factory=dict)

    async def run(self, code: str) -> str:
        from bot.evidence import sandbox  # Few commands need it.

        return await sandbox.run(code, {"file": self._text, "rows": self._rows})

    async def _file(self, name: object) -> File:
        if not isinstance(name, str):
            raise Refused("Name the file with a string.")
        if name not in self.used:
            self.used[name] = (await self.find(name)).but(name=name)
        return self.used[name]

    async def _text(self, name: object) -> str:
        return (await self.blob((await self._file(name)).text_sha256)).decode()

    async def _rows(
        self, name: str, sheet: str | int | None = None, shown: bool = False, **options: Any
    ) -> object:
        from bot.evidence import tables

        data = await self.blob((await self._file(name)).sha256)
        return await tables.rows(name, data, self.limits, sheet, shown, **options)
