"""The decision log, and posted messages that have buttons.

Logs of this format also hold events that format 0002 cannot read.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "posted",
        sa.Column("council", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("reference", sa.String, nullable=False),
        sa.Column("body", sa.String, nullable=False),
    )
    op.create_table(
        "decisions",
        sa.Column("council", sa.String, primary_key=True),
        sa.Column("state", sa.String, nullable=False, index=True),
        sa.Column("reviewed", sa.String, nullable=False),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("review_note", sa.String, nullable=False),
        sa.Column("review_on", sa.String, nullable=False, index=True),
        sa.Column("by", sa.String, nullable=False),
        sa.Column("superseded_by", sa.String, nullable=False),
        sa.Column("decided_at", sa.Double, nullable=False),
    )
