"""What keeps a room cheap, through the real SDKs."""

import re

from bot.runtime.driving import driver
from testkit import scripts as s
from testkit.harness import until
from testkit.servers.models import Use
from tests.runtime.conftest import on_sqlite

pytestmark = on_sqlite


def obedient(seen):
    if s.is_blind(seen) or s.revision(seen):
        return s.agreeable(seen)
    if "propose" in s.status(seen):
        return [s.propose(seen, f"Plan of {s.label(seen)}.")]
    return [Use("wait")]


async def test_one_proposal_is_written_and_wait_ends_a_turn(bot, models):
    models.script = obedient
    council = await bot.ask("opus,gpt,sonnet,haiku,gpt-mini")
    assert [entry.kind for entry in council.entries.values()] == [*["finding"] * 5, "proposal"]
    assert (
        council.outcome.kind == "unanimous"
        and council.spending.usage.calls <= council.spending.usage.turns
    )


async def test_another_seat_drafts_while_the_first_is_slow(bot, models, monkeypatch):
    monkeypatch.setattr(driver, "LEAST_SECONDS", 0.1)
    slow = []

    async def script(seen):
        if "asked to draft" in s.status(seen) and not slow:
            slow.append(s.label(seen))
            await until(lambda: any("Proposal" in each.title for each in bot.board.messages))
            return [s.propose(seen, "Late. " + "It is long. " * 200 + "The end.")]
        pointer = re.search(r"`read` entry (\d+)", seen.last)
        if s.revision(seen) and s.label(seen) in slow and "objection" not in str(seen.messages):
            return [s.finding("See my objection.", notify=["A", "B"]), s.stance(seen, "abstain")]
        return [Use("read", entry=pointer[1])] if pointer else obedient(seen)

    models.script = script
    council = await bot.ask("opus,gpt")
    assert council.revision.entry.author != slow[0]
    peer = [seen.last for seen in models.seen if s.label(seen) != slow[0] and "Late." in seen.last]
    assert ["The end." in text for text in peer] == [False, True]


async def test_edits_keep_the_bases_files(bot, models):
    def script(seen):
        if s.label(seen) == "A" and not s.revision(seen) and "Opening of B" in seen.text:
            attach = Use("attach", name="plan.md", text="Steps.")
            return [attach, s.propose(seen, "Move in May.", files=["plan.md"])]
        if s.label(seen) == "B" and s.revision(seen) == 1:
            return [s.propose(seen, None, edits=[{"old": "May", "new": "June"}])]
        return s.agreeable(seen)

    models.script = script
    outcome = (await bot.ask("opus,gpt")).outcome
    assert (outcome.text, outcome.files[0].name) == ("Move in June.", "plan.md")
