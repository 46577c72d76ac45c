import pytest

from bot.council import engine
from bot.council.charter import Address
from bot.council.refusal import Refused
from tests import scripts as s
from tests.runtime.harness import harness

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
    assert 0 < council.usage.usd == (await bot.councils.left_this_month("default")).spent


async def test_only_a_scopes_seats_see_its_text(variables, config, models):
    models.script = s.agreeable
    config('[scopes.payments]\nchannels = ["C1"]\nseats = ["lab"]')
    async with harness(variables) as bot:
        with pytest.raises(Refused, match="opus is not allowed here"):
            await bot.open("lab,opus", scope="payments")
        council = await bot.act(await bot.ask(None, scope="payments", lock=False), "lock")
    assert council.outcome
    assert {(seen.model, seen.web_search) for seen in models.seen} == {("qwen", False)}
