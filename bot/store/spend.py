"""What each scope has spent, by calendar month in UTC."""

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.store.database import upsert
from bot.store.tables import SpendRow, table

SPEND = table(SpendRow)
_BY_SCOPE = sa.select(SPEND.c.scope, SPEND.c.usd).where(SPEND.c.month == sa.bindparam("month"))


def add(db: Connection, month: str, scope: str, usd: float) -> None:
    insert = upsert(db, SPEND).values(month=month, scope=scope, usd=usd)
    total = {"usd": SPEND.c.usd + usd}
    db.execute(insert.on_conflict_do_update(index_elements=["month", "scope"], set_=total))


def by_scope(db: Connection, month: str) -> dict[str, float]:
    return {row.scope: row.usd for row in db.execute(_BY_SCOPE, {"month": month})}
