"""A choice of vendor, from a workbook, a contract, a tracker and a link that cannot be read."""

import io
import re

from openpyxl import Workbook

from bot.council.model.charter import Upload
from testkit import samples
from testkit import scripts as s
from testkit.harness import closing, harness
from testkit.servers.models import Use
from tests.runtime.seats.test_lookups import with_tracker
from tests.runtime.seats.test_sources import kept, shown

ROWS = [(f"Invoice {n}", "Acme" if n % 3 else "Borealis", n % 977 + 0.25) for n in range(10_000)]
CODE = """
total = sum(row[2] for row in rows("spend.xlsx")[1:] if row[1] == "Acme")
print(f"Acme: ${total:,.2f}")
"""
QUESTION = "Should we stay with Acme? See issue 4411, and https://wiki.example/acme."


def workbook():
    book = Workbook()
    for row in [("Invoice", "Vendor", "Amount"), *ROWS]:
        book.active.append(row)
    for (cell,) in book.active["C2:C10001"]:
        cell.number_format = '"$"#,##0.00'
    book.save(data := io.BytesIO())
    return data.getvalue()


def seat(seen):
    """Every figure and quotation but two comes out of what it was sent."""
    if s.label(seen) != "A" or s.revision(seen):
        return s.agreeable(seen)
    if not kept(seen):
        issue = re.search(r"issue (\d+)", seen.text)[1]
        return [Use("calculate", code=CODE), Use("tracker__get_issue", number=int(issue))]
    if "was not found" not in seen.text:
        invented = {"source": "contract.pdf", "quote": "Either party may leave at any time"}
        return [s.finding("We can leave at once.", cites=[invented])]
    if s.is_blind(seen) or "No other seat has opened" in s.status(seen):
        return s.agreeable(seen)
    quotes = [
        re.search(r"> (Acme: \$[\d,.]+)", seen.text)[1],
        re.search(r"> (Acme was down for \d+ minutes)", seen.text)[1],
        re.search(r"The nearest passage:.*?(Either party[^.]*)", seen.text, re.S)[1],
    ]
    cites = [
        {"source": source, "quote": quote}
        for source, quote in zip([*kept(seen), "contract.pdf"], quotes, strict=True)
    ]
    text = f"Leave Acme. {'. '.join(quotes)}. Moving saves $48,123.77 in 2027."
    return [s.propose(seen, text, cites=cites)]


async def play(bot, models):
    pages = ["Terms of supply", "Either party may leave on 90 days' notice."]
    contract = samples.pdf(*map(samples.typed, pages))
    bot.board.files |= {"F1": workbook(), "F2": contract}
    uploads = (Upload(name="spend.xlsx", source="F1"), Upload(name="contract.pdf", source="F2"))
    models.script = seat
    return await bot.ask("opus,gpt", QUESTION, uploads=uploads)


async def test_the_outcome_says_what_it_rests_on_and_what_it_does_not(models, tmp_path):
    narrow = "".join(f"\n[seats.{name}]\ncontext_tokens = 30_000" for name in ("opus", "gpt"))
    variables = with_tracker(models, tmp_path, scope=f'tools = ["tracker"]{narrow}')
    async with harness(variables) as bot:
        council = await play(bot, models)
        outcome = (await shown(bot, council))["outcome"]
        page = await bot.councils.export(council.id, "html")
    total = f"${sum(amount for _, vendor, amount in ROWS if vendor == 'Acme'):,.2f}"
    calculation, lookup = council.work
    assert outcome["kind"] == "unanimous" and total in outcome["text"]
    assert [(each["source"], each["where"]) for each in outcome["sources"]] == [
        (f"calculation {calculation} (over spend.xlsx)", "line 1"),
        (f"lookup {lookup} (tracker get_issue)", "line 2"),
        ("contract.pdf", "page 2"),
    ]
    assert outcome["unsourced"] == ["$48,123.77"]
    assert [line for line in outcome["unread"] if "https://wiki.example/acme" in line]
    assert all(words in closing(council) for words in ("page 2", "$48,123.77", "wiki.example"))
    assert re.search(
        r"No seat read pages 2 to \d+ of \d+. It was calculated over", closing(council)
    )
    assert "<strong>Not found</strong> in contract.pdf" in page and not outcome["complete"]
    opened = re.findall(r"<details.*?</details>", page, re.S)
    assert "total = sum(" in opened[0] and total in opened[0] and "90 days" in opened[2]
