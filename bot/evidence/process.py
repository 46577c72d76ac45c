"""Parses a file in a process of its own, so that the worst it can do is not to be read.

The cells of the latest workbooks are kept in memory, so that a calculation need not parse again.
"""

import asyncio
import hashlib
import io
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import anyio
from cachetools import LRUCache

import bot
from bot.council.refusal import Refused
from bot.evidence.bounds import MB, SEND_LESS, Bounds, PastLimit
from bot.evidence.formats import Extract, Part, Sheet
from bot.evidence.kinds import Kind

_places = anyio.Semaphore(2)  # Unlike asyncio's, it is not tied to one event loop.
REMEMBERED_CHARACTERS = 40_000_000
_sheets: LRUCache[bytes, tuple[Sheet, ...]] = LRUCache(
    REMEMBERED_CHARACTERS, lambda sheets: sum(len(row) for sheet in sheets for row in sheet.rows)
)


async def parse(kind: Kind, data: bytes, bounds: Bounds) -> Extract:
    async with _places:
        try:
            async with asyncio.timeout(bounds.seconds):
                output = await _run([kind, json.dumps(asdict(bounds))], data)
        except TimeoutError:
            raise Refused(f"it took over the limit of {bounds.seconds} s. {SEND_LESS}") from None
        except OSError as error:
            raise Refused(f"its reader could not start: {error.strerror}. Send it again") from None
    if output is None:
        raise Refused(
            f"it needs more than the limit of {bounds.memory_bytes // MB} MB of memory, "
            f"or is damaged. {SEND_LESS}"
        )
    return await asyncio.to_thread(_extract, io.BytesIO(output))


def _extract(output: io.BytesIO) -> Extract:
    answer = json.loads(output.readline())
    if "reason" in answer:
        raise (PastLimit if answer["past_limit"] else Refused)(answer["reason"])
    parts = tuple(Part(name, output.read(size), problem) for name, size, problem in answer["parts"])
    sheets = tuple(
        Sheet(name, hidden, [output.readline().decode() for _ in range(rows)])
        for name, hidden, rows in answer["sheets"]
    )
    return Extract(answer["text"], answer["media_type"], parts, sheets)


async def _run(arguments: list[str], data: bytes) -> bytes | None:
    """What the worker wrote, or None if it died."""
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "bot.evidence.worker", *arguments),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=_environment(),
        start_new_session=True,  # Ctrl-C is for the parent to handle.
    )
    try:
        output, _ = await worker.communicate(data)
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate()
        raise
    return output if worker.returncode == 0 else None


def _environment() -> dict[str, str]:
    """What Python needs to start and to find this very package, and so no keys."""
    needed = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE")
    paths = filter(None, [str(Path(bot.__file__).parents[1]), os.environ.get("PYTHONPATH")])
    kept = {name: os.environ[name] for name in needed if name in os.environ}
    # Each of a library's threads would otherwise reserve a large part of the limit on memory.
    threads = {"MALLOC_ARENA_MAX": "1", "RAYON_NUM_THREADS": "1"}
    return kept | threads | {"PYTHONPATH": os.pathsep.join(paths)}


async def remember_sheets(data: bytes, sheets: tuple[Sheet, ...]) -> None:
    key = await _key(data)
    with suppress(ValueError):  # Too large to keep.
        _sheets[key] = sheets


async def recall_sheets(data: bytes) -> tuple[Sheet, ...]:
    """Return the sheets of a workbook that was parsed lately, or none if it was not."""
    return _sheets.get(await _key(data), ())


async def _key(data: bytes) -> bytes:
    return (await asyncio.to_thread(hashlib.sha256, data)).digest()
