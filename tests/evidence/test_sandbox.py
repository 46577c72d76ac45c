"""A calculation leaves nothing running that could outlast the interpreter."""

import asyncio
import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from bot.evidence import sandbox
from testkit.harness import until


async def test_only_threads_that_python_waits_for_at_exit_wake_the_loop(monkeypatch):
    """Any other may still be inside Python when the interpreter ends, which aborts the process."""
    loop = asyncio.get_running_loop()
    wake = loop.call_soon_threadsafe
    callers = set()

    def recording(*args, **kwargs):
        callers.add(threading.current_thread())
        return wake(*args, **kwargs)

    async def six():
        return 6

    monkeypatch.setattr(loop, "call_soon_threadsafe", recording)
    assert await sandbox.run("six() * 7", {"six": six}) == "42"
    # Python presents a thread that it did not start as a daemon.
    assert {thread.daemon for thread in callers} == {False}


def workers():
    """The state of each of this process's Monty workers that has not ended."""
    states = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            _, name, state, parent, *_ = path.read_text().split()
            if name == "(monty)" and parent == str(os.getpid()) and state != "Z":
                states.append(state)
    return states


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="it finds processes in /proc")
@pytest.mark.parametrize("code", ["begin()\nwhile True: pass", "hang()"])
async def test_a_cancelled_calculation_ends_its_worker(monkeypatch, code):
    monkeypatch.setattr(sandbox, "SECONDS", 600)
    begun = asyncio.Event()

    async def begin():
        begun.set()

    async def hang():
        begun.set()
        await asyncio.Event().wait()

    running = asyncio.create_task(sandbox.run(code, {"begin": begin, "hang": hang}))
    await begun.wait()
    assert len(workers()) == 1
    running.cancel()
    await until(running.done)
    assert running.cancelled()
    await until(lambda: workers() == [])
