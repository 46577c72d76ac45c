"""A council's events, conversations and files. They only ever grow."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.council.events import Event, revive
from bot.council.value import Refused
from bot.store.database import upsert
from bot.store.tables import BlobRow, EventRow, ExchangeRow, table

EVENTS, EXCHANGES, BLOBS = table(EventRow), table(ExchangeRow), table(BlobRow)
_APPEND, _ADD_EXCHANGE = EVENTS.insert(), EXCHANGES.insert()
_SINCE = (
    sa.select(EXCHANGES.c.seq, EXCHANGES.c.body)
    .where(EXCHANGES.c.council == sa.bindparam("id"), EXCHANGES.c.seq >= sa.bindparam("since"))
    .where(EXCHANGES.c.conversation == sa.bindparam("name"))
    .order_by(EXCHANGES.c.seq)
)
_TAIL = (
    sa.select(EVENTS.c.seq, EVENTS.c.at, EVENTS.c.kind, EVENTS.c.version, EVENTS.c.body)
    .where(EVENTS.c.council == sa.bindparam("id"), EVENTS.c.seq > sa.bindparam("after"))
    .order_by(EVENTS.c.seq)
)


@dataclass(frozen=True)
class Stored:
    seq: int
    at: float
    event: Event


def append(db: Connection, id: str, after: int, events: Sequence[Event], at: float) -> None:
    rows = [
        {
            "council": id,
            "seq": seq,
            "kind": event.stored_as,
            "version": event.version,
            "body": event.model_dump_json(),
            "at": at,
        }
        for seq, event in enumerate(events, after + 1)
    ]
    db.execute(_APPEND, rows)


def tail(db: Connection, id: str, after: int = 0) -> list[Stored]:
    rows = db.execute(_TAIL, {"id": id, "after": after})
    return [Stored(r.seq, r.at, revive(r.kind, r.version, json.loads(r.body))) for r in rows]


def add_exchange(db: Connection, id: str, conversation: str, seq: int, body: str) -> None:
    db.execute(
        _ADD_EXCHANGE, {"council": id, "conversation": conversation, "seq": seq, "body": body}
    )


def exchanges(db: Connection, id: str, conversation: str, since: int) -> dict[int, str]:
    rows = db.execute(_SINCE, {"id": id, "name": conversation, "since": since})
    return {row.seq: row.body for row in rows}


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def keep(db: Connection, id: str, blobs: Iterable[bytes]) -> None:
    for data in blobs:
        row = {"council": id, "sha256": sha256(data), "data": data}
        db.execute(upsert(db, BLOBS).on_conflict_do_nothing(), row)


def blob(db: Connection, id: str, sha256: str) -> bytes:
    data = db.scalar(sa.select(BLOBS.c.data).where(BLOBS.c.council == id, BLOBS.c.sha256 == sha256))
    if data is None:
        raise Refused(f"A file of council {id} is missing from the database ({sha256[:12]}).")
    return bytes(data)
