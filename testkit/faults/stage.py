"""A loopback Slack, loopback models and a database, with real processes between them."""

import secrets
import tempfile
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.config import settings
from bot.config.catalogue import SeatChoice
from bot.council.model.charter import Address, Person
from bot.runtime import verify
from bot.runtime.councils import Councils
from bot.runtime.opening import Order
from bot.slack.outbound.place import metadata_of
from bot.store import log
from testkit.faults.process import Process
from testkit.harness import variables_for
from testkit.servers.models import ModelServer
from testkit.servers.slack import Channel, Slack, until

LIMITS = "[limits]\nopen_councils = 100000\n"


@dataclass
class Sitting:
    """One council, as its place shows it."""

    id: str
    channel: Channel

    @property
    def shown(self):
        return [m for m in self.channel.messages if metadata_of(m.data).get("council") == self.id]

    @property
    def card(self):
        return next(iter(self.shown), None)

    @property
    def outcomes(self):
        return [each for each in self.shown[1:] if "Continue" in each.buttons and each.pings]

    async def agrees(self, timeout=20):
        await self.shows("Agreement among models is not proof", timeout)

    async def shows(self, words, timeout=20):
        def texts():
            return "\n---\n".join(message.text for message in self.shown)

        await until(lambda: words in texts(), lambda: f"{words!r} in:\n{texts()}", timeout)


class Stage:
    def __init__(self, slack, models, folder, variables):
        self.slack, self.models, self.folder, self.variables = slack, models, folder, variables
        self.operator = slack.person("operator")
        self.councils = Councils(settings.load(variables))
        self.processes = []

    def start(self, *arguments, cold=False, **variables):
        file = self.folder / f"{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.variables | variables, file, cold))
        return self.processes[-1]

    async def serve(self, *arguments, **options):
        return await self.start("serve", *arguments, **options).says("connected to Slack")

    async def open(self, question="Which database?", place="card", channel=None, seats="", **more):
        """Store a council for the server to find, as the builder does."""
        channel = channel or self.slack.channel(secrets.token_hex(4), self.operator)
        head = {"user": self.operator.id, "text": question}
        thread = self.slack.add(channel, head).ts if place == "thread" else ""
        order = Order(
            question=question,
            operators=(Person(id=self.operator.id, name=self.operator.name),),
            address=Address(front="slack", kind=place, channel=channel.id, thread=thread),
            seats=tuple(SeatChoice(name=name) for name in seats.split()) or None,
            **{"lock": True} | more,
        )
        return Sitting((await self.councils.open(order, secrets.token_hex())).id, channel)

    async def log(self, sitting):
        return await self.councils.database.read(log.tail, sitting.id)

    async def verify(self, sitting):
        return await self.councils.database.read(verify.faults, sitting.id)


@asynccontextmanager
async def staged(script, database_url=None, toml="", rate_limits=False):
    async with ModelServer(script) as models, Slack(rate_limits=rate_limits) as slack:
        with tempfile.TemporaryDirectory() as name:
            config = Path(name, "council.toml")
            config.write_text(LIMITS + toml)  # noqa: ASYNC240
            variables = (
                slack.env
                | variables_for(models, name)
                | {
                    "DATABASE_URL": database_url or f"sqlite:///{name}/council.db",
                    "COUNCIL_MONTHLY_USD": "1000000",
                    "COUNCIL_SLACK_PACING": str(rate_limits),
                }
            )
            stage = Stage(slack, models, Path(name), variables)
            try:
                yield stage
            finally:
                for process in stage.processes:
                    await process.stop()
                await stage.councils.close()
