"""What a conversation's next call is given besides its messages: prompts and tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

from bot.council import engine
from bot.council.display import coverage
from bot.council.engine import framing
from bot.council.model.charter import Seat
from bot.council.model.entries import FACILITATOR
from bot.council.model.state import Council, actor_of
from bot.council.model.value import Json, merged
from bot.council.rules import sources
from bot.council.rules.protocol import FilledBrief
from bot.council.text.wording import quote
from bot.seats import prompt, quoting
from bot.seats.citing import CITES
from bot.seats.context import TurnContext
from bot.seats.exchange import ToolSpec
from bot.seats.mcp import ServerTool
from bot.seats.tools import Tool, Toolset, by_name
from bot.seats.tools.evidence import CalculationTools, LookupTools, ReadTools
from bot.seats.tools.moves import MoveTools

# Shares of the context: a record that may soon not fit whole, and a task that must be shortened.
LONG_RECORD = 0.15
LONG_TASK = 0.5
LONG_QUESTION = 0.1

TABLES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".csv", ".tsv", ".txt", "stdin")


@dataclass(frozen=True)
class Setup:
    """The system prompt, the status line and the tools of one call."""

    brief: FilledBrief
    system: str
    status: str
    toolsets: list[Toolset]
    web_search: bool
    task_in_part: bool
    schema: Json | None
    may_cite: bool
    notes: list[str]  # Each is sent once to a conversation, before the status.

    @classmethod
    def of(
        cls,
        context: TurnContext,
        conversation: str,
        seat: Seat,
        turn: int = 0,
        lookups: Sequence[ServerTool] = (),
        just_read: Sequence[coverage.Page] = (),
    ) -> Self:
        """Work out a conversation's next call from the protocol's brief and the size of the seat's
        context.

        `lookups` are the scope's MCP tools, and `just_read` the pages that this call will deliver.
        A seat that must give a single answer gets `read` and `calculate` only if there is something
        to use them on.
        """
        council = context.council
        window = seat.context_tokens * prompt.BYTES_A_TOKEN
        brief = engine.brief(council, conversation)
        member = council.members[actor_of(conversation)]
        system, task = (
            prompt.render(template, council, member, brief, seat.small)
            for template in (brief.system, brief.status)
        )
        texts = [task, framing.objective_text(council), *(entry.sent for entry in brief.entries)]
        is_long = sum(prompt.size(text) + 80 for text in texts) > window * LONG_RECORD
        has_files = council.charter.has_folder or any(entry.files for entry in brief.entries)
        may_work = brief.may_work and brief.may_read and not seat.small
        has_evidence = has_files or any(entry.kind == "evidence" for entry in brief.entries)
        offers_work = may_work and (brief.schema is None or has_evidence or bool(lookups))
        needs_reading = is_long or (has_files and brief.may_read) or bool(brief.work)
        needs_reading |= any(entry.excerpt for entry in brief.entries) or bool(lookups)
        # A tool or an argument that this council cannot use would be paid for on every call.
        offers_cites = offers_work and (has_evidence or bool(lookups) or bool(brief.work))
        unused = {"where"} if not has_files else set()
        unused |= {"answered"} if council.charter.unattended else set()
        toolsets: list[Toolset] = [
            MoveTools(context, brief, turn, seat.small, offers_cites, frozenset(unused))
        ]
        can_read = needs_reading and not seat.small
        if can_read:
            toolsets.append(ReadTools(context, conversation, task, needs_reading))
        if offers_work:
            toolsets.append(
                CalculationTools(context, conversation, turn, has_files, _has_tables(council))
            )
            toolsets.append(LookupTools(context, turn, lookups))
        schema = brief.schema
        if schema and "cites" in schema.get("properties", {}):  # A front end's own field.
            offers_work = False
        elif schema and offers_work:
            schema = merged(schema, {"properties": {"cites": CITES}})
            schema["required"] = [*schema.get("required", ()), "cites"]
        status = task
        if prompt.size(task) > window * LONG_TASK:
            status = prompt.both_ends(task, int(window * LONG_TASK / 2), can_read)
        web_search = council.charter.web_search and brief.web_search
        notes = _notes_for(council, brief, int(window * LONG_QUESTION), can_read)
        if has_files and can_read and conversation != FACILITATOR:
            notes += _unread_pages(council, just_read)
        return cls(
            brief, system, status, toolsets, web_search, status != task, schema, offers_work, notes
        )

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """Every tool of this call, by name. Only these can be run."""
        return by_name(self.toolsets)

    @cached_property
    def specs(self) -> list[ToolSpec]:
        """The tools as they are described to the model."""
        return [tool.spec for tool in self.tools.values()]

    @property
    def legal(self) -> list[ToolSpec]:
        """Only the tools that are of use now, for a model that is asked for one move as JSON."""
        return [spec for toolset in self.toolsets for spec in toolset.legal()]

    @property
    def can_read(self) -> bool:
        """Whether the seat has `read`, and so can be told to use it for what does not fit."""
        return any(isinstance(toolset, ReadTools) for toolset in self.toolsets)

    @cached_property
    def _fixed(self) -> bytes:
        """The system prompt and the tools, which every request of the conversation repeats."""
        parts = [self.system, *(spec.model_dump_json() for spec in self.specs)]
        return "".join(parts).encode(errors="replace")

    @property
    def size(self) -> int:
        """How many bytes of the context this takes before any entry is added."""
        return len(self._fixed) + sum(map(prompt.size, [self.status, *self.notes]))

    @cached_property
    def sha256(self) -> str:
        """A hash of the prompt and the tools, by which a change between two calls is noticed."""
        return sha256(self._fixed + bytes([self.web_search])).hexdigest()


def _unread_pages(council: Council, just_read: Sequence[coverage.Page]) -> list[str]:
    """Tell a seat which pages nobody has read, or each would take it that another has."""
    return [
        f"No seat has read {pages} of {quoting.name(name)}. An answer about the whole file needs "
        "them: `read` them, several in one response, or say that the answer does not cover them."
        for name, pages in coverage.pages_for_seats_to_read(council, just_read).items()
    ]


def _notes_for(council: Council, brief: FilledBrief, room: int, can_read: bool) -> list[str]:
    """Return what a seat is told once: what could not be read, the question as typed, and unsourced
    figures.
    """
    notes = [f"Not read:\n{quote(each)}" for each in council.missed]
    question = council.charter.question
    if brief.own_words and question != framing.objective_text(council):
        words = (
            f"The question in the operator's own words, which may lean one way:\n{quote(question)}"
        )
        is_long = prompt.size(words) > room
        notes.append(prompt.both_ends(words, room, can_read, prompt.QUESTION) if is_long else words)
    if council.revision and council.revision.entry.seq in brief.shows:
        notes += filter(None, [sources.warning(council)])
    return [*notes, *brief.notes]


def _has_tables(council: Council) -> bool:
    """Whether `rows` may have something to read: a workbook, a delimited file, or the folder."""
    names = (name.lower() for name in council.files)
    return council.charter.has_folder or any(name.endswith(TABLES) for name in names)
