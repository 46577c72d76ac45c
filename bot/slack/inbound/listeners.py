"""The Bolt app: which listener takes which request, and when Slack is acknowledged."""

import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.models.views import View

from bot.council.model.value import Json
from bot.runtime.replay import Damaged
from bot.slack import parsing
from bot.slack.inbound import (
    buttons,
    colleagues,
    context,
    convening,
    finding,
    joining,
    replies,
    sharing,
)
from bot.slack.outbound.client import INVITE, explain
from bot.slack.outbound.notes import Asker, note
from bot.slack.views import blocks, forms
from bot.slack.workspace import Workspace, sdk_logger

Listener = Callable[[Workspace, Json], Awaitable[View | None]]
BoltListener = Callable[[AsyncAck, Json], Awaitable[None]]


def build(slack: Workspace, signing_secret: str) -> AsyncApp:
    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(
            enterprise_id=None,
            team_id=slack.identity["team_id"],
            bot_id=slack.identity["bot_id"],
            bot_user_id=slack.identity["user_id"],
            bot_token=slack.client.token,
        )

    async def answered(listener: Listener, body: Json) -> None:
        try:
            await listener(slack, body)
        except Exception as error:
            slack.later(slack.notes.tell(Asker.of(body), note(explain(error))))

    def stored_first(listener: Listener) -> BoltListener:
        async def run(ack: AsyncAck, body: Json) -> None:
            await answered(listener, body)
            await ack()

        return run

    def acknowledged_first(listener: Listener) -> BoltListener:
        async def run(ack: AsyncAck, body: Json) -> None:
            slack.later(answered(listener, body))
            await ack()

        return run

    def form(listener: Listener) -> BoltListener:
        """A refusal keeps the modal open, with all that was typed. So does a view, in its place."""

        async def run(ack: AsyncAck, body: Json) -> None:
            try:
                view = await listener(slack, body)
            except Exception as error:
                where = forms.input_at_fault(body["view"], error)
                errors = {where: blocks.clip(explain(error), 1000)}
                await ack(response_action="errors", errors=errors)
            else:
                await (ack(response_action="update", view=view) if view else ack())

        return run

    async def message(body: Json) -> None:
        # If this fails Slack gets no acknowledgement, and sends the event again.
        try:
            await _message(slack, body)
        except Damaged as damaged:  # Sending it again would not help.
            slack.later(replies.tell_of_damage(slack, body["event"], damaged))

    async def removed(body: Json) -> None:
        await _removed(slack, body["event"]["channel"])

    async def home_opened(body: Json) -> None:
        slack.later(finding.home_opened(slack, body))

    app = AsyncApp(
        name="council",
        logger=sdk_logger,
        client=slack.client,
        authorize=authorize,
        signing_secret=signing_secret,
        process_before_response=True,
        attaching_conversation_kwargs_enabled=False,
    )
    app.event("message")(message)
    app.event("app_mention")(message)
    app.event("channel_left")(removed)
    app.event("group_left")(removed)

    app.command("/council")(acknowledged_first(convening.command))
    app.shortcut("convene")(acknowledged_first(convening.shortcut))
    app.action("convene")(acknowledged_first(convening.convene))
    app.action("reopen")(acknowledged_first(convening.reopen))
    app.action("retry")(acknowledged_first(convening.retry))
    app.action({"block_id": "kind", "action_id": "value"})(stored_first(convening.adjust))
    app.action(re.compile("^builder:"))(stored_first(convening.adjust))
    app.action(re.compile("^seat:"))(stored_first(convening.pick_seat))
    app.action({"block_id": "name", "action_id": "value"})(stored_first(convening.pick_model))
    app.view("seat")(form(convening.save_seat))
    app.view("builder")(form(convening.submit))

    app.action(re.compile("^act:"))(stored_first(buttons.press))
    app.action(re.compile("^page:"))(acknowledged_first(buttons.turn_page))
    app.view("form")(form(buttons.submit))
    app.action("ask_to_join")(acknowledged_first(joining.ask))
    app.action("let_in")(stored_first(joining.let_in))
    app.view("pass_on")(form(colleagues.submit))
    app.view("share")(form(sharing.submit))

    app.event("app_home_opened")(home_opened)
    app.action("new")(acknowledged_first(convening.from_home))
    app.action(re.compile("^search"))(acknowledged_first(finding.home_search))
    app.action(re.compile("^decisions:"))(acknowledged_first(finding.turn_decisions_page))
    app.view("search")(form(finding.submit_search))
    app.view("context")(form(context.save))
    return app


async def _message(slack: Workspace, body: Json) -> None:
    """A `message` or an `app_mention`. Either may come twice, late or out of order."""
    event = body["event"]
    channel, before = event["channel"], event.get("previous_message", {})
    message = event.get("message", event) if event.get("subtype") == "message_changed" else event
    if event.get("subtype") == "message_deleted" or message.get("subtype") == "tombstone":
        await replies.withdraw(slack, channel, before)
        return
    if not await replies.is_spoken(slack, message):
        return
    # An edit's own `ts` has only whole seconds, and a file's removal has none.
    changed = before and parsing.substance(before) != parsing.substance(message)
    version = float(event["ts"]) if changed else replies.version_of(message)
    row = await replies.locate(slack, channel, message)
    calls = channel.startswith("D") or f"<@{slack.directory.bot}>" in message.get("text", "")
    if row and row.is_open:
        await replies.hear(slack, row, message, version)
    elif calls and (message is event or changed):
        await convening.offer(slack, channel, message)
    elif message is event and row:
        slack.later(replies.offer_next_round(slack, row, message))
    elif message is event and message.get("parent_user_id") == slack.directory.bot:
        slack.later(replies.trace(slack, channel, message))
    if changed:
        await replies.withdraw_by_edit(slack, channel, before, message, version)


async def _removed(slack: Workspace, channel: str) -> None:
    """Nothing said there reaches us now, and a council could close before any post failed."""
    for row in await slack.councils.index.search(channel=channel, over=False):
        await slack.councils.lose_place(row.id, INVITE)
