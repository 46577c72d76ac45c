"""Slack's events: a reply, its edit or deletion, a call for a council, or the bot's removal."""

from bot.council.commands import LosePlace
from bot.council.value import Json
from bot.slack import convening, reading, replies
from bot.slack.trouble import INVITE
from bot.slack.workspace import Workspace
from bot.store import councils


async def receive(slack: Workspace, body: Json) -> None:
    """A `message` or an `app_mention`. Either may come twice, late or out of order."""
    news = body["event"]
    channel, before = news["channel"], news.get("previous_message", {})
    message = news.get("message", news) if news.get("subtype") == "message_changed" else news
    if news.get("subtype") == "message_deleted" or message.get("subtype") == "tombstone":
        await replies.withdraw(slack, channel, before)
        return
    if not await replies.is_spoken(slack, message):
        return
    # An edit's own `ts` has only whole seconds, and a file's removal has none.
    changed = before and reading.substance(before) != reading.substance(message)
    version = float(news["ts"]) if changed else replies.version_of(message)
    row = await replies.locate(slack, channel, message)
    calls = channel.startswith("D") or f"<@{slack.directory.bot}>" in message.get("text", "")
    if row and row.status in councils.OPEN:
        await replies.hear(slack, row, message, version)
    elif calls and (message is news or changed):
        await convening.offer(slack, channel, message)
    elif message is news and row:
        slack.later(replies.offer_next_round(slack, row, message))
    elif message is news and message.get("parent_user_id") == slack.directory.bot:
        slack.later(replies.trace(slack, channel, message))


async def removed(slack: Workspace, channel: str) -> None:
    """Nothing said there reaches us now, and a council could close before any post failed."""
    here = councils.c.channel == channel, councils.c.status.in_(councils.OPEN)
    for row in await slack.database.read(councils.select, *here):
        await slack.desk.committer.commit(row.id, LosePlace(INVITE))
