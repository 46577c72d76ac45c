"""Damage to a database: to a stored event, with the words that must name it, or to its disk."""

from contextlib import contextmanager

import sqlalchemy as sa

THIRD = "council = :id AND seq = 3"
LAST = "council = :id AND seq = (SELECT seq FROM councils WHERE id = :id)"
WAYS = {
    "bad JSON": (f"UPDATE events SET body = '{{oops' WHERE {THIRD}", "event 3 cannot be read"),
    "no field": (f"UPDATE events SET body = '{{}}' WHERE {THIRD}", "event 3 cannot be read"),
    "unknown kind": (f"UPDATE events SET kind = 'Odd' WHERE {THIRD}", "event 3 is of a kind"),
    "gap": (f"DELETE FROM events WHERE {THIRD}", "event 3 is missing"),
    "no end": (f"DELETE FROM events WHERE {LAST}", "is missing"),
    "no log": ("DELETE FROM events WHERE council = :id", "event 1 is missing"),
    "no sense": (
        f"""UPDATE events SET kind = 'Excused', body = '{{"label": "Z"}}' WHERE {THIRD}""",
        "event 3 cannot be replayed",
    ),
}
# Postgres would not store it.
NOT_UTF8 = f"UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE {THIRD}", "event 3 cannot be read"


async def damage(councils, id, way=WAYS["bad JSON"]):
    """Returns the words. The process forgets the council, as a restart would make it."""
    change, words = way
    await councils.database.write(lambda db: db.execute(sa.text(change), {"id": id}))
    councils.committer.forget(id)
    return words


@contextmanager
def nearly_full(database):
    """Small writes succeed, and a response's fails. Yields the list of those that did."""
    failures = []
    is_full = True

    def refuse(cursor, statement, parameters, context):
        if is_full and statement.startswith("INSERT INTO exchanges"):
            failures.append(statement)
            raise database.engine.dialect.dbapi.OperationalError("database or disk is full")

    sa.event.listen(database.engine, "do_execute", refuse)
    try:
        yield failures
    finally:
        # The listener stays, since removing it would break a thread that is calling it.
        is_full = False
