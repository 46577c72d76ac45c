"""The two base classes of a council's data: immutable values, and state that is cheap to copy.

A `Value` is what crosses a boundary: it is stored as JSON in the log, or sent to a front or a
model. A `Forkable` is state in memory, which is rebuilt from the log and never stored.

A command is decided on a copy of the council, which is thrown away unless its events are committed.
That copy is shallow, so whatever a container holds must be immutable: to change a `Value`, put
`value.but(...)` in its place.
"""

from __future__ import annotations

import copy
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Value(BaseModel):
    """An immutable, validated record. Everything that is stored or sent is one."""

    # Validators are built on first use, so a command pays only for the types that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """Return a copy with some fields changed.

        The changes are not validated at run time. A mypy plugin, `tools/typed_but.py`, checks their
        names and types against the class's fields instead.
        """
        return self.model_copy(update=changes)


def merged(base: Json, top: Json) -> Json:
    """Return `base` with `top` laid over it, key by key at every depth.

    Where both have a key and the values are not both dicts, that of `top` wins.
    """
    result = base | top
    for key, value in top.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = merged(base[key], value)
    return result


class Forkable:
    """Mutable state that can be copied cheaply, so that a command can be tried on the copy."""

    def fork(self) -> Self:
        """Return a copy that can be changed without changing this object.

        Its own dicts, lists and sets are copied, and its `Forkable` fields are forked. What the
        containers hold is shared, and so must be immutable.
        """
        forked = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | list | set):
                setattr(forked, name, value.copy())
            elif isinstance(value, Forkable):
                setattr(forked, name, value.fork())
        return forked
