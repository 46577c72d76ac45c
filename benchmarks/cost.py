"""What a room costs in calls and tokens, beside what it cost at an earlier commit.

python -m benchmarks.cost [--against COMMIT] [--runs 5]

The same scripted seats sit in both, through the real command. They know only their request: they
propose unless its status line asks for something else, and use the cheapest tool that it offers.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.rig import seats_toml
from testkit import scripts as s
from testkit.harness import variables_for
from testkit.servers.models import ModelServer, Use, Wait

CHECKOUT, FIRST_RELEASE = Path(__file__).parents[1], "8fadff5"
OPENING, CHALLENGE, PROPOSAL, EDIT, REMARK = 1_400, 500, 4_800, 400, 200  # Characters.
SLOWEST, FASTEST, THINKING_SECONDS = 50, 150, 2  # The first two are tokens a second.
SPEED_UP = 10


def words(mark, characters):
    return f"{mark} {'The migration locks the table, so it needs a window. ' * 100}"[:characters]


class Seats:
    def __init__(self, seats, revisions, seed):
        step = (FASTEST - SLOWEST) / (seats - 1)
        self.speeds = random.Random(seed).sample([SLOWEST + n * step for n in range(seats)], seats)
        self.revisions, self.proposals = revisions, {}

    def __call__(self, seen):
        use = self._move(seen)
        tokens, speed = len(use.arguments) / 4, self.speeds[ord(s.label(seen)) - ord("A")]
        if use.tool == "propose":
            self.proposals[_mark(seen)] = tokens
        return [Wait((THINKING_SECONDS + tokens / speed) / SPEED_UP), use]

    def _move(self, seen):
        me, status, revision, mark = s.label(seen), s.status(seen), s.revision(seen), _mark(seen)
        if s.is_blind(seen):
            return s.finding(words(mark, OPENING))
        if not revision and "is drafting" not in status:
            return s.propose(seen, f"Version {mark}. {words('', PROPOSAL)}")
        if not revision and ord(me) % 2 and "no rollback" not in _own(seen):
            said = {"text": words(mark, CHALLENGE), "issue": "There is no rollback."}
            return Use("post", kind="challenge", done=True, **said)
        if not revision:
            return _nothing(seen)
        author = re.search(rf"Seat (\w)[^\n]*, proposes revision {revision}\b", seen.text)
        author = author[1] if author else me  # A seat is not sent its own.
        if author == me and f"objection on revision {revision}" in seen.text:
            return self._mend(seen)
        objects = revision < self.revisions and me == ("B" if author == "A" else "A")
        if objects and 'is "object"' in status:
            return _nothing(seen)
        return s.stance(seen, "object" if objects else "agree", words(mark, REMARK))

    def _mend(self, seen):
        old = re.findall(r"Version \w+\.", json.dumps(seen.messages))[-1]
        new = f"Version {_mark(seen)}. {words('', EDIT)}"
        if '"edits"' not in json.dumps(seen.body["tools"]):
            return s.propose(seen, f"{new}{words('', PROPOSAL)}")
        edits = [{"old": old, "new": new}]
        return Use("propose", base=s.revision(seen), edits=edits, agree=True, done=True)


def _mark(seen):
    return seen.sha256[:10]


def _own(seen):
    return json.dumps([message for message in seen.messages if message.get("role") != "user"])


def _nothing(seen):
    return Use("wait") if "wait" in seen.tools else s.finding(words(_mark(seen), REMARK))


async def room(checkout, seats, revisions, seed):
    script = Seats(seats, revisions, seed)
    async with ModelServer(script) as server:
        with tempfile.TemporaryDirectory() as folder:
            variables = variables_for(server, folder) | {"PATH": os.environ["PATH"]}
            Path(folder, "council.toml").write_text(seats_toml(server, range(seats)))  # noqa: ASYNC240
            names = ",".join(f"s{n}" for n in range(seats))
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "bot", "ask", "Which database?", "--seats", names),
                *("--budget", "deep", "--yes", "--json"),
                cwd=checkout,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
            out, errors = await process.communicate()
    assert process.returncode == 0, errors.decode()[-2_000:]
    made = [revision["text"] for revision in json.loads(out)["revisions"]]
    assert len(made) == revisions, f"{len(made)} revisions"
    refused = sum(n for mark, n in script.proposals.items() if not any(mark in t for t in made))
    written = sum(seen.output_tokens for seen in server.seen)
    uncached = sum(seen.uncached_tokens for seen in server.seen)
    return len(server.seen), written, refused / written, uncached


async def main(against, runs):
    with tempfile.TemporaryDirectory() as earlier:
        unpack = ("sh", "-c", 'git archive "$0" | tar -x -C "$1"', against, earlier)
        if await (await asyncio.create_subprocess_exec(*unpack, cwd=CHECKOUT)).wait():
            sys.exit(f"Git has no commit {against} here. Fetch the history, or pass --against.")
        print(f"Means of {runs} rooms, and the worst in brackets.\n")
        print("| Seats | Revisions | Code | Calls | Output | Refused proposals | Uncached input |")
        print("|---" * 7 + "|")
        for revisions in (1, 3):
            for seats in (3, 5, 8):
                for name, checkout in [(against, earlier), ("now", CHECKOUT)]:
                    rooms = [await room(checkout, seats, revisions, seed) for seed in range(runs)]
                    calls, written, refused, uncached = zip(*rooms, strict=True)
                    print(
                        f"| {seats} | {revisions} | {name} | {mean(calls):.1f} ({max(calls)}) "
                        f"| {mean(written):,.0f} | {mean(refused):.0%} ({max(refused):.0%}) "
                        f"| {mean(uncached):,.0f} |",
                        flush=True,
                    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=FIRST_RELEASE, metavar="COMMIT")
    parser.add_argument("--runs", type=int, default=5)
    asyncio.run(main(**vars(parser.parse_args())))
