"""Throwaway databases on the server that TEST_POSTGRES_URL names."""

import os
import secrets
from contextlib import contextmanager

import psycopg
from sqlalchemy import make_url

SERVER = os.environ.get("TEST_POSTGRES_URL")


@contextmanager
def scratch(copy_of=None):
    """An empty one, or a copy of the database at this URL."""
    name = f"council_test_{secrets.token_hex(6)}"
    template = make_url(copy_of).database if copy_of else "DEFAULT"
    with psycopg.connect(SERVER, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield make_url(SERVER).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
