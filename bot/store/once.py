"""Things that must happen at most once, however many processes try, and timers for them."""

import time

from sqlalchemy import Connection, select

from bot.store.councils import OPEN
from bot.store.database import upsert
from bot.store.tables import CouncilRow, OnceRow, table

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


def set_timer(db: Connection, name: str, council: str, at: float) -> None:
    """Store the moment at which something is due for a council. The first such moment stands."""
    insert = upsert(db, ONCE).values(key=_timer_key(name, council), council=council, at=at)
    db.execute(insert.on_conflict_do_nothing())


def timer(db: Connection, name: str, council: str) -> float | None:
    """Return the moment at which a council's timer is due, or None if it has none."""
    at: float | None = db.scalar(select(ONCE.c.at).where(ONCE.c.key == _timer_key(name, council)))
    return at


def timers_due(db: Connection, name: str, now: float) -> list[str]:
    """Return the open councils whose timers of this name are due, each found by its key."""
    councils = table(CouncilRow)
    its_timer = ONCE.c.key == _timer_key(name, "") + councils.c.id
    query = select(councils.c.id).join(ONCE, its_timer)
    return list(db.scalars(query.where(councils.c.status.in_(OPEN), ONCE.c.at <= now)))


def drop_timer(db: Connection, name: str, council: str) -> None:
    give_back(db, _timer_key(name, council))


def _timer_key(name: str, council: str) -> str:
    return f"timer:{name}:{council}"
