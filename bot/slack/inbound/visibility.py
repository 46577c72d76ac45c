"""Which councils a person may be shown: those whose place they can see."""

from collections.abc import Iterable

from bot.runtime.index import Summary
from bot.slack.outbound.notes import Asker
from bot.slack.workspace import Workspace

CHANNELS_ASKED_ABOUT = 20


async def sees(slack: Workspace, asker: Asker, channel: str) -> bool:
    """A council held in a terminal has no channel, and nobody sees it from Slack."""
    return bool(channel) and (
        channel == asker.channel or await slack.directory.can_see(asker.id, channel)
    )


async def among(
    slack: Workspace, asker: Asker, rows: Iterable[Summary], most: int
) -> tuple[list[Summary], bool]:
    """The first that they can see, and whether there may be more. Each channel costs a call."""
    seen: dict[str, bool] = {}
    found = []
    for row in rows:
        channel = row.channel
        if channel not in seen and len(seen) < CHANNELS_ASKED_ABOUT:
            seen[channel] = await sees(slack, asker, channel)
        if seen.get(channel):
            found.append(row)
        if len(found) == most:
            break
    return found, len(found) == most or len(seen) == CHANNELS_ASKED_ABOUT
