"""Private notes: words for one person only, shown as near as possible to where they asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cachetools import LRUCache
from slack_sdk.errors import SlackApiError
from slack_sdk.models.blocks import Block, ButtonElement
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.council.model.value import Json
from bot.slack.outbound.client import TRANSIENT, PacedClient, error_code
from bot.slack.outbound.place import QUIET
from bot.slack.views import blocks

REMEMBERED = 1_000


@dataclass(frozen=True)
class Asker:
    """A person who made a request, and where they made it, so that they can be answered there."""

    id: str
    channel: str = ""  # Empty in a modal.
    thread: str = ""
    response_url: str = ""

    @classmethod
    def of(cls, body: Json) -> Self:
        """Return who sent a slash command, used a shortcut, pressed a button or sent a form."""
        if "command" in body:
            return cls(body["user_id"], body["channel_id"], response_url=body["response_url"])
        channel = (body.get("channel") or {}).get("id", "")
        source = body.get("message") or body.get("container") or {}
        thread = source.get("thread_ts", "")
        if thread == source.get("ts", source.get("message_ts")):
            thread = ""  # The head of a thread is in the channel.
        return cls(body["user"]["id"], channel, thread, body.get("response_url", ""))


def note(text: str, *buttons: ButtonElement, more: Sequence[Block] = ()) -> Json:
    """Return the `text` and `blocks` of a note: a paragraph, `more` blocks, and buttons."""
    drawn = [blocks.paragraph(blocks.clip(text, 3000)), *more, *blocks.rows(buttons)]
    return {"text": blocks.notification(text), "blocks": [block.to_dict() for block in drawn]}


class Notes:
    """Sends private notes. One that may have arrived is never tried another way."""

    def __init__(self, client: PacedClient) -> None:
        self._client = client
        # A `response_url` lets anyone who holds it post, so it stays out of the database.
        self._response_urls: LRUCache[tuple[str, str], str] = LRUCache(REMEMBERED)

    def keep_response_url(self, asker: Asker) -> None:
        """Keep the `response_url` of someone who is opening a modal, to answer them by later.

        The modal's submission comes without one.
        """
        self._response_urls[asker.id, asker.channel] = asker.response_url

    async def tell(self, asker: Asker, content: Json) -> None:
        """Show a note to one person where they asked, or else by direct message.

        In a thread an ephemeral post is tried first, since it can name the thread, and elsewhere
        the `response_url`, which works even where the bot is not a member.
        """
        url = asker.response_url or self._response_urls.get((asker.id, asker.channel), "")
        asker = replace(asker, response_url=url)
        ways = [self._respond, self._post_ephemeral]
        for way in reversed(ways) if asker.thread else ways:
            if await way(asker, content):
                return
        await self._client.chat_postMessage(channel=asker.id, **content, **QUIET)

    async def replace_message(self, asker: Asker, content: Json) -> None:
        """Replace the message whose button the person pressed."""
        await self._respond(asker, content | {"replace_original": True})

    async def _respond(self, asker: Asker, content: Json) -> bool:
        """Send a note to the asker's `response_url`.

        Return False only if it surely did not arrive.
        """
        if not asker.response_url:
            return False
        client = self._client
        hook = AsyncWebhookClient(
            asker.response_url, session=client.session, logger=client.logger, retry_handlers=[]
        )
        private = {"response_type": "ephemeral", "replace_original": False}
        answer = await hook.send_dict(private | content | QUIET)
        return not 400 <= answer.status_code < 500

    async def _post_ephemeral(self, asker: Asker, content: Json) -> bool:
        """Post a note that only the asker sees. Return False only if it surely did not arrive."""
        if not asker.channel:
            return False
        try:
            await self._client.chat_postEphemeral(
                channel=asker.channel, user=asker.id, thread_ts=asker.thread or None, **content
            )
        except SlackApiError as error:
            return error_code(error) in TRANSIENT
        return True
