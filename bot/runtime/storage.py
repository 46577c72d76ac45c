"""What a front keeps between one request and the next. None of it is in a council's log."""

from collections.abc import Callable

from bot.store import channels, log, once
from bot.store.channels import ChannelNote as ChannelNote
from bot.store.database import Database


class Storage:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, key: str, council: str) -> bool:
        """True for the first caller only, in any process."""
        return await self._database.write(once.claim, key, council)

    async def keep(self, council: str, data: bytes) -> None:
        """Under its hash, until the council is deleted."""
        await self._database.write(log.keep, council, [data])

    async def blob(self, council: str, sha256: str) -> bytes:
        """What was kept, or one of the council's files."""
        return await self._database.read(log.blob, council, sha256)

    async def add_draft(self, id: str, body: str) -> bool:
        """False if there is one with this id already, which stays as it is."""
        return await self._database.write(channels.add_draft, id, body)

    async def draft(self, id: str) -> str:
        return await self._database.read(channels.draft, id)

    async def change_draft(self, id: str, edit: Callable[[str], str]) -> str:
        return await self._database.write(channels.change_draft, id, edit)

    async def remove_draft(self, id: str) -> None:
        await self._database.write(channels.remove_draft, id)

    async def add_channel(self, id: str, scope: str) -> None:
        """One that the bot has made, which keeps the scope that it was opened from."""
        await self._database.write(channels.add, id, scope)

    async def channel_scope(self, id: str) -> str | None:
        """None unless the bot made the channel."""
        return await self._database.read(channels.scope, id)

    async def context(self, channel: str) -> ChannelNote:
        return await self._database.read(channels.context, channel)

    async def set_context(self, channel: str, new: ChannelNote) -> bool:
        """False unless it follows the version that is stored, which then stays."""
        return await self._database.write(channels.set_context, channel, new)

    async def lineup(self, channel: str) -> str | None:
        return await self._database.read(channels.lineup, channel)

    async def set_lineup(self, channel: str, body: str) -> None:
        await self._database.write(channels.set_lineup, channel, body)
