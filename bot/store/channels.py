"""The channels that the bot has made. Each keeps the scope that it was opened from."""

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.store.tables import ChannelRow, table

CHANNELS = table(ChannelRow)


def add(db: Connection, id: str, scope: str) -> None:
    db.execute(CHANNELS.insert().values(id=id, scope=scope))


def scope(db: Connection, id: str) -> str | None:
    kept: str | None = db.scalar(sa.select(CHANNELS.c.scope).where(CHANNELS.c.id == id))
    return kept
