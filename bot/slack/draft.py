"""A council that is being put together. Its id is also the key of the request that opens it."""

import hashlib
from collections.abc import Callable

from pydantic import Field

from bot.config.catalogue import Choice
from bot.council.charter import Upload
from bot.council.value import Json, Refused, Value
from bot.slack.notes import Asker
from bot.slack.workspace import Workspace
from bot.store import channels, councils, drafts


class Launched(Refused):
    def __init__(self, council: str) -> None:
        super().__init__(f"Council {council} was opened from this. Start another with /council.")


class Draft(Value):
    id: str
    # Where it was asked for. Only Slack's own account of that is ever written here.
    opener: str
    channel: str
    direct: bool
    source: Json | None = None  # The message that was picked, or that mentioned the bot.
    mentioned: bool = False
    # What the builder holds.
    values: dict[str, str] = Field(default_factory=dict)
    seats: tuple[Choice, ...] | None = None  # None: the defaults for its kind.
    uploads: tuple[Upload, ...] = ()
    warning: str = ""
    made: str = ""  # The channel that an earlier try at launching it made.

    @property
    def thread(self) -> str:
        return str(self.source.get("thread_ts") or self.source["ts"]) if self.source else ""

    @property
    def asker(self) -> Asker:
        in_thread = self.source and (self.mentioned or self.thread != self.source["ts"])
        return Asker(
            self.opener, self.channel, self.thread if in_thread and not self.direct else ""
        )


def named(*request: str) -> str:
    """An id that is the same when Slack sends the request again."""
    return hashlib.sha256("/".join(request).encode()).hexdigest()[:24]


async def add(slack: Workspace, draft: Draft) -> bool:
    return await slack.database.write(drafts.add, draft.id, draft.model_dump_json())


async def load(slack: Workspace, id: str) -> Draft:
    await check_not_launched(slack, id)
    return Draft.model_validate_json(await slack.database.read(drafts.get, id))


async def change(slack: Workspace, id: str, by: str, edit: Callable[[Draft], Draft]) -> Draft:
    def edited(body: str) -> str:
        draft = Draft.model_validate_json(body)
        if draft.opener != by:
            raise Refused("That draft is someone else's. Start your own with /council.")
        return edit(draft).model_dump_json()

    try:
        return Draft.model_validate_json(await slack.database.write(drafts.change, id, edited))
    except Refused:
        await check_not_launched(slack, id)
        raise


async def check_not_launched(slack: Workspace, id: str) -> None:
    if row := await slack.database.read(councils.by_request, id):
        raise Launched(row.id)


async def scope(slack: Workspace, draft: Draft) -> str:
    kept = await slack.database.read(channels.scope, draft.channel)
    return kept or ("default" if draft.direct else slack.settings.scope_of(draft.channel))
