"""People from another organisation, whom Slack Connect lets into a channel and at our buttons.

Which councils a person may be shown: those whose place they can see.
"""

from bot.council.refusal import Refused
from bot.council.text.wording import listed
from bot.slack.outbound.notes import Asker
from bot.slack.views import actions
from bot.slack.workspace import Workspace

OPEN = "open a council"
ADD_PEOPLE = "change a council's operators"
# What one of them may not do even as an operator, besides opening a next round, by the action's id.
RESERVED = {
    "people": ADD_PEOPLE,
    actions.SHARE.id: "share a council",
    actions.ARCHIVE.id: "archive this channel",
}


def outsider_refusal(what: str) -> Refused:
    return Refused(
        f"Only people in the organisation that runs Council can {what}. Ask one of them."
    )


async def refuse_outsider(slack: Workspace, person: str, what: str) -> None:
    """Before it is done. If Slack does not say who they are, that stops it too."""
    await slack.directory.look_up(person)
    await refuse_known_outsider(slack, person, what)


async def refuse_known_outsider(slack: Workspace, person: str, what: str) -> None:
    """Before a modal opens, when there is no time to wait for a slow answer."""
    if await slack.directory.is_outsider(person):
        raise outsider_refusal(what)


def shared_channel_warning(slack: Workspace, channel: str, scope: str) -> str:
    """For the builder, in a shared channel."""
    table = slack.settings.scope(scope)
    text = (
        "This channel is shared with another organisation. Its people will read the council, "
        "unless you choose a new private channel as its place."
    )
    held = {"folder": table.folder, "tools": table.tools, "context file": table.context}
    lent = [what for what, has in held.items() if has]
    if lent and table.lends_to(channel, shared=True):
        return f"{text} Seats can quote the team's {listed(lent)} here."
    verb = "is" if lent in (["folder"], ["context file"]) else "are"
    return f"{text} The team's {listed(lent)} {verb} off here." if lent else text


async def can_see(slack: Workspace, asker: Asker, channel: str) -> bool:
    """A council held in a terminal has no channel, and nobody sees it from Slack."""
    return bool(channel) and (
        channel == asker.channel or await slack.directory.can_see(asker.id, channel)
    )


async def visible_channels(slack: Workspace, asker: Asker) -> set[str]:
    """All that they can see, for a query to keep within: then no other can crowd them out."""
    return (await slack.directory.open_to(asker.id) | {asker.channel}) - {""}
