"""What a room costs in calls and tokens.

python -m benchmarks.cost [--runs 5]

The scripted seats know only their request, and do what its status line asks with the cheapest tool.
"""

import argparse
import asyncio
import json
import random
import re
from statistics import mean

from benchmarks.rig import scripted
from testkit import scripts as s
from testkit.servers.models import Use, Wait

OPENING, PROPOSAL, EDIT, REMARK = 1_400, 4_800, 400, 200  # Characters.
SLOWEST, FASTEST, THINKING_SECONDS = 50, 150, 2  # The first two are tokens a second.
SPEED_UP = 10


def words(mark, characters):
    return f"{mark} {'The migration locks the table, so it needs a window. ' * 100}"[:characters]


class Seats:
    def __init__(self, seats, revisions, seed):
        step = (FASTEST - SLOWEST) / (seats - 1)
        self.speeds = random.Random(seed).sample([SLOWEST + n * step for n in range(seats)], seats)
        self.revisions = revisions

    def __call__(self, seen):
        use = self._move(seen)
        tokens, speed = len(use.arguments) / 4, self.speeds[ord(s.label(seen)) - ord("A")]
        return [Wait((THINKING_SECONDS + tokens / speed) / SPEED_UP), use]

    def _move(self, seen):
        me, status, revision, mark = s.label(seen), s.status(seen), s.revision(seen), _mark(seen)
        if s.is_blind(seen):
            return s.finding(words(mark, OPENING))
        if s.is_drafter(seen):
            covers = [{"points": s.point_ids(seen), "quote": "it needs a window"}]
            return s.propose(seen, f"Version {mark}. {words('', PROPOSAL)}", covers=covers)
        if not revision:
            return Use("wait")
        author = re.search(rf"Seat (\w)[^\n]*, proposes revision {revision}\b", seen.text)
        author = author[1] if author else me  # A seat is not sent its own.
        if author == me and f"objection on revision {revision}" in seen.text:
            return self._mend(seen)
        objects = revision < self.revisions and me == ("B" if author == "A" else "A")
        if objects and 'is "object"' in status:
            return Use("wait")
        return s.stance(seen, "object" if objects else "agree", words(mark, REMARK))

    def _mend(self, seen):
        old = re.findall(r"Version \w+\.", json.dumps(seen.messages))[-1]
        new = f"Version {_mark(seen)}. {words('', EDIT)}"
        edits = [{"old": old, "new": new}]
        return Use("propose", base=s.revision(seen), edits=edits, agree=True, done=True)


def _mark(seen):
    return seen.sha256[:10]


async def room(seats, revisions, seed):
    async with scripted(Seats(seats, revisions, seed), [0] * seats) as (bot, server):
        council = await bot.ask(",".join(f"s{n}" for n in range(seats)))
    assert council.outcome.revision == revisions, council.outcome
    written = sum(seen.output_tokens for seen in server.seen)
    uncached = sum(seen.uncached_tokens for seen in server.seen)
    return len(server.seen), written, uncached, server.seen[0].uncached_tokens


async def main(runs):
    print(f"Means of {runs} rooms, and the worst in brackets.\n")
    print("| Seats | Revisions | Calls | Output | Uncached input | First request |")
    print("|---" * 6 + "|")
    for revisions in (1, 3):
        for seats in (3, 5, 8):
            rooms = await asyncio.gather(*(room(seats, revisions, seed) for seed in range(runs)))
            calls, written, uncached, first = zip(*rooms, strict=True)
            print(
                f"| {seats} | {revisions} | {mean(calls):.1f} ({max(calls)}) "
                f"| {mean(written):,.0f} | {mean(uncached):,.0f} | {max(first):,} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    asyncio.run(main(**vars(parser.parse_args())))
