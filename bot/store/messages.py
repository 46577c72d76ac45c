"""Which councils hold a person's message, so that deleting it reaches them all."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, select

from bot.council.entry import message_of, sources_in
from bot.store.database import upsert
from bot.store.tables import MessageRow, table

MESSAGES = table(MessageRow)
c = MESSAGES.c


def add(db: Connection, council: str, keys: Collection[str]) -> None:
    """Index each key from every step of its path, since a linked message is not the first step."""
    tails = {tail for key in keys for tail in _tails(key)}
    if tails:
        rows = [{"council": council, "key": key, "message": message_of(key)} for key in tails]
        db.execute(upsert(db, MESSAGES).on_conflict_do_nothing(), rows)


def _tails(key: str) -> list[str]:
    steps = sources_in(key)
    return ["#".join(steps[start:]) for start in range(len(steps))]


def holders(db: Connection, key: str) -> list[str]:
    return list(db.scalars(select(c.council).where(_under(key)).distinct()))


def withdraw(db: Connection, council: str, key: str) -> None:
    db.execute(MESSAGES.update().where(c.council == council, _under(key)).values(withdrawn=True))


def _under(key: str) -> ColumnElement[bool]:
    """A message with its files and links, or one of those."""
    return (c.message == message_of(key)) & (
        (c.key == key) | c.key.startswith(f"{key}#", autoescape=True)
    )


def withdrawn(db: Connection, council: str) -> set[str]:
    return set(db.scalars(select(c.key).where(c.council == council, c.withdrawn)))
