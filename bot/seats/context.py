"""What a turn needs from the runtime."""

from collections.abc import AsyncIterator, Collection, Sequence
from typing import Protocol

from bot.config.file import Limits
from bot.council.engine import CommandResult
from bot.council.model.charter import File
from bot.council.model.commands import Command
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.seats.mcp import ServerTool


class FolderAccess(Protocol):
    """The council's folder. Reading raises `Refused` with a reason for the seat."""

    # By a file's path: the figures that were looked for there in vain, since it was last read.
    figures_not_in: dict[str, set[str]]

    async def check(self) -> None:
        """Put on record that the folder cannot be read, if that is so."""

    async def read(self, path: str) -> str: ...

    def texts(self, paths: Sequence[str]) -> AsyncIterator[tuple[str, str]]:
        """Yield each path that can still be read, with its text."""

    async def file(self, path: str) -> tuple[File, list[bytes]]:
        """Return a file as it is now, with its bytes and, last, its text."""

    async def search(self, words: str) -> str: ...


class ToolAccess(Protocol):
    """The MCP tools of the council's scope."""

    async def listed(self) -> list[ServerTool]:
        """Return those that can be offered. One that is not available is put on record."""

    async def call(self, tool: ServerTool, arguments: Json) -> str: ...


class TurnContext(Protocol):
    @property
    def folder(self) -> FolderAccess: ...

    @property
    def tools(self) -> ToolAccess: ...

    @property
    def council(self) -> Council:
        """As it stands now."""

    @property
    def limits(self) -> Limits: ...

    async def submit(
        self, command: Command, exchange: tuple[str, str] | None = None, blobs: Sequence[bytes] = ()
    ) -> CommandResult:
        """`exchange` is a conversation's name and new messages, stored with the command."""

    async def exchanges(self, conversation: str, since: int) -> list[str]: ...

    async def blob(self, sha256: str) -> bytes: ...

    def admit_file(
        self, name: str, text: str, waiting: Collection[str]
    ) -> tuple[File, list[bytes]]:
        """`waiting` names those that were admitted and are not stored yet."""

    async def check(self, package: str) -> str: ...

    def note(self, conversation: str, text: str) -> None:
        """A few words for the card, on why a turn is slow."""

    def writing(self, conversation: str, text: str) -> None:
        """What its model has written so far in this call, perhaps as unfinished JSON."""
