"""The five tools. Their descriptions are in `templates/mcp`."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from bot.council.charter import Address, Person
from bot.council.commands import Act
from bot.council.refusal import Refused
from bot.council.state import Council
from bot.mcp import results
from bot.mcp.driving import Driving
from bot.mcp.roots import Roots
from bot.report import document
from bot.runtime import listing, local
from bot.runtime.councils import Councils
from bot.runtime.index import Summary

AGENT = Person(id="agent", name="agent")
WAIT_SECONDS, MOST_FOUND = 50, 50

Id = Annotated[str, Field(description="A council's id.")]
Wait = Annotated[float, Field(ge=0, le=3_600, description="How long to wait while it works.")]


@dataclass(frozen=True)
class Tools:
    councils: Councils
    driving: Driving
    roots: Roots
    scope: str

    async def convene(
        self,
        context: Context,
        question: Annotated[str, Field(description="The decision, with all that bears on it.")],
        files: Annotated[list[str] | None, Field(description="Paths of evidence.")] = None,
        folder: Annotated[str | None, Field(description="For seats to read and search.")] = None,
        choices: Annotated[
            list[str] | None, Field(description="Two to ten short answers, for a typed verdict.")
        ] = None,
        protocol: str = "room",
        seats: Annotated[list[str] | None, Field(description="Leave out for the usual.")] = None,
        budget: Literal["quick", "standard", "deep"] = "standard",
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> results.Council:
        councils, limits = self.councils, self.councils.settings.limits
        councils.check_file_count(len(files or ()))
        order = local.order(
            question,
            seats or None,
            operators=(AGENT,),
            address=Address(front="mcp"),
            protocol=protocol.lower(),
            budget=budget,
            scope=self.scope,
            folder=str(self.roots.folder(folder)) if folder else "",
            choices=tuple(choices or ()),
            lock=True,
        )
        given = [
            await asyncio.to_thread(local.file_at, self.roots.file(path), path, limits)
            for path in files or ()
        ]
        order, blobs = await local.with_files(order, given, limits)
        council = await councils.open(order, secrets.token_hex(), blobs)
        return await self._after_running(council, wait_seconds, context)

    async def status(
        self, context: Context, id: Id, wait_seconds: Wait = WAIT_SECONDS
    ) -> results.Council:
        return await self._after_running(await self._council(id), wait_seconds, context)

    async def reply(
        self, context: Context, id: Id, text: str, wait_seconds: Wait = WAIT_SECONDS
    ) -> results.Council:
        council = await self._council(id)
        if council.outcome:
            raise Refused(f"Council {id} is over. Convene another, and name “council {id}” in it.")
        decision = await self.councils.submit(council.id, local.post(council, text))
        return await self._after_running(decision.council, wait_seconds, context)

    async def end(self, context: Context, id: Id) -> results.Council:
        council = await self._council(id)
        if not council.outcome:
            end = Act(council.operators[0], "end")
            council = (await self.councils.submit(council.id, end)).council
        return await self._after_running(council, WAIT_SECONDS, context)

    async def search(self, words: str) -> list[results.Found]:
        rows = await self.councils.index.with_decisions(words)
        served = [(row, decided) for row, decided in rows if await self._is_served(row)]
        return [results.Found(**listing.item(*each)) for each in served[:MOST_FOUND]]

    async def _council(self, id: str) -> Council:
        row = await self.councils.index.find(id.strip().lower())
        if not row or not await self._is_served(row):
            raise Refused(
                f"There is no council {id[:40]!r} here, where those in Slack are not served. "
                "Find one with `search`."
            )
        return await self.councils.council(row.id)

    async def _is_served(self, row: Summary) -> bool:
        """An aside holds the record of the council that it is about."""
        if row.aside and not row.channel:
            parent = (await self.councils.council(row.id)).charter.parent
            about = await self.councils.index.find(parent or "")
            return about is not None and not about.channel
        return not row.channel

    async def _after_running(
        self, council: Council, seconds: float, context: Context
    ) -> results.Council:
        await self.driving.run_on(council, seconds, context.report_progress)
        council = await self.councils.council(council.id)
        whole = document.of(council, await self.councils.decisions.of(council))
        del whole["entries"]
        return results.Council(**whole)
