"""Reads a link to a Slack message, if everyone at the council may be shown it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from slack_sdk.web.async_client import AsyncWebClient

from bot.council.model.charter import Address
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.runtime.place import Linked
from bot.slack import parsing
from bot.slack.outbound.client import CALL_ERRORS, error_code, explain, messages
from bot.slack.outbound.directory import Directory, is_shared
from bot.slack.outbound.place import metadata_of

PERMALINK = re.compile(r"/archives/(?P<channel>[A-Z0-9]+)/p(?P<seconds>\d+)(?P<rest>\d{6})/?")
PASTE = "Paste what everyone here may see"
NOT_PUBLIC = f"it is not in this channel or in a public one. {PASTE}"
GONE = "that message was deleted, or the link is wrong. Check it"
REASONS = {
    "not_in_channel": "Council is not in its channel. Type /invite @Council there, and link again",
    "thread_not_found": GONE,
    "message_not_found": GONE,
}


@dataclass(frozen=True)
class SlackLinks:
    """Fetches linked messages as evidence, without carrying text to a wider audience."""

    client: AsyncWebClient
    directory: Directory
    workspace_url: str

    async def check_council(self, address: Address, earlier: Council, by: str) -> None:
        """Refuse unless the person `by` may bring an earlier council's text to this address."""
        await self._check_may_bring(address, earlier.charter.address.channel, by)

    async def _check_may_bring(self, address: Address, channel: str, by: str) -> None:
        """Refuse unless the person `by` may bring a channel's text to this address.

        Text from another channel must be public, must not reach another organisation or workspace,
        and can be brought only by a full member.
        """
        if channel == address.channel:
            return
        with _explained():
            there = await self.directory.channel(channel) if channel else None
            if not there or there.get("is_private", True):
                raise Refused(NOT_PUBLIC)
            here = await self.directory.channel(address.channel)
            if not here or is_shared(here):
                raise Refused(f"another organisation can read this channel. {PASTE}")
            if here.get("is_org_shared"):
                raise Refused(f"another workspace can read this channel. {PASTE}")
            await self.directory.look_up(by)  # If Slack is down, say so, and not "a guest".
        if not await self.directory.is_full_member(by):
            raise Refused(
                "a guest cannot bring in another channel, and nor can someone from another "
                "workspace. Ask a member to link it"
            )

    async def read(self, address: Address, url: str, by: str) -> Linked | None:
        """Return the thread behind a link as evidence, or None if it is no Slack permalink.

        A link to a council's card or outcome gives that council's id instead. Refuses, with the
        reason, if the message may not or cannot be read.
        """
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        host = parts.hostname or ""
        link = PERMALINK.fullmatch(parts.path)
        if not link or not (host.endswith(".slack.com") or url.startswith(self.workspace_url)):
            return None
        channel = link["channel"]
        ts = f"{link['seconds']}.{link['rest']}"
        await self._check_may_bring(address, channel, by)
        with _explained():
            thread = await self._thread(channel, parse_qs(parts.query).get("thread_ts", [ts])[0])
        message = next((each for each in thread if each["ts"] == ts), None)
        if not message or message.get("subtype") == "tombstone":
            raise Refused(GONE)
        is_ours = self.directory.is_ours(message)
        # A council's card or its outcome has a user, and a seat's message has none.
        if is_ours and "user" in message and metadata_of(message).get("council"):
            return Linked(council=metadata_of(message)["council"])
        readable = [each for each in thread if parsing.is_evidence(each, self.directory)]
        said = [await self._as_evidence(channel, m, is_linked=m is message) for m in readable]
        quotes = tuple(quote for each in said for quote in each.quotes)
        uploads = {upload.source: upload for each in said for upload in each.uploads}
        if not quotes and not uploads:
            raise Refused("it is an aside, or has nothing to read")
        return Linked(quotes, tuple(uploads.values()), channel)

    async def _thread(self, channel: str, head: str) -> list[Json]:
        """Return the whole thread that a message is in, whether it is the head or a reply.

        Asked for a reply, Slack gives that reply alone, which names its thread.
        """
        found = await messages(self.client, channel, head)
        thread = found[0].get("thread_ts", head) if found else head
        return found if thread == head else await messages(self.client, channel, thread)

    async def _as_evidence(
        self, channel: str, message: Json, is_linked: bool
    ) -> parsing.ParsedMessage:
        """Return a message as quotations. `is_linked` marks the one that the link points to."""
        said = await parsing.parse(message, self.directory)
        where = "a linked message" if is_linked else "a linked thread"
        return parsing.as_evidence(message, said, where, parsing.key_of(channel, message))


@contextmanager
def _explained() -> Iterator[None]:
    """Turn a failed call to Slack into a refusal that says why the link was not read."""
    try:
        yield
    except CALL_ERRORS as error:
        raise Refused(REASONS.get(error_code(error)) or explain(error)) from None
