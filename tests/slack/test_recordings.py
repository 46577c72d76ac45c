"""What scripted councils of every kind send to models and to Slack, held against a recording.

RECORD=1 writes the recordings anew. Calls are answered one at a time, so that each run is the same.
"""

import asyncio
import json
import os
import random
import re
import secrets
from pathlib import Path

import pytest

from bot.council import engine
from testkit import scripts as s
from testkit.installation import id_on
from testkit.servers.models import Use
from tests.runtime.conftest import config  # noqa: F401

FOLDER = Path(os.environ.get("RECORDINGS", "recordings"))
PRESSED = ("Approve", "I don't know the rest", "I'm done")


def plain(value):
    text = json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False)
    text = re.sub(r"\b(toolu|call|msg|resp|fc|rs|chatcmpl)_[0-9a-f]{8,}", r"\1", text)
    return re.sub(r"\b\d{10}\.\d{6}\b|\b[0-9a-f]{32,64}\b|127\.0\.0\.1:\d+|\d\d:\d\d", "#", text)


def script(seen):
    seen.sha256 = f"{len(seen.text)}"
    if "calculate" in seen.tools and "post" in seen.tools and "Seat A" in seen.system[:20]:
        if "Kept as entry" not in seen.text:
            return [Use("calculate", code="print(rows('costs.csv')[1][1] * 12)")]
        if "Post your opening" in s.status(seen):
            cites = [{"source": "costs.csv", "quote": quote} for quote in ("Acme,1200", "Acme,9")]
            return [s.finding("It costs $14,400, not $9,100.", cites=cites)]
    return s.dutiful(seen)


@pytest.mark.parametrize("kind", ["room", "elenchus", "study", "forge", "chair", "fanout", "floor"])
async def test_it_is_as_recorded(installation, slack, models, operator, channel, monkeypatch, kind):
    monkeypatch.setattr(secrets, "randbits", lambda bits: 7)
    monkeypatch.setattr(secrets, "choice", random.Random(0).choice)
    bot, waiting, sent = await installation.start(), {}, []

    async def held(seen):
        waiting[(seen.model, seen.system, seen.last)] = released = asyncio.Event()
        await released.wait()
        sent.append(seen.body)
        return script(seen)

    async def run(id):
        async with asyncio.timeout(30):
            return await to_rest(id)

    async def to_rest(id):
        while True:
            await asyncio.sleep(0.02)
            council = await bot.councils.council(id)
            if not engine.is_busy(council):
                await bot.at_rest()
                return await bot.councils.council(id)
            if waiting and len(waiting) == len(council.running) and not engine.can_start(council):
                waiting.pop(min(waiting)).set()
                while (await bot.councils.council(id)).seq == council.seq:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)

    models.script = held
    card = await bot.convene(operator, channel, {"Kind of council": kind.title()})
    await run(id_on(card))
    await operator.reply(card, "The costs.", files=[slack.file("costs.csv", b"v,usd\nAcme,1200\n")])
    while not (await bot.council(card)).files:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    council = await run(id_on(card))
    for label in ["Lock objective", *PRESSED * 2]:
        if not council.outcome and (found := [b for b in card.buttons if b.startswith(label)]):
            await operator.click(card, found[0])
            while (await bot.council(card)).seq == council.seq:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            council = await run(id_on(card))
    assert council.outcome, card.text
    for button in ("continue", "explain") if kind == "room" else ():
        by = council.operators[0]
        more = {"lock": True, "aside_at": await bot.councils.aside_address(council)}
        later = await bot.councils.open_follow_up(council.id, by, {"text": "Why?"}, button, **more)
        await run(later.id)
    posted = [(m.username, m.data.get("text"), m.data.get("blocks")) for m in channel.messages]
    now, path = plain([sent, posted]), FOLDER / f"{kind}.json"
    if os.environ.get("RECORD"):
        path.write_text(now)
    path.with_suffix(".now").write_text(now)
    assert now == path.read_text(), f"diff {path} {path.with_suffix('.now')}"
