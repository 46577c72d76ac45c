import pytest

from tests.runtime.conftest import bot, config

__all__ = ["bot", "config"]


@pytest.fixture
def folder_in_scope(config, tmp_path):
    """Ask for it before `bot`, which reads the settings."""
    config('[scopes.default]\nfolder = "docs"')
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"
