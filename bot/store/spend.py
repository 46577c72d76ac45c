"""What each scope has spent, by calendar month in UTC."""

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.store.tables import SpendRow, table

SPEND = table(SpendRow)
LOCK = 0xC0C1_0004
_BY_SCOPE = sa.select(SPEND.c.scope, SPEND.c.usd).where(SPEND.c.month == sa.bindparam("month"))
# As text, because SQLAlchemy would compile its own upsert anew for every model call.
_ADD = sa.text(
    "INSERT INTO spend (month, scope, usd) VALUES (:month, :scope, :usd)"
    " ON CONFLICT (month, scope) DO UPDATE SET usd = spend.usd + excluded.usd"
)


def lock(db: Connection) -> None:
    """Until the transaction ends. SQLite has one writer anyway."""
    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(LOCK)))


def add(db: Connection, month: str, scope: str, usd: float) -> None:
    db.execute(_ADD, {"month": month, "scope": scope, "usd": usd})


def by_scope(db: Connection, month: str) -> dict[str, float]:
    return {row.scope: row.usd for row in db.execute(_BY_SCOPE, {"month": month})}
