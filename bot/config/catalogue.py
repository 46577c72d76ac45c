"""Which seats a scope has, and which of them sit unless the operator chooses.

What a scope keeps from other readers: an agent, or another organisation in a shared channel.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from bot import resources
from bot.config.settings import ProviderTable, Settings, names_of, suggest
from bot.council.model.charter import Charter, Price, Seat, Tier
from bot.council.model.value import Value
from bot.council.refusal import Refused
from bot.council.text.wording import gist, listed


class SeatChoice(Value):
    """A seat as the operator picked it. `persona` is a preset's name or their own words."""

    name: str
    effort: str = ""
    persona: str = ""


@dataclass(frozen=True)
class Lineup:
    seats: list[str]
    by_tier: list[str]
    facilitator: str
    chairman: str


# By whether Anthropic's key is set, and OpenAI's.
LINEUPS = {
    (True, True): Lineup(
        ["opus", "gpt", "sonnet"], ["fable", "gpt", "sonnet", "gpt-mini"], "haiku", "opus"
    ),
    (True, False): Lineup(
        ["opus", "sonnet", "haiku"], ["fable", "opus", "sonnet", "haiku"], "haiku", "opus"
    ),
    (False, True): Lineup(["gpt", "gpt", "gpt-mini"], ["gpt", "gpt-mini"], "gpt-mini", "gpt"),
    (False, False): Lineup(["local", "local"], ["local", "local"], "local", "local"),
}


def missing_key(settings: Settings, provider: ProviderTable) -> str | None:
    return next((name for name in provider.variables if name not in settings.variables), None)


def why_barred(settings: Settings, charter: Charter, seat: Seat, others: Iterable[str] = ()) -> str:
    """For a seat that was chosen earlier, since its scope may have been narrowed. Or nothing.

    `others` are scopes whose text links have brought.
    """
    # The channel may also have been moved into another scope.
    moved_to = {settings.scope_of(charter.address.channel)} - {"default"}
    scopes = [charter.scope, *sorted({*moved_to, *charter.other_scopes, *others})]
    return next(filter(None, (why_not_in(settings, scope, seat) for scope in scopes)), "")


def why_not_in(settings: Settings, scope: str, seat: Seat) -> str:
    file, fix = settings.file, "Replace it, or put it back in council.toml"
    if scope != "default" and scope not in file.scopes:
        return f"its scope {scope} is no longer in council.toml. Put it back"
    own = [name for name in names_of(seat) if name in file.seats][:1]
    allowed = settings.scope(scope).seats
    if allowed and not any(n in allowed and file.seats[n].provider == seat.provider for n in own):
        return f"{seat.name} is no longer allowed in the scope {scope}. {fix}"
    return ""


@dataclass(frozen=True)
class Catalogue:
    settings: Settings
    scope: str = "default"

    @property
    def allowed(self) -> list[str]:
        return self.settings.scope(self.scope).seats or list(self.settings.file.seats)

    def offered(self) -> list[Seat]:
        """The seats to choose from: those with a key, and the defaults even without."""
        defaults = self.lineup().seats
        named = self.settings.scope(self.scope).seats or self.settings.named_seats
        return [
            self.seat(SeatChoice(name=name))
            for name in self.allowed
            if name in defaults or (self._has_key(name) and (name != "local" or name in named))
        ]

    def seat(self, choice: SeatChoice) -> Seat:
        file = self.settings.file
        name = next((n for n in file.seats if n.lower() == choice.name.strip().lower()), None)
        if name is None:
            raise Refused(f"There is no seat {choice.name!r}. {suggest(choice.name, self.allowed)}")
        if name not in self.allowed:
            raise Refused(f"{name} is not allowed here. Use {listed(self.allowed, 'or')}.")
        if choice.effort and choice.effort not in (taken := self.efforts(name)):
            fix = f"Use {listed(taken, 'or')}" if taken else "Leave it at its usual one"
            raise Refused(f"{name} takes no effort {choice.effort!r}. {fix}.")
        table = file.seats[name]
        api = file.providers[table.provider].facts
        persona, presets = (choice.persona or table.persona).strip(), resources.personas()
        price = table.usd_per_million
        return Seat(
            name=name,
            provider=table.provider,
            model=table.model,
            vendor=api.vendor or table.provider,
            effort=choice.effort or table.effort,
            lens=persona if persona in presets else gist(choice.persona, 24),
            persona=presets.get(persona, persona),
            tier=table.tier,
            context_tokens=table.context_tokens or api.context_tokens,
            sees_images=api.sees_images if table.images is None else table.images,
            small=api.is_local or table.small,
            price=price and Price(**price.model_dump()),
        )

    def efforts(self, name: str) -> tuple[str, ...]:
        """Those that an operator may choose for this seat."""
        table = self.settings.file.seats[name]
        if table.efforts is not None:
            return tuple(table.efforts)
        known = self.settings.file.providers[table.provider].facts.efforts_of(table.model)
        return known or ((table.effort,) if table.effort else ())

    def lineup(self) -> Lineup:
        settings, chosen = self.settings, self.settings.file.council
        keys = (self._has_key("opus"), self._has_key("gpt"))
        usual = LINEUPS[keys]
        if not any(keys) and (chosen.seats or settings.named_seats):
            own = chosen.seats or list(settings.named_seats)
            usual = Lineup(own, self._one_a_tier(own), own[0], own[0])
        seats = self._within_scope(chosen.seats or usual.seats)

        def role(*names: str | None) -> str:
            return next((name for name in names if name and name in self.allowed), seats[0])

        return Lineup(
            seats,
            self._within_scope(chosen.seats or usual.by_tier),
            role(chosen.facilitator, usual.facilitator),
            role(chosen.chairman, usual.chairman),
        )

    def _within_scope(self, wanted: list[str]) -> list[str]:
        seats = [name for name in wanted if name in self.allowed]
        if seats == wanted and (len(seats) > 1 or self.settings.file.council.seats):
            return seats
        if len(seats) < 2 and seats != wanted:
            seats = ([name for name in self.allowed if self._has_key(name)] or self.allowed)[:3]
        return seats * 2 if len(seats) == 1 else seats

    def _one_a_tier(self, names: list[str]) -> list[str]:
        first = {self.settings.file.seats[name].tier: name for name in reversed(names)}
        picked = [first[tier] for tier in get_args(Tier) if tier in first]
        return picked if len(picked) > 1 else names

    def _has_key(self, seat: str) -> bool:
        file = self.settings.file
        return not missing_key(self.settings, file.providers[file.seats[seat].provider])


def restricts_seats(settings: Settings, name: str) -> bool:
    """Return whether only some seats may see a scope's text. One that was removed allows none."""
    if name != "default" and name not in settings.file.scopes:
        return True
    return bool(settings.scope(name).seats)
