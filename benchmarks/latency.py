"""Time from a council's first request to its close, against the floor that its slowest seat sets.

python -m benchmarks.latency
"""

import asyncio
import statistics
import time

from benchmarks.rig import scripted
from bot.council import engine
from bot.store import log
from testkit import scripts

RUNS = 5


async def measure(name, floor, script, delays, seats, toml="", **order):
    times, floors = [], []
    async with scripted(script, delays, toml) as (bot, server):
        for _ in range(RUNS):
            server.seen.clear()
            council = await bot.ask(",".join(f"s{n}" for n in range(seats)), **order)
            assert engine.status(council) == "concluded"
            closed = (await bot.councils.database.read(log.tail, council.id))[-1].at
            times.append(closed - (time.time() - time.monotonic() + server.seen[0].at))
            floors.append(floor(council, delays))
    over = [time / floor - 1 for time, floor in zip(times, floors, strict=True)]
    print(
        f"{name}: {len(server.seen)} calls, floors of {min(floors):.1f} to {max(floors):.1f} s."
        f" Over the floor: median {statistics.median(over):.1%}, worst {max(over):.1%} of {RUNS}"
    )


def room_floor(council, delays):
    """The slowest opening, the draft, and the slowest stance of the other seats."""
    others = list(delays)
    draft = others.pop(ord(council.revision.entry.author) - ord("A"))
    return max(delays) + draft + max(others)


def forge_floor(council, delays):
    """The slowest advice, a review by the next slowest advisor, and the chairman."""
    *advisors, chairman = delays
    return sum(sorted(advisors)[-2:]) + chairman


async def idle():
    def opens_only(seen):
        return scripts.agreeable(seen) if scripts.is_blind(seen) else []

    async with scripted(opens_only, [0, 0]) as (bot, server):
        council = await bot.ask("s0,s1")
        before = len(server.seen)
        await asyncio.sleep(3)
        await bot.run(council)
        print(f"idle: {len(server.seen) - before} calls in 3 s of waiting for the operator")


async def main():
    await measure("room", room_floor, scripts.agreeable, [0.2, 0.4, 0.6, 2.0], seats=4)
    delays, chairman = [0.2, 0.4, 0.6, 0.6, 2.0, 0.6], '[council]\nchairman = "s5"'
    await measure("forge", forge_floor, scripts.dutiful, delays, 5, chairman, protocol="forge")
    await idle()


if __name__ == "__main__":
    asyncio.run(main())
