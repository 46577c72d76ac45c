"""Deletes councils that have expired, and erases what any deletion leaves in SQLite's files.

SQLite only marks deleted rows as free. Their words stay in the search index, in the file's free
pages and in the write-ahead log until those are rewritten, which is done here so that "deleted" is
true.
"""

import asyncio
import logging
import time

from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from bot.runtime.commit import Committer
from bot.store import councils, decisions, search
from bot.store.database import Database

logger = logging.getLogger(__name__)


async def delete_old(committer: Committer, days: int) -> None:
    """Delete every council that has been over for more than so many days, and erase its words."""
    expired = await committer.database.read(councils.over_since, time.time() - days * 86_400)
    for id in expired:
        try:
            await committer.database.write(decisions.delete_with_council, id)
        except councils.NoSuchCouncil:  # Another process was quicker.
            continue
        committer.forget(id)
        logger.info("deleted after %s days", days, extra={"council": id})
    if expired and (reason := await erase_deleted(committer.database)):
        logger.warning("deleted words stay in the file until the next deletion: %s", reason)


async def erase_deleted(database: Database) -> str:
    """Erase the words of every council deleted so far, and return why not if that failed.

    It rewrites the whole database, so it runs on a thread, once for a batch of deletions.
    Postgres reclaims deleted rows by its own vacuum.
    """
    if not database.is_sqlite:
        return ""
    return await asyncio.to_thread(_rewrite_sqlite, database.engine)


def _rewrite_sqlite(engine: Engine) -> str:
    """Clear deleted words from the search index, the file's free space and the write-ahead log.

    `PRAGMA secure_delete` would not do: it misses the space that was freed while it was off.
    """
    try:
        with engine.connect() as db:
            search.drop_removed(db)
            db.exec_driver_sql("VACUUM")
            is_busy = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    except OperationalError as error:
        return str(error.orig)
    return "another program is using the database" if is_busy else ""
