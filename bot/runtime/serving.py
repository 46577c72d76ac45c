"""Keeps Slack's councils driven, for as long as a server or a worker runs."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.config.catalogue import Catalogue
from bot.runtime import reminders, retention
from bot.runtime.councils import Councils
from bot.runtime.drivers import Drivers
from bot.runtime.place import Place

logger = logging.getLogger(__name__)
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


def disk_warning(councils: Councils) -> str:
    sign = next((name for name in TEMPORARY_DISK if name in councils.settings.variables), None)
    if not sign or not councils.database.is_sqlite:
        return ""
    return (
        f"{sign} is set, so this disk is probably temporary, and a restart would lose every "
        "council. Set DATABASE_URL to Postgres, or keep the SQLite file on a lasting volume."
    )


async def _until_stopped(job: Callable[[], Awaitable[None]]) -> None:
    """The scheduler cancels its jobs when it stops, and would log that as their failure."""
    with suppress(asyncio.CancelledError):
        await job()


@asynccontextmanager
async def driving(councils: Councils, place: Place) -> AsyncIterator[None]:
    settings, alone = councils.settings, councils.database.is_sqlite
    if warning := disk_warning(councils):
        logger.warning(warning)
    for scope in {"default", *settings.file.scopes}:
        await councils.models.warm(Catalogue(settings, scope).offered())
    gc.freeze()  # What is loaded by now stays, so no collection need look at it.
    drivers = Drivers(councils.committer, councils.models, place, adopts=alone)
    # What is due is read from our tables each time, so the scheduler has nothing to remember.
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(drivers.running())
        if not alone:
            from bot.runtime import workers

            sweep = await stack.enter_async_context(workers.working(drivers))
            scheduler.add_job(_until_stopped, "interval", [sweep], seconds=workers.SWEEP_SECONDS)
        every = partial(
            scheduler.add_job, _until_stopped, "interval", next_run_time=datetime.now(UTC)
        )
        every([partial(reminders.send_due, councils.committer, place)], minutes=1)
        if days := settings.file.council.retention_days:
            every([partial(retention.delete_old, councils.committer, days)], hours=1)
        scheduler.start()
        stack.callback(scheduler.shutdown, wait=False)
        yield
