import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.council.value import Refused
from bot.store.database import Database
from bot.store.tables import CouncilRow


def test_the_migrations_make_exactly_the_tables(database_url):
    database = Database(database_url)
    with database.engine.connect() as db:
        ours = {"include_name": lambda name, *_: not (name or "").startswith("procrastinate")}
        assert (
            compare_metadata(MigrationContext.configure(db, opts=ours), CouncilRow.metadata) == []
        )
    database.close()


def test_a_newer_versions_database_is_refused(database_url):
    database = Database(database_url)
    with database.engine.begin() as db:
        db.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    database.close()
    with pytest.raises(Refused, match="newer version"):
        Database(database_url)
