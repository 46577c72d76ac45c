"""The decision log as it is listed for one person: only what was decided in some channels."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from bot.store.councils import COUNCILS, in_channels
from bot.store.tables import DecisionRow, table

DECISIONS = table(DecisionRow)
d = DECISIONS.c
_JOINED = DECISIONS.join(COUNCILS, COUNCILS.c.id == d.council)


def latest(db: Connection, within: Collection[str], skip: int, limit: int) -> Sequence[sa.Row[Any]]:
    """Each with its council's row."""
    query = sa.select(COUNCILS, d.state, d.reviewed, d.review_on, d.decided_at).select_from(_JOINED)
    query = query.where(in_channels(db, within)).order_by(d.decided_at.desc(), d.council)
    return db.execute(query.offset(skip).limit(limit)).all()


def by_review(db: Connection, within: Collection[str]) -> dict[str, int]:
    """How many there are with each value of `reviewed`."""
    query = sa.select(d.reviewed, sa.func.count()).select_from(_JOINED)
    rows = db.execute(query.where(in_channels(db, within)).group_by(d.reviewed))
    return {reviewed: number for reviewed, number in rows}
