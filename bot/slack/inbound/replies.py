"""One message in a council's place: whose it is, and what it means for the council."""

import asyncio
from contextlib import suppress

from slack_sdk.errors import SlackApiError

from bot.council import engine
from bot.council.model.commands import CountUnheard, Post, Withdraw
from bot.council.model.entries import key_within
from bot.council.model.value import Json
from bot.council.model.view import Message
from bot.council.refusal import Refused
from bot.council.rules import buttons
from bot.runtime.index import Summary
from bot.runtime.replay import Damaged
from bot.slack import parsing
from bot.slack.inbound import joining
from bot.slack.outbound.client import CALL_ERRORS, code
from bot.slack.outbound.files import upload_of
from bot.slack.outbound.notes import Asker, note
from bot.slack.outbound.place import label_of
from bot.slack.parsing import key_of
from bot.slack.workspace import Workspace

# A reply with a file, or one also sent to the channel, has a subtype. Joins and topics do too.
SPOKEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
HEAD_SECONDS = 1.5  # A thread's head is looked up before Slack is acknowledged.
STORED = "white_check_mark"


def version_of(message: Json) -> float:
    return float(message.get("edited", {}).get("ts", 0))


async def is_spoken(slack: Workspace, message: Json) -> bool:
    return message.get("subtype") in SPOKEN and bool(await slack.directory.sender(message))


def _thread(message: Json) -> str:
    thread: str = message.get("thread_ts", "")
    return "" if thread == message["ts"] else thread


def start_of(row: Summary) -> float:
    """The card's time is by Slack's clock, which ours may be ahead of."""
    return min(row.opened_at, float(row.card or "inf"))


async def locate(slack: Workspace, channel: str, message: Json) -> Summary | None:
    """The council, open or not, in whose place this was said."""
    thread = _thread(message)
    row = await slack.councils.index.at(channel, thread)
    if thread and not row and (whole := await slack.councils.index.at(channel, "")):
        in_channel = message.get("subtype") == "thread_broadcast"
        row = whole if in_channel or await _is_under_ours(slack, whole, message) else None
    return row if row and float(message["ts"]) >= start_of(row) else None


async def _is_under_ours(slack: Workspace, row: Summary, message: Json) -> bool:
    """A reply does not say whose thread it is in if the head has no `user`, as a seat's has not."""
    if float(message["thread_ts"]) < start_of(row):
        return False
    if message.get("parent_user_id") == slack.directory.bot:
        return True
    council = await slack.councils.council(row.id, row.seq)
    if key_of(row.channel, message) in council.messages:
        return True
    if "parent_user_id" in message or (
        council.outcome and not council.is_operator(message["user"])
    ):
        return False
    try:
        async with asyncio.timeout(HEAD_SECONDS):
            return slack.directory.is_ours(await _head(slack, row.channel, message))
    except CALL_ERRORS:  # It is then read from history, and the council does not close before that.
        await slack.councils.fall_behind(row.id)
        return False


async def _head(slack: Workspace, channel: str, message: Json) -> Json:
    thread = await slack.client.conversations_replies(
        channel=channel, ts=message["thread_ts"], limit=1, include_all_metadata=True
    )
    head: Json = thread["messages"][0]
    return head


async def hear(slack: Workspace, row: Summary, message: Json, version: float) -> None:
    council, key = (
        await slack.councils.council(row.id, row.seq),
        key_of(row.channel, message),
    )
    asker = Asker(message["user"], row.channel, _thread(message))
    is_operator, mark_at = council.is_operator(asker.id), (slack, row.channel, message)
    said = await parsing.parse(message, slack.directory) if is_operator else None
    try:
        if parsing.is_aside(message):
            if version and (await slack.councils.submit(row.id, Withdraw(key, version))).events:
                slack.later(mark(*mark_at, is_stored=False))
        elif said:
            by = await slack.directory.person(asker.id)
            post = Post(by, key, said.text, version, said.quotes, said.uploads)
            if (await slack.councils.submit(row.id, post)).events:
                slack.later(mark(*mark_at))
        elif (await slack.councils.submit(row.id, CountUnheard(key, version))).reply:
            slack.later(mark(*mark_at, is_stored=False))
            why = "You edited it, so the seats have lost it until an operator passes it on again."
            slack.later(_tell_once(slack, f"edited:{key}:{version}", row.id, asker, note(why)))
        elif not version:
            why = (
                f"The seats did not get that: council {row.id} hears only its operators. "
                "They can pass it on."
            )
            content = joining.not_an_operator(council, why)
            slack.later(_tell_once(slack, f"unheard:{row.id}:{asker.id}", row.id, asker, content))
    except engine.Over:
        slack.later(offer_next_round(slack, row, message))
    except Refused as refusal:
        content = note(f"The seats did not get that. {refusal}")
        slack.later(_tell_once(slack, f"refused:{key}:{version}", row.id, asker, content))


async def withdraw(slack: Workspace, channel: str, message: Json) -> None:
    key = key_of(channel, message)
    await slack.councils.withdraw(key)
    row = await locate(slack, channel, message) if await is_spoken(slack, message) else None
    if row and row.is_open:
        with suppress(engine.Over):  # The message itself may yet arrive.
            await slack.councils.submit(row.id, Withdraw(key))


async def withdraw_by_edit(
    slack: Workspace, channel: str, before: Json, now: Json, version: float
) -> None:
    """Take back what an edit removed, wherever it is held: the earlier words, or only a file."""
    key = key_of(channel, now)
    if parsing.is_aside(now):
        await slack.councils.withdraw(key, version)
    elif parsing.wording(before) != parsing.wording(now):
        affected = await slack.councils.withdraw(key, version, is_edit=True)
        # Its author is told of no council elsewhere, whose place they may be unable to see.
        here = [council for council in affected if council.charter.address.channel == channel]
        for council in here:
            slack.later(mark(slack, channel, now, is_stored=False))
            why = (
                f"You edited it, so council {council.id} has lost it. "
                "An operator can forward it to the council."
            )
            asker = Asker(now["user"], channel, _thread(now))
            once = f"edited:{council.id}:{key}:{version}"
            slack.later(_tell_once(slack, once, council.id, asker, note(why)))
    for source in _sources(before) - _sources(now):
        await slack.councils.withdraw(key_within(key, source))


def _sources(message: Json) -> set[str]:
    return {upload_of(file).source for file in message.get("files", ())}


async def trace(slack: Workspace, channel: str, message: Json) -> None:
    """A reply under a message of ours that is not known as a place.

    That is an outcome standing in the channel, or a card whose posting is not confirmed yet.
    """
    id = label_of(await _head(slack, channel, message)).get("council", "")
    row = await slack.councils.index.find(id)
    if not row or row.aside:
        return
    if not row.is_open:
        await offer_next_round(slack, row, message)
    elif row.place == "card":
        await hear(slack, row, message, version_of(message))


async def offer_next_round(slack: Workspace, row: Summary, message: Json) -> None:
    """To an operator who writes on after the close, with their words filled in."""
    council = await slack.councils.council(row.id)
    sender = message["user"]
    if not council.is_operator(sender) or await slack.directory.is_outsider(sender):
        return
    text = (await parsing.parse(message, slack.directory)).text
    if parsing.is_aside(message) or key_of(row.channel, message) in council.messages:
        return
    fields = tuple(field.but(initial=text) for field in buttons.CONTINUE.fields)
    offer = Message(
        council=council.id,
        seq=council.seq,
        text=f"Council {council.id} is over, so the seats did not get that. "
        "Continue opens a next round with it.",
        actions=(buttons.CONTINUE.but(fields=fields, style="primary"),),
    )
    asker = Asker(sender, row.channel, _thread(message))
    if await slack.councils.storage.claim(f"offer:{council.id}:{asker.id}", council.id):
        await slack.notes.tell(asker, await slack.place.drawn(offer))


async def tell_of_damage(slack: Workspace, event: Json, damaged: Damaged) -> None:
    damaged.log_once()
    if "user" in event:  # An edit or a deletion has none.
        asker = Asker(event["user"], event["channel"], _thread(event))
        content = note(f"The seats did not get that. {damaged}")
        await _tell_once(slack, f"damaged:{damaged.id}:{asker.id}", damaged.id, asker, content)


async def _tell_once(slack: Workspace, key: str, council: str, asker: Asker, content: Json) -> None:
    if await slack.councils.storage.claim(key, council):
        await slack.notes.tell(asker, content)


async def mark(slack: Workspace, channel: str, message: Json, is_stored: bool = True) -> None:
    react = slack.client.reactions_add if is_stored else slack.client.reactions_remove
    try:
        await react(channel=channel, timestamp=message["ts"], name=STORED)
    except SlackApiError as error:
        if code(error) not in ("already_reacted", "no_reaction", "message_not_found"):
            raise
