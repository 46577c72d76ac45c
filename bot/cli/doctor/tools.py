"""Each MCP server: that it answers, which tools it has, and whether the allowed ones only read."""

import asyncio

from bot.cli.doctor.check import Check
from bot.config.settings import Settings
from bot.council.text.wording import gist, listed
from bot.seats.mcp import Listing, ToolServers


async def checks(settings: Settings) -> list[Check]:
    servers, names = ToolServers(settings), list(settings.file.tools)
    listings = await asyncio.gather(*map(servers.listing, names))
    return [check for each in zip(names, listings, strict=True) for check in _checks(*each)]


def _checks(server: str, listing: Listing) -> list[Check]:
    name, allowed = f"tools {server}", [tool.name for tool in listing.allowed]
    has = f"Allowed: {listed(allowed) or 'none'}"
    if listing.others:
        has += f". Not allowed: {gist(listed(listing.others), 600)}"
    found = [Check(name, "ok", has)]
    if failure := listing.failure:
        said = f" It said: {failure.detail}" if failure.detail else ""
        fix = f"Check its command or url, and its variables, under [tools.{server}].{said}"
        if allowed or listing.others:
            fix = f"Change tools.{server}.allow. {has}"
        found = [Check(name, "fault", f"Not available: {failure}. {fix}")]
    if writers := [tool.name for tool in listing.allowed if not tool.is_read_only]:
        risk = "A seat can run it, with any arguments and with nobody asked"
        found.append(Check(name, "warning", f"Not marked read-only: {listed(writers)}. {risk}"))
    return found
