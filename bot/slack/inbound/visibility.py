"""Which councils a person may be shown: those whose place they can see."""

from bot.slack.outbound.notes import Asker
from bot.slack.workspace import Workspace


async def sees(slack: Workspace, asker: Asker, channel: str) -> bool:
    """A council held in a terminal has no channel, and nobody sees it from Slack."""
    return bool(channel) and (
        channel == asker.channel or await slack.directory.can_see(asker.id, channel)
    )


async def channels(slack: Workspace, asker: Asker) -> set[str]:
    """All that they can see, for a query to keep within: then no other can crowd them out."""
    return (await slack.directory.open_to(asker.id) | {asker.channel}) - {""}
