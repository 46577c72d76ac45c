"""Messages that were posted with buttons, as they were last drawn."""

from sqlalchemy import Connection, bindparam

from bot.council.model.charter import FRONTS
from bot.council.model.value import Value
from bot.council.model.view import Message
from bot.store import councils, jobs
from bot.store.tables import PostedRow, table

POSTED = table(PostedRow)
c = POSTED.c
_OF = POSTED.select().where(c.council == bindparam("id")).order_by(c.key)


class Posted(Value):
    key: str
    reference: str
    message: Message
    decision: str = ""  # The line that is drawn into it.


def of(db: Connection, id: str) -> dict[str, Posted]:
    """By reference."""
    rows = db.execute(_OF, {"id": id})
    return {row.reference: Posted.model_validate_json(row.body) for row in rows}


def may_change(message: Message) -> bool:
    return bool(message.actions or message.is_outcome)


def put(db: Connection, posted: Posted) -> None:
    """One with nothing left that may change is forgotten."""
    id = posted.message.council
    db.execute(POSTED.delete().where(c.council == id, c.reference == posted.reference))
    if may_change(posted.message):
        row = {"council": id, "key": posted.key, "reference": posted.reference}
        db.execute(POSTED.insert(), row | {"body": posted.model_dump_json()})


def add(db: Connection, reference: str, message: Message, decision: str = "") -> None:
    """One that did not pass through the outbox, unless it is known already."""
    councils.lock(db, message.council)
    if reference not in of(db, message.council):
        put(db, Posted(key=reference, reference=reference, message=message, decision=decision))
        wake(db, message.council)


def wake(db: Connection, id: str) -> None:
    """Have a driver look at a locked council's messages, though its log has not changed."""
    row = councils.get(db, id)
    if FRONTS[row.front].be_served and not row.pending:
        councils.update(db, id, pending=True)
        jobs.defer(db, id)
