"""An aside posts in a place that it does not hold."""

import pytest

from bot.council.model.charter import Address
from bot.council.refusal import Refused
from bot.store import councils, listener
from testkit import scripts

THREAD = Address(front="slack", kind="thread", channel="C1", thread="1.0")
CHANNEL = Address(front="slack", kind="channel", channel="C1", made_by_bot=True)
CARD = Address(front="slack", kind="card", channel="C1")


@pytest.fixture(autouse=True)
def agreeing(models):
    models.script = scripts.agreeable


async def ended(bot, address):
    return await bot.act(await bot.open(address=address, lock=False), "end")


@pytest.mark.parametrize("address", [THREAD, CHANNEL, CARD, Address()], ids=lambda a: a.kind)
async def test_it_goes_where_the_finished_council_worked(bot, address):
    earlier = await ended(bot, address)
    if address is CARD:
        address = THREAD.but(thread=(await bot.councils.index.get(earlier.id)).card)
    assert await bot.councils.aside_address(earlier) == address.but(aside=True)


async def test_an_open_council_has_none(bot):
    with pytest.raises(Refused, match="still open"):
        await bot.councils.aside_address(await bot.open())


@pytest.mark.parametrize("address", [THREAD, CHANNEL], ids=lambda a: a.kind)
async def test_it_neither_holds_the_place_nor_is_refused_there(bot, address):
    await bot.open(address=address.but(aside=True))
    holder = await bot.open(address=address)
    await bot.open(address=address.but(aside=True))
    assert (await bot.councils.index.at(address.channel, address.thread)).id == holder.id
    with pytest.raises(Refused, match=f"{holder.id} is still open here"):
        await bot.open(address=address)


async def test_its_own_card_starts_no_place_either(bot):
    aside = await bot.ask(address=CARD.but(aside=True), lock=False)
    row = await bot.councils.database.read(councils.get, aside.id)
    assert row.open_place is None and await bot.councils.index.at("C1", row.card) is None


async def test_it_closes_with_nobody_listening_and_is_never_caught_up(bot):
    database = bot.councils.database
    aside = await bot.open(address=THREAD.but(aside=True))
    period = await database.write(listener.start_period)
    assert await database.read(councils.behind, period, []) is None
    assert (await bot.run(aside)).outcome
    assert (await bot.ask(address=THREAD)).held
