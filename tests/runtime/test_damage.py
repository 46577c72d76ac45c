"""A damaged event costs its own council, and no other."""

import asyncio
import time

import pytest

from bot.council.model.charter import Address
from bot.council.model.commands import Post
from bot.council.refusal import Refused
from bot.runtime.serving import reminders, retention
from bot.store import councils
from testkit import scripts
from testkit.harness import OPERATOR, harness, until
from testkit.servers.models import Wait
from tests.damage import WAYS, damage


def thread(ts):
    return Address(front="slack", kind="thread", channel="C1", thread=ts)


async def test_each_kind_of_damage_is_named_and_can_be_deleted(bot):
    service = bot.councils
    for way in WAYS.values():
        id = (await bot.open()).id
        await service.submit(id, Post(OPERATOR, "m", "One more event."))
        words = await damage(service, id, way)
        for asked in (service.council(id), service.submit(id, Post(OPERATOR, "n", "Hello?"))):
            with pytest.raises(Refused, match=f"{id} is damaged: .*{words}.*council delete {id}"):
                await asked
        assert words in " ".join(await service.verify(id)).lower()
        await service.delete(id)
    assert await service.index.search() == []


async def test_reminders_and_retention_pass_it_by(bot, models):
    models.script = scripts.agreeable
    sound, broken = [await bot.ask(lock=False, address=thread(ts)) for ts in ("1.0", "2.0")]
    old = await bot.ask()
    for council in (broken, old):
        await damage(bot.councils, council.id)
    backdate = councils.COUNCILS.update().values(told_at=time.time() - 5 * 3600, changed_at=0)
    await bot.councils.database.write(lambda db: db.execute(backdate))
    await reminders.send_due(bot.councils.committer, bot.board)
    assert [message.council for _, message in bot.board.told] == [sound.id]
    await retention.delete_old(bot.councils.committer, days=1)
    assert {row.id for row in await bot.councils.index.search()} == {sound.id, broken.id}


async def test_damage_to_a_running_council_does_not_blind_the_other_drivers(bot, variables, models):
    models.script = lambda seen: [Wait(asyncio.Event())]
    broken, sound = await bot.open(), await bot.open()
    drives = [asyncio.create_task(bot.drivers.drive(each.id)) for each in (broken, sound)]
    await until(lambda: len(models.seen) == 6)
    async with harness(variables) as other:

        def claim_an_event_that_is_not_there(db):
            seq = councils.get(db, broken.id).seq
            councils.update(db, broken.id, seq=seq + 1)

        await other.councils.database.write(claim_an_event_that_is_not_there)
        await other.councils.submit(sound.id, Post(OPERATOR, "m", "From elsewhere."))
        await until(lambda: "m" in bot.councils.latest(sound).messages and drives[0].done())
    drives[1].cancel()
    await asyncio.gather(*drives, return_exceptions=True)
