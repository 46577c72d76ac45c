"""Where Slack and the terminal bring what people ask for."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import replace

from bot import report, resources
from bot.config import front_ends
from bot.config.catalogue import Catalogue, Choice
from bot.config.settings import Settings, suggest
from bot.council import engine, protocols, roster
from bot.council.charter import PRESETS, Address, Charter, File, Person, Quote, Upload
from bot.council.commands import Act, Command, Open, Post
from bot.council.engine import Decision
from bot.council.state import Council
from bot.council.value import Json, Refused, Value
from bot.runtime import continuation, scopes, spending
from bot.runtime.commit import Committer
from bot.seats.models import Models
from bot.store import councils, log
from bot.store.database import Database


class Order(Value):
    """A council as the operator asked for it. The caller works out `scope`, never a payload."""

    question: str
    operators: tuple[Person, ...]
    protocol: str = "room"
    seats: tuple[Choice, ...] | None = None  # None: the defaults.
    budget: str = "standard"
    max_turns: int | None = None
    address: Address = Address()
    scope: str = "default"
    shared: bool = False  # Its channel is shared with another organisation.
    options: Json = {}
    quotes: tuple[Quote, ...] = ()
    uploads: tuple[Upload, ...] = ()
    files: tuple[File, ...] = ()
    unreadable: tuple[str, ...] = ()
    lock: bool = False


class Councils:
    """Every method raises `Refused` with a sentence for the person."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._kinds = protocols.kinds(front_ends.load(settings))
        self.database = Database(settings.database_url)
        self.committer = Committer(self.database, settings)
        self.models = Models(settings)

    async def close(self) -> None:
        await self.models.close()
        self.database.close()

    def protocols(self) -> dict[str, protocols.Kind]:
        """In the order in which to offer them."""
        return self._kinds

    def default_seats(self, protocol: str, scope: str) -> list[str]:
        lineup, kind = Catalogue(self.settings, scope).lineup(), self._kinds.get(protocol)
        return lineup.by_tier if kind and kind.rules.one_seat_a_tier else lineup.seats

    async def left_this_month(self, scope: str) -> spending.Cap:
        return (await self.database.read(spending.caps, self.settings, scope))[0]

    async def check(self, order: Order) -> Open:
        """Everything that `open` would refuse, for before a place is made."""
        self._check_length(order.question, "question")
        self.check_file_count(len(order.uploads) + len(order.files) + len(order.unreadable))
        if order.budget not in PRESETS:
            raise Refused(f"There is no budget {order.budget!r}. {suggest(order.budget, PRESETS)}")
        if order.protocol not in (known := self.protocols()):
            hint = suggest(order.protocol, known)
            raise Refused(f"There is no protocol {order.protocol!r}. {hint}")
        command = Open(
            self._charter(order),
            order.quotes,
            order.uploads,
            order.files,
            order.unreadable,
            order.lock,
        )
        engine.open_council("", command)
        await self.database.read(
            self.committer.admit, order.address, order.scope, order.operators[0].id
        )
        return await self._with_models_ready(command)

    async def open(self, order: Order, request_key: str, blobs: Sequence[bytes] = ()) -> Council:
        """The same `request_key` opens the same council."""
        if row := await self.database.read(councils.by_request, request_key):
            return await self.council(row.id)
        return await self.committer.open(await self.check(order), request_key, blobs)

    async def carry_on(
        self, id: str, by: Person, text: str, work_order: bool = False, lock: bool = False,
        request_key: str | None = None, shared: bool | None = None,
    ) -> Council:  # fmt: skip
        """Open the next round of a finished council. A terminal does not know `shared`."""
        self._check_length(text, "question")
        earlier = await self.council(id)
        command, blobs = await self.database.read(
            continuation.next_round, self.settings, earlier, by, text, work_order, lock, shared
        )
        command = await self._with_models_ready(command)
        return await self.committer.open(command, request_key or secrets.token_hex(), blobs)

    async def council(self, id: str) -> Council:
        return await self.committer.load(id.strip().lower())

    async def submit(self, id: str, command: Command) -> Decision:
        """Store a `Post`, a `Withdraw` or an `Act`. With no `events`, it changed nothing."""
        if isinstance(command, Post):
            self._check_length(command.text, "reply")
        if isinstance(command, Act):
            await self._check_act(id, command)
        decision = await self.committer.commit(id, command)
        if decision.refusal:
            raise decision.refusal
        return decision

    async def export(self, id: str, format: str) -> str:
        council = await self.council(id)
        stored = await self.database.read(log.tail, council.id)
        return await asyncio.to_thread(report.render, format, council.id, stored)

    async def _check_act(self, id: str, act: Act) -> None:
        for value in act.values.values():
            self._check_length(value, "reply")
        if act.action == "add_budget":
            scope = (await self.council(id)).charter.scope
            if reason := await self.database.read(spending.out_of_money, self.settings, scope):
                raise Refused(reason)

    def check_file_count(self, files: int) -> None:
        if files > (limit := self.settings.limits.files):
            raise Refused(f"A council holds at most {limit} files. Bring fewer.")

    def _check_length(self, text: str, what: str) -> None:
        limit = self.settings.limits.message_characters
        if len(text) > limit:
            raise Refused(
                f"That {what} has {len(text):,} characters, and the limit is {limit:,}. "
                "Send the long part as a file."
            )

    def _charter(self, order: Order) -> Charter:
        catalogue, scope = Catalogue(self.settings, order.scope), self.settings.scope(order.scope)
        lineup, lenses = catalogue.lineup(), resources.personas()
        choices = order.seats
        if choices is None:
            names = self.default_seats(order.protocol, order.scope)
            choices = tuple(Choice(name=name) for name in names)
        seats = roster.arrange([catalogue.seat(choice) for choice in choices], lenses)
        budget = PRESETS[order.budget].pooled(len(seats))
        return Charter(
            protocol=order.protocol,
            question=order.question.strip(),
            seats=seats,
            facilitator=catalogue.seat(Choice(name=lineup.facilitator)),
            chairman=catalogue.seat(Choice(name=lineup.chairman)),
            budget=budget.but(turns=order.max_turns or budget.turns),
            operators=tuple({person.id: person for person in order.operators}.values()),
            seed=secrets.randbits(48),
            address=order.address,
            scope=order.scope,
            catalogue=tuple(catalogue.offered()),
            lenses=lenses,
            web_search=scope.web_search,
            has_folder=scopes.has_folder(scope, order.address.channel, order.shared),
            options=self._kinds[order.protocol].charter_options(order.options),
        )

    async def _with_models_ready(self, command: Open) -> Open:
        charter = command.charter
        *seats, facilitator, chairman = [
            await self.models.ready(seat)
            for seat in (*charter.seats, charter.facilitator, charter.chairman)
        ]
        charter = charter.but(seats=tuple(seats), facilitator=facilitator, chairman=chairman)
        return replace(command, charter=charter)
