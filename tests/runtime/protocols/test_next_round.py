"""Files that seats attach, continuations and work orders."""

import json
import sys

import pytest

from bot.council import engine
from bot.council.model.charter import Person, Upload
from bot.council.model.commands import Post
from bot.council.refusal import Refused
from bot.store import log
from testkit import scripts as s
from testkit.harness import OPERATOR, harness
from testkit.servers.models import Use


def proposing(*attempts):
    """A makes these attempts, one a call, once it has read a peer."""
    left = list(attempts)

    def script(seen):
        may = (
            s.label(seen) == "A" and not s.is_blind(seen) and "No other seat" not in s.status(seen)
        )
        return left.pop(0)(seen) if may and left else s.agreeable(seen)

    return script


def package(**dependencies):
    tasks = [
        {
            "id": id,
            "description": f"Do {id}.",
            "dependencies": after,
            "acceptance_checks": ["Done."],
        }
        for id, after in dependencies.items()
    ]
    whole = {"goal": "Move.", "non_goals": [], "tasks": tasks, "risks": [], "rollback": "Back."}
    return lambda seen: [s.propose(seen, json.dumps(whole))]


async def test_a_revisions_files_are_fixed_by_hash_and_can_be_opened(bot, models):
    models.script = proposing(
        lambda seen: [
            Use("attach", name="../plan.md", text="Step one."),
            s.propose(seen, "See the plan.", files=["plan.md"]),
            Use("attach", name="plan.md", text="Swapped afterwards."),
        ]
    )
    council = await bot.ask("opus,gpt")
    assert "Step one." in [seen for seen in models.seen if s.label(seen) == "B"][-1].text
    assert bot.board.files["plan.md"] == b"Step one."
    assert council.outcome.files[0].sha256 == log.sha256(b"Step one.")


async def test_a_continuation_has_what_came_before_and_changes_none_of_it(bot, models):
    models.script = s.agreeable
    bot.board.files["F1"] = b"rows,40000"
    first = await bot.open(uploads=(Upload(name="sizes.csv", source="F1"),))
    with pytest.raises(Refused, match="still open"):
        await bot.councils.open_follow_up(first.id, OPERATOR, {})
    await bot.councils.submit(first.id, Post(OPERATOR, "m", "We have until March."))
    first = await bot.run(first)
    before = [await bot.councils.export(first.id, format) for format in ("md", "json")]
    with pytest.raises(Refused, match="Only this council's operators"):
        await bot.councils.open_follow_up(first.id, Person(id="U9", name="colleague"), {})

    def reads_back(seen):
        if s.is_blind(seen) and "page 1 of 1" not in seen.last:
            return [Use("read", file=f"transcript-{first.id}.txt")]
        return s.agreeable(seen)

    models.seen.clear()
    models.script = reads_back
    second = await bot.run(
        await bot.councils.open_follow_up(first.id, OPERATOR, {"text": "Now the dates."}, lock=True)
    )
    for part in ("Now the dates.", "Move to Postgres.", "rows,40000", "We have until March."):
        assert part in models.seen[0].text
    assert "Opening of B." not in models.seen[0].text
    assert any("> > Opening of B." in seen.text for seen in models.seen)
    assert (second.charter.seats, second.charter.parent) == (first.charter.seats, first.id)
    assert [await bot.councils.export(first.id, format) for format in ("md", "json")] == before


async def test_a_work_order_gets_a_number_only_when_it_is_valid(
    variables, config, models, tmp_path
):
    check = tmp_path / "check.py"
    check.write_text(
        "import os, sys\n"
        "assert 'ANTHROPIC_API_KEY' not in os.environ\n"
        "sys.exit('No task may be called drop.' if 'drop' in open(sys.argv[-1]).read() else 0)"
    )
    config(f"[scopes.default]\nwork_order_check = {json.dumps([sys.executable, str(check)])}")
    models.script = s.agreeable
    async with harness(variables) as bot:
        first = await bot.ask("opus,gpt")
        models.script = proposing(
            lambda seen: [s.propose(seen, "Just do it.")],
            package(a=["b"], b=["a"]),
            package(a=["z"]),
            package(drop=[]),
            package(a=[], b=["a"]),
        )
        proposes, edit = models.script, [{"old": "Do b.", "new": "Do b, and drop a."}]

        def script(seen):
            """An edit is checked too, as the whole that it makes."""
            tries = s.label(seen) == "B" and s.revision(seen) and "called drop" not in seen.text
            return [s.propose(seen, None, edits=edit)] if tries else proposes(seen)

        models.script = script
        council = await bot.run(
            await bot.councils.open_follow_up(first.id, OPERATOR, {}, "work_order", lock=True)
        )
    told = [seen for seen in models.seen if s.label(seen) == "A"][-1].text
    for error in ("must be JSON", "form a cycle", "not tasks: z", "No task may be called drop."):
        assert error in told
    assert (len(council.revisions), council.outcome.revision) == (1, 1)
    assert json.loads(bot.board.files["work-order.json"])["tasks"][1]["dependencies"] == ["a"]
    assert b"**b** Do b. (after a)" in bot.board.files["work-order.md"]


async def test_a_continuation_cannot_keep_a_seat_that_its_scope_has_lost(variables, config, models):
    models.script = s.agreeable
    async with harness(variables) as bot:
        first = await bot.ask("opus,gpt")
    config('[scopes.default]\nseats = ["opus", "haiku"]')
    async with harness(variables) as bot:
        with pytest.raises(Refused, match="gpt is no longer allowed"):
            await bot.councils.open_follow_up(first.id, OPERATOR, {})
    assert engine.status(first) == "concluded"
