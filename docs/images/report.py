"""Draws report.png from a scripted council: python -m docs.images.report

It needs the dev extra, and Chromium on the PATH.
"""

import asyncio
import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.async_api import async_playwright

from bot import report
from testkit import showcase
from testkit.harness import harness, variables_for
from testkit.servers.models import ModelServer

WIDTH = 680


async def page_of_the_room() -> str:
    with tempfile.TemporaryDirectory() as folder:
        async with ModelServer() as models, harness(variables_for(models, folder)) as bot:
            return report.render("html", "k7f2", await showcase.ROOM.play(bot, models))


async def main() -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": WIDTH, "height": 800})
        await page.set_content(await page_of_the_room())
        whole = Image.open(io.BytesIO(await page.screenshot(full_page=True)))
        cut, end = [
            round((await page.locator(section).bounding_box())["y"]) - 40
            for section in ("#points", "#changes")
        ]
    # The top of the page, cut in two and set side by side, so that it fits on one screen.
    picture = Image.new("RGB", (2 * WIDTH, max(cut, end - cut) + 20), "white")
    picture.paste(whole.crop((0, 0, WIDTH, cut)))
    picture.paste(whole.crop((0, cut, WIDTH, end)), (WIDTH, 0))
    small = picture.quantize(256, dither=Image.Dither.NONE)
    small.save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    asyncio.run(main())
