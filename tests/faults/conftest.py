import pytest

from tests import scripts
from tests.faults.stage import staged


@pytest.fixture
async def stage(database_url):
    async with staged(scripts.dutiful, database_url) as stage:
        yield stage
    assert stage.slack.violations == []
