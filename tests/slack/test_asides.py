"""An aside shares a finished council's thread, and takes nothing that is said there."""

from bot.runtime.orders import Order
from tests.slack.installation import id_on, never_agreeing
from tests.slack.test_home import finished


async def test_replies_and_commands_pass_an_aside_by(bot, models, operator, channel):
    card, _ = await finished(bot, operator, channel, models)
    earlier, models.script = await bot.council(card), never_agreeing
    address = await bot.councils.aside_address(earlier)
    order = Order(question="Why?", operators=earlier.operators, address=address, lock=True)
    aside = await bot.councils.open(order, "an aside")
    its_card = await bot.card(channel, 1)
    assert (id_on(its_card), its_card.thread) == (aside.id, card.ts)
    assert "Reply in this thread" not in its_card.text

    await operator.reply(card, "One more thing.")
    await operator.told(f"Council {earlier.id} is over, so the seats did not get that")
    assert await bot.said(its_card) == []
    await operator.command(channel, "end")
    await operator.told("No council is open here")
    await operator.command(channel, "status")
    await operator.told(f"Council {earlier.id} · ")
    await operator.command(channel, f"end {aside.id}")
    await operator.told(f"Council {aside.id} has ended")
