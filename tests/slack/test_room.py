"""A whole room in Slack, from the command to the closing message."""

import asyncio
import logging
import re
from pathlib import Path

import pytest

from bot.slack.outbound.client import Paces
from testkit import scripts
from testkit.installation import QUESTION, id_on
from testkit.scripts import finding, is_blind, is_facilitator, label, propose, revision, stance
from testkit.servers.models import Say, Use
from testkit.servers.slack import blockkit, until

ANSWER = "The freeze ends on 9 March."


def debate(seen):
    """C challenges and asks; once answered, A proposes; B objects; A revises."""
    if is_facilitator(seen):
        return [Say(scripts.OBJECTIVE | {"limits": ["No downtime"] * ("downtime" in seen.text)})]
    seat = label(seen)
    if is_blind(seen):
        steps = [finding(f"Opening of {seat}.", done=seat != "C")]
        if seat == "C":
            steps += [
                Use("post", kind="challenge", text="Why move at all?", issue="No gain is shown"),
                Use(
                    "post",
                    kind="question",
                    text="When is the freeze?",
                    notify=["operator"],
                    done=True,
                ),
            ]
        return steps
    if not revision(seen):
        ready = seat == "A" and ANSWER in seen.text and "Opening of C" in seen.text
        return [propose(seen, "Move after 9 March.")] if ready else []
    if revision(seen) == 1 and seat == "B":
        return [stance(seen, "object", "There is no rollback.")]
    if revision(seen) == 1 and seat == "A" and "There is no rollback." in seen.text:
        return [propose(seen, "Move after 9 March, with a rollback.")]
    return [stance(seen)]


@pytest.mark.parametrize("http", [False, True], ids=["socket", "http"])
async def test_a_room_from_the_command_to_one_closing_message(
    installation, slack, models, operator, channel, http
):
    models.script = debate
    bot = await installation.start(http=http)
    card = await bot.convene(operator, channel)
    await channel.shows("Lock the objective to start")
    await operator.reply(card, "There can be no downtime.")
    await card.shows("No downtime")
    assert all(map(is_facilitator, models.seen))

    await operator.click(card, "Lock objective")
    await card.shows("Question 1, from C")
    question = await until(lambda: [m for m in channel.saying("When is the freeze?") if m.username])
    assert question[0].pings == {operator.id}
    reply = await operator.reply(card, f"1. {ANSWER}")
    outcome = await channel.shows("not proof")
    await until(lambda: slack.shared(channel) and reply.reactions and "Continue" in card.buttons)
    await bot.at_rest()
    await bot.stop()

    assert "Move after 9 March, with a rollback." in outcome.text
    assert outcome.pings == {operator.id}
    assert [message for message in channel.messages if not message.thread] == [card, outcome]
    assert channel.saying("not proof") == [outcome]
    assert (await channel.shows("What r2 changed")).thread == outcome.ts
    reports = [f"council-{id_on(card)}.{format}" for format in ("md", "html")]
    assert [name for name, _ in slack.shared(channel)] == reports
    for words, seat in [
        ("Opening of A.", "Seat A · opus"),
        ("Opening of B.", "Seat B · gpt"),
        ("Why move at all?", "Seat C · sonnet"),
        ("There is no rollback.", "Seat B · gpt"),
        ("with a rollback.", "Seat A · opus"),
    ]:
        (said,) = [message for message in channel.saying(words) if message.username == seat]
        assert said.thread == card.ts


async def test_what_a_seat_writes_pings_nobody_and_loads_nothing(bot, models, operator, channel):
    hostile = (
        f"<!channel> <!here> @everyone <@{operator.id}X> [the docs](https://example.com/?s=1) "
        "![x](https://example.com/pixel.png) <https://example.com/y|safe>"
    )

    def script(seen):
        if is_facilitator(seen):
            return [Say(scripts.OBJECTIVE | {"question": hostile})]
        if is_blind(seen):
            return [finding(hostile)]
        if revision(seen):
            return [stance(seen, reason=hostile)]
        return [propose(seen, hostile)] if scripts.agreeable(seen) else []

    models.script = script
    card = await bot.convene(operator, channel)
    await card.shows("pixel.png")
    await operator.click(card, "Lock objective")
    await channel.shows("not proof")

    assert len(channel.saying("pixel.png")) >= 6
    for message in channel.from_bot:
        assert message.pings <= {operator.id}
        assert message.loads == message.disguised_links == set()


async def test_a_long_entry_and_the_transcript_are_one_click_away(
    bot, models, operator, colleague, channel, card
):
    long = "First words. " + "Reasons. " * 12_000 + "Last words."
    models.script = lambda seen: (
        [finding(long if label(seen) == "A" else "Brief.")] * is_blind(seen)
    )
    await operator.click(card, "Lock objective")
    entry = await channel.shows("First words.")
    assert "Last words." not in entry.text

    await colleague.click(entry, "Show all")
    await colleague.click(await colleague.sees("First words."), "Next")
    await colleague.sees("Last words.")
    await colleague.click(card, "Transcript")
    assert "Facilitator · haiku" in (await colleague.sees(QUESTION)).text


@pytest.mark.parametrize("is_crowded", [False, True], ids=["alone", "in a digest"])
async def test_an_opening_shows_its_weightiest_points_and_the_rest_on_a_click(
    bot, models, operator, colleague, channel, card, monkeypatch, is_crowded
):
    weights = ["minor", "important", "deciding", "important", "important", "deciding"]
    points = [{"text": f"Claim {n}.", "weight": weight} for n, weight in enumerate(weights, 1)]
    points[2]["where"] = "bot/__init__.py:3"
    points[0]["cites"] = [{"source": "nothing.txt", "quote": "Invented words"}]
    points[4]["cites"] = [{"source": "objective", "quote": scripts.OBJECTIVE["question"]}]
    models.script = lambda seen: (
        [finding("Hold it.", points=points)]
        if is_blind(seen) and label(seen) == "A"
        else scripts.agreeable(seen)
    )
    may_post = asyncio.Event()

    async def post(self, channel, is_urgent):
        return await may_post.wait()

    if is_crowded:
        monkeypatch.setattr(Paces, "post", post)
    await operator.click(card, "Lock objective")
    await card.shows("All 3 seats agreed")
    may_post.set()
    opening = await channel.shows("Hold it.")
    assert ("Opening of B." in opening.text) == is_crowded
    assert re.findall(r"Claim (\d)", opening.text) == ["3", "6", "2"]
    assert "2 deciding, 3 important and 1 minor" in opening.text
    assert "A3 (deciding, bot/__init__.py:3)" in opening.text
    assert "A1: Not found in nothing.txt" in opening.text
    assert "1 passage that code found" in opening.text and "A5" not in opening.text

    await colleague.click(opening, "Show all")
    whole = (await colleague.sees("Hold it.")).text
    assert re.findall(r"Claim (\d)", whole) == [*"362451"] and "A5: " in whole
    await colleague.click(card, "Transcript")
    assert "A1 (minor): Claim 1." in (await colleague.sees("Facilitator")).text


async def test_the_objective_can_be_edited_whatever_its_length(bot, operator, channel, card):
    await operator.click(card, "Edit")
    assert await operator.submit({"Objective": "Mine. " * 500}) == {}
    await operator.click(await channel.shows("as edited by operator"), "Lock objective")
    await bot.sent_to_a_seat("Mine. " * 499)


async def test_a_spent_button_is_taken_away_or_says_so(operator, channel, card):
    draft = next(m for m in channel.from_bot if m.username and "Lock objective" in m.buttons)
    stale = dict(draft.data)
    await operator.click(draft, "Lock objective")
    await until(lambda: draft.buttons == [])
    draft.data = stale
    await operator.click(draft, "Lock objective")
    await operator.told("has moved on")


async def test_no_token_or_message_reaches_the_log_and_no_token_the_database(
    installation, slack, operator, channel, caplog
):
    caplog.set_level(logging.DEBUG, "bot")
    bot = await installation.start()
    await bot.convene(operator, channel)
    await operator.command(channel, "A draft that stays in the database")
    assert blockkit.inputs((await operator.sees("Question")).data)
    await bot.stop()
    stored = Path(bot.councils.database.url.database).read_bytes()  # noqa: ASYNC240
    assert b"A draft that stays" in stored and QUESTION not in caplog.text
    for secret in (slack.env["SLACK_BOT_TOKEN"], slack.env["SLACK_APP_TOKEN"], "/respond/"):
        assert secret not in caplog.text and secret.encode() not in stored
