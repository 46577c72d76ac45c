"""A deleted or edited message is never sent again, whichever council it was first given to."""

import pytest

from testkit import scripts
from testkit.installation import never_agreeing
from testkit.servers.slack import until
from tests.slack.inbound.test_links import link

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


@pytest.mark.parametrize("how", ["deleted", "an aside", "edited", "its file deleted"])
async def test_after_the_close(bot, slack, models, operator, channel, card, reply, outcome, how):
    finished = await bot.council(card)
    if how == "deleted":
        await operator.delete(reply)
    elif how == "an aside":
        await operator.edit(reply, "aside: never mind")
    elif how == "edited":
        await operator.edit(reply, "Never mind.")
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


async def bring(bot, slack, operator, colleague, channel, way):
    """Open a council that holds a colleague's secrets, and return its card and their message."""

    async def slip(thread):
        file = SECRETS[1].encode()
        return await colleague.upload(thread.channel, "pay.txt", file, SECRETS[0], thread=thread)

    if way == "convened on":
        head = await colleague.say(channel, "When is the freeze?")
        message = await slip(head)
        await operator.shortcut(head)
        await operator.submit()
        return await bot.card(channel), message
    card = await bot.convene(operator, channel)
    if way == "passed on":
        message = await slip(card)
        await operator.click(card, "Pass on")
        await operator.submit({"Messages": [SECRETS[0]]})
        await until(lambda: message.reactions)
        return card, message
    head = await colleague.say(slack.channel("ops", colleague), "When is the freeze?")
    message = await slip(head)
    if way == "linked":
        await operator.reply(card, link(slack, head))
    else:
        await operator.forward(message, channel, thread=card)
    return card, message


async def take_back(author, message, how):
    if how == "deleted":
        await author.delete(message)
    elif how == "an aside":
        await author.edit(message, "aside: the zebra")
    else:
        await author.edit(message, "The zebra.")


@pytest.mark.parametrize("when", ["open", "finished", "in the next round"])
@pytest.mark.parametrize("how", ["deleted", "an aside", "edited"])
@pytest.mark.parametrize("way", ["passed on", "convened on", "linked", "forwarded"])
async def test_however_a_colleagues_message_came_and_whenever_it_is_taken_back(
    bot, slack, models, operator, colleague, channel, way, how, when
):
    card, message = await bring(bot, slack, operator, colleague, channel, way)
    await operator.reply(card, "The freeze is in May.")
    if when != "open":
        models.script = scripts.agreeable
    await bot.at_rest()
    await operator.click(card, "Lock objective")
    assert SECRETS[0] in await bot.sent_to_a_seat(SECRETS[1])
    if when != "open":
        outcome = await channel.shows("not proof")
        models.script = never_agreeing
        if when == "finished":
            await take_back(colleague, message, how)
        card = await next_round(bot, operator, channel, outcome)
    await bot.at_rest()
    if when != "finished":
        await take_back(colleague, message, how)
    await operator.reply(card, "Is that all?")
    given = await bot.sent_to_a_seat("Is that all?") + await files_of(bot, card)
    assert [words for words in (*SECRETS, "zebra") if words in given] == []
    assert "The freeze is in May." in given
    assert ("When is the freeze?" in given) == (way in ("convened on", "linked"))


async def test_an_author_is_told_only_of_a_council_in_the_same_channel(
    bot, slack, operator, colleague, channel
):
    here, message = await bring(bot, slack, operator, colleague, channel, "convened on")
    elsewhere = await bot.convene(operator, slack.channel("board", operator, private=True))
    await operator.forward(message, elsewhere.channel, thread=elsewhere)
    await colleague.edit(message, "The zebra.")
    assert ("evidence", SECRETS[0]) not in await bot.said(elsewhere)
    await colleague.told(f"council {(await bot.council(here)).id} has lost it")
    await bot.stop()
    assert len(colleague.notes) == 1


async def test_editing_a_forward_does_not_bring_back_what_was_withdrawn(
    bot, operator, colleague, channel, card
):
    message = await colleague.say(channel, SECRETS[0])
    forward = await operator.forward(message, channel, "See this.", thread=card)
    await colleague.delete(message)
    await operator.edit(forward, "See that.")
    assert [text for _, text in await bot.said(card) if text] == ["See this.", "See that."]


async def test_an_edit_takes_a_copy_and_leaves_the_message_to_be_passed_on(
    bot, operator, colleague, channel, card
):
    message = await colleague.reply(card, SECRETS[0])
    await operator.forward(message, channel, thread=card)
    await colleague.edit(message, "The zebra.")
    await operator.click(card, "Pass on")
    await operator.submit({"Messages": ["The zebra."]})
    await until(lambda: message.reactions)
    assert [text for kind, text in await bot.said(card) if kind == "evidence"] == ["The zebra."]


@pytest.mark.parametrize("how", ["deleted", "an aside", "edited"])
async def test_what_catching_up_finds_reaches_the_copies(bot, slack, operator, channel, card, how):
    message = await operator.reply(card, SECRETS[0])
    other = await bot.convene(operator, slack.channel("ops", operator))
    await operator.forward(message, other.channel, thread=other)
    await bot.stop()
    await take_back(operator, message, how)
    await bot.start()
    await operator.click(other, "Lock objective")
    assert SECRETS[0] not in await bot.sent_to_a_seat("was withdrawn")
