"""What the runtime gives a seat's turn: the council, its stored conversations and files."""

from collections.abc import Collection, Sequence
from pathlib import Path

from bot import evidence
from bot.council.engine import CommandResult
from bot.council.model.charter import File
from bot.council.model.commands import Command
from bot.council.model.state import Council
from bot.council.refusal import Refused
from bot.runtime.commit import Payload
from bot.runtime.driving import gateways
from bot.runtime.files import describe
from bot.runtime.lease import Activity, Lease
from bot.runtime.place import Place
from bot.seats.mcp import ToolServers
from bot.store import log


class DriverContext:
    """Implements `seats.context.TurnContext` for the turns of one driver."""

    def __init__(self, lease: Lease, place: Place, servers: ToolServers) -> None:
        self.lease = lease
        self.place = place
        self.settings = lease.committer.settings
        self.limits = self.settings.limits
        self.activity = Activity(lease.changed)
        self.folder = gateways.FolderGateway(lease, place)
        self.tools = gateways.ToolGateway(lease, place, servers)

    @property
    def council(self) -> Council:
        return self.lease.council

    def note(self, conversation: str, text: str) -> None:
        """Put a few words on the card to say why a turn is slow, or with "" take them off."""
        self.activity.note(conversation, text)

    def writing(self, conversation: str, text: str) -> None:
        """Keep what a model has written so far in this call, for a terminal to show."""
        self.activity.written[conversation] = text

    async def submit(
        self, command: Command, exchange: tuple[str, str] | None = None, blobs: Sequence[bytes] = ()
    ) -> CommandResult:
        """Commit a turn's command, and store `exchange` and `blobs` in the same transaction.

        `exchange` is a conversation's name and its new messages as JSON. `blobs` are the bytes of
        files.
        """
        if exchange:  # The response is whole, and no longer being written.
            conversation, _ = exchange
            self.activity.written.pop(conversation, None)
        return await self.lease.submit(command, Payload(exchange, blobs))

    async def exchanges(self, conversation: str, since: int) -> list[str]:
        """Return a conversation's stored messages from the event `since` on, as JSON, in order."""
        stored = await self.lease.database.peek(log.exchanges, self.lease.id, conversation, since)
        return list(stored.values())

    async def blob(self, sha256: str) -> bytes:
        return await self.lease.database.read(log.blob, self.lease.id, sha256)

    @property
    def most_files(self) -> int:
        """How many files the council may hold.

        Files that Council itself adds for seats to `read`, such as a transcript, do not count
        towards the limit.
        """
        held = self.council.files.values()
        return self.limits.files + sum(entry.files[0].on_request for entry in held)

    def admit_file(
        self, name: str, text: str, waiting: Collection[str]
    ) -> tuple[File, list[bytes]]:
        """Check a file that a seat attaches against the limits, and return it with its blobs.

        `waiting` names the files attached earlier in the same response, which are not stored yet.
        """
        limits = self.settings.limits
        name = Path(name.replace("\\", "/")).name[:100]
        if not name.strip(". "):
            raise Refused("Give the file a name, such as plan.md.")
        if len(text) > limits.file_characters:
            raise Refused(f"A file holds at most {limits.file_characters:,} characters.")
        held = self.council.files
        if len({name, *waiting, *held}) > max(self.most_files, len(held)):
            raise Refused(f"The council has {limits.files} files, which is the limit.")
        return describe(name, text.encode(), evidence.Extract(text, "text/plain"))

    async def check(self, package: str) -> str:
        """Run the scope's check command on a work order, given as JSON, and return its complaint.

        The result is "" if the work order passes, or if the scope has no such command.
        """
        command = self.settings.scope(self.council.charter.scope).work_order_check
        return await gateways.run_check(self.settings, command, package) if command else ""
