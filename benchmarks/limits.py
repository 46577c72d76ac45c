"""What it costs to refuse a file past each limit, and to read the largest that is allowed.

python -m benchmarks.limits

Each file is read by a fresh process. Its parser's peak memory comes from that process's account
of its children, and the loop's delay from a task that asks to wake every millisecond.
"""

import asyncio
import multiprocessing
import random
import resource
import struct
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bot import evidence
from bot.config.settings import Limits
from bot.council.refusal import Refused

MB = 2**20
TICK = 0.001
MOST_SECONDS, MOST_MEGABYTES = 2, 500


def files():
    """Each file's name, its bytes, and words of its refusal if it is due one."""
    from testkit import samples as s  # Here, so that the measured processes stay small.

    noise = random.Random(0).randbytes
    for name, (make, words) in s.PAST_LIMITS.items():
        yield name, make(), words
    yield "20-MB.txt", "é".encode() * 10 * MB, "characters"
    yield "20-MB.bin", noise(20 * MB), "not text"
    for count in (90_000, 200_000):  # The first has too few cells to be refused by their number.
        row = b"<row>" + b"<c><v>%d</v></c>" * 10 + b"</row>"
        rows = (row % struct.unpack("10I", noise(40)) for _ in range(count))
        yield f"{count}-rows.xlsx", s.in_sheet(b"".join(rows)), "characters"

    yield "small.txt", b"Net 60", None
    yield "small.docx", s.word("Net 60"), None
    yield "longest.docx", s.in_word(s.PARAGRAPH * 24_000), None
    yield "longest.xlsx", s.in_sheet(s.ROW * 28_000), None
    writer = s.pdf_writer(*[s.typed(*[s.LINE] * 50)] * 480)
    writer.add_attachment("padding", noise(19 * MB + MB // 2))
    yield "longest-20-MB.pdf", s.saved(writer.write), None


async def timed(name, data):
    async def read():
        try:
            return f"{len((await evidence.extract(name, data, Limits())).text):,} characters"
        except Refused as refusal:
            return str(refusal)

    started, delay = time.perf_counter(), 0
    reading = asyncio.create_task(read())
    while not reading.done():
        before = time.perf_counter()
        await asyncio.sleep(TICK)
        delay = max(delay, time.perf_counter() - before - TICK)
    return time.perf_counter() - started, delay, reading.result()


def measure(path):
    seconds, delay, result = asyncio.run(timed(path.name, path.read_bytes()))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return seconds, peak / (MB if sys.platform == "darwin" else 1024), delay, result


def main():
    # Children of a fork server do not inherit this process's peak memory.
    fresh = multiprocessing.get_context("forkserver")
    missed = []
    print(f"{'File':22} {'Size':>8} {'Time':>7} {'Parser':>7} {'Loop':>6}  Result")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool,
    ):
        for name, data, words in files():
            (path := Path(folder, name)).write_bytes(data)
            seconds, peak, delay, result = pool.submit(measure, path).result()
            print(
                f"{name:22} {len(data) / MB:5.1f} MB {seconds:5.2f} s {peak:4.0f} MB"
                f" {delay * 1000:3.0f} ms  {result.partition('. ')[0]}"
            )
            cheap = seconds < MOST_SECONDS and peak < MOST_MEGABYTES
            if not (words in result and cheap if words else result.endswith(" characters")):
                missed.append(name)
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
