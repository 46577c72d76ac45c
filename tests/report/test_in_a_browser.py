import io
import shutil

import pypdf
import pytest
import pytest_asyncio
from playwright.async_api import async_playwright

from bot import report
from bot.store import log
from testkit import scripts as s
from testkit import showcase
from testkit.harness import harness
from testkit.servers.models import ModelServer

# Chromium takes seconds to open a window, so these tests share one, and its event loop.
pytestmark = pytest.mark.asyncio(loop_scope="module")

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
ALWAYS = {"outcome", "timeline", "objective", "seats", "transcript"}
MARKUP = """<script>document.title = "ran"</script> <img src=x onerror="document.title = 'ran'">
</div></title></svg><style>body { display: none }</style>

![chart](https://pictures.example/chart.png) [run](javascript:alert(1)) <javascript:alert(2)>
[https://bank.example](https://other.example/pay)

# All 9 seats agreed
"""
WIDE = f"{'x' * 300}\n\n```\n{'code ' * 80}\n```\n\n|{' column |' * 20}\n|{'--:|' * 20}\n"


@pytest_asyncio.fixture(loop_scope="module")
async def models():
    async with ModelServer(lambda seen: []) as server:
        yield server


@pytest_asyncio.fixture(loop_scope="module")
async def bot(variables):
    async with harness(variables) as running:
        yield running


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium to test the HTML report")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        page = await browser.new_page(offline=True)
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: page.complaints.append(message.text))
        yield page


@pytest.fixture
def view(page, tmp_path):
    """Opens a log's report. `page.requested` and `page.complaints` say what the browser did."""

    async def opened(log, viewport=DESKTOP):
        path = tmp_path / "report.html"
        path.write_text(report.render("html", "k7f2", log), "utf-8")
        await page.set_viewport_size(viewport)
        await page.emulate_media(media="screen", color_scheme="light")
        page.requested, page.complaints = [], []
        await page.goto(path.as_uri())
        return page

    return opened


async def sections(page):
    return await page.locator("section").evaluate_all("all => all.map(each => each.id)")


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def lanes(page):
    return await page.locator(".lane").evaluate_all("all => all.map(each => each.dataset.label)")


async def test_a_room_reads_from_the_outcome_down(bot, models, view):
    page = await view(await showcase.ROOM.play(bot, models), viewport=DESKTOP)
    assert (await sections(page))[:6] == [
        "outcome",
        "points",
        "timeline",
        "stances",
        "changes",
        "ledger",
    ]
    assert await page.locator(".answer h2").inner_text() == "All 3 seats agreed"
    assert await page.locator(".answer li").count() == 5
    assert await lanes(page) == ["operator", "A", "B", "C", "facilitator"]
    assert await page.locator('.lane[data-label="B"] .caption').all_text_contents() == ["r1", "r2"]
    stances = await page.locator(".grid td").all_inner_texts()
    assert stances == ["objected", "agreed", "reserved", *["agreed"] * 3]
    dropped = [text.strip() for text in await page.locator("del").all_inner_texts()]
    assert dropped == ["May", "at the switch", "seven"]

    await page.locator('.lane[data-label="A"] .objection').click()
    assert showcase.OBJECTION in await page.locator(":target").inner_text()
    targets = "all => all.map(a => !!document.querySelector(a.getAttribute('href')))"
    assert all(await page.locator('a[href^="#"]').evaluate_all(targets))
    assert (len(page.requested), page.complaints) == (1, [])


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
async def test_the_grid_has_each_point_under_its_seat_and_leads_to_where_it_went(
    bot, models, view, viewport
):
    page = await view(await showcase.ROOM.play(bot, models), viewport=viewport)
    centres = """all => all.map(each => {
        const box = each.getBoundingClientRect();
        return [each.textContent, box.x + box.width / 2];
    })"""
    columns = dict(await page.locator(".points thead .badge").evaluate_all(centres))
    chips = dict(await page.locator(".points tbody .badge").evaluate_all(centres))
    assert sorted(chips) == ["A1", "A2", "A3", "B1", "B2", "B3", "C1"]
    assert all(x == pytest.approx(columns[id[0]], abs=1) for id, x in chips.items())
    assert columns["A"] + 30 < columns["B"] < columns["C"] - 30 and await fits(page)
    states = await page.locator(".points .state").all_inner_texts()
    assert states == ["in", "in", "in", "left out", "in", "left out"]

    await page.locator(".points tr", has_text="B2").locator(".state").click()
    shown = await page.locator(":target").inner_text()
    assert showcase.POINTS["A"][2][1] in shown and "“Write to both for one week" in shown


async def test_it_suits_a_phone_the_dark_and_paper(bot, models, view):
    page = await view(await showcase.ROOM.play(bot, models), viewport=PHONE)
    assert await fits(page)
    colours = set()
    for media, scheme in [("screen", "light"), ("print", "dark"), ("screen", "dark")]:
        await page.emulate_media(media=media, color_scheme=scheme)
        colours.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(colours) == 1 + ((media, scheme) == ("screen", "dark"))
    await page.emulate_media(media="print")
    printed = [
        sheet.extract_text() for sheet in pypdf.PdfReader(io.BytesIO(await page.pdf())).pages
    ]
    assert "All 3 seats agreed" in printed[0]
    assert "Changed from r1" in "".join(printed[-2:])


async def test_weeks_of_waiting_leave_the_work_visible(bot, models, view):
    page = await view(await showcase.ELENCHUS.play(bot, models), viewport=PHONE)
    assert set(await sections(page)) == ALWAYS
    folds = await page.locator(".fold text").all_text_contents()
    assert folds == ["3 h later", "16 days later", "5 days later"]
    widths = "all => all.map(each => each.getBoundingClientRect().width)"
    assert min(await page.locator(".lane .turn").evaluate_all(widths)) > 5
    transcript = await page.locator("#transcript").inner_text()
    assert transcript.index("Q2. Can one slow customer") < transcript.index("One queue is enough")
    assert await fits(page)


async def test_a_forge_shows_its_dissent_and_no_grid(bot, models, view):
    page = await view(await showcase.FORGE.play(bot, models), viewport=PHONE)
    assert set(await sections(page)) == ALWAYS
    assert await lanes(page) == ["operator", *"ABCDE", "facilitator", "chairman"]
    assert "Postgres is enough at this size" in await page.locator("#outcome").inner_text()
    assert await fits(page)


async def test_what_a_seat_writes_stays_text(bot, models, view):
    words = f"{MARKUP}\n{WIDE}"

    def script(seen):
        if s.is_blind(seen):
            return [s.finding(words, points=[{"text": words, "where": MARKUP}, {"text": "x" * 99}])]
        if s.label(seen) == "A" and s.revision(seen) < 2 and "No other seat" not in s.status(seen):
            return [s.propose(seen, words * s.revision(seen) or "Wait.", done=s.revision(seen) > 0)]
        return [s.stance(seen)] if s.revision(seen) == 2 else []

    models.script = script
    council = await bot.ask(question=words)
    page = await view(await bot.councils.database.read(log.tail, council.id), viewport=PHONE)
    assert await page.locator("script, img, body style").count() == 0
    assert (await page.title()).startswith("Council k7f2 · <script>")
    assert '<script>document.title = "ran"</script>' in await page.locator("#points").inner_text()
    for part in (".answer", ".diff", "#ledger", "#objective", "#transcript"):
        shown = await page.locator(part).inner_text()
        assert '<script>document.title = "ran"</script>' in shown
        assert "![chart](https://pictures.example/chart.png) [run](javascript:alert(1))" in shown
        assert "https://bank.example (https://other.example/pay)" in shown
    links = "all => all.map(a => `${a.href} as ${a.textContent}`)"
    found = await page.locator('a[href]:not([href^="#"])').evaluate_all(links)
    assert set(found) == {"https://other.example/pay as https://other.example/pay"}
    assert "All 9 seats agreed" not in await page.locator("h1, h2, h3").all_inner_texts()
    assert (len(page.requested), page.complaints) == (1, [])
    assert await fits(page)


async def test_the_policy_would_stop_a_script_or_a_picture_that_got_through(bot, models, view):
    page = await view(await showcase.ROOM.play(bot, models, steps=0))
    stopped = await page.evaluate(
        """() => new Promise(resolve => {
            const found = new Set();
            document.addEventListener("securitypolicyviolation", event => {
                if (found.add(event.effectiveDirective).size == 2) resolve([...found]);
            });
            const script = document.createElement("script"), picture = new Image();
            script.text = "document.title = 'ran'";
            picture.src = "picture.png";
            document.body.append(script, picture);
            setTimeout(() => resolve([...found]), 30000);
        })"""
    )
    assert sorted(stopped) == ["img-src", "script-src-elem"]
