"""Two processes, each with its own memory, commit to one council at the same moment."""

import asyncio
from types import SimpleNamespace

import pytest

from bot.council.model import events as ev
from bot.council.model.commands import Move, Open, Post
from bot.store import councils, log
from testkit.harness import harness
from tests.rules.table import OPERATOR, proposed

AGREE = {"revision": 1, "position": "agree", "reason": ""}


async def one_agreement_short(service, key):
    """A stored room in which A and B are both in mid-turn, and only B has yet to agree."""
    table = proposed(seats=2)
    table.move("B", "post", kind="finding", text="Look.", notify=["A"])
    table.call("A")
    table.call("B")
    council = await service.committer.open(Open(table.council.charter, lock=True), key)

    def store(db):
        log.append(db, council.id, council.seq, table.log[council.seq :], 0)
        councils.update(db, council.id, seq=len(table.log))

    await service.database.write(store)
    return council.id, table.running


@pytest.mark.parametrize("rival", ["proposal", "reply"])
async def test_the_last_agreement_races(bot, variables, rival):
    winners = set()
    async with harness(variables) as other:
        for attempt in range(30):
            id, turns = await one_agreement_short(bot.councils, str(attempt))
            against = {
                "proposal": Move(turns["A"], "propose", {"base": 1, "text": "Use MySQL."}),
                "reply": Post(OPERATOR, "m", "Wait!"),
            }[rival]

            async def commit(service, command, delay, id=id):
                await asyncio.sleep(delay)
                return await service.committer.commit(id, command)

            lead = [-0.2, 0.2, *[0] * 28][attempt]
            _, rivalled = await asyncio.gather(
                commit(bot.councils, Move(turns["B"], "stance", AGREE), lead),
                commit(other.councils, against, -lead),
            )
            stored = [each.event for each in await bot.councils.database.read(log.tail, id)]
            closes = sum(isinstance(event, ev.Closed) for event in stored)
            # Either it closed and the rival was told so, or the rival stands and it is open.
            assert closes == (rivalled.refusal is not None)
            assert closes == isinstance(stored[-1], ev.Closed)
            winners.add(closes)
    assert winners == {0, 1}


@pytest.mark.parametrize("steps", range(4))
async def test_a_server_stops_quietly_however_near_a_scheduled_job_is_to_starting(
    bot, caplog, steps
):
    async with bot.councils.serving.driving(bot.board):
        for _ in range(steps):
            await asyncio.sleep(0)
    for _ in range(10):
        await asyncio.sleep(0)
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


@pytest.mark.parametrize("steps", range(4))
async def test_the_heartbeat_stops_even_if_the_connection_is_lost_at_that_moment(bot, steps):
    async with bot.councils.serving.listening(read_history=None) as catch_up:
        has_written = asyncio.Event()
        write = catch_up.database.write

        async def noting(*arguments):
            await write(*arguments)
            has_written.set()

        catch_up.database = SimpleNamespace(write=noting)
        beating = asyncio.create_task(catch_up.run())
        await has_written.wait()
        await asyncio.sleep(0)
        catch_up.lost()
        for _ in range(steps):
            await asyncio.sleep(0)
        beating.cancel()
        ended, _ = await asyncio.wait([beating], timeout=10)
        beating.cancel()
        assert ended
