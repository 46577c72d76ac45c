import asyncio

import pytest

from bot.council import engine
from bot.council.model.charter import Address
from bot.council.refusal import Refused
from bot.runtime.place import Gone, NotSent, Unclear
from bot.runtime.serving import reminders
from bot.store import once
from testkit import scripts as s
from testkit.harness import Board, harness

DEAR = "usd_per_million = { input = 0, output = 80000 }"  # About $2 a call, known after it.


@pytest.mark.parametrize("cap", ["installation", "scope"])
async def test_a_monthly_cap_pauses_councils_and_refuses_new_ones(variables, config, models, cap):
    models.script = s.agreeable
    config("[scopes.default]\nmonthly_usd = 3" * (cap == "scope"), seat=DEAR)
    tight = {"COUNCIL_ADMINS": "UADMIN"} | ({} if cap == "scope" else {"COUNCIL_MONTHLY_USD": "3"})
    async with harness(variables | tight) as bot:
        address = Address(front="slack", kind="thread", channel="C1", thread="1.0")
        council = await bot.ask("lab,lab", budget="deep", address=address)
        assert engine.status(council) == "paused"
        await reminders.warn_of_spending(bot.councils.committer, bot.board)
        assert [person for person, _ in bot.board.told] == ["UADMIN"]
        for attempt in (bot.open(), bot.act(council, "add_budget", usd="100")):
            with pytest.raises(Refused, match=r"\$3, is spent\. It resets on 1 \w+ 20\d\d"):
                await attempt
        made = len(models.seen)
        assert engine.status(await bot.act(council, "resume")) == "paused"
        assert len(models.seen) == made
    config(seat=DEAR)
    async with harness(variables) as bot:
        council = await bot.act(council, "resume")
        assert council.held  # Agreed, with nobody listening to Slack.


async def test_the_facilitators_calls_count(bot, models):
    models.script = s.agreeable
    council = await bot.ask(lock=False)
    assert 0 < council.spending.usage.usd == (await bot.councils.left_this_month("default")).spent


async def test_only_a_scopes_seats_see_its_text(variables, config, models):
    models.script = s.agreeable
    config('[scopes.payments]\nchannels = ["C1"]\nseats = ["lab"]')
    async with harness(variables) as bot:
        with pytest.raises(Refused, match="opus is not allowed here"):
            await bot.open("lab,opus", scope="payments")
        council = await bot.act(await bot.ask(None, scope="payments", lock=False), "lock")
    assert council.outcome
    assert {(seen.model, seen.web_search) for seen in models.seen} == {("qwen", False)}


WATCHED = {"COUNCIL_ADMINS": "UONE,UTWO", "COUNCIL_MONTHLY_USD": "10"}


async def warnings(bot):
    """Look as a server does, and return whom this look told of which cap."""
    board = Board()
    await reminders.warn_of_spending(bot.councils.committer, board)
    return [(person, message.text.partition(". ")[0]) for person, message in board.told]


async def test_each_admin_is_warned_once_of_each_cap_from_80_percent(variables, config):
    config('[scopes.payments]\nchannels = ["C1"]\nmonthly_usd = 5')
    async with harness(variables | WATCHED) as bot, harness(variables | WATCHED) as other:
        await bot.councils.spend("payments", 3.75)
        assert await warnings(bot) == []

        await bot.councils.spend("payments", 0.25)
        text = "The monthly cap of payments is $5, and $4 is spent"
        assert await warnings(other) == [("UONE", text), ("UTWO", text)]

        await bot.councils.spend("default", 4)
        text = "The monthly cap is $10, and $8 is spent"
        ours, theirs = await asyncio.gather(warnings(bot), warnings(other))
        assert sorted(ours + theirs) == [("UONE", text), ("UTWO", text)]
        assert await warnings(bot) == []


@pytest.mark.parametrize(
    ("failure", "told_later"), [(NotSent(5), ["UONE"]), (Unclear(), []), (Gone("No such id."), [])]
)
async def test_a_warning_is_sent_again_only_if_it_surely_was_not_taken(
    variables, failure, told_later
):
    class Failing(Board):
        async def tell(self, person, message):
            if person == "UONE":
                raise failure
            return await super().tell(person, message)

    async with harness(variables | WATCHED, Failing()) as bot:
        await bot.councils.spend("default", 9)
        await reminders.warn_of_spending(bot.councils.committer, bot.board)
        assert [person for person, _ in bot.board.told] == ["UTWO"]
        assert [person for person, _ in await warnings(bot)] == told_later


async def test_a_warning_that_an_earlier_release_sent_is_not_repeated(variables):
    async with harness(variables | WATCHED) as bot:
        await bot.councils.spend("default", 9)
        month = (await bot.councils.left_this_month("default")).month
        await bot.councils.database.write(once.claim, f"The monthly cap:{month}:10.0")
        assert await warnings(bot) == []


async def test_a_cap_of_nothing_warns_nobody(variables, config):
    config('[scopes.payments]\nchannels = ["C1"]\nmonthly_usd = 0')
    async with harness(variables | WATCHED) as bot:
        assert await warnings(bot) == []
