"""The parser's process, as the operating system sees it."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from bot.council.refusal import Refused
from bot.evidence import process
from bot.evidence.bounds import Bounds
from testkit import samples
from testkit.harness import until
from tests.evidence.reading import extract, reason, text_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")

SLOW = samples.pdf(*[b"q Q " * 400_000] * 15)


def parsers():
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            ours = f"\nPPid:\t{os.getpid()}\n" in status.read_text()
            if ours and b"bot.evidence.worker" in status.with_name("cmdline").read_bytes():
                found.append(status.parent)
    return found


async def test_two_run_at_once_without_keys_and_die_when_cancelled(monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-not-for-parsers")
    tasks = [asyncio.create_task(extract("slow.pdf", SLOW)) for _ in range(4)]
    await until(lambda: len(parsers()) >= 2)
    assert await text_of("note.txt", b"No queue for this.") == "No queue for this."
    running = parsers()
    environments = [(parser / "environ").read_bytes() for parser in running]
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)

    assert len(running) == 2
    assert not any(b"sk-not-for-parsers" in environment for environment in environments)
    assert not any(parser.exists() for parser in running)
    assert (await text_of("next.html", b"<p>Next")).endswith("\nNext")


async def test_a_killed_parser_means_that_the_file_could_not_be_read():
    refusal = asyncio.create_task(reason("slow.pdf", SLOW))
    await until(parsers)
    os.kill(int(parsers()[0].name), signal.SIGKILL)
    assert "or is damaged" in await refusal


async def test_a_parser_is_stopped_at_its_time_limit():
    parsing = asyncio.create_task(process.parse("pdf", SLOW, Bounds(characters=1_000, seconds=1)))
    await until(parsers)
    os.kill(int(parsers()[0].name), signal.SIGSTOP)  # A quick machine would finish in time.
    with pytest.raises(Refused, match="limit of 1 s"):
        await parsing
    assert parsers() == []
