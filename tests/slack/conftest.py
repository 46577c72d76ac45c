import aiohttp
import pytest

from bot.slack.outbound.client import PacedClient, Paces
from testkit.installation import Installation, never_agreeing
from testkit.servers.slack import Slack, until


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


@pytest.fixture
async def installation(slack, models, variables, caplog):
    """Not started yet."""
    models.script = never_agreeing
    installation = Installation(slack, models, variables)
    yield installation
    await installation.stop()
    logged = caplog.get_records("setup") + caplog.get_records("call") + caplog.records
    assert [record.getMessage() for record in logged if record.levelname == "ERROR"] == []


@pytest.fixture
async def bot(installation):
    return await installation.start()


@pytest.fixture
async def card(bot, operator, channel):
    """Of a council whose objective is drafted, and not locked."""
    card = await bot.convene(operator, channel)
    await card.shows("Lock the objective to start")
    await until(lambda: any(message.username for message in channel.messages))
    return card
