"""What a turn needs from the store and from the scope."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bot import evidence
from bot.config.catalogue import why_barred
from bot.council.engine import CommandResult
from bot.council.model.charter import File
from bot.council.model.commands import Command, FailTool, Miss, Respond, StartCall
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.model.view import Card, CardRow
from bot.council.refusal import Refused
from bot.council.text.wording import gist
from bot.evidence.folder import ATTACH_IT, FileUnreadable, Folder
from bot.evidence.repository import FolderUnreadable
from bot.report import decision
from bot.runtime import scopes, work_order_check
from bot.runtime.commit import Committer, Payload
from bot.runtime.files import describe
from bot.runtime.place import Place
from bot.seats.mcp.errors import Unavailable
from bot.seats.mcp.servers import ServerTool, ToolServers
from bot.store import log
from bot.store.decisions import Decided


class DriverContext:
    def __init__(
        self, committer: Committer, council: Council, epoch: int, place: Place, servers: ToolServers
    ) -> None:
        self.servers = servers
        self.committer, self.epoch, self.id, self.place = committer, epoch, council.id, place
        self.settings, self.limits = committer.settings, committer.settings.limits
        self.started: dict[str, float] = {}
        self.notes: dict[str, str] = {}
        self.written: dict[str, str] = {}  # For a terminal. It is no part of the card.
        self.changed = asyncio.Event()
        self.superseded = False
        self.confirmed_at = time.monotonic()  # When the council was last known to be ours.
        self.decided: Decided | None = None  # The outbox reads it.
        self.figures_not_in: dict[str, set[str]] = {}
        self._folder_is_checked = False
        self._council = council

    @property
    def council(self) -> Council:
        self._council = self.committer.latest(self._council)
        return self._council

    def card(self) -> Card:
        card = decision.card(self.council, self.decided)
        return card.but(rows=tuple(map(self._timed, card.rows)))

    def _timed(self, row: CardRow) -> CardRow:
        if row.working not in self.started:
            return row
        minutes = int(time.monotonic() - self.started[row.working]) // 60
        doing = row.doing + (f" for {minutes} min" if minutes else "")
        note = self.notes.get(row.working)
        return row.but(doing=f"{doing}: {note}" if note else doing)

    def note(self, conversation: str, text: str) -> None:
        if self.notes.get(conversation, "") != text:
            self.notes[conversation] = text
            self.changed.set()

    def writing(self, conversation: str, text: str) -> None:
        self.written[conversation] = text

    async def submit(
        self, command: Command, exchange: tuple[str, str] | None = None, blobs: Sequence[bytes] = ()
    ) -> CommandResult:
        if isinstance(command, Respond) and (turn := self.council.running.get(command.turn)):
            self.written.pop(turn.conversation, None)
        if isinstance(command, StartCall) and (turn := self.council.running.get(command.turn)):
            seat = self.council.members[turn.actor].seat
            why = why_barred(self.settings, self.council.charter, seat, self.council.other_scopes)
            command = replace(command, barred=why)
        return await self.committer.commit(self.id, command, self.epoch, Payload(exchange, blobs))

    async def exchanges(self, conversation: str, since: int) -> list[str]:
        stored = await self.committer.database.peek(log.exchanges, self.id, conversation, since)
        return list(stored.values())

    async def blob(self, sha256: str) -> bytes:
        return await self.committer.database.read(log.blob, self.id, sha256)

    @property
    def most_files(self) -> int:
        """What Council itself gives for seats to `read` does not count against the limit."""
        held = self.council.files.values()
        return self.limits.files + sum(entry.files[0].on_request for entry in held)

    def admit_file(
        self, name: str, text: str, waiting: Collection[str]
    ) -> tuple[File, list[bytes]]:
        limits, name = self.settings.limits, Path(name.replace("\\", "/")).name[:100]
        if not name.strip(". "):
            raise Refused("Give the file a name, such as plan.md.")
        if len(text) > limits.file_characters:
            raise Refused(f"A file holds at most {limits.file_characters:,} characters.")
        held = self.council.files
        if len({name, *waiting, *held}) > max(self.most_files, len(held)):
            raise Refused(f"The council has {limits.files} files, which is the limit.")
        return describe(name, text.encode(), evidence.Extract(text, "text/plain"))

    def _unchecked_folder(self) -> Folder:
        charter = self.council.charter
        scope = self.settings.scope(charter.scope)
        if charter.folder:
            return Folder(Path(charter.folder), self.settings.limits)
        if not scope.folder or not charter.has_folder:
            raise Refused("This council has no folder, and the room has no file of that name.")
        return Folder(self.settings.path(scope.folder), self.settings.limits)

    async def _folder(self) -> Folder:
        folder = self._unchecked_folder()
        charter = self.council.charter
        if not charter.folder:
            scope = self.settings.scope(charter.scope)
            try:
                await scopes.check(scope, charter.address, self.place, "The folder")
            except Refused as refusal:
                await self._miss(str(refusal).removesuffix(" Try again."), is_gap=True)
                raise
        return folder

    async def check_folder(self) -> None:
        """Put on record that the folder cannot be read, even if no seat ever tries it."""
        if not self._folder_is_checked:
            try:
                await self._unchecked_folder().read(".")
            except FolderUnreadable as error:
                await self._miss(f"{error.cause}.", is_gap=True)
            except Refused as refusal:
                await self._miss(f"The folder could not be read. {refusal}", is_gap=True)
            self._folder_is_checked = True

    async def read_folder(self, path: str) -> str:
        self.figures_not_in.pop(path, None)  # The file may have changed.
        async with self._using_folder() as folder:
            return await folder.read(path)

    async def folder_texts(self, paths: Sequence[str]) -> AsyncIterator[tuple[str, str]]:
        """Yield each path that can still be read, with its text. Git is asked once for them all."""
        with suppress(Refused):
            folder = await self._folder()
            for path in paths:
                with suppress(Refused):
                    yield path, await folder.read(path)

    async def folder_file(self, path: str) -> tuple[File, list[bytes]]:
        async with self._using_folder() as folder:
            data, text = await folder.file(path)
        file, blobs = await asyncio.to_thread(
            describe, path, data, evidence.Extract(text, "text/plain")
        )
        return file.but(name=path), blobs

    async def search_folder(self, words: str) -> str:
        async with self._using_folder() as folder:
            return await folder.search(words)

    @asynccontextmanager
    async def _using_folder(self) -> AsyncIterator[Folder]:
        """Whatever cannot be read meanwhile is put on record for the outcome."""
        try:
            yield await self._folder()
        except FolderUnreadable as error:
            await self._miss(f"{error.cause}.", is_gap=True)
            raise
        except FileUnreadable as error:
            await self._miss(f"In the folder, {error}".removesuffix(ATTACH_IT))
            raise

    async def server_tools(self) -> list[ServerTool]:
        names = self.settings.scope(self.council.charter.scope).tools
        listings = await asyncio.gather(*map(self.servers.listing, names))
        for name, listing in zip(names, listings, strict=True):
            if listing.failure:
                what = "Some of the tools" if listing.allowed else "The tools"
                await self._miss(f"{what} of {name} were not available: {listing.failure}.")
        return [tool for listing in listings for tool in listing.allowed]

    async def look_up(self, tool: ServerTool, arguments: Json) -> str:
        charter = self.council.charter
        scope = self.settings.scope(charter.scope)
        try:
            await scopes.check(scope, charter.address, self.place, f"The tool {tool.spec.name}")
        except Refused as refusal:
            await self._miss(str(refusal).removesuffix(" Try again."))
            raise
        try:
            return await self.servers.call(tool, arguments)
        except Unavailable as failure:
            sentence = f"The tool {tool.server} {tool.name} was not available: {failure}."
            await self._miss(sentence)
            raise Refused(f"{sentence} Go on without it, or ask for less.") from None
        except Refused as error:
            name = f"{tool.server} {tool.name}"
            if name not in self.council.tool_errors:
                await self.submit(FailTool(name, gist(str(error), 200)))
            raise

    async def _miss(self, sentence: str, is_gap: bool = False) -> None:
        if sentence not in self.council.missed:
            await self.submit(Miss(sentence, is_gap))

    async def check(self, package: str) -> str:
        command = self.settings.scope(self.council.charter.scope).work_order_check
        return await work_order_check.faults(self.settings, command, package) if command else ""
