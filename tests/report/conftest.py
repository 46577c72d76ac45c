import pytest

from testkit.harness import harness


@pytest.fixture
async def bot(variables):
    async with harness(variables) as running:
        yield running
