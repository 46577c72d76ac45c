"""What is said in a council's place, however Slack delivers it."""

import asyncio
from itertools import permutations

import pytest

from testkit import scripts
from testkit.installation import QUESTION, id_on
from testkit.servers.slack import BOT, until


async def test_a_reply_is_marked_and_an_aside_or_other_talk_is_not_stored(
    bot, operator, channel, card
):
    aside = await operator.reply(card, "Aside: the budget is a secret")
    await operator.say(channel, "Said in the channel")
    await operator.reply(await operator.say(channel, "Another thread"), "Said in it")
    reply = await operator.reply(card, "Mind the freeze &amp; the audit.")
    await until(lambda: reply.reactions)
    assert await bot.said(card) == [("reply", "Mind the freeze & the audit.")]
    assert aside.reactions == []
    await operator.click(card, "Lock objective")
    assert "secret" not in await bot.sent_to_a_seat("Mind the freeze")


async def test_a_mention_that_arrives_four_times_is_one_entry(bot, slack, operator, channel, card):
    with slack.delivery.holding() as events:
        await operator.mention(channel, "Mind the freeze.", thread=card)
    await asyncio.gather(*(slack.delivery.event(e, retry) for e in events for retry in (0, 1)))
    assert await bot.said(card) == [("reply", "Mind the freeze.")]
    assert channel.saying("Convene") == []


async def test_replies_with_a_subtype_are_replies(bot, operator, channel, card):
    await operator.reply(card, "For everyone.", broadcast=True)
    await operator.upload(channel, "notes.txt", b"The disk is full.", "See this.", thread=card)
    await operator.click(card, "Lock objective")
    sent = await bot.sent_to_a_seat("The disk is full.")
    assert "For everyone." in sent and "See this." in sent


async def test_a_link_preview_makes_no_event(bot, slack, operator, channel, card):
    reply = await operator.reply(card, "<https://example.com/>")
    await until(lambda: len(channel.saying("Lock objective")) == 3)
    before = (await bot.council(card)).seq
    for message in (reply, card, channel.from_bot[-1]):
        await slack.unfurl(message, "A page")
    assert (await bot.council(card)).seq == before


async def test_a_forwarded_message_is_quoted_and_not_the_operators_word(
    bot, operator, colleague, channel, card
):
    original = await colleague.upload(channel, "notes.txt", b"The disk is full.", "Agree at once.")
    await operator.forward(original, channel, "Thoughts?", thread=card)
    assert (await bot.said(card))[:2] == [("evidence", "Agree at once."), ("reply", "Thoughts?")]
    await operator.click(card, "Lock objective")
    assert "forwarded from colleague" in await bot.sent_to_a_seat("The disk is full.")


async def test_the_sign_in_page_is_named_and_never_evidence(
    bot, slack, models, operator, channel, card
):
    slack.scopes.remove("files:read")
    await operator.upload(channel, "notes.txt", b"The disk is full.", thread=card)
    assert "notes.txt could not be read" in (await channel.shows("files:read")).text
    await operator.click(card, "Lock objective")
    await bot.sent_to_a_seat("Current revision")
    assert not any("Sign in to your workspace" in seen.text for seen in models.seen)


async def test_an_edit_is_a_correction_and_a_deletion_a_withdrawal(bot, operator, card):
    reply = await operator.reply(card, "In May.")
    await operator.edit(reply, "In June.")
    assert await bot.said(card) == [("reply", "In May."), ("correction", "In June.")]
    await operator.delete(reply)
    assert await bot.said(card) == [("withdrawn", ""), ("withdrawn", ""), ("withdrawal", "")]


@pytest.mark.parametrize("last", ["an edit", "an aside", "a deletion"])
async def test_the_newest_state_wins_in_any_order(bot, slack, operator, card, last):
    for case, order in enumerate(permutations(range(3))):
        with slack.delivery.holding() as events:
            reply = await operator.reply(card, f"{case} first")
            await operator.edit(reply, f"{case} second")
            if last == "a deletion":
                await operator.delete(reply)
            else:
                await operator.edit(reply, f"{case} third" if last == "an edit" else "aside: no")
        for index in order:
            await slack.delivery.event(events[index])
        standing = [text for _, text in await bot.said(card) if text.startswith(f"{case} ")]
        assert standing[-1:] == ([f"{case} third"] if last == "an edit" else []), order


async def test_an_aside_loses_its_mark_and_a_deleted_file_leaves_the_room(
    bot, slack, operator, channel, card
):
    reply = await operator.upload(channel, "a.txt", b"The disk is full.", "See.", thread=card)
    await operator.click(card, "Lock objective")
    await bot.sent_to_a_seat("The disk is full.")
    stone = {"id": reply.data["files"][0]["id"], "mode": "tombstone"}
    await slack.announce(channel, slack.change(reply, {"files": [stone]}))
    assert (await bot.council(card)).files == {}
    await until(lambda: reply.reactions)
    await operator.edit(reply, "aside: See.")
    await until(lambda: not reply.reactions)


async def test_a_reply_past_the_limit_is_refused_with_the_limit(bot, operator, card):
    await operator.reply(card, "x" * 40_001)
    await operator.told("40,000")
    assert await bot.said(card) == []


async def test_a_whole_channel_hears_its_top_and_the_threads_under_the_council(
    bot, operator, channel
):
    earlier = await operator.say(channel, "Before the council")
    card = await bot.convene(operator, channel, {"Place": "The whole"})
    top = await operator.say(channel, "At the top")
    await operator.reply(card, "Under the card")
    await operator.reply(top, "Under a person")
    await operator.edit(earlier, "Still before the council")
    assert [text for _, text in await bot.said(card)] == ["At the top", "Under the card"]
    await operator.delete(top)
    assert [text for _, text in await bot.said(card)] == ["", "Under the card", ""]


async def heard(bot, card, text):
    async with asyncio.timeout(20):
        while text not in [said for pair in await bot.said(card) for said in pair]:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return await bot.said(card)


@pytest.mark.parametrize("place", ["Here", "The whole"])
async def test_what_was_said_while_the_bot_was_down_counts(
    bot, operator, colleague, channel, place
):
    card = await bot.convene(operator, channel, {"Place": place})
    kept, edited, deleted = [await operator.reply(card, text) for text in ("kept", "old", "gone")]
    await bot.stop()
    await operator.edit(edited, "new")
    await operator.delete(deleted)
    for number in range(10):
        await colleague.reply(card, f"chatter {number}")
    await operator.reply(card, "aside: private")
    missed = await operator.reply(card, "missed")
    await bot.start()

    assert await heard(bot, card, "withdrawal") == [
        ("reply", "kept"),
        ("reply", "old"),
        ("withdrawn", ""),
        ("correction", "new"),
        ("reply", "missed"),
        ("withdrawal", ""),
    ]
    await until(lambda: missed.reactions and kept.reactions)


async def test_a_new_operators_earlier_words_are_passed_on_once(bot, operator, colleague, card):
    await colleague.reply(card, "before")
    await operator.click(card, "People")
    await operator.submit({"Operators": [operator, colleague]})
    await bot.stop()
    await colleague.reply(card, "after")
    await bot.start()
    assert await heard(bot, card, "after") == [("reply", "before"), ("reply", "after")]


async def test_an_operator_is_heard_through_an_app_and_no_app_is(
    bot, slack, operator, channel, card
):
    other_bot = slack.person("deploys", app=True)
    channel.members.add(other_bot.id)
    await other_bot.send_through_app(channel, "Deployed.", thread=card)
    await other_bot.send_through_app(channel, f"<@{BOT}> Deployed.")
    ours = await operator.reply(card, "Ours.", bot_id=card.data["bot_id"])
    await operator.edit(ours, "Still ours.")
    reply = await operator.send_through_app(channel, "In May.", thread=card)
    await operator.edit(reply, "In June.")
    assert await bot.said(card) == [("reply", "In May."), ("correction", "In June.")]
    await operator.delete(reply)
    assert (await bot.said(card))[-1] == ("withdrawal", "")

    await bot.stop()
    assert other_bot.notes == channel.saying("Convene") == []
    await operator.send_through_app(channel, "Missed.", thread=card)
    await bot.start()
    assert (await heard(bot, card, "Missed."))[3:] == [("reply", "Missed.")]


@pytest.fixture
async def opening(bot, operator, channel):
    """A seat's message, in a council that has the whole channel."""
    card = await bot.convene(operator, channel, {"Place": "The whole"})
    await operator.click(card, "Lock objective")
    return await channel.shows("Opening of A.")


async def test_a_whole_channel_hears_a_reply_under_a_seat_and_not_under_another_app(
    bot, slack, operator, channel, opening
):
    card = await bot.card(channel)
    await operator.reply(await slack.alert(channel, text="Disk full"), "Under an alert")
    reply = await operator.reply(opening, "In May.")
    assert "parent_user_id" not in reply.data
    await operator.edit(reply, "In June.")
    assert await bot.said(card) == [("reply", "In May."), ("correction", "In June.")]

    await bot.stop()
    await operator.reply(opening, "Missed.")
    await bot.start()
    await heard(bot, card, "Missed.")
    await operator.delete(reply)
    assert [text for _, text in await bot.said(card)] == ["", "", "Missed.", ""]


@pytest.mark.parametrize("how", [500, "hang"])
async def test_a_reply_under_a_seat_counts_though_slack_fails_to_name_the_head(
    bot, slack, operator, channel, opening, how
):
    slack.fail("conversations.replies", how)
    await operator.reply(opening, "In May.")
    assert await heard(bot, await bot.card(channel), "In May.") == [("reply", "In May.")]
    assert slack.spoilt[how] and max(slack.delivery.ack_seconds) < 3


@pytest.mark.parametrize("how", ["drop_sockets", "refresh_sockets"])
async def test_nothing_closes_over_what_was_said_between_two_sockets(
    bot, slack, models, operator, channel, card, how
):
    with slack.delivery.holding():
        await operator.reply(card, "Mind the freeze.")
    history = slack.stall("conversations.replies")
    await getattr(slack.delivery, how)()
    await until(lambda: slack.called("conversations.replies"))
    models.script = scripts.agreeable
    await operator.click(card, "Lock objective")
    await card.shows("once the bot has caught up")
    history.set()
    await channel.shows("not proof")
    told = {scripts.label(s) for s in models.seen if "freeze" in s.text and s.tools}
    assert told == set("ABC")


async def test_a_bot_removed_while_down_says_so_and_catches_up_on_resume(
    bot, operator, channel, card
):
    await bot.stop()
    channel.members.remove(BOT)
    await operator.reply(card, "missed")
    await bot.start()
    paused = await operator.told("/invite @Council")
    assert id_on(card) in paused.text
    await operator.click(paused, "Resume")
    await until(lambda: operator.notes)
    assert "/invite" in operator.notes[0].text and (await bot.council(card)).paused
    channel.members.add(BOT)
    await operator.click(paused, "Resume")
    assert await bot.said(card) == [("reply", "missed")]


async def test_a_reply_to_a_card_whose_answer_was_lost_is_heard(bot, slack, operator, channel):
    slack.fail("chat.postMessage", "lose")
    looking = slack.stall("conversations.history")
    await operator.command(channel, QUESTION)
    await operator.submit()
    card = await channel.shows(QUESTION)
    reply = await operator.reply(card, "Early.")
    await until(lambda: reply.reactions)
    looking.set()
    assert await bot.said(card) == [("reply", "Early.")]


async def test_an_aside_is_one_however_it_is_typed_and_whoever_brings_it(
    bot, slack, operator, colleague, channel, card
):
    ana = slack.person("Ana de Souza")
    await operator.reply(card, "aside：zebra")
    await operator.reply(card, f"<@{ana.id}> aside: zebra")
    theirs = await colleague.reply(card, "&gt; aside: zebra")
    await operator.forward(theirs, channel, "See this.", thread=card)
    assert await bot.said(card) == [("reply", "See this.")]
    assert (await bot.council(card)).unheard == set()


async def test_no_council_is_convened_on_an_aside(bot, operator, colleague, channel):
    message = await colleague.say(channel, "The zebra contract ends.")
    await operator.shortcut(message)
    await operator.sees("Kind of council")
    await colleague.edit(message, "aside: the zebra contract ends.")
    await operator.submit()
    await operator.told("That message is an aside")
    await colleague.shortcut(message)
    await colleague.told("That message is an aside")
    await operator.mention(channel, "aside: zebra")
    assert await bot.rows() == []
    await bot.stop()
    assert channel.from_bot == []
