import json

import pytest

from bot.evidence import process, worker
from bot.evidence.bounds import Bounds
from tests.runtime.conftest import bot, config

__all__ = ["bot", "config"]


@pytest.fixture
def folder_in_scope(config, tmp_path):
    """Ask for it before `bot`, which reads the settings."""
    config('[scopes.default]\nfolder = "docs"')
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


@pytest.fixture
def in_this_process(monkeypatch):
    """For tests of what a reader makes of a file: its own process takes half a second to start."""

    async def run(arguments, data):
        kind, bounds = arguments
        return b"".join(worker.answer(kind, data, Bounds(**json.loads(bounds))))

    monkeypatch.setattr(process, "_run", run)
