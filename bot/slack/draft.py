"""A council that is being put together. Its id is also the key of the request that opens it."""

from pydantic import Field

from bot.config.catalogue import SeatChoice
from bot.council.model.charter import Upload
from bot.council.model.value import Json, Value


class BuilderDraft(Value):
    id: str
    # Where it was asked for. Only Slack's own account of that is ever written here.
    opener: str
    channel: str
    direct: bool
    source: Json | None = None  # The message that was picked, or that mentioned the bot.
    mentioned: bool = False
    # What the builder holds.
    values: dict[str, str] = Field(default_factory=dict)
    seats: tuple[SeatChoice, ...] | None = None  # None: the defaults for its kind.
    uploads: tuple[Upload, ...] = ()
    warning: str = ""
    shared: bool = False  # With another organisation. Only for show: a launch asks again.
    made: str = ""  # The channel that an earlier try at launching it made.

    @property
    def thread(self) -> str:
        return str(self.source.get("thread_ts") or self.source["ts"]) if self.source else ""
