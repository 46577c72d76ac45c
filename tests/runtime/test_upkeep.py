"""Reminders and retention."""

import asyncio
import time

import pytest
import sqlalchemy as sa
from sqlmodel import SQLModel

from bot.council.model.charter import Address, Upload
from bot.runtime.serving import reminders, retention
from bot.store import councils
from testkit import scripts as s
from testkit.harness import harness

THREAD = Address(front="slack", kind="thread", channel="C1", thread="1.0")


async def test_each_reminder_goes_once_from_any_number_of_processes(bot, variables, models):
    models.script = s.agreeable
    council = await bot.ask(lock=False, address=THREAD)
    await bot.ask(lock=False)  # In a terminal, where nobody can be reached.
    now, sent = time.time(), []
    async with harness(variables, bot.board) as other:
        for hours in (3, 5, 25):
            backdate = councils.COUNCILS.update().values(told_at=now - hours * 3600)
            await bot.councils.database.write(lambda db, change=backdate: db.execute(change))
            ledgers = [bot.councils.committer, other.councils.committer] * 2
            await asyncio.gather(*(reminders.send_due(each, bot.board) for each in ledgers))
            sent.append([message.title.rpartition("for ")[2] for _, message in bot.board.told])
    assert sent == [[], ["four hours"], ["four hours", "a day"]]
    assert {(person, message.council) for person, message in bot.board.told} == {("U1", council.id)}


async def test_retention_leaves_nothing_of_a_council_but_its_spend(bot, models):
    models.script, bot.board.files["F1"] = s.agreeable, b"rows,40000"
    old = await bot.ask(uploads=(Upload(name="sizes.csv", source="F1"),))
    new = await bot.ask()
    await bot.councils.database.write(councils.update, old.id, changed_at=time.time() - 31 * 86_400)
    await retention.delete_old(bot.councils.committer, days=30)
    with pytest.raises(councils.NoSuchCouncil):
        await bot.councils.council(old.id)

    def owners(db):
        tables = [table for table in SQLModel.metadata.tables.values() if "council" in table.c]
        return {id for table in tables for id in db.scalars(sa.select(table.c.council))}

    assert await bot.councils.database.read(owners) == {new.id}
    spent = (await bot.councils.left_this_month("default")).spent
    assert spent == pytest.approx(old.spending.usage.usd + new.spending.usage.usd)
