import shutil

import pytest
from playwright.async_api import async_playwright

from bot import report
from tests.runtime.harness import harness


@pytest.fixture
async def bot(variables):
    async with harness(variables) as running:
        yield running


@pytest.fixture
async def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium to test the HTML report")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
async def view(browser, tmp_path):
    """Opens a log's report. `page.requested` and `page.complaints` say what the browser did."""

    async def opened(log, **options):
        path = tmp_path / "report.html"
        path.write_text(report.render("html", "k7f2", log), "utf-8")
        page = await browser.new_page(offline=True, **options)
        page.requested, page.complaints = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: page.complaints.append(message.text))
        await page.goto(path.as_uri())
        return page

    return opened
