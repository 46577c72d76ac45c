"""A seat's words are shown as they come, on a real terminal."""

import asyncio
import json
import os
import pty

import pytest

from bot.cli import live
from testkit import forked
from testkit import scripts as s
from testkit.harness import harness, until
from testkit.servers.models import Say, Think, Wait
from tests.runtime.seats.test_small_seats import SMALL_SEATS


@pytest.fixture
def finish(models, variables, tmp_path):
    """Seat A stops in the middle of its opening until this is set."""
    (tmp_path / "council.toml").write_text(SMALL_SEATS.format(url=models.url))
    event = asyncio.Event()

    def script(seen):
        if not s.is_facilitator(seen) and s.label(seen) == "A" and s.is_blind(seen):
            return [Think("My secret."), Say("Keep [bold]it\x1b]0;x whole"), Wait(event), Say(".")]
        return s.agreeable(seen)

    models.script = script
    return event


@pytest.mark.parametrize("flags", [["--yes"], []], ids=["watching", "at the prompt"])
async def test_words_are_on_the_screen_before_the_response_ends(finish, variables, tmp_path, flags):
    ours, theirs = pty.openpty()
    screen, loop = bytearray(), asyncio.get_running_loop()
    loop.add_reader(ours, lambda: screen.extend(os.read(ours, 65_536)))
    process = await asyncio.create_subprocess_exec(
        *(*forked.python(), "-m", "bot", "ask", "Which?", "--seats", "one,two", *flags),
        cwd=tmp_path,
        env=variables | {"TERM": "xterm", "COLUMNS": "80", "PROMPT_TOOLKIT_NO_CPR": "1"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    try:
        if not flags:
            await until(lambda: b"Postgres" in screen and b"Enter to lock" in screen)
            os.write(ours, b"\r")
        await until(lambda: b"Keep [bold]it]0;x whole" in screen)
        finish.set()
        assert await asyncio.wait_for(process.wait(), 60) == 0
    finally:
        if process.returncode is None:
            process.kill()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)
    assert b"secret" not in screen


async def test_words_never_reach_a_card_and_are_gone_once_posted(finish, variables):
    async with harness(variables) as bot:
        council = await bot.open("one,two")
        running = asyncio.create_task(bot.run(council))
        await until(lambda: council.id in bot.drivers.contexts)
        context = bot.drivers.contexts[council.id]
        await until(lambda: "whole" in context.activity.written.get("A", ""))
        assert "Keep" not in bot.board.cards[-1].model_dump_json()
        finish.set()
        await running
    assert context.activity.written == {}


@pytest.mark.parametrize(
    "written",
    [
        '{"tool": "post", "arguments": {"seat": "B", "text": "Say \\"no\\" at the caf\\u00e9"}}',
        '```json\n{"ranking": ["A", "B"], "reasons": ["Say \\"no\\"", "at the café"]}\n```',
        'Say "no" {"position": "object", "reason": "at the\\ncafé"}',
        json.dumps({"text": json.dumps({"goal": 'Say "no" at the café', "id": "t1"})}),
    ],
    ids=["a move", "a fenced answer", "after prose", "a work order"],
)
def test_only_the_prose_in_json_is_shown_wherever_it_breaks_off(written):
    whole = 'Say "no" at the café'

    assert live.words_so_far(written) == whole
    for end in range(len(written)):
        assert whole.startswith(live.words_so_far(written[:end])), written[:end]
