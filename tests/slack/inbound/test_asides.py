"""An aside shares a finished council's thread, and takes nothing that is said there."""

import asyncio

from testkit.servers.models import Say, Wait
from tests.slack.inbound.test_home import finished


async def ask(bot, operator, channel, outcome):
    await operator.click(outcome, "Ask about this")
    assert await operator.submit({"Your question": "Why not MySQL?"}) == {}
    return await bot.card(channel, 1)


async def test_ask_about_this_is_answered_in_the_same_thread(bot, models, operator, channel):
    card, outcome = await finished(bot, operator, channel, models)
    models.script = lambda seen: [Say({"answer": "It has no partial indexes."})]
    await ask(bot, operator, channel, outcome)
    answer = await channel.shows("It has no partial indexes.")
    assert answer.thread == card.ts and "One model's reading" in answer.text
    assert "Continue" not in repr(answer.data) and "agreed" not in answer.text
    assert len(channel.saying("It has no partial indexes.")) == 1


async def test_replies_and_commands_pass_an_aside_by(bot, models, operator, channel):
    card, outcome = await finished(bot, operator, channel, models)
    earlier, models.script = await bot.council(card), lambda seen: [Wait(asyncio.Event())]
    its_card = await ask(bot, operator, channel, outcome)
    aside = await bot.council(its_card)
    assert its_card.thread == card.ts
    assert "Reply in this thread" not in its_card.text

    await operator.reply(card, "One more thing.")
    await operator.told(f"Council {earlier.id} is over, so the seats did not get that")
    assert "One more thing." not in repr(await bot.said(its_card))
    await operator.command(channel, "end")
    await operator.told("No council is open here")
    await operator.command(channel, "status")
    await operator.told(f"Council {earlier.id} · ")
    await operator.command(channel, f"end {aside.id}")
    await operator.told(f"Council {aside.id} has ended")
