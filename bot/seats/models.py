"""The configured providers, each connected on first use and held to its `max_concurrent`."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from bot.config.catalogue import missing_key
from bot.config.settings import ProviderTable, Settings
from bot.council.model.charter import Seat
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.council.text.wording import listed
from bot.seats import providers
from bot.seats.exchange import Provider, ProviderError, Tokens

logger = logging.getLogger(__name__)
RATE_STEP = 8_000


@dataclass(frozen=True)
class Connection:
    provider: Provider
    slots: asyncio.Semaphore


class Models:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.say: Callable[[str], None] = logger.info  # Of a download, to whoever is watching.
        self._connections: dict[str, Connection] = {}
        self._local: dict[str, str] = {}
        self._connecting = asyncio.Lock()

    async def ready(self, seat: Seat) -> Seat:
        """The seat as it will really run. A local model is fetched if it must be."""
        try:
            return await self.fetched(seat)
        except ProviderError as error:
            raise Refused(f"{seat.name} cannot sit: {error}.") from None

    async def fetched(self, seat: Seat) -> Seat:
        if not self._table(seat.provider).facts.is_local:
            return seat
        async with self._connecting:
            if seat.model not in self._local:
                self._local[seat.model] = await asyncio.to_thread(self._fetch, seat.model)
        return seat.but(model=self._local[seat.model])

    def as_set_now(self, seat: Seat) -> tuple[Seat, Json]:
        """The seat and its `extra_body`. What suits its server can be mended before a *Retry*."""
        small = self._table(seat.provider).facts.is_local
        table = self.settings.table_of(seat)
        if table is None:
            return seat.but(small=small or seat.small), {}
        context = table.context_tokens or seat.context_tokens
        return seat.but(small=small or table.small, context_tokens=context), table.extra_body

    async def connection(self, name: str) -> Connection:
        if name not in self._connections:
            async with self._connecting:
                if name not in self._connections:
                    self._connections[name] = await asyncio.to_thread(self._connect, name)
        return self._connections[name]

    async def warm(self, seats: Iterable[Seat]) -> None:
        """Load the SDKs now, so that no request waits for them."""
        for seat in seats:
            if not missing_key(self.settings, self.settings.file.providers[seat.provider]):
                await self.connection(seat.provider)

    async def close(self) -> None:
        for connection in self._connections.values():
            await connection.provider.close()

    def explain(self, seat: Seat, error: ProviderError) -> str:
        """The reason, with the setting to mend where only we know it."""
        table = self.settings.file.providers.get(seat.provider)
        if table and error.blames == "key":
            fix = listed(table.variables) or f"providers.{seat.provider}.api_key_env"
            return f"{str(error).rstrip('.')}. Check {fix}"
        return str(error)

    def caution(self, seats: Iterable[Seat]) -> str:
        """How far advice from a local model can be trusted, if one is seated."""
        from bot.seats.providers import hub

        model = next((seat.model for seat in seats if seat.model in self._local.values()), None)
        size = model and hub.parameters(model)
        if not size:
            return ""
        trust = "its advice is worthless, and only shows how a council works"
        if size > 1e9:
            trust = "take its advice as a list of things to check, and not as an answer"
        return f"Running on {model}, with {size / 1e9:.2g} billion parameters: {trust}."

    def cost(self, seat: Seat, tokens: Tokens | None) -> float | None:
        """In dollars. None if nobody knows the price."""
        api = self.settings.file.providers[seat.provider].facts
        price = seat.price
        if api.is_local or (price and not price.input and not price.output):
            return 0
        if tokens is None:
            return None
        if price is None:
            return _listed_cost(seat.model, tokens) if api.has_listed_prices else None
        rates = [
            (tokens.input - tokens.cache_read - tokens.cache_write, price.input),
            (tokens.cache_read, price.input if price.cache_read is None else price.cache_read),
            (tokens.cache_write, price.input if price.cache_write is None else price.cache_write),
            (tokens.output, price.output),
        ]
        return sum(amount * rate for amount, rate in rates) / 1e6

    def input_cost(self, seat: Seat, tokens: int) -> float | None:
        """Of a request that is only estimated, so one look at the price list serves many."""
        if seat.price or not self.settings.file.providers[seat.provider].facts.has_listed_prices:
            return self.cost(seat, Tokens(tokens, 0))
        rate = _listed_rate(seat.model, tokens // RATE_STEP + 1)
        return None if rate is None else rate * tokens

    def _table(self, name: str) -> ProviderTable:
        table = self.settings.file.providers.get(name)
        if table is None:
            raise ProviderError(f"its provider {name} is no longer in council.toml", "final")
        if variable := missing_key(self.settings, table):
            raise ProviderError(f"{variable} is not set. Set it, or choose another seat", "final")
        return table

    def _fetch(self, model: str) -> str:
        from bot.seats.providers import hub

        return hub.fetch(hub.DEFAULT_MODEL if model == "default" else model, self.say)

    def _connect(self, name: str) -> Connection:
        table, variables = self._table(name), self.settings.variables
        endpoint = providers.Endpoint(
            base_url=table.base_url or variables.get(table.facts.base_url_variable or ""),
            api_key=variables.get(table.api_key_env or ""),
            silence_seconds=table.silence_seconds,
            headers={header: variables[name] for header, name in table.headers_env.items()},
        )
        provider = providers.connect(table.api, endpoint)
        if table.facts.has_listed_prices:
            _listed_cost("gpt-5", Tokens(0, 0))  # Loading the prices takes a while too.
        slots = asyncio.Semaphore(table.max_concurrent or table.facts.max_concurrent)
        return Connection(provider, slots)


@lru_cache(maxsize=1_000)
def _listed_rate(model: str, steps: int) -> float | None:
    """For an input token. It can rise with the length of the request."""
    usd = _listed_cost(model, Tokens(steps * RATE_STEP, 0))
    return None if usd is None else usd / (steps * RATE_STEP)


def _listed_cost(model: str, tokens: Tokens) -> float | None:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        web_searches=tokens.web_searches,
    )
    try:
        return float(genai_prices.calc_price(usage, model).total_price)
    except LookupError:
        return None
