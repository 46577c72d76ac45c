"""The base of everything that is stored or sent."""

from __future__ import annotations

import copy
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Value(BaseModel):
    # Validators are built on first use, so a command pays only for the types that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def merged(base: Json, top: Json) -> Json:
    """`top` laid over `base`, key by key at every depth."""
    return base | {
        key: merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in top.items()
    }


CONTAINERS = (dict, list, set)


class Forkable:
    def fork(self) -> Self:
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, CONTAINERS):
                setattr(twin, name, value.copy())
            elif isinstance(value, Forkable):
                setattr(twin, name, value.fork())
        return twin
