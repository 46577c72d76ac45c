"""A request holds only so many pictures, and a seat is told of those that it is not shown."""

import asyncio
import random

import pytest
from PIL import Image

from bot.council.model.charter import Upload
from bot.council.model.commands import Post
from testkit import scripts
from testkit.harness import OPERATOR, harness, until
from testkit.samples import saved
from testkit.servers.models import Wait
from tests.evidence.conftest import in_this_process

__all__ = ["in_this_process"]
pytestmark = pytest.mark.usefixtures("in_this_process")


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


def opens_only(seen):
    return scripts.agreeable(seen) if scripts.is_blind(seen) else []


def uploads(bot, files):
    bot.board.files |= files
    return tuple(Upload(name=name, source=name, size=len(data)) for name, data in files.items())


def noise(seed):
    """3.6 MB that no compression shrinks."""
    picture = Image.frombytes("RGB", (1100, 1100), random.Random(seed).randbytes(3 * 1100**2))
    return saved(picture.save, format="PNG", compress_level=0)


def scan(pages):
    page = Image.new("L", (800, 800))
    return saved(page.save, format="PDF", save_all=True, append_images=[page] * (pages - 1))


async def test_the_pictures_of_a_whole_conversation_stay_within_one_request(bot, models):
    all_read = asyncio.Event()  # Seats wait for it, since each further request is 20 MB.
    models.script = lambda seen: [Wait(all_read), *opens_only(seen)]
    first = uploads(bot, {f"{n}.png": noise(n) for n in range(4)})
    council = await bot.open("opus,gpt", uploads=first)
    running = asyncio.create_task(bot.run(council))
    await until(lambda: len(models.seen) == 2)
    later = uploads(bot, {f"{n}.png": noise(n) for n in range(4, 7)})
    await bot.councils.submit(council.id, Post(OPERATOR, "key", "And these.", uploads=later))
    await until(lambda: len(bot.drivers.contexts[council.id].council.files) == 7)
    all_read.set()
    assert not (await running).failures and not models.rejected
    assert models.seen[0].pictures == 4
    last = models.seen[-1]
    assert (last.pictures, last.text.count("there is no room for")) == (5, 2)


async def test_a_scan_costs_by_its_pages(variables, config, models):
    config(more="[seats.opus]\ncontext_tokens = 30000")
    models.script = opens_only
    async with harness(variables) as bot:
        await bot.ask("opus,gpt", uploads=uploads(bot, {"a.pdf": scan(2), "b.pdf": scan(20)}))
    small, large = (next(s for s in models.seen if scripts.label(s) == seat) for seat in "AB")
    assert (small.pictures, large.pictures) == (1, 2)
    assert '"b.pdf" is an image or a scan that there is no room for' in small.text
