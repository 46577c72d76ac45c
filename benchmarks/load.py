"""Many four-seat rooms in one `council serve` on SQLite, with calls that stream for 20 s.

python -m benchmarks.load [--councils 200 300 …] [--deltas 40]  Slack's limits off
python -m benchmarks.load --limits [--one-channel]              20 rooms, and the limits enforced

The server is a process of its own, and so are the busy councils' models. Slack shares this one, so
its delays count against the server. Memory and CPU are read from /proc, so this needs Linux.
"""

import argparse
import asyncio
import gc
import os
import random
import re
import time
from pathlib import Path

import sqlalchemy as sa

from benchmarks import streams
from benchmarks.streams import CALL_SECONDS, finding
from bot.config.settings import BUILT_IN
from bot.council.model import events as ev
from bot.slack.outbound.place import metadata_of
from bot.store.councils import OUTBOX
from testkit import scripts
from testkit.faults import checks
from testkit.faults.stage import staged
from testkit.installation import never_agreeing
from testkit.servers.models import Use, Wait
from testkit.servers.slack import until

MEASURED_SECONDS, IDLE_COUNCILS = 40, 20
REPLIES_A_SECOND = 6  # Every third goes to an idle council.
SEATS = "opus gpt sonnet gpt-mini"
TOML = "".join(f"[providers.{name}]\nmax_concurrent = 9999\n" for name in ("anthropic", "openai"))


def spread(seconds, unit="ms"):
    ordered = sorted(each * (1000 if unit == "ms" else 1) for each in seconds)
    marks = [f"p{p} {ordered[len(ordered) * p // 100]:.1f}" for p in (50, 95, 99)]
    return f"{', '.join(marks)}, worst {ordered[-1]:.1f} {unit}, of {len(ordered)}"


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cost_of_calls(pid, fed):
    calls, cpu = fed.calls.value, cpu_seconds(pid)
    time.sleep(MEASURED_SECONDS)
    calls, cpu = fed.calls.value - calls, cpu_seconds(pid) - cpu
    return (
        f"{cpu / calls * 1000:.1f} ms of CPU a call, {calls / MEASURED_SECONDS:.1f} calls a second"
    )


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


async def open_rooms(stage, count, channel=None, seats=SEATS):
    """Over the length of one call, so that they are out of step, as real ones are."""
    began, rooms = time.monotonic(), []
    for n in range(count):
        await asyncio.sleep(began + n * CALL_SECONDS / count - time.monotonic())
        budget = {"budget": "deep", "max_turns": 1000}
        rooms.append(await stage.open(f"Busy room {n}?", channel=channel, seats=seats, **budget))
    return rooms


def busy_seats(url):
    """The built-in seats' models, and so their prices, on another server."""
    lines = [
        f'[providers.busy-{api}]\napi = "{api}"\nbase_url = "{url}{path}"\nmax_concurrent = 9999'
        for api, path in [("anthropic", ""), ("openai", "/v1")]
    ]
    for name in SEATS.split():
        provider, model = (BUILT_IN["seats"][name][key] for key in ("provider", "model"))
        lines.append(f'[seats.busy-{name}]\nprovider = "busy-{provider}"\nmodel = "{model}"')
    return "\n".join(lines), " ".join(f"busy-{name}" for name in SEATS.split())


def bare(count, deltas, as_objects):
    with (
        streams.streaming(deltas) as fed,
        streams.process(streams.read_only, fed, count * 4, as_objects) as client,
    ):
        time.sleep(CALL_SECONDS + 1)
        what = "the SDKs' events" if as_objects else "only bytes"
        print(f"  a bare client that reads {what}: {cost_of_calls(client.pid, fed)}")


async def unlimited(count, fed):
    asked, (toml, seats) = {}, busy_seats(fed.url)

    def script(seen):
        stage.models.seen.clear()
        for probe in re.findall(r"Probe \d+", seen.last):
            asked.setdefault(probe, []).append(time.time())
        return never_agreeing(seen)

    async with staged(script, toml=TOML + toml) as stage:
        server, acks = await stage.serve(cold=True), stage.slack.delivery.ack_seconds
        idle = [await stage.open(seats=SEATS, budget="deep") for _ in range(IDLE_COUNCILS)]
        for room in idle:
            await room.shows("stopped without agreeing", timeout=60)
        busy = await open_rooms(stage, count, seats=seats)
        await until(lambda: all(room.card for room in busy), timeout=120)

        async def reply(room, text):
            sent = time.monotonic()
            await stage.operator.reply(room.card, text)
            return time.monotonic() - sent

        # Before anyone replies, since a reply to an idle council makes calls that are not counted.
        cost = await asyncio.to_thread(cost_of_calls, server.pid, fed)
        acks.clear()
        began, cpu, calls, replies = time.time(), cpu_seconds(server.pid), fed.calls.value, []
        for n in range(MEASURED_SECONDS * REPLIES_A_SECOND):
            await asyncio.sleep(began + n / REPLIES_A_SECOND - time.time())
            room = random.choice(busy) if n % 3 else idle[n // 3 % len(idle)]
            replies.append(asyncio.create_task(reply(room, f"Probe {n}")))
        took, cpu = time.time() - began, cpu_seconds(server.pid) - cpu
        made = (fed.calls.value - calls) / took
        answers = await asyncio.gather(*replies, return_exceptions=True)
        answered = [answer for answer in answers if isinstance(answer, float)]
        await asyncio.sleep(1)
        megabytes = peak_megabytes(server.pid)
        await server.stop()
        stored = {
            each.event.entry.text: each.at
            for room in idle
            for each in await stage.log(room)
            if isinstance(each.event, ev.Said) and each.event.entry.kind == "reply"
        }
    woken = [at - stored[probe] for probe in asked for at in asked[probe]]
    print(
        f"{count} busy councils and {IDLE_COUNCILS} idle, {fed.deltas} deltas a second in a stream"
    )
    print(f"  calls a second: {made:.1f} of the {count * 4 / CALL_SECONDS:.0f} due")
    print(f"  replies acknowledged: {spread(answered)}; {len(answers) - len(answered)} never")
    print(f"  all events acknowledged: {spread(acks)}")
    print(f"  stored reply to each idle seat's request: {spread(woken)}; {len(stored) * 4} due")
    print(f"  server: peak {megabytes:.0f} MB, {cpu / took:.2f} cores; {machine()}")
    print(f"  server, before the replies: {cost}")


async def limited(count, one_channel):
    """Each call posts two findings and some a question, until its room's time is up."""
    began, rng = time.monotonic(), random.Random(1)

    def script(seen):
        number = int(re.search(r"Busy room (\d+)", seen.text)[1])
        if time.monotonic() - began > 80 + 2 * number:
            return [Wait(rng.uniform(1, 5)), *scripts.agreeable(seen)]
        share = rng.uniform(0.2, 0.8)
        ask = {"kind": "question", "notify": ["operator"]} if rng.random() < 0.1 else {}
        return [
            Wait(CALL_SECONDS * share, drip=1),
            scripts.finding(finding(), done=False),
            Wait(CALL_SECONDS * (1 - share), drip=1),
            Use("post", **{"kind": "finding", "text": finding()} | ask),
        ]

    def backlog(db):
        return db.execute(sa.select(sa.func.count(), sa.func.min(OUTBOX.c.queued_at))).one()

    async with staged(script, toml=TOML, rate_limits=True) as stage:
        await stage.serve()
        channel = stage.slack.channel("all", stage.operator) if one_channel else None
        rooms, waiting, oldest = await open_rooms(stage, count, channel), [], 0
        async with asyncio.timeout(400):
            while not all(room.outcomes for room in rooms) or waiting[-1]:
                size, since = await stage.councils.database.read(backlog)
                waiting.append(size)
                oldest = max(oldest, time.time() - since if since else 0)
                await asyncio.sleep(1)
        delays, faults = [], []
        for room in rooms:
            log = await stage.log(room)
            for message in room.shown:
                if message.pings:
                    seq = int(metadata_of(message.data)["key"].split("-")[1])
                    delays.append(float(message.ts) - log[seq - 1].at)
            faults += checks.in_a_crowd(checks.Case(room, "room", log=log))
        peaks = [max(waiting[start : start + 20]) for start in range(0, len(waiting), 20)]
    print(f"{count} councils in {'one channel' if one_channel else 'a channel each'}, with limits")
    print(f"  a question or an outcome appears: {spread(delays, 's')}")
    print(f"  most messages waiting, in each 20 s: {peaks}; the longest wait {oldest:.0f} s")
    print(f"  entries lost, doubled or out of order: {faults or 'none'}")
    print(f"  answers of 429: {stage.slack.throttled}; {machine()}")


def machine():
    return f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--councils", type=int, nargs="+")
    parser.add_argument("--deltas", type=int, default=40, help="a second, in each stream")
    parser.add_argument("--bare", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--limits", action="store_true")
    parser.add_argument("--one-channel", action="store_true")
    given = parser.parse_args()
    gc.disable()  # A pause in this process would be put down to the server.
    for count in given.councils or [20 if given.limits else 200]:
        if given.limits:
            asyncio.run(limited(count, given.one_channel))
            continue
        with streams.streaming(given.deltas) as fed:
            asyncio.run(unlimited(count, fed))
        gc.collect()
        for as_objects in (True, False) if given.bare else ():
            bare(count, given.deltas, as_objects)
