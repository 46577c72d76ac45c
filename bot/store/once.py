"""Things that must happen at most once, however many processes try."""

import time

from sqlalchemy import Connection, select

from bot.store.database import upsert
from bot.store.tables import OnceRow, table

ONCE = table(OnceRow)


def claim(db: Connection, key: str, council: str = "") -> bool:
    """True for the first caller only. A council's claims are deleted with it."""
    insert = upsert(db, ONCE).values(key=key, council=council, at=time.time())
    return db.scalar(insert.on_conflict_do_nothing().returning(ONCE.c.key)) is not None


def is_claimed(db: Connection, key: str) -> bool:
    return db.scalar(select(ONCE.c.key).where(ONCE.c.key == key)) is not None


def give_back(db: Connection, key: str) -> None:
    """For a claimant who knows that it did not happen."""
    db.execute(ONCE.delete().where(ONCE.c.key == key))
