"""The shape of `council.toml`."""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)

from bot.config.apis import APIS, Api, ApiName
from bot.council.model.charter import Tier

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ProviderTable(Table):
    api: ApiName
    base_url: str | None = Field(None, pattern=r"^https?://")
    api_key_env: Variable | None = None
    headers_env: dict[Header, Variable] = {}
    max_concurrent: PositiveInt | None = None
    silence_seconds: PositiveFloat = 300

    @property
    def facts(self) -> Api:
        """The row of `APIS` for the API that this provider speaks."""
        return APIS[self.api]

    @property
    def variables(self) -> list[str]:
        """Those that must be set, and whose values are secrets."""
        return [*filter(None, [self.api_key_env]), *self.headers_env.values()]


class PriceTable(Table):
    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class SeatTable(Table):
    provider: str
    model: str
    effort: Effort | None = None
    efforts: list[Effort] | None = None
    persona: str = ""
    tier: Tier = "mid"
    context_tokens: int | None = Field(None, ge=2_000)
    images: bool | None = None
    small: bool = False
    usd_per_million: PriceTable | None = None
    extra_body: dict[str, JsonValue] = {}


class ToolsTable(Table):
    """An MCP server."""

    command: list[str] = []
    url: str | None = Field(None, pattern=r"^https?://")
    env: list[Variable] = []
    headers_env: dict[Header, Variable] = {}
    allow: list[str] = Field(min_length=1)

    @property
    def variables(self) -> list[str]:
        return [*self.env, *self.headers_env.values()]


class CouncilTable(Table):
    seats: list[str] | None = None
    facilitator: str | None = None
    chairman: str | None = None
    front_ends: str | None = None
    retention_days: PositiveInt | None = None


class ScopeTable(Table):
    channels: list[str] = []
    seats: list[str] | None = None
    monthly_usd: NonNegativeFloat | None = None
    folder: str | None = None
    context: str | None = None
    web_search: bool = False
    links: list[str] = []
    tools: list[str] = []
    work_order_check: list[str] = []

    def lends_to(self, channel: str, shared: bool) -> bool:
        """Whether a council in a channel may use the scope's folder, tools and context file.

        In a channel that is `shared` with another organisation, outsiders read what seats repeat,
        so there the scope must name the channel.
        """
        return not shared or channel in self.channels


class Limits(Table):
    file_megabytes: PositiveFloat = 20
    file_characters: PositiveInt = 2_000_000
    files: PositiveInt = 20
    message_characters: PositiveInt = 40_000
    open_councils: PositiveInt = 10

    @property
    def file_bytes(self) -> int:
        return int(self.file_megabytes * 2**20)


class ConfigFile(Table):
    providers: dict[str, ProviderTable] = {}
    seats: dict[str, SeatTable] = {}
    tools: dict[str, ToolsTable] = {}
    council: CouncilTable = CouncilTable()
    scopes: dict[str, ScopeTable] = {}
    limits: Limits = Limits()
