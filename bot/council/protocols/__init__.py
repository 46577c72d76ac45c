"""The kinds of council. Nothing outside this package branches on a protocol's name."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.council.charter import Charter
from bot.council.protocols.chair import Chair
from bot.council.protocols.elenchus import Elenchus
from bot.council.protocols.elenchus.front_end import FrontEnd
from bot.council.protocols.fanout import FanOut
from bot.council.protocols.floor import Floor
from bot.council.protocols.forge import Forge
from bot.council.protocols.room import Room
from bot.council.rules import Rules
from bot.council.value import Json, Refused
from bot.council.view import Field

BUILT_IN: dict[str, type[Rules]] = {
    "room": Room,
    "forge": Forge,
    "chair": Chair,
    "fanout": FanOut,
    "floor": Floor,
}


@dataclass(frozen=True)
class Kind:
    """A protocol as it is offered."""

    rules: type[Rules]
    front_end: FrontEnd | None = None

    @property
    def purpose(self) -> str:
        return self.front_end.purpose if self.front_end else self.rules.purpose

    @property
    def flaw(self) -> str:
        return self.rules.flaw

    @property
    def builder_fields(self) -> tuple[Field, ...]:
        return self.rules.builder_fields

    def charter_options(self, chosen: Json) -> Json:
        if unknown := chosen.keys() - {field.id for field in self.builder_fields}:
            raise Refused(f"This kind of council takes no {min(unknown)}. Leave it out.")
        return chosen | (
            {"front_end": self.front_end.model_dump(mode="json")} if self.front_end else {}
        )


def kinds(front_ends: Mapping[str, FrontEnd]) -> dict[str, Kind]:
    """In the order in which to offer them."""
    if taken := front_ends.keys() & BUILT_IN.keys():
        raise Refused(f"A front end cannot be called {min(taken)}. Rename its folder.")
    first, *rest = ((name, Kind(rules)) for name, rules in BUILT_IN.items())
    return dict(
        [first, *((name, Kind(Elenchus, each)) for name, each in front_ends.items()), *rest]
    )


def rules_for(charter: Charter) -> type[Rules]:
    return Elenchus if "front_end" in charter.options else BUILT_IN[charter.protocol]


def as_work_order(charter: Charter) -> Charter:
    return charter.but(protocol="room", options={"work_order": True})
