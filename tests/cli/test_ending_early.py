"""`--deadline`, `answer_now`, SIGTERM and `rename`, by the real command."""

import asyncio
import json
import os
import signal

from testkit import forked, scripts
from testkit.installation import never_agreeing
from testkit.servers.models import Wait
from testkit.servers.slack import until


async def test_ask_stays_to_its_deadline_and_then_passes_no_gate(council, models):
    models.script = never_agreeing
    ran = await council("ask", "Ship?", "--yes", "--json", "--deadline", "2s")
    assert (ran.status, ran.json["status"], ran.json["deadline_seconds"]) == (0, "ended", 2)
    assert ran.json["outcome"]["why"] == "Its deadline of 2s passed."
    models.script = lambda seen: [Wait(asyncio.Event())]
    gate = ("--choices", "ship,hold", "--expect", "ship", "--unattended")
    ran = await council("ask", "Ship?", *gate, "--deadline", "1s")
    assert ran.status == 4 and "no verdict. Its deadline of 1s passed." in ran.err
    assert "as in 5m" in (await council("ask", "Ship?", "--deadline", "5")).one_line


async def test_sigterm_prints_the_council_whose_draft_can_then_be_adopted(
    council, models, variables, tmp_path
):
    def script(seen):
        is_hung = scripts.label(seen) == "C" and not scripts.is_blind(seen)
        return [Wait(asyncio.Event())] if is_hung else scripts.agreeable(seen)

    models.script = script
    out, err = tmp_path / "out", tmp_path / "err"
    process = forked.start(["ask", "Which?", "--yes", "--json"], variables, tmp_path, out, err)
    try:
        await until(lambda: err.read_text().count("Agrees with r1") == 2, timeout=60)
        os.kill(process.pid, signal.SIGTERM)
        await until(lambda: not process.is_alive(), timeout=60)
    finally:
        process.kill()
    left = json.loads(out.read_text())
    assert (process.exitcode, left["outcome"], len(left["revisions"])) == (3, None, 1)

    id = left["id"]
    ran = await council("act", id, "answer_now", "--json")
    assert (ran.status, ran.json["outcome"]["leading"]["backed_by"]) == (0, ["opus", "gpt"])
    assert "had not agreed" in (await council("decide", id, "adopted")).out
    assert (await council("rename", id, "The store", "--json")).json["title"] == "The store"
    assert "The [b]ledger" in (await council("act", id, "rename", "The [b]ledger")).out
    assert "The [b]ledger (not agreed)" in (await council("list", "--search", "ledger")).out
    assert (await council("verify", id)).status == 0
