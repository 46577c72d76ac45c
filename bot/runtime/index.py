"""Finds councils by their rows. It imports none of the rules, so `council list` starts at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from operator import attrgetter
from typing import NamedTuple

from bot.config.settings import Settings
from bot.council.charter import Address
from bot.store import councils
from bot.store.database import Database


class Summary(NamedTuple):
    """What is known of a council without reading its log."""

    id: str
    protocol: str
    title: str
    status: str
    waiting_for: str | None
    answer: str
    front: str
    aside: bool
    place: str  # `Address.kind`
    channel: str
    thread: str  # Also a card's own, once it is posted.
    card: str
    opened_at: float
    seq: int
    pending: bool  # Its driver has work left, if only to post.

    @property
    def is_open(self) -> bool:
        return self.status in councils.OPEN

    @property
    def address(self) -> Address:
        where = {"kind": self.place, "channel": self.channel, "thread": self.thread}
        return Address.model_validate({"front": self.front, "aside": self.aside, **where})


_COLUMNS = attrgetter(*Summary._fields)


def summary(row: object) -> Summary:
    return Summary(*_COLUMNS(row))


class Index:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, id: str) -> Summary:
        return summary(await self._database.read(councils.get, id.strip().lower()))

    async def find(self, id: str) -> Summary | None:
        row = await self._database.read(councils.first, councils.c.id == id)
        return summary(row) if row else None

    async def opened_by(self, request_key: str) -> Summary | None:
        row = await self._database.read(councils.by_request, request_key)
        return summary(row) if row else None

    async def at(self, channel: str, thread: str) -> Summary | None:
        """The council that a reply in this thread belongs to. With no thread: in the channel."""
        row = await self._database.peek(councils.at, channel, thread)
        return summary(row) if row else None

    async def search(
        self,
        words: str = "",
        *,
        operator: str | None = None,
        channel: str | None = None,
        over: bool | None = None,
        limit: int | None = None,
    ) -> list[Summary]:
        """Councils whose question or answer has every word, the newest first."""
        rows = await self._database.read(councils.search, words, operator, channel, over, limit)
        return [summary(row) for row in rows]


@contextmanager
def alone(settings: Settings) -> Iterator[Index]:
    """For a command that needs no other part of `Councils`."""
    with closing(Database(settings.database_url)) as database:
        yield Index(database)
