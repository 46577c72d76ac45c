"""Opens the database, migrates it, and runs transactions without making the event loop wait.

Whatever can wait, on a network or a lock, or can be long, runs on a thread. SQLite's short
transactions do not: beside a busy loop, a thread spends far longer on winning back the GIL after
each statement than on the statement.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection, Engine
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError, SQLAlchemyError

from bot.council.refusal import Refused
from bot.store.tables import ExchangeRow, table

logger = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
MIGRATIONS = Path(__file__).parent / "migrations"
MIGRATION_LOCK = 0xC0C1_0001
TRIAL_BYTES = 2_000_000  # As much as the largest response.
FIRST_TRIAL_WAIT = 0.5
LONGEST_TRIAL_WAIT = 10
# How the codes begin of the errors that the next write would meet too, whatever it holds.
UNWRITABLE_CODES = (
    "SQLITE_BUSY",
    "SQLITE_CANTOPEN",
    "SQLITE_CORRUPT",
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_NOMEM",
    "SQLITE_NOTADB",
    "SQLITE_PERM",
    "SQLITE_PROTOCOL",
    "SQLITE_READONLY",
    # The rest are Postgres's SQLSTATEs.
    "08",  # The connection failed.
    "25006",  # The database is read-only, as a replica is.
    "42501",  # The privilege is missing, as when a host enforces a quota.
    "53",  # Disk, memory or connections have run out.
    "55P03",  # A lock could not be had in time.
    "57",  # The server is shutting down, or cancelled the statement.
    "58",  # The server's I/O failed.
    "XX",  # The data is corrupt.
)


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parsed(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._writer = ThreadPoolExecutor(1 if self.is_sqlite else 4, "store-write")
        self._reader = ThreadPoolExecutor(2, "store-read")
        # A write has found the database unwritable, and no trial write has succeeded since.
        self.write_failed = False
        self._trying = asyncio.Lock()
        try:
            self.engine = _sqlite(self.url) if self.is_sqlite else _postgres(self.url)
            self._migrate()
            self._no_wait = _no_wait(self.engine) if self.is_sqlite else None
        except ImportError:
            raise Refused(
                "Postgres needs an extra. In Council's checkout: pip install '.[postgres]'"
            ) from None
        except (DBAPIError, OSError) as error:
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            raise Refused(f"The database cannot be opened: {cause}. Check DATABASE_URL.") from None

    async def read(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self.engine.connect() as connection:
                return function(connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._reader, run)

    async def peek(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A read that is short and frequent."""
        if self._no_wait is None:
            return await self.read(function, *args, **kwargs)
        with self._no_wait.begin():
            return function(self._no_wait, *args, **kwargs)

    async def write(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.write_then(lambda db: function(db, *args, **kwargs), lambda _: None)

    async def write_then(self, function: Callable[[Connection], T], then: Callable[[T], None]) -> T:
        """`then` follows the commit at once, even if the caller is cancelled meanwhile."""

        def run(db: Connection | None = None) -> T:
            try:
                result = self._transact(function, db)
            except SQLAlchemyError as error:
                will_wait_for_the_lock = db is not None and _is_busy(error)
                if _is_unwritable(error) and not will_wait_for_the_lock:
                    self.write_failed = True
                raise
            then(result)
            return result

        if self._no_wait is not None:
            try:
                return run(self._no_wait)
            except SQLAlchemyError as error:
                if not _is_busy(error):
                    raise
        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    async def until_writable(self) -> None:
        """If the database was found unwritable, wait until a write as large as a response succeeds.

        A disk that is nearly full takes the small writes that start a call, and not its result.
        """
        if not self.write_failed:
            return
        async with self._trying:
            wait = FIRST_TRIAL_WAIT
            while self.write_failed:
                try:
                    await asyncio.get_running_loop().run_in_executor(self._writer, self._trial)
                except SQLAlchemyError:
                    if wait == FIRST_TRIAL_WAIT:
                        logger.warning("the database cannot be written, so no call will start")
                    await asyncio.sleep(wait)
                    wait = min(wait * 2, LONGEST_TRIAL_WAIT)
            if wait > FIRST_TRIAL_WAIT:
                logger.info("the database can be written again")

    def _trial(self) -> None:
        """Random, so that it cannot be compressed, and committed, so that it reaches the disk."""
        exchanges = table(ExchangeRow)
        body = secrets.token_urlsafe(TRIAL_BYTES * 3 // 4)
        row = {"council": "", "conversation": secrets.token_hex(8), "seq": 0, "body": body}
        remove = exchanges.delete().where(exchanges.c.council == "")
        # First too, or a trial that could not be removed would add to the last.
        for statement in (remove, exchanges.insert().values(row), remove):
            self._transact(partial(Connection.execute, statement=statement))
        self.write_failed = False

    def close(self) -> None:
        self._writer.shutdown()
        self._reader.shutdown()
        if self._no_wait is not None:
            self._no_wait.close()
        self.engine.dispose()

    def _transact(self, function: Callable[[Connection], T], db: Connection | None = None) -> T:
        with self.engine.connect() if db is None else nullcontext(db) as db, db.begin():
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            return function(db)

    def _migrate(self) -> None:
        known = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("0*.py"))
        with self.engine.connect() as db:
            stamped = sa.inspect(db).has_table("alembic_version")
            version = stamped and db.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if version and version not in known:
            raise Refused("A newer version of Council wrote this database. Upgrade to open it.")
        if version != known[-1]:
            self._transact(_upgrade)


def _code(error: SQLAlchemyError) -> str:
    """Return SQLite's name for the error or Postgres's SQLSTATE, or nothing if it has neither."""
    original = getattr(error, "orig", None)
    return getattr(original, "sqlite_errorname", None) or getattr(original, "sqlstate", None) or ""


def _is_busy(error: SQLAlchemyError) -> bool:
    """Another process holds SQLite's lock."""
    return _code(error).startswith("SQLITE_BUSY")


def _is_unwritable(error: SQLAlchemyError) -> bool:
    """Tell a database that takes no writes from one that refused only this transaction.

    A duplicate key, a bad value or a deadlock says nothing about the next write. The exception's
    class cannot decide it: `OperationalError` covers a full disk and a deadlock alike.
    """
    if code := _code(error):
        return code.startswith(UNWRITABLE_CODES)
    return isinstance(error, OperationalError)  # A connection that is lost or refused has no code.


def _upgrade(db: Connection) -> None:
    from alembic import command, config  # Slow to import, and seldom needed.

    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")


def _parsed(written: str) -> sa.URL:
    wrong = Refused("DATABASE_URL must be sqlite:///a/file.db or postgresql://user@host/database.")
    try:
        url = sa.make_url(written)
    except (ArgumentError, ValueError):
        raise wrong from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise wrong
    return url


def _sqlite(url: sa.URL) -> Engine:
    path = Path(url.database or "")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    options = {"timeout": 30, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=options, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")

    return engine


def _no_wait(engine: Engine) -> Connection:
    """The event loop's own connection, which fails where another would wait for a lock."""
    db = engine.connect()
    db.exec_driver_sql("PRAGMA busy_timeout=0")
    db.commit()
    return db


def _postgres(url: sa.URL) -> Engine:
    options = {"connect_timeout": 10}
    engine = sa.create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # A process frozen in mid-transaction must not keep its councils locked.
        connection.execute("SET idle_in_transaction_session_timeout = '10s'")
        connection.commit()

    return engine


def upsert(db: Connection, table: sa.Table) -> Any:
    """An insert with `on_conflict_…`, which each dialect spells the same but defines apart."""
    if db.dialect.name == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)
