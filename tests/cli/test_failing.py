"""A damaged council, and output that cannot be written."""

import asyncio
import os

import pytest

from testkit import forked, scripts
from testkit.harness import harness
from tests.damage import NOT_UTF8, damage

FULL = "Standard output cannot be written: No space left on device."


@pytest.fixture
async def bot(variables, models):
    models.script = scripts.agreeable
    async with harness(variables) as running:
        yield running


@pytest.fixture
def writing_to(variables, tmp_path):
    """Runs the real command with this as its standard output, for its status and its errors."""

    async def run(target, *arguments):
        if target == "closed pipe":
            reader, output = os.pipe()
            os.close(reader)
        else:
            output = os.open(target, os.O_WRONLY)
        process = await asyncio.create_subprocess_exec(
            *(*forked.python(), "-m", "bot", *arguments),
            cwd=tmp_path,
            env=variables,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=asyncio.subprocess.PIPE,
        )
        os.close(output)
        _, errors = await asyncio.wait_for(process.communicate(), 60)
        return process.returncode, errors.decode()

    return run


async def test_a_damaged_council_gets_one_line_and_is_listed_and_deleted(council, bot):
    sound, id = await bot.ask(), (await bot.ask(lock=False)).id
    words = await damage(bot.councils, id, NOT_UTF8)
    for command in (["show"], ["export"], ["resume"], ["end"], ["continue"], ["reply", "Hello?"]):
        ran = await council(command[0], id, *command[1:])
        assert f"Council {id} is damaged: {words}" in ran.one_line
    verified = await council("verify", id, "--json")
    assert verified.status == 1 and words in verified.json["faults"][0].lower()
    assert [row["id"] for row in (await council("list", "--json")).json] == [id, sound.id]
    assert (await council("delete", id)).status == 0


async def test_a_full_disk_gets_one_line(council, bot, writing_to):
    id = (await bot.ask()).id
    assert "No space left" in (await council("export", id, "-o", "/dev/full")).one_line
    for command in (
        ["export", id],
        ["show", id],
        ["verify", id],
        ["list"],
        ["manifest"],
        ["--help"],
    ):
        status, errors = await writing_to("/dev/full", *command)
        assert (status, errors.count("\n")) == (1, 1) and errors.startswith(FULL), command


async def test_a_closed_pipe_ends_a_command_in_silence(bot, writing_to):
    id = (await bot.ask()).id
    for command in (["export", id], ["verify", id], ["list"]):
        assert await writing_to("closed pipe", *command) == (1, ""), command


async def test_a_council_that_could_not_be_printed_loses_nothing(council, bot, writing_to):
    id = (await bot.open()).id
    status, errors = await writing_to("/dev/full", "resume", id)
    assert (status, errors.count("\n")) == (1, 1) and errors.startswith(FULL)
    assert not (await bot.councils.council(id)).paused
    resumed = await council("resume", id)
    assert resumed.status == 0
    assert all(f"Opening of {seat}." in resumed.out for seat in "ABC")
