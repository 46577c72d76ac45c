"""Workers that share a Postgres."""

import signal

import pytest

from bot.council.model import events as ev
from testkit.faults.crew import Crew
from testkit.faults.seats import Hesitant
from testkit.servers.slack import until


@pytest.fixture
def database_url(postgres_url):
    return postgres_url


async def test_councils_leave_a_dead_or_frozen_worker_and_close_only_with_a_server(stage):
    crew = await Crew(stage).start(councils_each=1)
    _, frozen, _ = crew.workers
    await crew.lose(signal.SIGKILL, signal.SIGSTOP)

    crew.seats.go.set()
    for room in crew.rooms:
        await room.shows("once the bot has caught up")
        assert not (await stage.councils.council(room.id)).outcome

    server = await stage.serve()
    for room in crew.rooms:
        await room.agrees()
        await until(lambda room=room: "End" not in room.card.buttons)
        await until(lambda room=room: len(stage.slack.shared(room.channel)) == 2)
    await server.stop(signal.SIGTERM)
    await crew.workers[2].stop(signal.SIGTERM)

    async def everything():
        return [
            (await stage.log(room), [message.text for message in room.channel.messages])
            for room in crew.rooms
        ]

    before = await everything()
    frozen.send(signal.SIGCONT)
    # Only the woken worker is left to take this, so by then it has done all that it will.
    await (await stage.open()).shows("once the bot has caught up", timeout=60)
    assert await frozen.stop(signal.SIGTERM) == 0
    assert await everything() == before
    for room, (log, _) in zip(crew.rooms, before, strict=True):
        assert sum(isinstance(each.event, ev.Closed) for each in log) == len(room.outcomes) == 1
        assert await stage.verify(room) == []


async def test_nothing_closes_from_the_moment_that_the_server_dies(stage):
    seats = Hesitant(stage.models)
    await stage.start("worker").says("working")
    room = await stage.open()
    await seats.caught()
    await room.shows("Move to Postgres.")
    await stage.operator.reply(room.card, "First.")
    server = await stage.serve()
    await until(lambda: any(message.reactions for message in room.channel.messages))
    await server.stop()
    seats.go.set()
    await room.shows("once the bot has caught up")


async def test_a_new_server_takes_over_from_an_old_one_that_stops(stage):
    seats, old = Hesitant(stage.models), await stage.serve()
    room = await stage.open()
    await seats.caught()
    await stage.serve()
    assert await old.stop(signal.SIGTERM) == 0
    seats.go.set()
    await room.agrees()
    assert await stage.verify(room) == []


async def test_a_worker_is_refused_on_sqlite(stage, sqlite_url):
    worker = stage.start("worker", DATABASE_URL=sqlite_url)
    assert await worker.ended() == 2 and "set DATABASE_URL" in worker.output
