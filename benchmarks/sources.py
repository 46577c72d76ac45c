"""What a calculation and a citation cost, and how that grows.

python -m benchmarks.sources
"""

import asyncio
import datetime
import io
import random
import statistics
import time

from openpyxl import Workbook

from bot import evidence
from bot.config.settings import Limits
from bot.council.text import figures
from bot.council.text.quotations import SourceText
from bot.runtime.files import describe
from bot.seats.citing import locate
from bot.seats.tools.evidence import Calculation
from bot.store.log import sha256

RUNS = 5
CODE = """
totals = {}
for day, vendor, item, units, usd in rows("spend.xlsx")[1:]:
    totals[vendor] = totals.get(vendor, 0) + units * usd
{vendor: round(total, 2) for vendor, total in totals.items()}
"""
WORDS = ["the", "supplier", "shall", "notify", "“customer”", "within", "days", "—", "of", "fees"]
CLAUSE = "Either party may end this agreement on 90 days’ notice, for $4,500"


def workbook(rows, rng):
    book = Workbook()
    book.active.append(["Day", "Vendor", "Item", "Units", "Price"])
    for row in range(rows):
        day = datetime.date(2026, 1, 1) + datetime.timedelta(row % 365)
        price = rng.randrange(100, 99_999) / 100
        book.active.append([day, rng.choice(["Acme", "Borealis"]), f"Item {row}", row % 9, price])
        book.active.cell(row + 2, 5).number_format = '"$"#,##0.00'
    book.save(data := io.BytesIO())
    return data.getvalue()


async def calculation(rows, seed):
    """A file's first calculation and its second, after it was read as evidence."""
    data, limits = workbook(rows, random.Random(seed)), Limits()
    file, blobs = describe("spend.xlsx", data, await evidence.extract("spend.xlsx", data, limits))
    stored, times = {sha256(blob): blob for blob in blobs}, []

    async def find(name):
        return file

    async def blob(key):
        return stored[key]

    for _ in range(2):
        began = time.perf_counter()
        assert "Borealis" in await Calculation(find, blob, limits).run(CODE)
        times.append(time.perf_counter() - began)
    return times


def contract(characters):
    rng, lines = random.Random(1), []
    for _ in range(characters // 80):
        lines.append(f"{rng.randrange(10**5)} {' '.join(rng.choices(WORDS, k=16))}"[:79].ljust(79))
    return "\n".join([*lines[:-1], CLAUSE])


def median_of(work):
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def invented(text):
    wrong = CLAUSE.replace("90", "30")
    assert locate(text, wrong) is None and CLAUSE in SourceText(text).nearest(wrong)


async def main():
    for rows in (10_000, 20_000, 40_000):
        runs = [await calculation(rows, seed) for seed in range(RUNS)]
        first, again = map(statistics.median, zip(*runs, strict=True))
        print(f"{rows:,} rows: {first:.2f} s for a first calculation, {again:.2f} s for another")
    for characters in (500_000, 1_000_000, 2_000_000):
        text = contract(characters)
        found = median_of(lambda text=text: locate(text, CLAUSE))
        refused = median_of(lambda text=text: invented(text))
        indexed = median_of(lambda text=text: figures.numbers_in(text))
        print(
            f"{len(text):,} characters: a quotation at the end is found in {found:.3f} s, an "
            f"invented one refused in {refused:.3f} s, its numbers indexed once in {indexed:.2f} s"
        )


if __name__ == "__main__":
    asyncio.run(main())
