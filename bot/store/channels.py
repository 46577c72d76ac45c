"""What is kept for the builder: each channel's context, last line-up and scope, and unsent
drafts.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.council.refusal import Refused
from bot.store.database import upsert
from bot.store.tables import ChannelRow, ContextRow, DraftRow, LineupRow, table

CHANNELS = table(ChannelRow)
CONTEXTS = table(ContextRow)
LINEUPS = table(LineupRow)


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


DRAFTS = table(DraftRow)
KEPT_DAYS = 7


def add_draft(db: Connection, id: str, body: str) -> bool:
    """False if there is one with this id already, which stays as it is."""
    now = time.time()
    db.execute(DRAFTS.delete().where(DRAFTS.c.at < now - KEPT_DAYS * 86_400))
    insert = upsert(db, DRAFTS).values(id=id, body=body, at=now).on_conflict_do_nothing()
    return db.scalar(insert.returning(DRAFTS.c.id)) is not None


def draft(db: Connection, id: str) -> str:
    body = db.scalar(sa.select(DRAFTS.c.body).where(DRAFTS.c.id == id).with_for_update())
    if body is None:
        raise Refused(f"A draft is kept for {KEPT_DAYS} days. Start a new one with /council.")
    return str(body)


def change_draft(db: Connection, id: str, edit: Callable[[str], str]) -> str:
    body = edit(draft(db, id))
    db.execute(DRAFTS.update().where(DRAFTS.c.id == id).values(body=body, at=time.time()))
    return body


def remove_draft(db: Connection, id: str) -> None:
    db.execute(DRAFTS.delete().where(DRAFTS.c.id == id))
