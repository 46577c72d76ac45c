"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def column(name: str, kind: Any = sa.String, nullable: bool = False, **more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=nullable, **more)


def key(name: str, kind: Any = sa.String, **more: Any) -> sa.Column[Any]:
    return column(name, kind, primary_key=True, autoincrement=False, **more)


def upgrade() -> None:
    op.create_table(
        "councils",
        key("id"),
        column("request_key", unique=True),
        column("open_place", nullable=True, unique=True),
        *map(column, ["protocol", "title", "scope", "opener", "channel", "thread", "place"]),
        column("status", index=True),
        column("waiting_for", nullable=True),
        column("told_at", sa.Double, nullable=True),
        column("answer"),
        column("words"),
        column("usd", sa.Double),
        column("seq", sa.Integer),
        column("epoch", sa.Integer),
        column("pending", sa.Boolean, index=True),
        column("card"),
        column("heard_period", sa.Integer),
        column("held", sa.Boolean),
        column("opened_at", sa.Double, index=True),
        column("changed_at", sa.Double),
        sa.Index("ix_councils_place", "channel", "thread"),
    )
    op.create_table("operators", key("council"), key("person", index=True))
    op.create_table(
        "events",
        key("council"),
        key("seq", sa.Integer),
        column("kind"),
        column("version", sa.Integer),
        column("body"),
        column("at", sa.Double),
    )
    op.create_table(
        "exchanges", key("council"), key("conversation"), key("seq", sa.Integer), column("body")
    )
    op.create_table("blobs", key("council"), key("sha256"), column("data", sa.LargeBinary))
    op.create_table(
        "outbox",
        key("council"),
        key("seq", sa.Integer),
        key("part", sa.Integer),
        column("body"),
        column("queued_at", sa.Double),
        column("tried_at", sa.Double, nullable=True),
        column("upload"),
    )
    op.create_table("spend", key("month"), key("scope"), column("usd", sa.Double))
    listener = op.create_table(
        "listener",
        key("id", sa.Integer),
        column("period", sa.Integer),
        column("beat_at", sa.Double),
    )
    op.bulk_insert(listener, [{"id": 1, "period": 0, "beat_at": 0}])
    op.create_table("once", key("key"), column("council", index=True), column("at", sa.Double))
    op.create_table("channels", key("id"), column("scope"))
    op.create_table("drafts", key("id"), column("body"), column("at", sa.Double))
    if op.get_bind().dialect.name == "postgresql":
        from procrastinate.schema import SchemaManager

        # Procrastinate's minor version is pinned: raising it takes a migration that runs its own.
        op.get_bind().exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))
