"""Folds a council's stored log into its state, or else says where the log is damaged."""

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
RETRY_SECONDS = 60  # Before a damaged council is tried again, in case it has been restored.


class Damaged(Refused):
    """A council's log cannot be read or replayed. The message tells a person what they can do."""

    def __init__(self, id: str, fault: str) -> None:
        super().__init__(
            f"Council {id} is damaged: {fault}. "
            f"Restore the database from a backup, or run: council delete {id}"
        )
        self.id = id
        self.fault = fault

    def log_once(self) -> None:
        """Log this damage only the first time, since scheduled work meets it again and again."""
        _log_once(self.id, str(self))


@lru_cache(maxsize=10_000)
def _log_once(id: str, line: str) -> None:
    """Log a warning. The cache is what keeps a second call with the same words silent."""
    logger.warning(line, extra={"council": id})


def events(db: Connection, id: str, after: int = 0) -> list[log.Stored]:
    """Return a council's stored events after the one numbered `after`. Raises `Damaged`."""
    try:
        return log.tail(db, id, after)
    except log.BadEvent as bad:
        raise Damaged(id, bad.fault) from None


def fold(db: Connection, id: str, known: Council | None = None) -> Council:
    """Return a council's state by replaying its log: all of it, or only what follows `known`.

    The last event of `known` is read again, since finding none shows that the council has been
    deleted.
    """
    stored = events(db, id, known.seq - 1 if known else 0)
    if not stored:
        raise councils.NoSuchCouncil(id)
    if known is None:
        return _fold(id, stored, known=None)
    return _fold(id, stored[1:], known) if stored[1:] else known


def _fold(id: str, stored: Sequence[log.Stored], known: Council | None) -> Council:
    """Fold stored events, keeping count so that a failure can name the event at fault."""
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
