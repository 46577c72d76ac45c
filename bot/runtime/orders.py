"""A council as the operator asks for it, and the charter that the settings make of that."""

import secrets

from bot import resources
from bot.config.catalogue import Catalogue, SeatChoice
from bot.config.settings import Settings
from bot.council.model.charter import PRESETS, Address, Charter, File, Person, Quote, Upload
from bot.council.model.value import Json, Value
from bot.council.refusal import Refused
from bot.council.rules import roster
from bot.council.rules.protocol import Kind
from bot.runtime import scopes


class Order(Value):
    """A council as the operator asked for it. The caller works out `scope`, never a payload."""

    question: str
    operators: tuple[Person, ...]
    protocol: str = "room"
    seats: tuple[SeatChoice, ...] | None = None  # None: the defaults.
    budget: str = "standard"
    max_turns: int | None = None
    address: Address = Address()
    scope: str = "default"
    shared: bool = False  # Its channel is shared with another organisation.
    folder: str = ""  # An absolute path. Only a terminal may name one.
    options: Json = {}
    choices: tuple[str, ...] = ()
    unattended: bool = False
    quotes: tuple[Quote, ...] = ()
    uploads: tuple[Upload, ...] = ()
    files: tuple[File, ...] = ()
    unreadable: tuple[str, ...] = ()
    links_read: tuple[str, ...] = ()  # The sources of those that are among `files` already.
    lock: bool = False


def default_seats(settings: Settings, kind: Kind | None, scope: str) -> list[str]:
    lineup = Catalogue(settings, scope).lineup()
    return lineup.by_tier if kind and kind.one_seat_a_tier else lineup.seats


def charter(settings: Settings, order: Order, kind: Kind) -> Charter:
    if order.folder and order.address.can.be_served:
        raise Refused("Only a terminal can name a folder. Set the scope's `folder` instead.")
    catalogue, scope = Catalogue(settings, order.scope), settings.scope(order.scope)
    lineup, lenses = catalogue.lineup(), resources.personas()
    choices = order.seats
    if choices is None:
        names = default_seats(settings, kind, order.scope)
        choices = tuple(SeatChoice(name=name) for name in names)
    seats = roster.arrange([catalogue.seat(choice) for choice in choices], lenses)
    budget = PRESETS[order.budget].pooled(len(seats))
    return Charter(
        protocol=order.protocol,
        question=order.question.strip(),
        seats=seats,
        facilitator=catalogue.seat(SeatChoice(name=lineup.facilitator)),
        chairman=catalogue.seat(SeatChoice(name=lineup.chairman)),
        budget=budget.but(turns=order.max_turns or budget.turns),
        operators=tuple({person.id: person for person in order.operators}.values()),
        seed=secrets.randbits(48),
        address=order.address,
        scope=order.scope,
        catalogue=tuple(catalogue.offered()),
        lenses=lenses,
        web_search=scope.web_search,
        has_folder=bool(order.folder)
        or scopes.has_folder(scope, order.address.channel, order.shared),
        folder=order.folder,
        has_tools=scopes.has_tools(scope, order.address.channel, order.shared),
        options=kind.charter_options(order.options),
        choices=order.choices,
        unattended=order.unattended,
    )
