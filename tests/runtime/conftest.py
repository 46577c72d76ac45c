import pytest

from testkit.harness import harness

# For cases that differ from those run on both databases only in what the models or settings say.
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def config(tmp_path, models, variables):
    """Write council.toml. It always has the Chat Completions seat `lab`."""

    def write(more="", seat="", provider=""):
        variables["LAB_KEY"] = models.key
        (tmp_path / "council.toml").write_text(
            f'[providers.lab]\napi = "openai-chat"\nbase_url = "{models.url}/v1"\n'
            f'api_key_env = "LAB_KEY"\n{provider}\n[seats.lab]\nprovider = "lab"\nmodel = "qwen"\n'
            f"{seat}\n{more}"
        )

    write()
    return write


@pytest.fixture
async def bot(variables, config):
    async with harness(variables) as running:
        yield running
