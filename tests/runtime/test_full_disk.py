"""After a failed write, no call is paid for until a large write has succeeded."""

import asyncio

import pytest
import sqlalchemy as sa

from bot.council.model.commands import Post
from bot.store import log
from testkit import scripts
from testkit.harness import OPERATOR, until
from testkit.servers.models import Wait
from tests.damage import nearly_full


async def test_a_running_driver_starts_no_call_until_the_trial_succeeds(bot, models):
    def only_the_opening_of_b_is_answered(seen):
        """Every other call stays open, so each count below lasts until the test moves on."""
        if scripts.label(seen) == "B" and "Go on." not in seen.text:
            return [scripts.finding("Mine.")]
        return [Wait(asyncio.Event())]

    models.script = only_the_opening_of_b_is_answered
    database = bot.councils.database
    council = await bot.open("opus,gpt")
    driving = asyncio.create_task(bot.drivers.drive(council.id))
    await until(lambda: len(models.seen) == 2 and len(bot.councils.latest(council).running) == 1)

    with nearly_full(database) as failures:
        with pytest.raises(sa.exc.DBAPIError):
            await database.write(log.add_exchange, "other", "A", 1, "A response.")
        await bot.councils.submit(council.id, Post(OPERATOR, "m", "Go on."))
        await until(lambda: len(failures) > 2)
        assert len(models.seen) == 2 and await bot.councils.serving.problem()
    await until(lambda: len(models.seen) > 2)
    assert [scripts.label(seen) for seen in models.seen[2:]] == ["B"]
    assert await bot.councils.serving.problem() == ""
    driving.cancel()
    await asyncio.gather(driving, return_exceptions=True)


CANNOT_BE_WRITTEN = "The database cannot be written. Is its disk full?"
SPEND = "INSERT INTO spend (month, scope, usd) VALUES ('2026-01', 'default', 1)"


async def problem_after_failing(bot, *statements):
    """Run the statements in one transaction, which must fail, and return the health check."""

    def run(db):
        for statement in statements:
            db.exec_driver_sql(statement).close()

    with pytest.raises(sa.exc.DBAPIError):
        await bot.councils.database.write(run)
    return await bot.councils.serving.problem()


def raising(sqlstate):
    return f"DO $$ BEGIN RAISE SQLSTATE '{sqlstate}'; END $$"


@pytest.mark.parametrize(
    "statements",
    [(SPEND, SPEND), ("DELETE FROM no_such_table",), ("SELECT abs(-9223372036854775807 - 1)",)],
    ids=["duplicate key", "wrong statement", "value out of range"],
)
async def test_a_statement_that_is_refused_leaves_the_database_healthy(bot, statements):
    assert await problem_after_failing(bot, *statements) == ""


async def test_a_missing_row_leaves_the_database_healthy(bot):
    with pytest.raises(sa.exc.NoResultFound):
        await bot.councils.database.write(
            lambda db: db.exec_driver_sql("SELECT * FROM spend").one()
        )
    assert await bot.councils.serving.problem() == ""


@pytest.mark.parametrize(
    ("database_url", "statements", "problem"),
    [
        ("sqlite", ("PRAGMA query_only=1", SPEND), CANNOT_BE_WRITTEN),
        (
            "sqlite",
            ("PRAGMA max_page_count=1", "CREATE TABLE large AS SELECT zeroblob(9000000)"),
            CANNOT_BE_WRITTEN,
        ),
        ("postgres", ("SET TRANSACTION READ ONLY", SPEND), CANNOT_BE_WRITTEN),
        ("postgres", (raising("53100"),), CANNOT_BE_WRITTEN),
        ("postgres", (raising("42501"),), CANNOT_BE_WRITTEN),
        ("postgres", (raising("40P01"),), ""),
        ("postgres", (raising("54000"),), ""),
    ],
    ids=["read-only file", "full", "replica", "disk full", "no privilege", "deadlock", "too large"],
    indirect=["database_url"],
)
async def test_the_errors_code_says_whether_writes_can_succeed(bot, statements, problem):
    assert await problem_after_failing(bot, *statements) == problem
