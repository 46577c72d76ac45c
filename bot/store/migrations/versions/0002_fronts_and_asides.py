"""A council's row names its front, and says whether the council is an aside.

Logs of this format also hold events that format 0001 cannot read.
"""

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
