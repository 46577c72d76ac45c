"""How much of what a 30-turn room sends repeats the seat's last request, and so can be cached.

python -m benchmarks.prefix
"""

import asyncio
import json
from itertools import pairwise

from benchmarks.rig import scripted
from testkit import scripts

TURNS, SEATS = 30, "ABC"
FINDING = "The migration locks the invoices table, so it needs a window. " * 20


def talkative(seen):
    others = [seat for seat in SEATS if seat != scripts.label(seen)]
    return [scripts.finding(FINDING[:-8] + seen.sha256[:8], notify=others)]


def parts(seen):
    """In the order in which providers cache them."""
    return [json.dumps(part) for part in (seen.body["tools"], seen.system, *seen.messages)]


async def main():
    async with scripted(talkative, [0.05] * len(SEATS)) as (bot, server):
        council = await bot.ask("s0,s1,s2", budget="deep", max_turns=TURNS)
    sent = sum(len(part) for seen in server.seen for part in parts(seen))
    repeats = []
    for seat in SEATS:
        requests = [parts(seen) for seen in server.seen if scripts.label(seen) == seat]
        repeats += [last * (this[: len(last)] == last) for last, this in pairwise(requests)]
    repeated = sum(len(part) for last in repeats for part in last)
    print(
        f"{council.spending.usage.turns} turns and {len(server.seen)} requests, with findings of "
        f"{len(FINDING):,} characters. {sum(map(bool, repeats))} of the {len(repeats)} after a "
        f"seat's first start with all of its last. {repeated / sent:.1%} of {sent:,} characters "
        "are repeated."
    )


if __name__ == "__main__":
    asyncio.run(main())
