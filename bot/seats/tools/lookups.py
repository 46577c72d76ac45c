"""The scope's MCP tools. What one returns becomes an entry."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.council.model.commands import Move
from bot.council.model.entries import Entry
from bot.council.model.value import Json
from bot.seats.context import TurnContext
from bot.seats.exchange import ToolSpec
from bot.seats.mcp.servers import ServerTool
from bot.seats.tools.toolset import PendingMove, Tool


@dataclass(frozen=True)
class LookupTools:
    context: TurnContext
    turn: int
    offered: Sequence[ServerTool]

    def tools(self) -> list[Tool]:
        return [Tool(tool.spec, partial(self._look_up, tool)) for tool in self.offered]

    def legal(self) -> list[ToolSpec]:
        return [tool.spec for tool in self.offered]

    async def _look_up(self, tool: ServerTool, arguments: Json) -> PendingMove:
        work = Entry(
            kind="lookup",
            author="",
            text=await self.context.look_up(tool, arguments),
            input=json.dumps(arguments, ensure_ascii=False),
            data={"tool": f"{tool.server} {tool.name}"},
        )
        return PendingMove(Move(self.turn, tool.spec.name, {}, work=work))
