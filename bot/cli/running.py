"""Runs a command, and turns whatever stops it into one line and an exit status."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Concatenate, ParamSpec

if TYPE_CHECKING:
    from bot.runtime.councils import Councils

P = ParamSpec("P")
DONE, FAILED, WRONG, WAITING, UNEXPECTED = 0, 1, 2, 3, 4


def printable(line: str) -> str:
    return "".join(c if c.isprintable() else " " for c in line)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


@contextmanager
def explained() -> Iterator[None]:
    from sqlalchemy.exc import SQLAlchemyError

    from bot.council.refusal import Refused

    try:
        yield
    except Refused as refusal:
        say(str(refusal))
        sys.exit(WRONG)
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        say(f"The database failed: {cause}. What was stored is safe; try again.")
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(FAILED)


def on_uvloop() -> None:
    """For a server's hundreds of streams. Not for a prompt: it makes the terminal non-blocking."""
    import asyncio

    import uvloop

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())


def run(
    command: Callable[Concatenate[Councils, P], Awaitable[int]], *args: P.args, **kwargs: P.kwargs
) -> None:
    import asyncio

    from bot.config import settings
    from bot.runtime.councils import Councils

    async def with_councils() -> int:
        councils = Councils(settings.load())
        councils.models.say = say
        try:
            return await command(councils, *args, **kwargs)
        finally:
            await councils.close()

    with explained():
        sys.exit(asyncio.run(with_councils()))
