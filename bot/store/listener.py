"""Whether anyone is listening for operators' replies, as every process can see it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.council.refusal import Refused
from bot.store import councils
from bot.store.database import Database
from bot.store.tables import CouncilRow, ListenerRow, table

LISTENER = table(ListenerRow)
BEAT_SECONDS = 2
STALE_SECONDS = 10
LOCK = 0xC0C1_0002
_LOCK_IS_HELD = sa.text(
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = :lock"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


@contextmanager
def presence(database: Database) -> Iterator[Connection | None]:
    """A server's lock, which goes the moment that it dies: a heartbeat alone would lag."""
    if not database.is_sqlite:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.detach()
            db.execute(sa.select(sa.func.pg_advisory_lock_shared(LOCK)))
            yield db
        return
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(f"{database.url.database}.lock", timeout=1, thread_local=False).acquire()
    except Timeout:
        raise Refused(
            "Another `council serve` is using this SQLite file. Stop it, or move to Postgres."
        ) from None
    with lock:
        yield None


def is_present(db: Connection) -> bool:
    if db.dialect.name == "postgresql":
        return bool(db.scalar(_LOCK_IS_HELD, {"lock": LOCK}))
    from filelock import FileLock, Timeout

    try:
        with FileLock(f"{db.engine.url.database}.lock", timeout=0):
            return False
    except Timeout:
        return True


def period(db: Connection) -> int:
    return int(db.execute(sa.select(LISTENER.c.period)).scalar_one())


def start_period(db: Connection) -> int:
    db.execute(LISTENER.update().values(period=LISTENER.c.period + 1, beat_at=time.time()))
    return period(db)


def beat(db: Connection, alive: bool = True) -> None:
    db.execute(LISTENER.update().values(beat_at=time.time() if alive else 0))


def fall_behind(db: Connection, id: str) -> None:
    """This one council may have missed something. A catch-up that is under way will not count."""
    councils.update(db, id, heard_period=min(0, councils.lock(db, id).heard_period) - 1)


def caught_up(db: Connection, row: CouncilRow, period: int) -> None:
    if councils.lock(db, row.id).heard_period == row.heard_period:
        councils.update(db, row.id, heard_period=period)


def hears(db: Connection, heard_period: int) -> bool:
    """For a council that is caught up as of this period."""
    row = db.execute(LISTENER.select()).one()
    fresh = time.time() - row.beat_at < STALE_SECONDS
    return bool(fresh and row.period == heard_period) and is_present(db)
