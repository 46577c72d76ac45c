import pytest
from hypothesis import HealthCheck, settings

from tests.runtime.harness import variables_for
from tests.servers import postgres
from tests.servers.models import ModelServer

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
async def models():
    """A loopback model server. Assign its `script`."""
    async with ModelServer(lambda seen: []) as server:
        yield server


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'council.db'}"


@pytest.fixture
def postgres_url():
    if not postgres.SERVER:
        pytest.skip("set TEST_POSTGRES_URL to run the tests on Postgres too")
    with postgres.scratch() as url:
        yield url


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


@pytest.fixture
def variables(tmp_path, models, database_url):
    """Write `council.toml` in `tmp_path` to add more."""
    return variables_for(models, tmp_path) | {"DATABASE_URL": database_url}
