"""A deleted message is never sent again, whichever council it was first given to."""

import pytest

from tests import scripts
from tests.slack.installation import never_agreeing

SECRETS = ("The budget is secret.", "Salaries are secret.")


@pytest.fixture
async def reply(bot, operator, channel, card):
    await operator.reply(card, "The freeze is in May.")
    return await operator.upload(channel, "pay.txt", SECRETS[1].encode(), SECRETS[0], thread=card)


@pytest.fixture
async def outcome(models, operator, channel, card, reply):
    models.script = scripts.agreeable
    await operator.click(card, "Lock objective")
    outcome = await channel.shows("not proof")
    assert all(secret in models.seen[-1].text for secret in SECRETS)
    models.script = never_agreeing
    models.seen.clear()
    return outcome


async def next_round(bot, operator, channel, outcome):
    await operator.click(outcome, "Continue")
    await operator.submit()
    second = await bot.card(channel, 1)
    await operator.click(second, "Lock objective")
    await bot.sent_to_a_seat("The freeze is in May.")
    return second


async def files_of(bot, card):
    council = await bot.council(card)
    hashes = (entry.files[0].text_sha256 for entry in council.files.values())
    return "".join([(await bot.councils.storage.blob(council.id, h)).decode() for h in hashes])


@pytest.mark.parametrize("how", ["deleted", "an aside", "its file deleted"])
async def test_after_the_close(bot, slack, models, operator, channel, card, reply, outcome, how):
    finished = await bot.council(card)
    if how == "deleted":
        await operator.delete(reply)
    elif how == "an aside":
        await operator.edit(reply, "aside: never mind")
    else:
        stone = {"id": reply.data["files"][0]["id"], "mode": "tombstone"}
        await slack.announce(channel, slack.change(reply, {"files": [stone]}))
    second = await next_round(bot, operator, channel, outcome)
    given = "".join(seen.text for seen in models.seen) + await files_of(bot, second)
    assert [secret in given for secret in SECRETS] == [how == "its file deleted", False]
    assert await bot.council(card) == finished


async def test_while_the_next_round_is_open(bot, models, operator, channel, reply, outcome):
    second = await next_round(bot, operator, channel, outcome)
    await bot.at_rest()
    assert all(secret in models.seen[-1].text for secret in SECRETS)
    await operator.delete(reply)
    sent = await bot.sent_to_a_seat("was withdrawn")
    assert "The freeze is in May." in sent
    given = sent + await files_of(bot, second)
    assert not any(secret in given for secret in SECRETS)


async def test_from_the_thread_that_a_council_was_convened_on(bot, operator, colleague, channel):
    head = await colleague.say(channel, "The freeze is in May.")
    slip = await colleague.upload(channel, "pay.txt", SECRETS[1].encode(), SECRETS[0], thread=head)
    await operator.shortcut(head)
    await operator.submit()
    await operator.click(await bot.card(channel), "Lock objective")
    assert SECRETS[0] in await bot.sent_to_a_seat(SECRETS[1])
    await colleague.delete(slip)
    sent = await bot.sent_to_a_seat("was withdrawn")
    assert "The freeze is in May." in sent and not any(secret in sent for secret in SECRETS)
