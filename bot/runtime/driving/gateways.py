"""What a scope lends to seats: its folder, its MCP tools, and its command for work orders.

Whatever cannot be read or used is put on the council's record here, so that the outcome says so.
"""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from bot import evidence
from bot.config.settings import ScopeTable, Settings
from bot.council.model.charter import Address, File
from bot.council.model.commands import FailTool, Miss
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.council.text.wording import gist
from bot.evidence.folder import ATTACH_IT, FileUnreadable, Folder
from bot.evidence.repository import FolderUnreadable
from bot.runtime.files import describe
from bot.runtime.lease import Lease
from bot.runtime.place import Gone, NotSent, Place, Unclear
from bot.seats.mcp import ServerTool, ToolServers, Unavailable


class FolderGateway:
    """Lets a council's seats read its folder, for as long as the scope allows that."""

    def __init__(self, lease: Lease, place: Place) -> None:
        self.figures_not_in: dict[str, set[str]] = {}
        self._lease = lease
        self._place = place
        self._settings = lease.committer.settings
        self._is_checked = False

    def _unchecked_folder(self) -> Folder:
        """Return the folder that the terminal named, or else the scope's, without asking who can
        read along.
        """
        charter = self._lease.council.charter
        scope = self._settings.scope(charter.scope)
        if charter.folder:
            return Folder(Path(charter.folder), self._settings.limits)
        if not scope.folder or not charter.has_folder:
            raise Refused("This council has no folder, and the room has no file of that name.")
        return Folder(self._settings.path(scope.folder), self._settings.limits)

    async def _folder(self) -> Folder:
        """Return the folder for a seat to use, unless outsiders can now read what the seat would
        repeat.
        """
        folder = self._unchecked_folder()
        charter = self._lease.council.charter
        if not charter.folder:
            scope = self._settings.scope(charter.scope)
            try:
                await _check_audience(scope, charter.address, self._place, "The folder")
            except Refused as refusal:
                await _miss(self._lease, str(refusal).removesuffix(" Try again."), is_gap=True)
                raise
        return folder

    async def check(self) -> None:
        """Put on record that the folder cannot be read, even if no seat ever tries it."""
        if not self._is_checked:
            try:
                await self._unchecked_folder().read(".")
            except FolderUnreadable as error:
                await _miss(self._lease, f"{error.cause}.", is_gap=True)
            except Refused as refusal:
                await _miss(self._lease, f"The folder could not be read. {refusal}", is_gap=True)
            self._is_checked = True

    async def read(self, path: str) -> str:
        """Return a file's text, or a listing if the path is a folder."""
        self.figures_not_in.pop(path, None)  # The file may have changed.
        async with self._using_folder() as folder:
            return await folder.read(path)

    async def texts(self, paths: Sequence[str]) -> AsyncIterator[tuple[str, str]]:
        """Yield each path that can still be read, with its text. Git is asked once for them all."""
        with suppress(Refused):
            folder = await self._folder()
            for path in paths:
                with suppress(Refused):
                    yield path, await folder.read(path)

    async def file(self, path: str) -> tuple[File, list[bytes]]:
        """Return a file of the folder with its blobs, which are stored so that `verify` needs no
        folder.
        """
        async with self._using_folder() as folder:
            data, text = await folder.file(path)
        file, blobs = await asyncio.to_thread(
            describe, path, data, evidence.Extract(text, "text/plain")
        )
        return file.but(name=path), blobs

    async def search(self, words: str) -> str:
        """Return the files, with matching lines, that have all these words."""
        async with self._using_folder() as folder:
            return await folder.search(words)

    @asynccontextmanager
    async def _using_folder(self) -> AsyncIterator[Folder]:
        """Lend the folder to a block, and put on record for the outcome whatever it cannot read."""
        try:
            yield await self._folder()
        except FolderUnreadable as error:
            await _miss(self._lease, f"{error.cause}.", is_gap=True)
            raise
        except FileUnreadable as error:
            await _miss(self._lease, f"In the folder, {error}".removesuffix(ATTACH_IT))
            raise


class ToolGateway:
    """Lets a council's seats call the MCP tools of its scope."""

    def __init__(self, lease: Lease, place: Place, servers: ToolServers) -> None:
        self._lease = lease
        self._place = place
        self._servers = servers
        self._settings = lease.committer.settings

    async def listed(self) -> list[ServerTool]:
        """Return the tools that seats may be offered, and put on record each server that is not
        available.
        """
        names = self._settings.scope(self._lease.council.charter.scope).tools
        listings = await asyncio.gather(*map(self._servers.listing, names))
        for name, listing in zip(names, listings, strict=True):
            if listing.failure:
                what = "Some of the tools" if listing.allowed else "The tools"
                await _miss(self._lease, f"{what} of {name} were not available: {listing.failure}.")
        return [tool for listing in listings for tool in listing.allowed]

    async def call(self, tool: ServerTool, arguments: Json) -> str:
        """Make a lookup and return its text. A failure is put on record, and raised as `Refused`
        for the seat.
        """
        charter = self._lease.council.charter
        scope = self._settings.scope(charter.scope)
        try:
            await _check_audience(scope, charter.address, self._place, f"The tool {tool.spec.name}")
        except Refused as refusal:
            await _miss(self._lease, str(refusal).removesuffix(" Try again."))
            raise
        try:
            return await self._servers.call(tool, arguments)
        except Unavailable as failure:
            sentence = f"The tool {tool.server} {tool.name} was not available: {failure}."
            await _miss(self._lease, sentence)
            raise Refused(f"{sentence} Go on without it, or ask for less.") from None
        except Refused as error:
            name = f"{tool.server} {tool.name}"
            if name not in self._lease.council.tool_errors:
                await self._lease.submit(FailTool(name, gist(str(error), 200)))
            raise


async def _miss(lease: Lease, sentence: str, is_gap: bool = False) -> None:
    """Add a sentence to the outcome's "Not read", once. A gap also leaves the outcome
    incomplete.
    """
    if sentence not in lease.council.missed:
        await lease.submit(Miss(sentence, is_gap))


CHECK_SECONDS = 60


async def run_check(settings: Settings, command: list[str], package: str) -> str:
    """Give a work order to the team's command as a file. Returns its complaint, or "" if it
    passes.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "work-order.json")
        await asyncio.to_thread(path.write_text, package, "utf-8")
        return await _run(settings, [*command, str(path)])


async def _run(settings: Settings, command: list[str]) -> str:
    """Run a command without our keys, for a limited time. Returns "" on exit 0, or else why it
    failed.
    """
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=settings.home,
            env=settings.variables_without_keys(),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
    except OSError as error:
        return f"{command[0]} could not be run: {error.strerror}. Tell the operator."
    try:
        output, _ = await asyncio.wait_for(process.communicate(), CHECK_SECONDS)
    except TimeoutError:
        return f"{command[0]} gave no verdict in {CHECK_SECONDS} s. Tell the operator."
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode == 0:
        return ""
    return output.decode(errors="replace").strip()[-4_000:] or "It gave no reason."


async def _check_audience(scope: ScopeTable, address: Address, place: Place, what: str) -> None:
    """Raise `Refused` if the channel is shared with another organisation that may not see `what`.

    This is asked before each use, since a channel can be shared while a council works in it.
    """
    if scope.lends_to(address.channel, shared=True):
        return
    try:
        shared = await place.is_shared(address)
    except (NotSent, Unclear, Gone):
        raise Refused(
            f"{what} is off for now: it is not known who can read this channel. Try again."
        ) from None
    if shared:
        raise Refused(f"{what} is off: this channel is now shared with another organisation.")
