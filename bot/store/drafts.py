"""What has been typed into builders that have not opened a council yet."""

import time
from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.council.refusal import Refused
from bot.store.database import upsert
from bot.store.tables import DraftRow, table

DRAFTS = table(DraftRow)
KEPT_DAYS = 7


def add(db: Connection, id: str, body: str) -> bool:
    """False if there is one with this id already, which stays as it is."""
    now = time.time()
    db.execute(DRAFTS.delete().where(DRAFTS.c.at < now - KEPT_DAYS * 86_400))
    insert = upsert(db, DRAFTS).values(id=id, body=body, at=now).on_conflict_do_nothing()
    return db.scalar(insert.returning(DRAFTS.c.id)) is not None


def get(db: Connection, id: str) -> str:
    body = db.scalar(sa.select(DRAFTS.c.body).where(DRAFTS.c.id == id).with_for_update())
    if body is None:
        raise Refused(f"A draft is kept for {KEPT_DAYS} days. Start a new one with /council.")
    return str(body)


def change(db: Connection, id: str, edit: Callable[[str], str]) -> str:
    body = edit(get(db, id))
    db.execute(DRAFTS.update().where(DRAFTS.c.id == id).values(body=body, at=time.time()))
    return body


def remove(db: Connection, id: str) -> None:
    db.execute(DRAFTS.delete().where(DRAFTS.c.id == id))
