"""A council's state from its stored log, or else where the log is damaged."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache

from sqlalchemy import Connection

from bot.council import engine
from bot.council.model.events import Event
from bot.council.model.state import Council
from bot.council.refusal import Refused
from bot.store import councils, log

logger = logging.getLogger(__name__)
RETRY_SECONDS = 60  # Someone may have restored it.


class Damaged(Refused):
    def __init__(self, id: str, fault: str) -> None:
        super().__init__(
            f"Council {id} is damaged: {fault}. "
            f"Restore the database from a backup, or run: council delete {id}"
        )
        self.id, self.fault = id, fault

    def log_once(self) -> None:
        """For work that comes back to the council again and again."""
        _log_once(self.id, str(self))


@lru_cache(maxsize=10_000)
def _log_once(id: str, line: str) -> None:
    logger.warning(line, extra={"council": id})


def events(db: Connection, id: str, after: int = 0) -> list[log.Stored]:
    try:
        return log.tail(db, id, after)
    except log.BadEvent as bad:
        raise Damaged(id, bad.fault) from None


def fold(db: Connection, id: str, known: Council | None = None) -> Council:
    """From its first event, or on from what is `known` of it."""
    # Reading one event twice shows whether the council has been deleted meanwhile.
    stored = events(db, id, known.seq - 1 if known else 0)
    if not stored:
        raise councils.NoSuchCouncil(id)
    if known is None:
        return _fold(id, stored, None)
    return _fold(id, stored[1:], known) if stored[1:] else known


def _fold(id: str, stored: Sequence[log.Stored], known: Council | None) -> Council:
    seq = 0

    def counted() -> Iterator[Event]:
        nonlocal seq
        for each in stored:
            seq = each.seq
            yield each.event

    try:
        return engine.fold(id, counted(), known)
    except Exception as error:
        raise Damaged(id, f"event {seq} cannot be replayed ({type(error).__name__})") from error
