"""Every row of a database, in a form that is equal for SQLite and PostgreSQL."""

import contextlib
import json
import re
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from uuid import UUID

import psycopg

from tests.support.programs import find_program

_POSTGRES_TABLES = """SELECT relname FROM pg_class WHERE relkind IN ('r', 'p')
    AND NOT relispartition AND relnamespace = 'public'::regnamespace"""
_SQLITE_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
_SQLITE_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")
#: Migrating adds rows to these.
_GROWING = ("auth_permission", "django_content_type")


def connect(database):
    """To a PostgreSQL URL, or to the path of an SQLite file."""
    if isinstance(database, str):
        return psycopg.connect(database, autocommit=True)
    return closing(sqlite3.connect(database, isolation_level=None))


def query(database, sql, *parameters):
    with connect(database) as connection:
        cursor = connection.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


def tables_of(database):
    """Each table's rows, as dictionaries."""
    listing = _POSTGRES_TABLES if isinstance(database, str) else _SQLITE_TABLES
    found = {}
    with connect(database) as connection:
        for (table,) in connection.execute(listing).fetchall():
            cursor = connection.execute(f'SELECT * FROM "{table}"')
            columns = [column[0] for column in cursor.description]
            found[table] = [dict(zip(columns, row, strict=True)) for row in cursor]
    del found["django_migrations"]
    return found


def assert_holds(database, earlier):
    """It has the rows that `tables_of` found earlier, whatever columns it has gained since."""
    now = tables_of(database)
    for table, rows in earlier.items():
        columns = list(rows[0]) if rows else []
        before, after = (
            Counter(tuple(_plain(row[column]) for column in columns) for row in side)
            for side in (rows, now[table])
        )
        assert not before - after, table
        assert table in _GROWING or not after - before, table


def _plain(value):
    if isinstance(value, UUID):
        return value.hex
    if isinstance(value, datetime):
        return value.astimezone(UTC)
    if isinstance(value, str) and _SQLITE_TIME.fullmatch(value):
        return datetime.fromisoformat(value).replace(tzinfo=UTC)
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return _plain(json.loads(value))
        except ValueError:
            return value
    return json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else value


def dump_of(database):
    """All that a copy of it holds: for SQLite a dump, and the file and its log byte for byte."""
    if isinstance(database, str):
        return subprocess.check_output([find_program("pg_dump"), database])
    files = b"".join(path.read_bytes() for path in database.parent.glob(f"{database.name}*"))
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return files + "\n".join(connection.iterdump()).encode()
