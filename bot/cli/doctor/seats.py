"""Whether each seat has its key, its model and a price. No model is called or downloaded."""

import asyncio

from bot.cli.doctor.check import ANSWER_SECONDS, Check
from bot.cli.doctor.files import scopes
from bot.config.catalogue import Catalogue, Choice, missing_key
from bot.config.settings import Settings
from bot.council.charter import Seat
from bot.council.wording import dollars
from bot.seats.exchange import Provider, ProviderError, Tokens
from bot.seats.models import Models
from bot.seats.providers import hub

SAMPLE = 1_000  # Tokens. A million at once would be priced as a long prompt.


async def checks(settings: Settings) -> list[Check]:
    seats: dict[str, Seat] = {}
    wanted = set(settings.named_seats)
    for scope in scopes(settings):
        catalogue = Catalogue(settings, scope)
        lineup = catalogue.lineup()
        seats |= {name: catalogue.seat(Choice(name=name)) for name in catalogue.allowed}
        wanted |= {*lineup.seats, *lineup.by_tier, lineup.facilitator, lineup.chairman}
        wanted |= {*(settings.scope(scope).seats or ())}
    models = Models(settings)
    try:
        return await asyncio.gather(*(_seat(models, s, s.name in wanted) for s in seats.values()))
    finally:
        await models.close()


async def _seat(models: Models, seat: Seat, is_wanted: bool) -> Check:
    name, table = f"seat {seat.name}", models.settings.file.providers[seat.provider]
    if variable := missing_key(models.settings, table):
        if is_wanted:
            return Check(name, "fault", f"{variable} is not set. Set it, or use another seat.")
        return Check(name, "skipped", f"Not offered, as {variable} is not set")
    if table.api == "local" and not is_wanted:
        return Check(name, "skipped", "Not offered, as there are other seats")
    try:
        provider = (await models.line(seat.provider)).provider
        async with asyncio.timeout(ANSWER_SECONDS):
            if table.api == "local":
                return await _local(name, provider, seat.model)
            await provider.check(seat.model)
    except TimeoutError:
        error = ProviderError(f"it gave no answer in {ANSWER_SECONDS} s", "passing")
        return _failed(name, models, seat, error)
    except ProviderError as error:
        return _failed(name, models, seat, error)
    return _priced(name, models, seat)


def _failed(name: str, models: Models, seat: Seat, error: ProviderError) -> Check:
    reason = models.explain(seat, error).rstrip(".")
    detail = f"{reason[0].upper()}{reason[1:]}."
    if error.kind == "passing":
        fix = f"Try again, or check the network and providers.{seat.provider}.base_url."
        return Check(name, "down", f"{detail} {fix}")
    is_model = reason.startswith("unknown model") or "is not a folder" in reason
    return Check(name, "fault", detail + f" Set seats.{seat.name}.model." * is_model)


async def _local(name: str, provider: Provider, written: str) -> Check:
    # The default gives way to a smaller model where it cannot be had, so it needs no look-up.
    model = hub.DEFAULT_MODEL if written == "default" else written
    if await asyncio.to_thread(hub.folder, model):
        return Check(name, "ok", f"{model}, on this machine")
    if written != "default":
        await provider.check(model)
    detail = f"{model} is not on disk, so the first council downloads it. A model key avoids that."
    return Check(name, "warning", detail)


def _priced(name: str, models: Models, seat: Seat) -> Check:
    reading, writing = (models.cost(seat, t) for t in (Tokens(SAMPLE, 0), Tokens(0, SAMPLE)))
    if reading is None or writing is None:
        fix = f"Set seats.{seat.name}.usd_per_million."
        return Check(name, "warning", f"{seat.model} has no known price, so no cap holds. {fix}")
    rates = [dollars(usd * 1e6 / SAMPLE) for usd in (reading, writing)]
    return Check(name, "ok", f"{seat.model}, {rates[0]} in and {rates[1]} out a million tokens")
