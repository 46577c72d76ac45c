import aiohttp
import pytest

from bot.slack.client import PacedClient, Paces
from tests.servers.slack import Slack


@pytest.fixture
async def slack():
    # Pages are small, so that every test that reads history has to turn them.
    async with Slack(page_size=7) as slack:
        yield slack
    assert slack.violations == []


@pytest.fixture
def operator(slack):
    return slack.person("operator")


@pytest.fixture
def colleague(slack):
    return slack.person("colleague")


@pytest.fixture
def channel(slack, operator, colleague):
    return slack.channel("planning", operator, colleague)


@pytest.fixture
async def client(slack):
    async with aiohttp.ClientSession() as session:
        yield PacedClient(
            Paces(on=False),
            token=slack.env["SLACK_BOT_TOKEN"],
            base_url=slack.env["SLACK_API_URL"],
            session=session,
            retry_handlers=[],
        )
