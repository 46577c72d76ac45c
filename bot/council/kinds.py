"""A protocol as it is registered: its facts, and its three parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bot.council import choices
from bot.council.charter import Charter
from bot.council.facts import Facts
from bot.council.presentation import Presentation
from bot.council.refusal import Refused
from bot.council.rules import Rules
from bot.council.state import Council
from bot.council.steering import Steering
from bot.council.value import Json
from bot.council.view import Action
from bot.council.wording import listed


@dataclass(frozen=True)
class FollowUp:
    """A button on a finished council, and the charter that it makes from its form's values."""

    button: Action
    charter: Callable[[Council, Mapping[str, str]], Charter]


@dataclass(frozen=True, kw_only=True)
class Kind(Facts):
    name: str
    rules: type[Rules]
    steering: type[Steering[Any]] = Steering
    presentation: type[Presentation[Any]] = Presentation
    follow_up: FollowUp | None = None  # If set, this is the only way to open one.
    # A council is of this kind if its options have this key, whatever its protocol is called.
    marker: str = ""
    own_options: Json | None = None

    def charter_options(self, chosen: Json) -> Json:
        fields, options = {field.id: field for field in self.builder_fields}, {}
        for key, value in chosen.items():
            if key not in fields:
                fix = f"It takes {listed(fields)}" if fields else "Leave it out"
                raise Refused(f"This kind of council takes no {key}. {fix}.")
            legal = [option.value for option in fields[key].options]
            options[key] = choices.find(legal, value) if legal and value else value
            if value and options[key] is None:
                raise Refused(f"{key} must be {listed(legal, 'or')}, not {value!r}.")
        return options | (self.own_options or {})


def rules(council: Council) -> Rules:
    assert isinstance(council.rules, Rules)
    return council.rules


def steering(council: Council) -> Steering[Any]:
    assert isinstance(council.kind, Kind)
    return council.kind.steering(council.rules)


def presentation(council: Council) -> Presentation[Any]:
    assert isinstance(council.kind, Kind)
    return council.kind.presentation(council.rules)
