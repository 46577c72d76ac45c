"""After a failed write, no call is paid for until a large write has succeeded."""

import asyncio

import pytest
import sqlalchemy as sa

from bot.council.commands import Post
from bot.store import log
from tests import scripts
from tests.damage import nearly_full
from tests.runtime.harness import OPERATOR, until
from tests.servers.models import Wait


async def test_a_running_driver_starts_no_call_until_the_trial_succeeds(bot, models):
    def one_is_slow(seen):
        return [Wait(30)] if scripts.label(seen) == "A" else [scripts.finding("Mine.")]

    models.script, database = one_is_slow, bot.councils.database
    council = await bot.open("opus,gpt")
    driving = asyncio.create_task(bot.drivers.drive(council.id))
    await until(lambda: len(models.seen) == 2 and len(bot.councils.latest(council).running) == 1)

    with nearly_full(database) as failures:
        with pytest.raises(sa.exc.DBAPIError):
            await database.write(log.add_exchange, "other", "A", 1, "A response.")
        await bot.councils.submit(council.id, Post(OPERATOR, "m", "Go on."))
        await until(lambda: len(failures) > 2)
        assert len(models.seen) == 2 and await bot.councils.serving.problem()
    await until(lambda: len(models.seen) == 3)
    assert await bot.councils.serving.problem() == ""
    driving.cancel()
    await asyncio.gather(driving, return_exceptions=True)
