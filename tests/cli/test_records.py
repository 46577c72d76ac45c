"""Exporting and deleting."""

import os
import pty
import sqlite3
import subprocess
from contextlib import closing

import pytest

from testkit import forked, scripts, showcase
from testkit.harness import harness


@pytest.fixture
async def bot(variables, models):
    models.script = scripts.agreeable
    async with harness(variables) as running:
        yield running


async def test_the_html_report_is_the_same_wherever_it_is_written(council, bot, models, tmp_path):
    await showcase.ROOM.play(bot, models)
    id = (await council("list", "--json")).json[0]["id"]
    export = ("export", id, "--format", "html")
    here = await council(*export, PYTHONHASHSEED="1")
    await council(*export, "-o", "report.html", PYTHONHASHSEED="2", TZ="Asia/Tokyo")
    assert here.out.startswith("<!DOCTYPE html>")
    assert (tmp_path / "report.html").read_text("utf-8") == here.out
    assert "Use md, html, json or adr" in (await council("export", id, "--format", "pdf")).one_line


async def test_only_a_finished_council_is_deleted_and_nothing_of_it_is_left(council, bot, tmp_path):
    kept, gone = await bot.ask(), await bot.open(question="Sell the unicycle?")
    assert f"End it first: council end {gone.id}" in (await council("delete", gone.id)).one_line
    await bot.run(gone)
    assert (await council("delete", gone.id.upper())).status == 0
    assert "There is no council" in (await council("delete", gone.id)).one_line
    with closing(sqlite3.connect(tmp_path / "council.db")) as database:
        assert "unicycle" not in "".join(database.iterdump())
    assert (await council("verify", kept.id)).status == 0


async def test_a_terminal_is_asked_before_a_delete(bot, variables, tmp_path):
    command = [*forked.python(), "-m", "bot", "delete", (await bot.ask()).id]
    keyboard, terminal = pty.openpty()

    def answering(typed):
        os.write(keyboard, typed)
        return subprocess.run(command, stdin=terminal, env=variables, cwd=tmp_path).returncode

    try:
        assert [answering(b"\n"), answering(b"y\n")] == [1, 0]
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("command", ["--help", "list"])
async def test_the_quick_commands_load_nothing_slow(council, bot, command):
    imported = (await council(command, PYTHONPROFILEIMPORTTIME="1")).err.split()
    assert "typer" in imported
    slow = {"anthropic", "openai", "slack_sdk", "aiohttp", "alembic", "bot.council.engine"}
    assert slow.isdisjoint(imported)
