"""The decision log, and what later councils are given of it."""

import asyncio
from datetime import timedelta

import pytest

from bot.council.model.charter import Address, Person
from bot.council.refusal import Refused
from bot.runtime import decisions, index
from bot.runtime.serving import reminders
from testkit import scripts
from testkit.harness import OPERATOR, harness
from tests.runtime.conftest import on_sqlite


def channel(id):
    """An aside's address, so that a council closes with no server to hear for it."""
    return Address(front="slack", kind="card", channel=id, aside=True)


@pytest.fixture(autouse=True)
def agreeable(models):
    models.script = scripts.agreeable


async def decided(bot, state="adopted", review="", **more):
    council = await bot.ask("opus,gpt", **more)
    await bot.councils.decisions.decide(council, OPERATOR, state, review=review)
    return council


async def states(bot):
    rows = await index.list_councils(bot.councils.settings, "", "")
    return [its and its.state for _, its in reversed(rows)]


async def test_a_later_round_supersedes_until_it_is_deleted_and_no_log_changes(bot):
    first = await decided(bot)
    second = await bot.run(await bot.councils.open_follow_up(first.id, OPERATOR, {}, lock=True))
    assert await bot.councils.decisions.decide(second, OPERATOR, "adopted") == [first.id]
    assert await states(bot) == ["superseded", "adopted"]
    assert f"superseded by council {second.id}" in await bot.councils.export(first.id, "adr")
    with pytest.raises(Refused, match="is superseded"):
        await bot.councils.decisions.decide(first, OPERATOR, "held")
    await bot.councils.delete(second.id)
    assert await states(bot) == ["adopted"]
    assert (await bot.councils.council(first.id)).seq == first.seq


@on_sqlite
async def test_what_cannot_be_decided_is_refused_with_the_fix(bot):
    council, unfinished = await bot.ask("opus,gpt"), await bot.open()
    yesterday = decisions.today() - timedelta(days=1)
    decide = bot.councils.decisions.decide
    for arguments, why in [
        ((council, OPERATOR, "adopted", "", "next March"), "cannot be read.*YYYY-MM-DD"),
        ((council, OPERATOR, "adopted", "", "2999-02-30"), "cannot be read.*YYYY-MM-DD"),
        ((council, OPERATOR, "adopted", "", str(yesterday)), "is past.*YYYY-MM-DD"),
        ((council, OPERATOR, "held"), "Adopt it first"),
        ((council, OPERATOR, "superseded"), "Use adopted, rejected, held or failed"),
        ((council, Person(id="U2", name="colleague"), "adopted"), "Only this council's operators"),
        ((unfinished, OPERATOR, "adopted"), "still open"),
        ((await bot.act(unfinished, "end"), OPERATOR, "adopted"), "no answer to adopt"),
    ]:
        with pytest.raises(Refused, match=why):
            await decide(*arguments)
    assert await states(bot) == [None, None]


async def test_of_two_buttons_pressed_at_once_one_decides(bot):
    council, decide = await bot.ask("opus,gpt"), bot.councils.decisions.decide
    both = (decide(council, OPERATOR, state) for state in ("adopted", "rejected"))
    results = await asyncio.gather(*both, return_exceptions=True)
    assert sum("decided already" in str(result) for result in results) == 1


async def test_a_review_is_asked_for_on_its_day_and_once(bot, variables, monkeypatch):
    day, told = decisions.today() + timedelta(days=30), []
    await decided(bot, review=str(day), address=channel("C1"))
    async with harness(variables, bot.board) as other:
        for days in (-1, 0, 1):
            monkeypatch.setattr(decisions, "today", lambda days=days: day + timedelta(days))
            both = [bot.councils.committer, other.councils.committer]
            await asyncio.gather(*(reminders.ask_for_reviews(each, bot.board) for each in both))
            told.append(len(bot.board.told))
    assert told == [0, 1, 1]


async def test_a_council_is_given_only_what_its_own_channel_adopted(bot, models):
    await decided(bot, question="Adopted here?", address=channel("C1"))
    await decided(bot, "rejected", question="Rejected here?", address=channel("C1"))
    await decided(bot, question="Adopted elsewhere?", address=channel("C2"))
    models.seen.clear()
    later = await bot.ask("opus,gpt", address=channel("C1"))
    for seen in models.seen:
        assert "Asked: Adopted here? Adopted: Move to Postgres." in seen.text
        assert "Rejected here" not in seen.text and "elsewhere" not in seen.text
    whole = await bot.councils.storage.blob(later.id, later.file("adopted-decisions.md").sha256)
    assert b"Both seats agreed" in whole


@on_sqlite
async def test_a_decision_stays_with_the_seats_that_its_scope_allows(variables, config, models):
    config('[scopes.payments]\nseats = ["opus", "gpt"]')
    async with harness(variables) as bot:
        await decided(bot, question="A secret?", address=channel("C1"), scope="payments")
        models.seen.clear()
        await bot.ask("opus,sonnet", address=channel("C1"))
    assert models.seen and not any("A secret?" in seen.text for seen in models.seen)


@on_sqlite
async def test_a_scopes_context_file_is_given_as_it_was_at_the_opening(
    variables, config, models, tmp_path
):
    config('[scopes.default]\ncontext = "team.md"')
    async with harness(variables) as bot:
        with pytest.raises(Refused, match="cannot be read: there is no such file"):
            await bot.open()
        (tmp_path / "team.md").write_text("We never deploy on Fridays.", "utf-16")
        council = await bot.open()
        (tmp_path / "team.md").write_text("Anything goes.")
        await bot.run(council)
    assert models.seen and all("> We never deploy on Fridays." in s.text for s in models.seen)
