"""What a workspace holds: channels, messages, files and open modals."""

import asyncio
import time
from dataclasses import dataclass, field

from testkit.servers.slack import blockkit

TEAM, APP, BOT, BOT_ID = "T0TEAM", "A0COUNCIL", "U0COUNCIL", "B0COUNCIL"


async def until(condition, what="the condition", timeout=20):
    """Wait for `condition()` to be true, and return it. `what` may be a function too."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting for {what() if callable(what) else what}")
        await asyncio.sleep(0.01)
    return result


class Drawn:
    """Something on a screen. `data` is the object as Slack's API gives it."""

    @property
    def text(self):
        return blockkit.seen(self.data)

    @property
    def buttons(self):
        return [button["text"]["text"] for _, button in blockkit.buttons(self.data)]

    async def shows(self, words):
        await until(lambda: words in self.text, lambda: f"{words!r} in:\n{self.text}")
        return self


@dataclass(eq=False)
class Posted(Drawn):
    """A message. `sent` holds the arguments of the bot's post, and then of each edit."""

    channel: "Channel" = field(repr=False)
    data: dict
    only_for: str = ""
    sent: list = field(default_factory=list, repr=False)

    @property
    def ts(self):
        return self.data["ts"]

    @property
    def thread(self):
        """The ts of its parent, if it is a reply."""
        parent = self.data.get("thread_ts")
        return parent if parent != self.ts else None

    @property
    def username(self):
        return self.data.get("username")

    @property
    def reactions(self):
        return [reaction["name"] for reaction in self.data.get("reactions", [])]

    @property
    def pings(self):
        return {who for sent in self.sent for who in blockkit.pings(sent)}

    @property
    def loads(self):
        return {url for sent in self.sent for url in blockkit.loads(sent)}

    @property
    def disguised_links(self):
        return {url for sent in self.sent for url in blockkit.disguised_links(sent)}


@dataclass(eq=False)
class Modal(Drawn):
    data: dict
    typed: dict = field(default_factory=dict)  # By block id. An update keeps it, as Slack does.
    errors: dict = field(default_factory=dict)  # By the input's label.

    @property
    def title(self):
        return self.data["title"]["text"]

    def input(self, label):
        blocks = blockkit.inputs(self.data)
        found = [block for block in blocks if block["label"]["text"].startswith(label)]
        assert found, f"No input {label!r} in:\n{self.text}"
        return found[0]

    def choices(self, label):
        return [option["text"]["text"] for option in blockkit.options(self.input(label)["element"])]


@dataclass(eq=False)
class Channel:
    id: str
    name: str
    kind: str  # public, private, im or mpim
    members: set
    archived: bool = False
    shared: bool = False  # With another organisation, by Slack Connect.
    org_shared: bool = False  # With another workspace of the same Enterprise Grid.
    messages: list = field(default_factory=list, repr=False)

    @property
    def scope(self):
        return {"public": "channels", "private": "groups"}.get(self.kind, self.kind)

    @property
    def from_bot(self):
        return [message for message in self.messages if message.data.get("bot_id") == BOT_ID]

    def at(self, ts):
        return next((message for message in self.messages if message.ts == ts), None)

    def saying(self, words):
        return [message for message in self.from_bot if words in message.text]

    async def shows(self, words):
        """The bot's first message with these words, in a thread or not, once there is one."""
        found = await until(
            lambda: self.saying(words),
            lambda: f"{words!r} in:\n" + "\n---\n".join(message.text for message in self.messages),
        )
        return found[0]


@dataclass(eq=False)
class Stored:
    """A file. `data` is its description."""

    data: dict
    content: bytes | None = field(default=None, repr=False)
    complete: bool = True
    served_as: str = ""  # If not as its `mimetype`.
