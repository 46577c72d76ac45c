"""Catching up on what was said while nobody was listening."""

from contextlib import suppress

from slack_sdk.errors import SlackApiError

from bot.council import engine
from bot.council.model.commands import Act, Withdraw
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.rules import buttons
from bot.runtime.index import Summary
from bot.slack import parsing
from bot.slack.inbound import replies
from bot.slack.outbound.client import PERMANENT, code, messages
from bot.slack.workspace import Workspace


async def catch_up(slack: Workspace, row: Summary) -> None:
    """Submit all that has been said since its start, or count it, and withdraw what is gone."""
    try:
        await _hear_all(slack, row)
    except SlackApiError as error:
        if code(error) not in PERMANENT:
            raise
        # It cannot close while it is paused for this, and it catches up when it is resumed.
        await slack.councils.lose_place(row.id, PERMANENT[code(error)])


async def steer(slack: Workspace, council: Council, act: Act) -> Council:
    """Submit an action. A council that lost its place resumes only once it has caught up."""
    if council.lost_place and act.action == buttons.RESUME.id:
        await _hear_all(slack, await slack.councils.index.get(council.id))
    return (await slack.councils.submit(council.id, act)).council


async def _hear_all(slack: Workspace, row: Summary) -> None:
    # Loaded first, so that what is said while history is read is not taken for deleted.
    council = await slack.councils.council(row.id)
    said = {parsing.key_of(row.channel, each): each for each in await of(slack, row)}
    for key, message in said.items():
        seen, version = council.messages.get(key), replies.version_of(message)
        is_news = not seen or (seen.edition is not None and version > seen.edition)
        if key in council.unheard:
            is_news = parsing.is_aside(message) or council.is_operator(message.get("user", ""))
        if is_news and await replies.is_spoken(slack, message):
            home = await replies.locate(slack, row.channel, message)
            if home and home.id == row.id:
                await replies.hear(slack, row, message, version)
                if version:  # Other councils may hold its earlier words.
                    is_edit = not parsing.is_aside(message)
                    await slack.councils.withdraw(key, version, is_edit=is_edit)
    standing = [key for key, seen in council.messages.items() if seen.edition is not None]
    for key in [*standing, *council.unheard]:
        deleted = key not in said or said[key].get("subtype") == "tombstone"
        channel, _, ts = key.partition("/")
        # Other keys are a terminal's, or were passed on from an earlier round.
        if deleted and channel == row.channel and float(ts) >= replies.start_of(row):
            await slack.councils.withdraw(key)
            with suppress(engine.Over):  # One that brought no entry is in no index.
                await slack.councils.submit(row.id, Withdraw(key))


async def of(slack: Workspace, row: Summary) -> list[Json]:
    since = replies.start_of(row) - 1
    if row.place != "channel":
        return await messages(slack.client, row.channel, row.thread, since) if row.thread else []
    said = await messages(slack.client, row.channel, since=since)
    for head in [message for message in said if message.get("reply_count")]:
        ours = slack.directory.is_ours(head)
        if ours or head.get("subtype") == "tombstone":
            # Slack omits this under a seat's message, and `locate` would ask for it each time.
            parent = {"parent_user_id": slack.directory.bot if ours else ""}
            said += [
                parent | each for each in await messages(slack.client, row.channel, head["ts"])
            ]
    return sorted(said, key=lambda message: float(message["ts"]))
