"""What a council is called, and where that name is found again."""

import pytest

from bot.council.model.charter import Address, Person
from bot.council.model.commands import Act
from bot.council.refusal import Refused
from testkit import scripts
from testkit.harness import OPERATOR
from testkit.servers.models import Say
from tests.runtime.conftest import on_sqlite

FRAMED = scripts.OBJECTIVE["question"]
HERE = Address(front="slack", kind="card", channel="C1", aside=True)


@pytest.fixture(autouse=True)
def agreeable(models):
    models.script = scripts.agreeable


async def title(bot, council):
    return (await bot.councils.index.get(council.id)).title


async def found(bot, words):
    return [row.id for row in await bot.councils.index.search(words)]


async def test_the_title_is_the_locked_objectives_question(bot):
    council = await bot.ask("opus,gpt", question="hey, thoughts on the db thing?", lock=False)
    assert await title(bot, council) == "hey, thoughts on the db thing?"
    await bot.act(council, "lock")
    assert await title(bot, council) == FRAMED
    assert await found(bot, "billing") == await found(bot, "thoughts") == [council.id]


async def test_a_name_outlasts_the_lock_and_can_change_after_the_close(bot, models):
    council = await bot.ask("opus,gpt", lock=False, address=HERE)
    await bot.act(council, "rename", title="  Zebra\nplan\0 ")
    council = await bot.act(council, "lock")
    assert (await title(bot, council), await found(bot, "zebra")) == ("Zebra plan", [council.id])

    await bot.councils.decisions.decide(council, OPERATOR, "adopted")
    assert (await bot.act(council, "rename", title="Okapi plan")).seq == council.seq
    assert (await found(bot, "zebra"), await found(bot, "okapi postgres")) == ([], [council.id])
    assert "Okapi plan" in bot.board.cards[-1].title
    for format in ("md", "html", "json", "adr"):
        assert "Okapi plan" in await bot.councils.export(council.id, format)
    await bot.ask("opus,gpt", address=HERE)
    assert "Asked: Okapi plan Adopted" in models.seen[-1].text


@on_sqlite
@pytest.mark.parametrize("lock", [False, True], ids=["open", "finished"])
async def test_only_an_operator_renames_and_only_to_a_title(bot, lock):
    council = await bot.ask("opus,gpt", lock=lock)
    stranger = Person(id="U9", name="stranger")
    wrong = [
        (stranger, "Mine", "operators"),
        (OPERATOR, "\0", "empty"),
        (OPERATOR, "x" * 111, "110"),
    ]
    for by, typed, why in wrong:
        with pytest.raises(Refused, match=why):
            await bot.councils.submit(council.id, Act(by, "rename", {"title": typed}))
    assert await title(bot, council) == "Which database?"


@on_sqlite
async def test_a_follow_up_is_never_called_by_its_formula(bot, models):
    first = await bot.ask("opus,gpt")
    await bot.councils.decisions.decide(first, OPERATOR, "adopted")

    async def follow(button, text="", lock=True):
        return await bot.councils.open_follow_up(
            first.id, OPERATOR, {"text": text}, button, lock=lock
        )

    assert await title(bot, await follow("revisit", "Prices rose.")) == "Revisit: Which database?"
    assert await title(bot, await follow("continue")) == "Which database?"
    assert await title(bot, await follow("continue", "And the cache?")) == "And the cache?"
    assert await title(bot, await follow("work_order")) == "Work order: Which database?"
    assert await title(bot, await follow("explain", "Why so?")) == "Why so?"

    parroted = "Revisit this decision, and say what to do now."
    for framed, wanted in [(FRAMED, FRAMED), (parroted, "Revisit: Which database?")]:
        models.script = lambda seen, q=framed: [Say(scripts.OBJECTIVE | {"question": q})]
        council = await bot.run(await follow("revisit", lock=False))
        await bot.councils.submit(council.id, Act(OPERATOR, "lock"))
        assert await title(bot, council) == wanted
