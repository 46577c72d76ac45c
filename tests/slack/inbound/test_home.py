from datetime import date

from testkit import scripts


async def finished(bot, person, channel, models):
    models.script = scripts.agreeable
    card = await bot.convene(person, channel)
    await person.click(card, "Lock objective")
    return card, await channel.shows("All 3 seats agreed\nMove to Postgres")


async def test_it_shows_what_waits_what_is_done_and_the_spend(bot, models, operator, channel):
    await (await operator.open_home()).shows("no councils yet")
    await finished(bot, operator, channel, models)
    card = await bot.convene(operator, channel, {"Question": "Is <!channel> & <a|b> safe?"})
    await card.shows("Lock the objective to start")
    home = await (await operator.open_home()).shows("Waiting for you")
    waiting, _, recent = home.text.partition("Recent")
    assert "Lock the objective to start" in waiting
    assert f"/archives/{channel.id}/p{card.ts.replace('.', '')}" in repr(home.data)
    assert "Move to Postgres." in recent
    assert f"{date.today():%b %Y} · All 3 seats agreed" in recent
    assert "$0.0" in home.text
    assert "of $200 spent this month" in home.text
    assert "<!channel>" not in repr(home.data)


async def test_search_finds_only_outcomes_that_the_person_may_see(
    bot, slack, models, operator, colleague, channel
):
    secret = slack.channel("secret", operator, private=True)
    for place in (channel, secret):
        await finished(bot, operator, place, models)
    for person, places in [(operator, [channel, secret]), (colleague, [channel])]:
        home = await (await person.open_home()).shows("Search councils")
        await person.search_home("POSTGRES billing")
        await home.shows("Best matches")
        assert [each for each in (channel, secret) if each.id in home.text] == places
    await colleague.search_home("oracle")
    await home.shows("No council that you can see")
    await colleague.click(home, "Back to my councils")
    await home.shows("no councils yet")


async def test_new_council_gets_a_private_channel_that_can_be_archived(
    bot, slack, models, operator
):
    models.script = scripts.agreeable
    await operator.click(await operator.open_home(), "New council")
    assert await operator.submit({"Question": "Which database?"}) == {}
    await operator.told("is open in")
    channel = slack.named("council-which-database")
    await operator.click(await bot.card(channel), "Lock objective")
    outcome = await channel.shows("All 3 seats agreed\nMove to Postgres")
    await bot.at_rest()
    await operator.click(outcome, "Archive")
    assert channel.archived
