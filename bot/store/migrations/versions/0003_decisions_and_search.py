"""The decision log, posted messages, channels' contexts and line-ups, and the full-text index.

Logs of this format also hold events that format 0002 cannot read.
"""

import json
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.exc import DBAPIError

from bot.store import search

revision = "0003"
down_revision = "0002"

_FORGET = (
    "INSERT INTO search_trigrams (search_trigrams, rowid, words)"
    " VALUES ('delete', old.id, old.words);"
)
_LEARN = "INSERT INTO search_trigrams (rowid, words) VALUES (new.id, new.words);"
SQLITE = (
    "CREATE TABLE search"
    " (id INTEGER PRIMARY KEY, council TEXT NOT NULL UNIQUE, words TEXT NOT NULL)",
    "CREATE INDEX search_councils ON search (id, council)",
    "CREATE VIRTUAL TABLE search_stems USING fts5(question, outcome, tokenize='porter ascii')",
    "CREATE VIRTUAL TABLE search_trigrams USING fts5(words, content=search, content_rowid=id,"
    " tokenize='trigram case_sensitive 1', detail=none)",
    f"CREATE TRIGGER search_added AFTER INSERT ON search BEGIN {_LEARN} END",
    f"CREATE TRIGGER search_changed AFTER UPDATE ON search BEGIN {_FORGET} {_LEARN} END",
    f"CREATE TRIGGER search_removed AFTER DELETE ON search BEGIN {_FORGET}"
    " DELETE FROM search_stems WHERE rowid = old.id; END",
)
POSTGRES = (
    # English stems, with no stop words: as on SQLite, every word counts.
    "CREATE TEXT SEARCH DICTIONARY council (TEMPLATE = snowball, LANGUAGE = english)",
    "CREATE TEXT SEARCH CONFIGURATION council (COPY = english)",
    "ALTER TEXT SEARCH CONFIGURATION council ALTER MAPPING REPLACE english_stem WITH council",
    # Rows stay whole where they can: a rank that must unpack each takes several times as long.
    "CREATE TABLE search (id BIGSERIAL PRIMARY KEY, council TEXT NOT NULL UNIQUE,"
    " words TEXT NOT NULL, stems TSVECTOR NOT NULL) WITH (toast_tuple_target = 8160)",
    "ALTER TABLE search ALTER stems SET STORAGE MAIN",
    "CREATE INDEX search_stems ON search USING gin (stems)",
)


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
        sa.Column("decided_at", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "contexts",
        sa.Column("channel", sa.String, primary_key=True),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("by", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
    )
    op.create_table(
        "lineups",
        sa.Column("channel", sa.String, primary_key=True),
        sa.Column("body", sa.String, nullable=False),
    )
    op.add_column("councils", sa.Column("sentence", sa.String, nullable=False, server_default=""))
    priced = sa.Column("priced", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("councils", priced)
    db = op.get_bind()
    _make_index(db)
    for id in db.scalars(sa.text("SELECT id FROM councils ORDER BY opened_at")).all():
        _fill_in(db, id)
    op.execute("ALTER TABLE councils DROP COLUMN words")
    op.create_index("ix_councils_id_channel", "councils", ["id", "channel"])


def _make_index(db: sa.Connection) -> None:
    for statement in SQLITE if db.dialect.name == "sqlite" else POSTGRES:
        op.execute(statement)
    if db.dialect.name == "postgresql":
        # Where the extension is missing or forbidden, parts of words are found by a scan.
        with suppress(DBAPIError), db.begin_nested():
            op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            op.execute("CREATE INDEX search_trigrams ON search USING gin (words gin_trgm_ops)")


def _fill_in(db: sa.Connection, id: str) -> None:
    def texts(column: str, source: str) -> list[str]:
        # SQLite can hold text that is not UTF-8, and would fail the whole query on it.
        as_bytes = "CAST({} AS BLOB)" if db.dialect.name == "sqlite" else "convert_to({}, 'UTF8')"
        query = sa.text(f"SELECT {as_bytes.format(column)} FROM {source}")
        return [bytes(data).decode(errors="replace") for data in db.scalars(query, {"id": id})]

    def event(kind: str) -> Any:
        return json.loads(texts("body", f"events WHERE council = :id AND kind = '{kind}'")[0])

    is_over = db.scalar(sa.text("SELECT answer != '' FROM councils WHERE id = :id"), {"id": id})
    answer = text = rest = ""
    try:
        question = event("Opened")["charter"]["question"] + ""
        if is_over:
            outcome = event("Closed")["outcome"]
            text = outcome["text"]
            answer = outcome["headline"] + "\n" + text
            rest = "\n".join(section["text"] for section in outcome["sections"])
    except (ValueError, LookupError, TypeError, RecursionError):  # Damaged, so its row must do.
        (question,), answer = texts("words", "councils WHERE id = :id"), ""
        text = texts("answer", "councils WHERE id = :id")[0].partition("\n")[2]
        is_over = False  # Nor is its cost to be trusted.
    search.put(db, id, question, answer, rest)
    unpriced = "SELECT 1 FROM events WHERE council = :id AND body LIKE :unknown"
    db.execute(
        sa.text(
            f"UPDATE councils SET sentence = :sentence, priced = :over AND NOT EXISTS ({unpriced})"
            " WHERE id = :id"
        ),
        {
            "id": id,
            "sentence": search.first_sentence(search.storable(text)),
            "over": bool(is_over),
            "unknown": '%"usd":null%',
        },
    )
