"""A server with a damaged council, or with a disk that is nearly full."""

import aiohttp
import sqlalchemy as sa

from bot.runtime import driving
from bot.runtime.serving import catch_up
from bot.store import councils, log
from testkit import scripts
from testkit.installation import id_on
from testkit.servers.slack import until
from tests.damage import damage, nearly_full


async def test_a_damaged_council_is_logged_once_and_stops_no_other(
    bot, models, operator, channel, card, caplog, monkeypatch
):
    monkeypatch.setattr(driving, "RESTART_SECONDS", 0.05)
    monkeypatch.setattr(catch_up, "RETRY_SECONDS", 0.05)
    await bot.at_rest()
    id = id_on(card)
    words = await damage(bot.councils, id)
    await bot.councils.database.write(councils.update, id, pending=True)
    await bot.start()

    for text in ("Anyone there?", "Hello?"):
        await operator.reply(card, text)
    await operator.told(f"The seats did not get that. Council {id} is damaged: {words}")
    models.script = scripts.agreeable
    await operator.click(await bot.convene(operator, channel), "Lock objective")
    await channel.shows("not proof")
    await (await operator.open_home()).shows(id)

    logged = [r.getMessage() for r in caplog.records if getattr(r, "council", "") == id]
    assert len([line for line in logged if line != "call"]) == 1 and words in logged[-1]
    assert (await bot.councils.database.read(councils.get, id)).epoch < 5


async def health(bot):
    async with aiohttp.ClientSession() as session:
        answer = await session.get(f"http://127.0.0.1:{bot.port}/healthz")
        return answer.status, await answer.text()


async def test_no_call_is_paid_for_while_a_response_cannot_be_stored(
    bot, models, operator, channel, card, monkeypatch
):
    monkeypatch.setattr(driving, "RESTART_SECONDS", 0.05)
    models.script, database = scripts.agreeable, bot.councils.database
    models.seen.clear()
    with nearly_full(database) as failures:
        await operator.click(card, "Lock objective")
        await until(lambda: len(failures) > 4)
        assert len(models.seen) <= 3
        status, reason = await health(bot)
        assert status == 503 and "cannot be written" in reason

    await channel.shows("not proof")
    assert await health(bot) == (200, "ok\n")
    owners = sa.select(log.EXCHANGES.c.council).distinct()
    assert await database.read(lambda db: db.scalars(owners).all()) == [id_on(card)]
