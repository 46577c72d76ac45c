"""What is waiting to be sent to a council's place, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.council.model.charter import File
from bot.council.model.value import Value
from bot.council.model.view import Message
from bot.store.councils import OUTBOX

c = OUTBOX.c
_QUEUE = OUTBOX.insert()
_WAITING = OUTBOX.select().where(c.council == sa.bindparam("id")).order_by(c.seq, c.part).limit(100)
_THIS = sa.and_(
    c.council == sa.bindparam("id"), c.seq == sa.bindparam("at"), c.part == sa.bindparam("nth")
)
_CHANGE, _REMOVE = OUTBOX.update().where(_THIS), OUTBOX.delete().where(_THIS)


class OutboxItem(Value):
    """A message, a file or a report. With none of them it is the card."""

    message: Message | None = None
    to: str = ""  # A person, for a direct message.
    file: File | None = None
    report: str = ""  # A format.


@dataclass(frozen=True)
class Queued:
    council: str
    seq: int
    part: int
    content: OutboxItem
    queued_at: float
    tried_at: float | None
    upload: str

    @property
    def key(self) -> str:
        return f"{self.council}-{self.seq}-{self.part}"


def queue(db: Connection, id: str, seq: int, items: Sequence[OutboxItem], at: float) -> None:
    same = {"council": id, "seq": seq, "queued_at": at, "upload": ""}
    rows = [same | {"part": n, "body": p.model_dump_json()} for n, p in enumerate(items)]
    if rows:
        db.execute(_QUEUE, rows)


def waiting(db: Connection, id: str) -> list[Queued]:
    return [
        Queued(
            id,
            r.seq,
            r.part,
            OutboxItem.model_validate_json(r.body),
            r.queued_at,
            r.tried_at,
            r.upload,
        )
        for r in db.execute(_WAITING, {"id": id})
    ]


def change(db: Connection, item: Queued, **values: Any) -> None:
    db.execute(_CHANGE, _this(item) | values)


def remove(db: Connection, items: Sequence[Queued]) -> None:
    if items:
        db.execute(_REMOVE, [_this(item) for item in items])


def _this(item: Queued) -> dict[str, Any]:
    return {"id": item.council, "at": item.seq, "nth": item.part}
