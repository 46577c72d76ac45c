"""What a conversation's next call is given besides its messages: prompts and tools."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

from bot.council import engine, framing
from bot.council.charter import Seat
from bot.council.rules import Briefing
from bot.council.state import actor_of
from bot.seats import prompt
from bot.seats.context import Context
from bot.seats.exchange import ToolSpec
from bot.seats.tools.moves import Moves
from bot.seats.tools.read import Reading
from bot.seats.tools.toolset import Tool, Toolset, by_name

# Shares of the context: a record that may soon not fit whole, and a task that must be shortened.
LONG_RECORD, LONG_TASK = 0.15, 0.5


@dataclass(frozen=True)
class Setup:
    brief: Briefing
    system: str
    status: str
    toolsets: list[Toolset]
    web_search: bool
    task_in_part: bool

    @classmethod
    def of(cls, context: Context, conversation: str, seat: Seat, turn: int = 0) -> Self:
        council, window = context.council, seat.context_tokens * prompt.BYTES_A_TOKEN
        brief, member = engine.brief(council, conversation), council.members[actor_of(conversation)]
        system, task = (
            prompt.render(template, council, member, brief, seat.small)
            for template in (brief.system, brief.status)
        )
        texts = [task, framing.wording(council), *(entry.text for entry in brief.entries)]
        is_long = sum(prompt.size(text) + 80 for text in texts) > window * LONG_RECORD
        has_files = council.charter.has_folder or any(entry.files for entry in brief.entries)
        needs_reading = is_long or (has_files and brief.may_read)
        toolsets: list[Toolset] = [Moves(context, brief, turn, seat.small)]
        # Among moves it is there from the start, so that the tools never change.
        if can_read := not seat.small and (needs_reading or brief.schema is None):
            toolsets.append(Reading(context, conversation, task, needs_reading))
        status = task
        if prompt.size(task) > window * LONG_TASK:
            status = prompt.both_ends(task, int(window * LONG_TASK / 2), can_read)
        web_search = council.charter.web_search and brief.web_search
        return cls(brief, system, status, toolsets, web_search, task_in_part=status != task)

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return by_name(self.toolsets)

    @cached_property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self.tools.values()]

    @property
    def legal(self) -> list[ToolSpec]:
        return [spec for toolset in self.toolsets for spec in toolset.legal()]

    @property
    def can_read(self) -> bool:
        return any(isinstance(toolset, Reading) for toolset in self.toolsets)

    @cached_property
    def _fixed(self) -> bytes:
        parts = [self.system, *(spec.model_dump_json() for spec in self.specs)]
        return "".join(parts).encode(errors="replace")

    @property
    def size(self) -> int:
        return len(self._fixed) + prompt.size(self.status)

    @cached_property
    def sha256(self) -> str:
        return sha256(self._fixed + bytes([self.web_search])).hexdigest()
