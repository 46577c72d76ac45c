"""A council's row names its front, and says whether it is an aside. Messages are indexed.

Logs of this format also hold events that format 0001 cannot read.
"""

import json
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # SQLite adds a column that cannot be null only if it has a default.
    front = sa.Column("front", sa.String, nullable=False, server_default="terminal")
    aside = sa.Column("aside", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("councils", front)
    op.add_column("councils", aside)
    op.execute("UPDATE councils SET front = 'slack' WHERE place != 'terminal'")

    messages = op.create_table(
        "messages",
        sa.Column("council", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("message", sa.String, nullable=False, index=True),
        sa.Column("withdrawn", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    held = set()
    seen = sa.text("SELECT council, body FROM events WHERE kind = 'MessageSeen'")
    for council, body in op.get_bind().execute(seen):
        with suppress(ValueError, KeyError, TypeError):  # A damaged row stops only its council.
            event = json.loads(body)
            for part in ("", *(f"#{source}" for source in event.get("sources", ()))):
                held.add((council, event["key"] + part, event["key"]))
    op.bulk_insert(messages, [{"council": c, "key": key, "message": m} for c, key, m in held])
