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
    times = []
    async with scripted(script, delays, toml) as (bot, server):
        for _ in range(RUNS):
            server.seen.clear()
            council = await bot.ask(",".join(f"s{n}" for n in range(seats)), **order)
            assert engine.status(council) == "concluded"
            closed = (await bot.councils.database.read(log.tail, council.id))[-1].at
            times.append(closed - (time.time() - time.monotonic() + server.seen[0].at))
    print(
        f"{name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s of {RUNS} runs,"
        f" {len(server.seen)} calls; the floor is {floor:.1f} s"
    )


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
    await measure("room", 4.0, scripts.agreeable, [0.2, 0.4, 0.6, 2.0], seats=4)
    delays, chairman = [0.2, 0.4, 0.6, 0.6, 2.0, 0.6], '[council]\nchairman = "s5"'
    await measure("forge", 3.2, scripts.dutiful, delays, 5, chairman, protocol="forge")
    await idle()


if __name__ == "__main__":
    asyncio.run(main())
