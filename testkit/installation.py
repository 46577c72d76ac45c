"""The real bot, served in this process, between the loopback Slack and the loopback models."""

import asyncio
import re
import socket
import time
from pathlib import Path

from bot.config import settings
from bot.runtime.councils import Councils
from bot.slack.server import serve
from bot.store import councils, listener
from testkit import scripts
from testkit.servers.models import Say
from testkit.servers.slack import until

QUESTION = "Should billing move to Postgres?"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def id_on(card):
    return re.match(r"Council (\w+)", card.text)[1]


def never_agreeing(seen):
    """A room that opens and then stays open."""
    if scripts.is_facilitator(seen):
        return [Say(scripts.OBJECTIVE)]
    return [scripts.finding(f"Opening of {scripts.label(seen)}.")] if scripts.is_blind(seen) else []


class Installation:
    def __init__(self, slack, models, variables):
        self.slack, self.models = slack, models
        self.variables = variables | slack.env
        self.councils = self.port = self._task = None
        self._toml = Path(variables["COUNCIL_CONFIG"])

    async def start(self, *, http=False, toml="", **variables):
        """Start it, or start it again with these settings, and wait until it hears Slack."""
        await self.stop()
        self.variables |= variables
        if toml:
            self._toml.write_text(toml)
        self.councils, self._stop = Councils(settings.load(self.variables)), asyncio.Event()
        self.port = free_port()
        self.slack.delivery.url = f"http://127.0.0.1:{self.port}/slack/events" if http else None
        before = await self.councils.database.read(listener.period)
        self._task = asyncio.create_task(
            serve(self.councils, http=http, port=self.port, stop=self._stop)
        )
        while await self.councils.database.read(listener.period) == before:
            if self._task.done():
                await self.stop()
            await asyncio.sleep(0.01)
        return self

    async def stop(self):
        """Work that was begun for a request is finished first."""
        if task := self._task:
            self._task = None
            self._stop.set()
            try:
                await task
            finally:
                await self.councils.close()

    async def rows(self):
        return await self.councils.database.read(councils.select)

    async def at_rest(self):
        """Wait until no driver has anything left to do."""
        async with asyncio.timeout(20):
            while any(row.pending for row in await self.rows()):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    async def age(self, card, hours):
        then = time.time() - hours * 3600
        await self.councils.database.write(
            councils.update, id_on(card), told_at=then, changed_at=then
        )

    async def council(self, card):
        return await self.councils.council(id_on(card))

    async def said(self, card):
        """What its operators have put before it, as (kind, text)."""
        entries = (await self.council(card)).entries.values()
        return [(entry.kind, entry.text) for entry in entries if entry.author == "operator"]

    async def card(self, channel, nth=0):
        """The channel's nth card, once the bot has stored where it is."""

        def cards():
            return [m for m in channel.from_bot if re.match(r"Council \w+ · ", m.text)][nth:]

        card = (await until(cards, lambda: f"a card in {[m.text for m in channel.messages]}"))[0]
        while not (await self.councils.database.read(councils.get, id_on(card))).card:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return card

    async def convene(self, person, channel, values=None):
        """Open a council with /council, and return its card."""
        nth = sum(row.channel == channel.id for row in await self.rows())
        await person.command(channel, QUESTION)
        assert await person.submit(values) == {}
        return await self.card(channel, nth)

    async def sent_to_a_seat(self, words):
        """The first request to a seat that held these words."""

        def requests():
            return [
                s for s in self.models.seen if words in s.text and not scripts.is_facilitator(s)
            ]

        return (await until(requests, f"a seat to be sent {words!r}"))[0].text
