"""A month of a team's use, through the real Bolt app."""

from datetime import timedelta

from bot.runtime import decisions
from testkit import scripts
from testkit.installation import id_on
from testkit.scripts import finding, is_blind, is_facilitator, label, propose, revision, stance
from testkit.servers.models import Use
from testkit.servers.slack import until

CONTEXT, FACT = "We never deploy on Fridays.", "The audit freezes billing in May."
QUESTIONS = {"B": "What is the budget?", "C": "How long may it take?"}
PLAN = "Move billing in April.\n\n| Step | Weeks |\n|---|---|\n| Copy | 2 |\n| Switch | 1 |"


def careful(seen):
    """B and C each ask something. A proposes once it has the colleague's fact and C's answer."""
    if is_facilitator(seen):
        return scripts.agreeable(seen)
    if is_blind(seen) and label(seen) in QUESTIONS:
        text = QUESTIONS[label(seen)]
        return [Use("post", kind="question", text=text, notify=["operator"], done=True)]
    if is_blind(seen):
        return [finding("Opening of A.")]
    if revision(seen):
        return [stance(seen)]
    is_ready = label(seen) == "A" and FACT in seen.text and "Eight weeks" in seen.text
    return [propose(seen, PLAN)] if is_ready else []


async def closed(bot, operator, card):
    """Lock it, and return its closing message."""
    await operator.click(card, "Lock objective")
    await card.shows("All 3 seats agreed")
    await bot.at_rest()
    return card.channel.saying("not proof")[-1]


async def test_a_month(bot, models, operator, colleague, channel, monkeypatch):
    await colleague.command(channel, "context")
    assert await colleague.submit({"Context": CONTEXT}) == {}
    assert CONTEXT in (await channel.shows("colleague changed this channel's context")).text

    models.script = careful
    card = await bot.convene(operator, channel)
    await operator.click(card, "Lock objective")
    await bot.sent_to_a_seat(CONTEXT)
    budget, length = [await channel.shows(f"for you\n{text}") for text in QUESTIONS.values()]

    await colleague.reply(card, "Lunch, anyone?")
    await colleague.reply(card, FACT)
    await operator.reply(card, "brb")
    await card.shows("2 messages from colleagues were not passed on")
    assert not any(FACT in seen.text for seen in models.seen)
    await operator.click(card, "Pass on")
    await operator.sees(FACT)
    assert await operator.submit({"Messages": [FACT]}) == {}
    await bot.sent_to_a_seat(FACT)
    assert len((await bot.council(card)).questions.open) == 2

    await operator.click(length, "Answer")
    assert await operator.submit({QUESTIONS["C"]: "Eight weeks"}) == {}
    outcome = await channel.shows("not proof")
    await bot.at_rest()
    assert budget.buttons == length.buttons == []
    assert not any("Lunch" in seen.text for seen in models.seen)
    assert "Move billing in April." in outcome.text and "Switch" not in outcome.text
    assert QUESTIONS["B"] in outcome.text and QUESTIONS["C"] not in outcome.text
    assert "1 message from a colleague was not passed on" in outcome.text
    whole = await channel.shows("In full")
    assert whole.thread == outcome.ts
    assert "table" in [block["type"] for block in whole.data["blocks"]]

    review = decisions.today() + timedelta(days=30)
    await operator.click(outcome, "Adopt")
    assert "YYYY-MM-DD" in (await operator.submit({"Review date": "in a month"}))["Review date"]
    assert await operator.submit({"Review date": str(review), "Note": "Agreed at standup"}) == {}
    await outcome.shows("Adopted by operator")
    assert "Adopt" not in outcome.buttons

    models.script = scripts.agreeable
    later = await bot.convene(operator, channel, {"Question": "Move billing in May?"})
    await closed(bot, operator, later)
    assert f"council {id_on(card)}" in await bot.sent_to_a_seat("Adopted: Move billing in April.")

    monkeypatch.setattr(decisions, "today", lambda: review)
    await bot.start()
    reminder = await operator.told("is due for review")
    await bot.start()
    await operator.click(reminder, "Revisit")
    assert await operator.submit({"What has changed?": "The audit has moved."}) == {}
    revisited = await bot.card(channel, 2)
    await operator.click(await closed(bot, operator, revisited), "Adopt")
    assert await operator.submit() == {}
    await outcome.shows(f"superseded by council {id_on(revisited)}")
    await until(lambda: reminder.buttons == [])
    assert operator.direct.saying("is due for review") == [reminder]

    await colleague.command(channel, "decisions")
    log = (await colleague.told("2 decisions")).text
    assert log.index("Adopted") < log.index("Move billing in April.") < log.index("Superseded")
