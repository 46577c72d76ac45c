"""A real server that is killed, doubled, or worked on from a terminal."""

import asyncio
import signal

import aiohttp
import psycopg
import pytest
from sqlalchemy import make_url

from bot.council.model import events as ev
from testkit import scripts
from testkit.faults.seats import Hesitant
from testkit.installation import free_port, never_agreeing
from testkit.servers import postgres
from testkit.servers.models import Fail, Wait
from testkit.servers.slack import BOT, until

HELD = "once the bot has caught up"


class TestOnEitherDatabase:
    @pytest.fixture(params=["sqlite", "postgres"])
    def database_url(self, request):
        return request.getfixturevalue(f"{request.param}_url")

    async def test_a_server_alone_resumes_after_sigterm(self, stage):
        seats, server = Hesitant(stage.models), await stage.serve()
        room = await stage.open()
        await seats.caught()
        assert await server.stop(signal.SIGTERM) == 0
        assert not (await stage.councils.council(room.id)).running
        seats.go.set()
        await stage.serve()
        await room.agrees()
        assert [len(room.channel.saying(f"Opening of {seat}.")) for seat in "ABC"] == [1, 1, 1]
        assert await stage.verify(room) == []


async def test_a_killed_servers_heartbeat_lets_nothing_close_unheard(stage):
    seats, server = Hesitant(stage.models), await stage.serve()
    room = await stage.open()
    await seats.caught()
    await room.shows("Move to Postgres.")
    await server.stop()
    await stage.operator.reply(room.card, "Not before March.")
    seats.go.set()
    connecting = stage.slack.stall("apps.connections.open")
    reading = stage.slack.stall("conversations.replies")
    stage.start("serve")
    await room.shows(HELD)
    connecting.set()
    await until(lambda: stage.slack.called("conversations.replies"))
    assert not (await stage.councils.council(room.id)).outcome
    reading.set()
    await room.agrees()
    assert {scripts.label(s) for s in stage.models.seen if "March" in s.text} == set("ABC")


async def test_turns_in_flight_at_the_last_of_the_budget_are_given_back(stage):
    stage.models.script = lambda seen: [Wait(60)]
    server, room = await stage.serve(), await stage.open(max_turns=3)
    await until(lambda: len(stage.models.seen) == 3)
    await server.stop()
    stage.models.script = scripts.agreeable
    await stage.serve()
    await until(lambda: room.shown and room.shown[-1].pings)
    assert "It has used its 3 turns" in room.shown[-1].text
    assert len(room.channel.saying("Opening of")) == 3
    await stage.operator.click(room.shown[-1], "Add budget")
    await stage.operator.submit()
    await room.agrees()


async def test_a_reply_to_a_card_that_was_never_confirmed_is_heard(stage):
    stage.models.script = never_agreeing
    stage.slack.fail("chat.postMessage", "lose")
    stage.slack.stall("conversations.history")
    server, room = await stage.serve(), await stage.open()
    await until(lambda: stage.slack.called("conversations.history"))
    await server.stop()
    reply = await stage.operator.reply(room.card, "Early.")
    await stage.serve()
    await until(lambda: reply.reactions)
    assert len(room.channel.saying(f"Council {room.id} ·")) == 1


async def test_a_second_server_on_one_sqlite_file_is_refused(stage):
    await stage.serve()
    second = stage.start("serve")
    assert await second.ended() == 2
    assert second.output.startswith("Another `council serve` is using this SQLite file.")
    await (await stage.open()).agrees()


async def test_terminal_commands_work_beside_a_server(stage):
    seats, _ = Hesitant(stage.models), await stage.serve()
    room = await stage.open(budget="deep")
    await seats.caught()
    replies = [stage.start("reply", room.id, f"Remark {n}.") for n in range(3)]
    others = [stage.start("list"), stage.start("verify", room.id)]
    assert [await each.ended() for each in replies + others] == [0] * 5
    seats.go.set()
    assert await stage.start("ask", "Mine?", "--yes").ended() == 0
    await room.agrees()
    log = [each.event for each in await stage.log(room)]
    assert sum(isinstance(e, ev.Said) and e.entry.kind == "reply" for e in log) == 3
    assert not any(isinstance(e, ev.TurnEnded) and e.how == "lost" for e in log)
    assert len(stage.slack.channels) == 1 and not room.channel.saying("Mine?")


async def test_a_council_resumed_from_the_terminal_catches_up_before_it_closes(stage):
    seats, _ = Hesitant(stage.models), await stage.serve()
    room = await stage.open()
    await seats.caught()
    await room.shows("Move to Postgres.")
    await stage.slack.remove_bot(room.channel)
    await stage.operator.reply(room.card, "Not before March.")
    await stage.operator.told("/invite @Council")
    seats.go.set()
    async with asyncio.timeout(20):
        while not (await stage.councils.council(room.id)).held:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    room.channel.members.add(BOT)
    assert await stage.start("resume", room.id).ended() == 0
    await room.agrees()
    assert {scripts.label(s) for s in stage.models.seen if "March" in s.text} == set("ABC")


async def test_the_log_has_ids_and_neither_words_nor_keys(stage):
    def script(seen):
        if scripts.label(seen) == "C":
            return [Fail(400, message=f"Bad key {stage.models.key} for: {seen.last}")]
        return scripts.agreeable(seen)

    stage.models.script = script
    stage.slack.fail("chat.postMessage", "invalid_blocks")
    server, room = await stage.serve(), await stage.open("Shall we buy Initech?")
    await stage.operator.click(await stage.operator.told("invalid_blocks"), "Resume")
    await room.shows("A seat failed")
    await stage.operator.reply(room.card, "Offer nine million.")
    await until(lambda: any("nine million" in seen.text for seen in stage.models.seen))
    await server.stop(signal.SIGTERM)
    started = {n for n, e in enumerate(await stage.log(room), 1) if type(e.event) is ev.TurnStarted}
    calls = [line for line in server.lines if line["message"] in ("call", "turn failed: final")]
    assert calls and all(line["council"] == room.id and line["turn"] in started for line in calls)
    assert any(line.get("error") == "Rejected" for line in server.lines)
    keys = [stage.models.key, *(v for k, v in stage.slack.env.items() if k != "SLACK_API_URL")]
    for private in ("Initech", "nine million", "Opening of", *keys):
        assert private not in server.output


async def test_a_temporary_disk_is_warned_of(stage):
    warned = await stage.serve(DYNO="web.1")
    await warned.stop()
    assert "DYNO is set" in warned.lines[0]["message"] and "Postgres" in warned.output
    assert "temporary" not in (await stage.serve()).output


class TestOnPostgres:
    @pytest.fixture
    def database_url(self, postgres_url):
        return postgres_url

    async def test_health_fails_with_the_database_and_work_goes_on_after(self, stage, database_url):
        port, name = free_port(), make_url(database_url).database
        seats, server = Hesitant(stage.models), await stage.serve(PORT=str(port), DYNO="web.1")
        room = await stage.open()
        await seats.caught()

        async def health():
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/healthz") as answer:
                return answer.status, await answer.text()

        assert await health() == (200, "ok\n") and "temporary" not in server.output
        with psycopg.connect(postgres.SERVER, autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
            admin.execute(cut, [name])
            assert await health() == (503, "The database does not answer.\n")
            seats.go.set()
            await server.says("the heartbeat failed")
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        await room.agrees(timeout=90)
        assert await health() == (200, "ok\n")
        assert await stage.verify(room) == []
