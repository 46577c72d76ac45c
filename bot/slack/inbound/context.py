"""`/council context`: the standing note that a channel's members keep for its councils."""

import asyncio
from contextlib import suppress

from slack_sdk.models.views import View

from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.runtime.storage import ChannelNote
from bot.slack.inbound import access, launch
from bot.slack.outbound.client import CALL_ERRORS, FORM_SECONDS, explain
from bot.slack.outbound.directory import is_shared
from bot.slack.outbound.notes import Asker, note
from bot.slack.outbound.place import QUIET
from bot.slack.views import context, forms, prose
from bot.slack.workspace import Workspace

EDIT = "change a channel's context"
CHANNEL_SECONDS = 1  # Slack's trigger for opening the form lasts only three seconds.


async def open_form(slack: Workspace, asker: Asker, trigger: str, direct: bool) -> None:
    """Open the form that edits a channel's context, with a warning if outsiders can read it.

    `direct` means that the command was typed in a direct message. Slack's `trigger` expires in
    three seconds, so if Slack is slow to describe the channel the form opens without the warning.
    """
    if direct:
        raise Refused("A direct message has no context. Type /council context in a channel.")
    await access.refuse_known_outsider(slack, asker.id, EDIT)
    here = None
    with suppress(*CALL_ERRORS):
        async with asyncio.timeout(CHANNEL_SECONDS):
            here = await launch.usable_channel(slack, asker.channel)
    current = await slack.councils.storage.context(asker.channel)
    modal = context.modal(asker.channel, current, is_shared(here))
    await slack.client.views_open(trigger_id=trigger, view=modal)


async def save(slack: Workspace, body: Json) -> View | None:
    """Save a channel's context for one of its members, and announce the change there.

    Returns None to close the form, or the form again if someone else saved a different text first.
    """
    channel, _, version = body["view"]["private_metadata"].partition(":")
    asker = Asker(body["user"]["id"], channel)
    storage = slack.councils.storage
    async with asyncio.timeout(FORM_SECONDS):
        await access.refuse_outsider(slack, asker.id, EDIT)
        here = await launch.usable_channel(slack, channel)
        if channel not in await slack.directory.joined(asker.id):
            raise Refused("Only the channel's members can change its context. Join it first.")
        if not here.get("is_member"):  # To announce it.
            await slack.client.conversations_join(channel=channel)
    text = prose.UNPRINTABLE.sub("", forms.filled(body["view"])["text"]).strip()
    if text == (await storage.context(channel)).text:
        return None
    editor = await slack.directory.person(asker.id)
    new = ChannelNote(text, by=editor.name, version=int(version) + 1)
    if await storage.set_context(channel, new):
        slack.spawn(_announce(slack, asker, new))
        return None
    current = await storage.context(channel)
    if current.text == text:
        return None
    return context.modal(channel, current, is_shared(here), overtaken=True)


async def _announce(slack: Workspace, asker: Asker, new: ChannelNote) -> None:
    """Tell a channel that its context changed, or ask the editor to if that cannot be posted."""
    try:
        await slack.client.paces.post(asker.channel, is_urgent=lambda: True)
        content = context.announcement(new)
        await slack.client.chat_postMessage(channel=asker.channel, **content, **QUIET)
    except CALL_ERRORS as error:
        text = f"The context is saved, but tell the channel yourself. {explain(error)}"
        await slack.notes.tell(asker, note(text))
