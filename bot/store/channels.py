"""What is kept of a channel: its context, its last line-up and, if the bot made it, its scope."""

from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.store.database import upsert
from bot.store.tables import ChannelRow, ContextRow, LineupRow, table

CHANNELS, CONTEXTS, LINEUPS = table(ChannelRow), table(ContextRow), table(LineupRow)


class ChannelNote(NamedTuple):
    text: str = ""
    by: str = ""  # A name.
    version: int = 0  # 0: it was never set.


def add(db: Connection, id: str, scope: str) -> None:
    db.execute(CHANNELS.insert().values(id=id, scope=scope))


def scope(db: Connection, id: str) -> str | None:
    kept: str | None = db.scalar(sa.select(CHANNELS.c.scope).where(CHANNELS.c.id == id))
    return kept


def context(db: Connection, channel: str) -> ChannelNote:
    columns = (CONTEXTS.c[name] for name in ChannelNote._fields)
    row = db.execute(sa.select(*columns).where(CONTEXTS.c.channel == channel)).first()
    return ChannelNote(*row) if row else ChannelNote()


def set_context(db: Connection, channel: str, new: ChannelNote) -> bool:
    """False unless it follows the version that is stored, which then stays."""
    if new.version == 1:
        write = upsert(db, CONTEXTS).values(channel=channel, **new._asdict())
        write = write.on_conflict_do_nothing()
    else:
        follows = CONTEXTS.c.channel == channel, CONTEXTS.c.version == new.version - 1
        write = CONTEXTS.update().where(*follows).values(new._asdict())
    return db.scalar(write.returning(CONTEXTS.c.channel)) is not None


def lineup(db: Connection, channel: str) -> str | None:
    body: str | None = db.scalar(sa.select(LINEUPS.c.body).where(LINEUPS.c.channel == channel))
    return body


def set_lineup(db: Connection, channel: str, body: str) -> None:
    insert = upsert(db, LINEUPS).values(channel=channel, body=body)
    db.execute(insert.on_conflict_do_update(index_elements=["channel"], set_={"body": body}))
