"""Deadlines and the wait for a slow opening. The tests move the clock, and never wait for it."""

import asyncio
import math

import pytest

from bot.council.model.charter import Address
from bot.council.model.commands import Act
from bot.council.refusal import Refused
from bot.runtime import deadlines
from bot.runtime.driving import driver
from testkit import scripts
from testkit.harness import OPERATOR, closing, harness, until
from testkit.installation import never_agreeing
from testkit.servers.models import Wait
from tests.runtime.conftest import on_sqlite

HOUR = 3_600
HERE = Address(front="slack", kind="card", channel="C1", aside=True)


@pytest.fixture
def clock(monkeypatch):
    """Holds the time by which deadlines are judged, which the driver looks at often."""
    now = [1_000_000.0]
    monkeypatch.setattr(deadlines, "now", lambda: now[0])
    monkeypatch.setattr(driver, "CLOCK_SECONDS", 0.01)
    return now


def with_c_hung(seen):
    return [Wait(asyncio.Event())] if scripts.label(seen) == "C" else scripts.agreeable(seen)


async def backed_by_two(bot, council):
    def stances():
        revision = bot.councils.latest(council).revision
        return revision and len(revision.stances) == 2

    await until(stances)


async def test_with_a_seat_hung_half_the_deadline_brings_the_draft_and_the_rest_ends_it(
    bot, models, clock, monkeypatch
):
    monkeypatch.setattr(driver, "LEAST_SECONDS", HOUR)
    models.script = with_c_hung
    council = await bot.open(deadline=HOUR, address=HERE)
    running = asyncio.create_task(bot.run(council))
    await until(lambda: len(bot.councils.latest(council).rules.opened_seats) == 2)
    clock[0] += HOUR / 2
    await backed_by_two(bot, council)
    assert not bot.councils.latest(council).outcome
    clock[0] += HOUR / 2
    council = await running
    assert closing(council).startswith(
        "Not agreed: 2 of 3 seats back this, and C had not answered\nMove to Postgres."
    )

    await bot.councils.decisions.decide(council, OPERATOR, "adopted")
    assert "the seats had not agreed" in await bot.councils.export(council.id, "adr")
    models.script = scripts.agreeable
    await bot.ask("opus,gpt", address=HERE)
    assert "Adopted, though it was not agreed: Move to Postgres." in models.seen[-1].text
    await bot.run(await bot.councils.open_follow_up(council.id, OPERATOR, {}, lock=True))
    assert not any("deadline" in f"{seen.system}{seen.text}".lower() for seen in models.seen)


async def test_with_a_seat_hung_and_no_deadline_answer_now_gives_the_draft(
    bot, models, monkeypatch
):
    monkeypatch.setattr(driver, "LEAST_SECONDS", 0)
    monkeypatch.setattr(driver, "UNKNOWN_TURN_SECONDS", HOUR)
    # Only the wait for the opening is short, so that no second drafter is ever asked.
    timed = driver.engine.awaited
    monkeypatch.setattr(
        driver.engine, "awaited", lambda c: timed(c) if not c.rules.drafting.asked_at else 0
    )
    models.script = with_c_hung
    council = await bot.open()
    running = asyncio.create_task(bot.run(council))
    await backed_by_two(bot, council)
    await bot.councils.submit(council.id, Act(OPERATOR, "answer_now"))
    council = await running
    assert council.outcome.leading.backed_by == ("opus", "gpt")
    await bot.councils.decisions.decide(council, OPERATOR, "adopted")
    assert (await bot.councils.decisions.of(council)).not_agreed


@pytest.mark.parametrize("finder", ["schedule", "front", "driver"])
async def test_it_counts_from_the_lock_and_ends_an_idle_council_after_a_restart(
    variables, config, models, clock, finder
):
    models.script = never_agreeing
    async with harness(variables) as bot:
        council = await bot.ask("opus,gpt", deadline=HOUR, lock=False)
        clock[0] += 5 * HOUR
        await bot.act(council, "lock")
        clock[0] += HOUR - 1
        await bot.councils.serving.end_overdue()
        assert not (await bot.councils.council(council.id)).outcome
    clock[0] += 1
    async with harness(variables) as bot:
        find = {
            "schedule": bot.councils.serving.end_overdue,
            "front": lambda: bot.councils.council(council.id),
            "driver": lambda: bot.drivers.drive(council.id),
        }
        await find[finder]()
        assert (await bot.councils.index.get(council.id)).status == "ended"
        assert await bot.councils.database.read(deadlines.ends_at, council.id) == math.inf


@on_sqlite
async def test_a_next_round_has_no_deadline(bot, models):
    models.script = scripts.agreeable
    first = await bot.ask("opus,gpt", deadline=HOUR)
    assert first.outcome.kind == "unanimous"
    assert (await bot.councils.open_follow_up(first.id, OPERATOR, {})).charter.deadline == 0


@pytest.mark.parametrize(("turns", "allowed"), [([0.1], 4), ([3, 10, 2], 40)])
def test_a_wait_lasts_four_of_the_longest_turn_from_when_it_began(turns, allowed):
    timer = driver.WaitTimer()
    for seconds in turns:
        timer.saw_a_turn(seconds)
    assert timer.seconds_left(0, now=50) == math.inf
    assert timer.seconds_left(7, now=100) == allowed
    assert timer.seconds_left(7, now=100 + allowed) == 0


def test_a_deadline_is_read_in_each_unit():
    typed = ["90s", " 5M ", "1.5h", "2 d"]
    assert [deadlines.parse(each) for each in typed] == [90, 300, 5_400, 172_800]


@pytest.mark.parametrize("typed", ["", "5", "m", "-5m", "0s", "5 minutes", "366d", "1e9s", "infs"])
def test_any_other_is_refused_with_an_example(typed):
    with pytest.raises(Refused, match="as in 5m"):
        deadlines.parse(typed)
