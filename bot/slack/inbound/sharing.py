"""What a finished council offers in Slack alone: *Share* and *Archive*."""

from slack_sdk.models.views import View

from bot import report
from bot.council.display import messages
from bot.council.engine import operators
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.council.rules import titles
from bot.slack.inbound import access
from bot.slack.outbound.client import ARCHIVED, INVITE, explain
from bot.slack.outbound.notes import Asker, note
from bot.slack.outbound.place import QUIET
from bot.slack.views import actions, dialogs, forms
from bot.slack.workspace import Workspace


async def form(slack: Workspace, council: Council) -> View:
    """Return a council's *Share* modal, which asks for confirmation if its channel is private."""
    return dialogs.share_modal(council.id, await _is_private(slack, council))


async def submit(slack: Workspace, body: Json) -> None:
    """Check a submitted *Share* modal, and post the outcome in the background, once."""
    view = body["view"]
    asker = Asker.of(body)
    council = await slack.councils.council(view["private_metadata"])
    operators.require(council, asker.id)
    await access.refuse_outsider(slack, asker.id, access.RESERVED[actions.SHARE.id])
    if not council.outcome:
        raise Refused("Only an outcome can be shared, and this council is still open.")
    if await _is_private(slack, council) and not forms.filled(view).get(dialogs.CONFIRM_SHARE.id):
        raise Refused("This council is private. Press Share on the outcome again, and confirm.")
    to = view["state"]["values"]["to"]["value"]["selected_conversation"]
    if not to.startswith(("U", "W")):  # Those ids are people, who get a direct message.
        await _join_destination(slack, asker, to)
    if await slack.councils.storage.claim(f"share:{view['id']}", council.id):
        slack.spawn(_post_outcome(slack, asker, council, to))


async def _is_private(slack: Workspace, council: Council) -> bool:
    """Whether a council's channel is private. One that the bot cannot see counts as private."""
    info = await slack.directory.cached_channel(council.charter.address.channel)
    return not info or bool(info["is_private"])


async def _join_destination(slack: Workspace, asker: Asker, channel: str) -> None:
    """Have the bot join the channel to share to, and refuse unless the sharer is in it."""
    info = await slack.directory.channel(channel)
    if not info:
        raise Refused(INVITE)
    if info.get("is_archived"):
        raise Refused(ARCHIVED)
    if asker.id not in await slack.directory.members(channel):
        raise Refused("You can share only to a channel that you are in. Join it first.")
    if not info.get("is_member"):
        await slack.client.conversations_join(channel=channel)


async def _post_outcome(slack: Workspace, asker: Asker, council: Council, to: str) -> None:
    """Post a council's outcome, without its buttons, to `to`, with the reports in its thread.

    The sharer is told if any of that fails.
    """
    by = await slack.directory.person(asker.id)
    outcome = messages.outcome_message(council)
    message = outcome.but(
        title=f"{titles.title(council)} · {outcome.title}",
        footer=f"Council {council.id}, shared by {by.name}. {outcome.footer}",
        mention="",
        actions=(),
        files=(),
        is_shared=True,
    )
    try:
        await slack.client.paces.post(to, is_urgent=lambda: True)
        content = await slack.place.render(message)
        posted = await slack.client.chat_postMessage(channel=to, **content, **QUIET)
        await send_reports(slack, council.id, posted["channel"], posted["ts"])
    except Exception as error:
        text = f"Council {council.id} was not shared in full. {explain(error)}"
        await slack.notes.tell(asker, note(text))


async def send_reports(slack: Workspace, id: str, channel: str, thread: str | None = None) -> None:
    """Upload a council's Markdown and HTML reports to a conversation."""
    for format in report.FOR_PEOPLE:
        written = (await slack.councils.export(id, format)).encode()
        await slack.client.files_upload_v2(
            channel=channel, thread_ts=thread, filename=f"council-{id}.{format}", content=written
        )


async def archive(slack: Workspace, council: Council) -> None:
    """Archive a council's channel, unless a council there is still open or still posting.

    A row is `pending` while its driver has work left. An archived channel would refuse the rest of
    the report.
    """
    channel = council.charter.address.channel
    here = await slack.councils.index.search(channel=channel)
    if row := next((row for row in here if row.is_open), None):
        raise Refused(f"Council {row.id} is still open in this channel. End it first.")
    if any(row.pending for row in here):
        raise Refused("The report is still being posted. Try again in a moment.")
    await slack.client.conversations_archive(channel=channel)
