"""Kill a real server at random points, among other faults, and check what Slack is left showing.

python -m benchmarks.faults [--kills 200] [--seed 1] [--database URL]

The seed fixes the choices and not the timing, so two runs with one seed differ.
"""

import argparse
import asyncio
import os
import sys
import time
from collections import Counter

from testkit.faults.stage import staged
from testkit.faults.storm import Storm, settings


async def main(kills, seed, database):
    began = time.monotonic()
    async with staged(None, database, settings()) as stage:
        storm = Storm(stage, seed)
        await storm.run(kills, report=lambda line: print(line, file=sys.stderr))
        spoilt = {f"Slack faults ({how})": n for how, n in stage.slack.spoilt.items()}
        counts = storm.tally | Counter(spoilt) | Counter({"model calls": len(stage.models.seen)})
    for name, count in sorted(counts.items()):
        print(f"{count:>7,} {name}")
    ended = Counter(
        f"{case.protocol}: {case.council.outcome and case.council.outcome.kind}"
        for case in storm.cases.values()
    )
    print(*(f"{count:>7} {name}" for name, count in sorted(ended.items())), sep="\n")
    print(*storm.faults, f"{len(storm.faults)} faults found", sep="\n")
    print(f"{time.monotonic() - began:.0f} s, at a load of {os.getloadavg()[0]:.1f}")
    return bool(storm.faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", help="an empty database; by default a new SQLite file")
    sys.exit(asyncio.run(main(**vars(parser.parse_args()))))
