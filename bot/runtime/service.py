"""Keeps Slack's councils driven, for as long as a server or a worker runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.catalogue import Catalogue
from bot.runtime.desk import Desk
from bot.runtime.drivers import Drivers
from bot.runtime.place import Place


@asynccontextmanager
async def driving(desk: Desk, place: Place) -> AsyncIterator[None]:
    settings = desk.settings
    for scope in {"default", *settings.file.scopes}:
        await desk.models.warm(Catalogue(settings, scope).offered())
    async with Drivers(desk.ledger, desk.models, place, adopts=True).running():
        yield
