import pytest

from testkit.servers.models import ModelServer
from tests.providers.line import Line


@pytest.fixture
async def server():
    async with ModelServer() as server:
        yield server


@pytest.fixture(params=["anthropic", "openai", "openai-chat"])
def api(request):
    """Every remote API, unless a test parametrizes `api` itself."""
    return request.param


@pytest.fixture
async def line(api, server):
    async with Line(api, server) as line:
        yield line
