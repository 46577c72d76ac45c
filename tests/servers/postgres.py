"""Throwaway databases on the server that TEST_POSTGRES_URL names."""

import os
import secrets
from contextlib import contextmanager

import psycopg
from sqlalchemy import make_url

SERVER = os.environ.get("TEST_POSTGRES_URL")


@contextmanager
def scratch():
    name = f"council_test_{secrets.token_hex(6)}"
    with psycopg.connect(SERVER, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(SERVER).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
