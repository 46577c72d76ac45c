"""Links to Slack's messages, to earlier councils and to the web, and who may see their text."""

import re

import pytest

from testkit import scripts
from testkit.installation import id_on, never_agreeing
from testkit.servers.site import site as serving
from testkit.servers.slack.workspace import BOT
from tests.slack.inbound.test_home import finished

FACT = "The freeze is in May."


def link(slack, message, thread=""):
    url = f"{slack.url}/archives/{message.channel.id}/p{message.ts.replace('.', '')}"
    return f"<{url}?thread_ts={thread}&amp;cid=C1>" if thread else f"<{url}>"


async def given(bot, card):
    await bot.at_rest()
    entries = (await bot.council(card)).entries.values()
    return "\n".join(f"{entry.kind} {entry.name}: {entry.text}" for entry in entries)


@pytest.mark.parametrize("where", ["here", "public", "public, with no thread in the link"])
async def test_a_message_comes_with_its_thread_its_times_and_its_files(
    bot, slack, operator, colleague, channel, card, where
):
    there = channel if where == "here" else slack.channel("ops", colleague)
    head = await colleague.upload(there, "notes.txt", b"The disk is full.", "When is the freeze?")
    await colleague.reply(head, "aside: between us")
    answer = await colleague.reply(head, FACT)
    url = link(slack, answer, "" if "no thread" in where else head.ts)
    reply = await operator.reply(card, f"See {url}.")
    await operator.click(card, "Lock objective")
    sent = await bot.sent_to_a_seat("The disk is full.")
    assert re.search(rf'colleague, in a linked message, [\d-]+ [\d:]+ UTC":\n> {FACT}', sent)
    assert "When is the freeze?" in sent and "between us" not in sent
    await operator.edit(reply, "Never mind.")
    assert FACT not in await given(bot, card) and (await bot.council(card)).files == {}


@pytest.mark.parametrize("what", ["message", "council", "card"])
@pytest.mark.parametrize(
    ("why", "words"),
    [
        ("private", "not in this channel or in a public one"),
        ("guest", "a guest cannot"),
        ("shared", "another organisation can read"),
        ("in a grid", "another workspace can read"),
        ("scope", "does not allow haiku"),
    ],
)
async def test_no_link_brings_text_to_people_or_seats_that_could_not_see_it(
    installation, slack, models, operator, channel, what, why, words
):
    there = slack.channel("board", operator, private=why == "private")
    scope = f'[scopes.board]\nchannels = ["{there.id}"]\nseats = ["opus", "gpt", "sonnet"]'
    bot = await installation.start(toml=scope if why == "scope" else "")
    if what == "message":
        text = link(slack, await operator.say(there, "Move to Postgres."))
    else:
        earlier, _ = await finished(bot, operator, there, models)
        text = link(slack, earlier) if what == "card" else f"council {id_on(earlier)}"
    models.script, channel.shared = never_agreeing, why == "shared"
    channel.org_shared = why == "in a grid"
    asker = slack.person("guest", guest=True) if why == "guest" else operator
    channel.members.add(asker.id)
    card = await bot.convene(asker, channel, {"Question": f"Is this right? {text.strip('<>')}"})
    assert "could not be read" in (await channel.shows(words)).text
    assert "Move to Postgres" not in await given(bot, card)


async def test_slacks_own_preview_of_a_private_message_is_not_evidence(
    bot, slack, operator, channel, card
):
    text = link(slack, await operator.say(slack.channel("board", operator, private=True), FACT))
    preview = {"is_msg_unfurl": True, "from_url": text.strip("<>"), "text": FACT}
    await operator.reply(card, text, attachments=[preview])
    await channel.shows("not in this channel or in a public one")
    assert FACT not in await given(bot, card)


async def test_a_link_in_an_edited_objective_is_followed_and_a_files_own_is_not(
    bot, slack, operator, channel, card
):
    file = slack.file("plan.txt", b"Step one.")
    file["permalink"] = "https://team.slack.com/docs/T1/F1"
    await operator.reply(card, f"See <{file['permalink']}>", files=[file])
    await operator.click(card, "Edit")
    await operator.submit({"Objective": "Is https://wiki.example/a sound?"})
    record = await given(bot, card)
    assert "See plan.txt" in record and record.count("could not be read") == 1
    assert "https://wiki.example/a could not be read" in record


async def test_the_other_scope_is_asked_again_before_every_call(
    installation, slack, models, operator, channel
):
    there = slack.channel("board", operator)
    toml = f'[scopes.board]\nchannels = ["{there.id}"]\nseats = ["opus", "gpt", "haiku", "sonnet"]'
    bot = await installation.start(toml=toml)
    card = await bot.convene(operator, channel)
    await operator.reply(card, link(slack, await operator.say(there, FACT)))
    assert FACT in await given(bot, card)
    await bot.start(toml=toml.replace(', "sonnet"', ""))
    await operator.click(card, "Lock objective")
    await card.shows("sonnet is no longer allowed in the scope board")
    assert not any("sonnet" in seen.model for seen in models.seen)


@pytest.mark.parametrize("how", ["its id", "its card"])
async def test_an_earlier_council_gives_its_outcome(bot, slack, models, operator, channel, how):
    earlier, _ = await finished(bot, operator, slack.channel("ops", operator), models)
    card = await bot.convene(operator, channel)
    text = link(slack, earlier) if how == "its card" else f"Council {id_on(earlier).upper()}"
    await operator.reply(card, f"Mind {text}, and council z2z2.")
    record = await given(bot, card)
    assert f"the outcome of council {id_on(earlier)}" in record and "Move to Postgres." in record
    assert "opus" not in record.partition("the outcome of")[2].partition("objective")[0]
    assert "Council z2z2 could not be read: there is no such council" in record


async def test_a_channel_that_the_bot_is_not_in_says_how_to_mend_that(
    bot, slack, operator, channel, card
):
    there = slack.channel("ops", operator, bot=False)
    text = link(slack, await operator.say(there, FACT))
    await operator.reply(card, text)
    await channel.shows("/invite @Council there")
    there.members.add(BOT)
    await operator.reply(card, f"Again: {text}")
    assert FACT in await given(bot, card)
    await operator.click(card, "End")
    assert "Not read" not in (await channel.shows("has no answer to give")).text


async def test_only_an_operators_links_and_the_convened_messages_are_fetched(
    installation, models, operator, colleague, channel
):
    bot = await installation.start(toml='[scopes.default]\nlinks = ["127.0.0.1"]')
    async with serving() as site:
        head = await colleague.say(channel, f"Read <{site.url}/design|the design>.")
        await colleague.reply(head, f"And <{site.url}/with-a-box>.")
        models.script = lambda seen: (
            [scripts.finding(f"{scripts.label(seen)} found {site.url}/costs")]
            if not scripts.is_facilitator(seen) and scripts.is_blind(seen)
            else never_agreeing(seen)
        )
        await operator.shortcut(head)
        await operator.submit()
        card = await bot.card(channel)
        await operator.click(card, "Lock objective")
        assert "the council is about, 20" in await bot.sent_to_a_seat("9,000 jobs")
        await operator.reply(card, " ".join(f"{site.url}/costs?{n}" for n in range(11)))
        refusal = await channel.shows("at most 10 links")
        await bot.at_rest()
    assert [request.path for request in site.requests] == ["/design", *["/costs"] * 9]
    assert "costs?9" in refusal.text and "costs?10" in refusal.text
    await operator.click(card, "End")
    ended = await channel.shows("1 link in the messages given")
    assert "/with-a-box" in ended.text and "/design" not in ended.text
    assert "xoxb" not in repr(site.requests)
