"""Copies an embedded database into PostgreSQL, a row at a time.

SQLite holds ids, times and JSON as text that PostgreSQL reads, so values pass as they are stored.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.db import DataError, IntegrityError, connection
from django.db.models import CharField, DurationField, Field, JSONField, Model

from audit import postgres
from audit.ingest.entries import column_text, first_id_at, to_datetime
from audit.integrity import triggers

#: JSON's escapes for a NUL and for half of a surrogate pair, which `jsonb` may refuse.
_SUSPECT_ESCAPE = re.compile(r"\\u(0000|d[89a-f])", re.IGNORECASE)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def copy_tables(path: Path) -> list[str]:
    """Fill the new tables, in the caller's transaction. Returns a note on each altered value."""
    notes: list[str] = []
    models = [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    ]
    with closing(sqlite3.connect(path)) as source, connection.cursor() as cursor:
        cursor.execute("SET LOCAL TIME ZONE 'UTC'; SET LOCAL statement_timeout = 0")
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # a migration may have made some immediate
        for table, key in postgres.PARTITIONED.items():
            _add_partitions(source, table, key)
        counters = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
        try:
            for model in models:
                where = table = model._meta.db_table
                # Migrating made rows, such as content types, that the source has under other ids.
                cursor.execute(f"DELETE FROM {_quoted(table)}")
                _copy_table(source, model, notes)
                if last := counters.get(table):
                    sequence = [_quoted(table), model._meta.pk.column, last]
                    cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", sequence)
                cursor.execute(f"ANALYZE {_quoted(table)}")
            where = "the backup"
            attempts = source.execute("SELECT cache_key, value, expires FROM cache").fetchall()
            cursor.executemany("INSERT INTO cache VALUES (%s, %s, %s)", attempts)  # has no model
            connection.check_constraints()
        except (DataError, IntegrityError) as error:
            problem = str(error).splitlines()[0]  # the lines after it can quote a whole row
            raise CommandError(
                f"PostgreSQL refuses a row of {where}: {problem}. Nothing was restored."
            ) from error
    return notes


def _add_partitions(source: sqlite3.Connection, table: str, key: str) -> None:
    """Add a partition for each month that has rows. Migrating made only the coming months'."""
    earliest = f"SELECT min({key}) FROM {table} WHERE {key} >= ?"
    start = ""
    while id := source.execute(earliest, [start]).fetchone()[0]:
        month = postgres.month_of(to_datetime(int(id[:12], 16) * 1000))
        postgres.add_partition(table, month)
        start = first_id_at(postgres.month_after(month)).hex


def _copy_table(source: sqlite3.Connection, model: type[Model], notes: list[str]) -> None:
    table = model._meta.db_table
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    columns = [_quoted(str(field.column)) for field in fields]
    stored = source.execute(f"SELECT {', '.join(columns)} FROM {_quoted(table)}")
    # The trail is hashed and signed, so it goes in unchanged or not at all. It was made fit for
    # either database when it was written.
    rows = stored if table in triggers.MAY_DELETE else _fitted(stored, fields, notes)
    postgres.insert(model, columns, rows)


def _fitted(
    rows: sqlite3.Cursor, fields: Sequence["Field[Any, Any]"], notes: list[str]
) -> Iterator[list[Any]]:
    for row in rows:
        values = list(row)
        for place, (field, value) in enumerate(zip(fields, row, strict=True)):
            if isinstance(field, DurationField) and value is not None:
                values[place] = timedelta(microseconds=value)
            elif isinstance(value, str) and (fitted := _fitted_text(field, value)) != value:
                values[place] = fitted
                key = next((v for f, v in zip(fields, row, strict=True) if f.primary_key), "")
                notes.append(
                    f"Changed {field.model._meta.db_table}.{field.column} of row {str(key)[:32]!r}:"
                    " it was too long for PostgreSQL, or had a character that it refuses."
                )
        yield values


def _fitted_text(field: "Field[Any, Any]", text: str) -> str:
    if not isinstance(field, JSONField):
        limit = field.max_length if isinstance(field, CharField) else None
        return column_text(text, limit or len(text))
    if not _SUSPECT_ESCAPE.search(text):
        return text
    value = json.loads(text)
    return text if (fitted := _fitted_json(value)) == value else json.dumps(fitted)


def _fitted_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {_fitted_json(key): _fitted_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_fitted_json(item) for item in value]
    if isinstance(value, str):
        return _LONE_SURROGATE.sub("\ufffd", column_text(value, len(value)))
    return value


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
