"""On Postgres, a council with work for a server has one Procrastinate job, to place its driver.

Jobs take neither `lock` nor `queueing_lock`: a conflict would abort our own transaction.
"""

from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.store import councils

if TYPE_CHECKING:
    from procrastinate.manager import JobManager

TASK = "drive"
SWEEP_LOCK = 0xC0C1_0003
_HAS_NO_JOB = sa.text(
    "NOT EXISTS (SELECT FROM procrastinate_jobs"
    " WHERE status IN ('todo', 'doing') AND args ->> 'council' = councils.id)"
)
_ORPHANS = sa.select(councils.c.id).where(councils.c.pending, councils.IS_SERVED, _HAS_NO_JOB)


@cache
def _manager() -> "JobManager":
    from procrastinate import SyncPsycopgConnector
    from procrastinate.manager import JobManager

    return JobManager(SyncPsycopgConnector())


def defer(db: Connection, id: str) -> None:
    """As part of the caller's transaction. SQLite's one server needs no job."""
    if db.dialect.name == "postgresql":
        from procrastinate.jobs import Job

        job = Job(
            queue="default",
            lock=None,
            queueing_lock=None,
            task_name=TASK,
            task_kwargs={"council": id},
        )
        _manager().defer_job(job, connection=db.connection.driver_connection)


def defer_orphans(db: Connection) -> None:
    """For councils whose job has failed, or went with its worker."""
    db.execute(sa.select(sa.func.pg_advisory_xact_lock(SWEEP_LOCK)))
    for id in db.scalars(_ORPHANS).all():
        defer(db, id)
