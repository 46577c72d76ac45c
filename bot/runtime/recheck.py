"""The part of `verify` that runs each calculation again, and looks for each quotation again."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from bot.config.file import Limits
from bot.council.engine import framing
from bot.council.model.charter import File
from bot.council.model.entries import Citation, Entry
from bot.council.model.state import Council
from bot.council.refusal import Refused
from bot.council.text import quotations
from bot.council.text.wording import gist
from bot.seats.tools.calculate import Calculation

Blob = Callable[[str], Awaitable[bytes]]


async def faults(council: Council, blob: Blob, limits: Limits) -> AsyncIterator[str]:
    for work in council.work.values():
        if work.kind == "calculation" and (fault := await _calculation(work, blob, limits)):
            yield f"Calculation {work.seq} {fault}"
    for cite in dict.fromkeys(council.cites):
        if not await _is_there(council, cite, blob):
            yield f"“{gist(cite.quote)}” is cited from {cite.source}, and is not in it."


async def _calculation(work: Entry, blob: Blob, limits: Limits) -> str:
    async def find(name: str) -> File:
        for file in work.files:
            if file.name == name:
                return file
        raise Refused(f"There is no file {name!r}.")

    try:
        result = await Calculation(find, blob, limits).run(work.input)
    except Refused as refusal:
        return f"cannot be run again: {gist(str(refusal), 300)}"
    return "" if result == work.text else f"now gives “{gist(result)}”, not “{gist(work.text)}”."


async def _is_there(council: Council, cite: Citation, blob: Blob) -> bool:
    if cite.sha256:
        try:
            text = (await blob(cite.sha256)).decode()
        except Refused:
            return False
    elif entry := council.entry_or_work(cite.entry):
        text = entry.text
    else:
        text = f"{council.charter.question}\n\n{framing.wording(council)}"
    return await asyncio.to_thread(lambda: quotations.SourceText(text).find(cite.quote) is not None)
