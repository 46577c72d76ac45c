import pytest

from testkit import scripts
from testkit.faults.stage import staged


@pytest.fixture
async def stage(database_url):
    async with staged(scripts.dutiful, database_url) as stage:
        yield stage
    assert stage.slack.violations == []
