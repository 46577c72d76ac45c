"""The base of everything that is stored or sent."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Value(BaseModel):
    # Validators are built on first use, so a command pays only for the types that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Refused(Exception):
    """A command or an input was turned down. The message names the cause and the fix."""
