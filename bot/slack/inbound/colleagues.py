"""*Pass on*: an operator picks among what colleagues wrote. Only then are their words stored."""

import asyncio
from collections.abc import Collection

from bot.council.engine import operators
from bot.council.model.charter import Person
from bot.council.model.commands import Post
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.council.text.wording import gist
from bot.slack import parsing
from bot.slack.inbound import access, history, replies
from bot.slack.outbound.client import explain
from bot.slack.outbound.directory import is_shared
from bot.slack.outbound.notes import Asker, note
from bot.slack.views import dialogs
from bot.slack.workspace import Workspace


async def offer(slack: Workspace, body: Json, council: Council) -> None:
    """The modal first, while the trigger lasts. Reading a long thread can take longer."""
    show = slack.client.views_push if "view" in body else slack.client.views_open
    opened = await show(
        trigger_id=body["trigger_id"], view=dialogs.pass_on_notice("Reading the messages…")
    )
    slack.later(_fill(slack, opened["view"]["id"], council))


async def _fill(slack: Workspace, view: str, council: Council) -> None:
    try:
        unheard = await _unheard(slack, council)
        said = {name: await _in_a_line(slack, each) for name, each in unheard.items()}
        modal = dialogs.pass_on_modal(council.id, said, is_over=bool(council.outcome))
    except Exception as error:
        modal = dialogs.pass_on_notice(f"The messages could not be read. {explain(error)}")
    await slack.client.views_update(view_id=view, view=modal)


async def _in_a_line(slack: Workspace, message: Json) -> str:
    said = await parsing.parse(message, slack.directory)
    parts = [said.text, *(quote.text for quote in said.quotes), *(u.name for u in said.uploads)]
    return f"{gist(said.author, 25)}: {' '.join(parts)}"


async def submit(slack: Workspace, body: Json) -> None:
    view, asker = body["view"], Asker.of(body)
    council = await slack.councils.council(view["private_metadata"])
    operators.require(council, asker.id)
    if council.outcome:
        await access.refuse_outsider(slack, asker.id, access.OPEN)
    if not (picked := dialogs.picked_messages(view)):
        raise Refused("Pick at least one message.")
    passing = asyncio.ensure_future(_pass_on(slack, asker, council, picked, view["id"]))
    slack.later(asyncio.wait([passing]))
    await asyncio.wait([passing], timeout=replies.HEAD_SECONDS)  # Stored first, if Slack is quick.


async def _pass_on(
    slack: Workspace, asker: Asker, council: Council, picked: Collection[str], request: str
) -> None:
    channel, by = council.charter.address.channel, await slack.directory.person(asker.id)
    try:
        standing = await _unheard(slack, council)
        if council.outcome and standing.keys() & picked:
            council = await slack.councils.carry_on(
                council.id,
                by,
                {"text": "Weigh what colleagues said, which the earlier round did not hear."},
                request_key=f"{council.id}/pass_on/{request}",
                shared=is_shared(await slack.directory.channel_lately(channel)),
            )
        for message in (message for name, message in standing.items() if name in picked):
            await slack.councils.submit(council.id, await _post(slack, by, channel, message))
            slack.later(replies.mark(slack, channel, message))
        if not standing.keys() >= set(picked):
            raise Refused("One was edited, deleted or passed on meanwhile. Press Pass on again.")
    except Exception as error:
        why = f"Not every message was passed on. {explain(error)}"
        await slack.notes.tell(Asker(asker.id, channel), note(why))


async def _post(slack: Workspace, by: Person, channel: str, message: Json) -> Post:
    """Quoted, so that it is evidence. It is no instruction, and its links are not followed."""
    said = await parsing.parse(message, slack.directory)
    given = parsing.as_evidence(message, said, "a message that was passed on")
    key, version = parsing.key_of(channel, message), replies.version_of(message)
    words = f"I pass on this message from {said.author}."
    return Post(by, key, words, version, given.quotes, given.uploads)


async def _unheard(slack: Workspace, council: Council) -> dict[str, Json]:
    """By a name that changes with an edit, so that what is passed on is what was picked."""
    row = await slack.councils.index.get(council.id)
    return {
        f"{message['ts']}/{replies.version_of(message)}": message
        for message in await history.of(slack, row)
        if parsing.key_of(row.channel, message) in council.unheard
        and await replies.is_spoken(slack, message)
        and not parsing.is_aside(message)
    }
