import pytest

from bot.council.display import messages
from bot.slack.views import actions
from testkit import scripts
from testkit.servers.slack import until
from tests.slack.inbound.test_home import finished


async def test_an_outcome_is_shared_once_with_its_reports(bot, slack, models, operator, channel):
    _, outcome = await finished(bot, operator, channel, models)
    assert "Archive" not in outcome.buttons
    board = slack.channel("board", operator, bot=False)
    await operator.click(outcome, "Share")
    modal = await operator.sees("Share to")
    assert await operator.submit({"Share to": board.id}) == {}
    await operator.send(modal)
    shared = await board.shows("Move to Postgres.")
    await until(lambda: len(slack.shared(board)) == 2)
    assert "shared by operator" in shared.text
    assert (len(board.saying("Move to Postgres.")), shared.pings) == (1, set())
    assert sorted(name.rpartition(".")[2] for name, *_ in slack.shared(board)) == ["html", "md"]


async def test_share_is_added_once_to_a_finished_card_and_outcome(bot, models, operator, channel):
    card, outcome = await finished(bot, operator, channel, models)
    await bot.at_rest()
    assert card.buttons.count("Share") == outcome.buttons.count("Share") == 1
    council = await bot.council(card)
    queued_by_format_0001 = messages.outcome_message(council).but(actions=(actions.SHARE,))
    assert actions.with_slack_only(queued_by_format_0001, council.charter.address).actions == (
        actions.SHARE,
    )


async def test_a_private_council_asks_first_and_only_its_outcome_can_be_read(
    bot, slack, models, operator, colleague, channel
):
    secret = slack.channel("secret", operator, private=True)
    long = "Move to Postgres. " + "Here is why. " * 1500 + "The end."

    def script(seen):
        steps = scripts.agreeable(seen)
        proposes = steps and getattr(steps[0], "tool", "") == "propose"
        return [scripts.propose(seen, long)] if proposes else steps

    models.script = script
    await operator.click(await bot.convene(operator, secret), "Lock objective")
    await operator.click(await secret.shows("All 3 seats agreed\nMove"), "Share")
    await operator.sees("Share it outside?")
    with pytest.raises(AssertionError, match="is required"):
        await operator.submit({"Share to": channel.id})
    assert await operator.submit({"This council is in a private": "Yes"}) == {}
    shared = await channel.shows("Move to Postgres.")
    assert shared.buttons == ["Show all"]
    await colleague.click(shared, "Show all")
    await colleague.sees("The end.")


async def test_only_an_operator_shares_and_only_where_they_are(
    bot, slack, models, operator, colleague, channel
):
    _, outcome = await finished(bot, operator, channel, models)
    await colleague.click(outcome, "Share")
    await colleague.told("Only the operators")
    elsewhere = slack.channel("announcements", colleague)
    await operator.click(outcome, "Share")
    errors = await operator.submit({"Share to": elsewhere.id})
    assert "a channel that you are in" in errors["Share to"]
    assert await operator.submit({"Share to": colleague.id}) == {}
    await colleague.told("Move to Postgres.")
    assert not elsewhere.messages


async def test_a_reminder_comes_after_a_restart_and_its_button_works(bot, operator, card):
    await bot.at_rest()
    await bot.age(card, hours=5)
    await bot.start()
    reminder = await operator.told("has waited for you for four hours")
    assert card.ts.replace(".", "") in reminder.text
    await operator.click(reminder, "Lock objective")
    await card.channel.shows("Opening of A.")


@pytest.mark.parametrize(("toml", "left"), [("", 2), ("[council]\nretention_days = 30", 1)])
async def test_retention_deletes_only_finished_councils(bot, models, operator, channel, toml, left):
    done, _ = await finished(bot, operator, channel, models)
    still_open = await bot.convene(operator, channel)
    await still_open.shows("Lock the objective to start")
    await bot.at_rest()
    for card in (done, still_open):
        await bot.age(card, hours=31 * 24)
    await bot.start(toml=toml)
    await operator.told("has waited for you for a day")
    await bot.stop()
    await bot.start()
    assert len(await bot.rows()) == left
