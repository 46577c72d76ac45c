"""Takes councils from a shared Postgres, beside any number of other processes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ProcrastinateException
from procrastinate.jobs import Status

from bot.runtime.driving import Drivers
from bot.store import outbox

logger = logging.getLogger(__name__)
COUNCILS_AT_ONCE = 500
BEAT_SECONDS = 3
DEAD_AFTER_SECONDS = 15
SWEEP_SECONDS = 3


@asynccontextmanager
async def working(drivers: Drivers) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Take councils as jobs from Postgres while the block runs.

    It yields the sweep, to be run every `SWEEP_SECONDS`, which finds the councils of a worker that
    has died.
    """
    database = drivers.committer.database
    url = database.url.set(drivername="postgresql").render_as_string(hide_password=False)
    app = App(connector=PsycopgConnector(conninfo=url, min_size=1, max_size=3))

    @app.task(name=outbox.TASK)
    async def drive(council: str) -> None:
        await drivers.serve(council)

    async def sweep() -> None:
        """Delete the jobs of dead workers, and queue a new one for each council that lacks one.

        A job is not retried, since a frozen worker that woke would mark that same job as finished.
        """
        for job in await app.job_manager.get_stalled_jobs(
            seconds_since_heartbeat=DEAD_AFTER_SECONDS
        ):
            with suppress(ProcrastinateException):  # Another sweep was quicker.
                await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
        await database.write(outbox.defer_orphans)

    async with app.open_async():
        task = asyncio.create_task(_work(app))
        try:
            yield sweep
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)


async def _work(app: App) -> None:
    """Run Procrastinate's job worker for ever, starting it again whenever it loses the database."""
    while True:
        try:
            await app.run_worker_async(
                concurrency=COUNCILS_AT_ONCE,
                delete_jobs="always",
                install_signal_handlers=False,
                shutdown_graceful_timeout=0,
                update_heartbeat_interval=BEAT_SECONDS,
            )
        except ProcrastinateException as error:
            logger.warning("the worker lost the database: %s", type(error).__name__)
        await asyncio.sleep(BEAT_SECONDS)
