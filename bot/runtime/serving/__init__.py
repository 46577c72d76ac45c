"""Keeps councils going for as long as a process runs: drivers, reminders and catching up."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial

from sqlalchemy.exc import SQLAlchemyError

from bot.config.catalogue import Catalogue
from bot.runtime.commit import Committer
from bot.runtime.driving import Drivers
from bot.runtime.place import Place
from bot.runtime.serving import reminders, retention
from bot.runtime.serving.catch_up import CatchUp, ReadHistory
from bot.seats.models import Models
from bot.store import listener

logger = logging.getLogger(__name__)
HEALTH_SECONDS = 5
# Set by Heroku, Render, Cloud Run, Fly, Railway, ECS and Kubernetes.
TEMPORARY_DISK = (
    "DYNO",
    "RENDER",
    "K_SERVICE",
    "FLY_APP_NAME",
    "RAILWAY_ENVIRONMENT",
    "ECS_CONTAINER_METADATA_URI_V4",
    "KUBERNETES_SERVICE_HOST",
)


class Serving:
    def __init__(self, committer: Committer, models: Models) -> None:
        self._committer, self._models = committer, models
        self._database, self._settings = committer.database, committer.settings

    @property
    def takes_workers(self) -> bool:
        return not self._database.is_sqlite

    def database_name(self) -> str:
        """For people, and so without its password."""
        url = self._database.url
        if self._database.is_sqlite:
            return f"SQLite, in {url.database}"
        return f"PostgreSQL on {url.host or 'this host'}, {url.database}"

    def disk_warning(self) -> str:
        sign = next((name for name in TEMPORARY_DISK if name in self._settings.variables), None)
        if not sign or not self._database.is_sqlite:
            return ""
        return (
            f"{sign} is set, so this disk is probably temporary, and a restart would lose every "
            "council. Set DATABASE_URL to Postgres, or keep the SQLite file on a lasting volume."
        )

    async def problem(self) -> str:
        """Why councils cannot go on in this process, or nothing."""
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                await self._database.read(listener.period)
        except (SQLAlchemyError, TimeoutError):
            return "The database does not answer."
        if self._database.write_failed:
            return "The database cannot be written. Is its disk full?"
        return ""

    async def has_a_server(self) -> bool:
        return await self._database.read(listener.is_present)

    def drivers(self, place: Place) -> Drivers:
        """For a front that drives its own councils, and no others."""
        return Drivers(self._committer, self._models, place, adopts=False)

    @asynccontextmanager
    async def listening(self, read_history: ReadHistory) -> AsyncIterator[CatchUp]:
        """Make this process known as one that hears operators. Call `run` on what it yields."""
        # A server that was killed has left a fresh heartbeat, which must not pass for ours.
        await self._database.write(listener.beat, False)
        with listener.presence(self._database) as presence:
            yield CatchUp(self._committer, read_history, presence)

    @asynccontextmanager
    async def driving(self, place: Place) -> AsyncIterator[None]:
        """For a server or a worker: drive every council that waits for one."""
        from apscheduler.schedulers.asyncio import AsyncIOScheduler  # No other command needs it.

        settings, committer = self._settings, self._committer
        if warning := self.disk_warning():
            logger.warning(warning)
        for scope in {"default", *settings.file.scopes}:
            await self._models.warm(Catalogue(settings, scope).offered())
        gc.freeze()  # What is loaded by now stays, so no collection need look at it.
        drivers = Drivers(committer, self._models, place, adopts=not self.takes_workers)
        # What is due is read from our tables each time, so the scheduler has nothing to remember.
        scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        every = partial(scheduler.add_job, _until_stopped, "interval")
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(drivers.running())
            retrying = asyncio.create_task(self._retry_writing())
            stack.callback(retrying.cancel)
            if self.takes_workers:
                from bot.runtime.serving import workers

                sweep = await stack.enter_async_context(workers.working(drivers))
                every([sweep], seconds=workers.SWEEP_SECONDS)
            now_and_every = partial(every, next_run_time=datetime.now(UTC))
            now_and_every([partial(reminders.send_due, committer, place)], minutes=1)
            now_and_every([partial(reminders.ask_for_reviews, committer, place)], minutes=1)
            now_and_every([partial(reminders.warn_of_spending, committer, place)], minutes=1)
            if days := settings.file.council.retention_days:
                now_and_every([partial(retention.delete_old, committer, days)], hours=1)
            scheduler.start()
            stack.callback(scheduler.shutdown, wait=False)
            yield

    async def _retry_writing(self) -> None:
        """So that a server with no council at work gets well again too."""
        while True:
            await self._database.until_writable()
            await asyncio.sleep(1)


async def _until_stopped(job: Callable[[], Awaitable[None]]) -> None:
    """The scheduler cancels its jobs when it stops, and would log that as their failure."""
    with suppress(asyncio.CancelledError):
        await job()
