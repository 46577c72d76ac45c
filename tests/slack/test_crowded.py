"""A channel in which other councils are waiting to post."""

import asyncio

import pytest

from bot.slack.outbound.client import Paces
from testkit import scripts as s
from testkit.installation import id_on
from testkit.servers.models import Use, Wait
from testkit.servers.slack import until

pytestmark = pytest.mark.usefixtures("bot")


@pytest.fixture
def turns(monkeypatch):
    """Posts wait until it is set, and are then told of a crowd."""
    given = asyncio.Event()
    given.set()

    async def post(self, channel, is_urgent):
        return await given.wait()

    monkeypatch.setattr(Paces, "post", post)
    return given


def script(seen):
    if s.label(seen) == "C" and s.is_blind(seen):
        asked = Use("post", kind="question", text="By when?", notify=["operator"], done=True)
        return [Wait(0.2), s.finding("Opening of C.", done=False), asked]
    return s.agreeable(seen)


@pytest.mark.parametrize("lost", [0, 1])
async def test_what_needs_a_person_goes_first_and_findings_follow_as_one(
    bot, slack, models, operator, channel, card, turns, lost
):
    models.script = script
    turns.clear()
    await operator.click(card, "Lock objective")
    await card.shows("All 3 seats agreed")
    before = len(channel.messages)
    if lost:  # The answer to the first post is lost, so it must be looked for.
        slack.fail("chat.postMessage", "lose")
    turns.set()
    await until(lambda: len(slack.shared(channel)) > 1)
    question, outcome, digest, report, *_ = channel.messages[before:]
    assert "By when?" in question.text and "not proof" in outcome.text and report.data["files"]
    assert all(f"Opening of {seat}." in digest.text for seat in "ABC")
    assert "begin before the last message for you" in digest.text
    threads = [message.data.get("thread_ts") for message in (question, outcome, digest, report)]
    assert threads[0] == threads[2] == card.ts and threads[3] == outcome.ts
    assert await bot.councils.verify(id_on(card)) == []
