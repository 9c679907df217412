"""All that is particular to PostgreSQL: partitions, COPY, triggers and the text indexes.

On SQLite each function does the plain thing, or nothing.

Tables are partitioned by month on the id, which starts with its time. So the id alone stays the
primary key, and a replayed record meets its duplicate in the same partition.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import msgspec
from django.db import DataError, IntegrityError, OperationalError, connection, transaction
from django.db.models import BooleanField, F, Func, Model, Q, QuerySet, Value
from psycopg.errors import LockNotAvailable, ProgramLimitExceeded, QueryCanceled

from audit.ingest.entries import first_id_at

log = logging.getLogger(__name__)

PARTITIONED = {"audit_record": "id", "audit_payload": "record_id"}
MONTHS_AHEAD = 2
FEW = 30_000
_PIECES = "string_to_array(translate(upper({text}), chr(10), '{mark}'), '{mark}')"
_TEXT_INDEXES = {
    "payload_by_text": "upper(summary) gin_trgm_ops",
    "payload_by_path": _PIECES.format(text="paths", mark="/"),
    "payload_by_host": _PIECES.format(text="hosts", mark="."),
}


class TooSlow(Exception):
    """A query ran past its time limit."""


def in_use() -> bool:
    return connection.vendor == "postgresql"


def start_of(unit: str, column: str) -> str:
    """SQL for the hour or day of a time. Django's own calls Python for each of SQLite's rows."""
    if in_use():
        return f"date_trunc('{unit}', {column})"
    length, rest = {"hour": (13, ":00:00"), "day": (10, " 00:00:00")}[unit]
    return f"substr({column}, 1, {length}) || '{rest}'"


def _run(sql: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else []


def utc_suffix() -> str:
    """What follows a time that is written as text."""
    return "+00" if in_use() else ""


def among(model: type[Model], ids: Iterable[str]) -> list[UUID]:
    """Those of the ids, given in hex, that the table holds. As one value they are quick to send."""
    listed = "= ANY(%s::uuid[])" if in_use() else "IN (SELECT value FROM json_each(%s))"
    given = f"{{{','.join(ids)}}}" if in_use() else msgspec.json.encode(list(ids)).decode()
    found = _run(f"SELECT id FROM {model._meta.db_table} WHERE id {listed}", given)
    return [UUID(str(id)) for (id,) in found]


def insert(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Ids are in hex, and times and JSON are text."""
    table = f"{model._meta.db_table} ({', '.join(columns)})"
    with connection.cursor() as cursor:
        if not in_use():
            marks = ", ".join(["%s"] * len(columns))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", list(rows))
            return
        with (
            connection.wrap_database_errors,
            _too_large_as_bad_data(),
            cursor.copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)


@contextmanager
def _too_large_as_bad_data() -> Iterator[None]:
    """It comes as an operational error, which the shipper would retry for ever."""
    try:
        yield
    except ProgramLimitExceeded as error:
        raise DataError(str(error)) from error


def partition_tables() -> None:
    """Replace the plain tables, still empty, that the first migration made."""
    if not in_use():
        return
    for table, key in PARTITIONED.items():
        indexes = index_definitions(table)
        _run(f"CREATE TABLE parted (LIKE {table}) PARTITION BY RANGE ({key})")
        _run(f"DROP TABLE {table}")
        _run(f"ALTER TABLE parted RENAME TO {table}")
        _run(f"ALTER TABLE {table} ADD PRIMARY KEY ({key})")
        _run(f"CREATE TABLE {table}_default PARTITION OF {table} DEFAULT")
        for definition in indexes.values():
            _run(definition)
    _run("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    for name, expression in _TEXT_INDEXES.items():
        _run(f"CREATE INDEX {name} ON audit_payload USING gin ({expression})")


def index_definitions(table: str) -> dict[str, str]:
    rows = _run(
        "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index"
        " WHERE indrelid = %s::regclass AND NOT indisprimary",
        table,
    )
    return {name: definition.replace(" ON ONLY ", " ON ") for name, definition in rows}


def partitions(table: str) -> list[str]:
    listed = "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = %s::regclass"
    return sorted(name for (name,) in _run(listed, table))


def month_of(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, 1, tzinfo=UTC)


def month_after(month: datetime) -> datetime:
    return month_of(month + timedelta(days=32))


def keep_partitions(now: datetime) -> None:
    """Make the coming months' partitions, and drop past ones that retention has emptied."""
    if not in_use():
        return
    for table in PARTITIONED:
        present, month = partitions(table), month_of(now)
        for name in present:
            if name < f"{table}_{month:%Y_%m}" and _is_empty(name):
                with _briefly():
                    _run(f"LOCK TABLE {table}")
                    if _is_empty(name):
                        _run(f"DROP TABLE IF EXISTS {name}")
        for _ in range(1 + MONTHS_AHEAD):
            if f"{table}_{month:%Y_%m}" not in present:
                add_partition(table, month)
            month = month_after(month)


def add_partition(table: str, month: datetime) -> None:
    """A month that already has rows in the default partition stays there: nothing is moved."""
    name, key = f"{table}_{month:%Y_%m}", PARTITIONED[table]
    start, end = first_id_at(month), first_id_at(month_after(month))
    if _is_empty(f"{table}_default WHERE {key} >= '{start}' AND {key} < '{end}'"):
        with _briefly():
            _run(
                f"CREATE TABLE IF NOT EXISTS {name} PARTITION OF {table}"
                f" FOR VALUES FROM ('{start}') TO ('{end}')"
            )
            _refuse_truncation(name)


def _is_empty(rows: str) -> bool:
    return not _run(f"SELECT 1 FROM {rows} LIMIT 1")


@contextmanager
def _briefly() -> Iterator[None]:
    """Shippers would queue behind a waiting lock, so give up soon; the next sweep tries again."""
    try:
        with transaction.atomic():
            _run("SET LOCAL lock_timeout = '500ms'")
            yield
    except (OperationalError, IntegrityError) as error:
        if isinstance(error, OperationalError) and not isinstance(
            error.__cause__, LockNotAvailable
        ):
            raise
        log.warning("A partition is left for later: %s", error)


def guard(table: str, may_delete: str, may_update: str, message: str) -> None:
    _run(
        f"CREATE OR REPLACE FUNCTION {table}_guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        f" IF TG_OP = 'DELETE' THEN IF {may_delete} THEN RETURN OLD; END IF; END IF;"
        f" IF TG_OP = 'UPDATE' THEN IF {may_update} THEN RETURN NEW; END IF; END IF;"
        f" RAISE integrity_constraint_violation USING MESSAGE = '{message}'; END $$"
    )
    _run(
        f"CREATE OR REPLACE TRIGGER guard BEFORE UPDATE OR DELETE ON {table}"
        f" FOR EACH ROW EXECUTE FUNCTION {table}_guard()"
    )
    _run(
        "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        f" RAISE integrity_constraint_violation USING MESSAGE = '{message}'; END $$"
    )
    for name in (table, *partitions(table)):
        _refuse_truncation(name)


def _refuse_truncation(table: str) -> None:
    _run(
        f"CREATE OR REPLACE TRIGGER keep BEFORE TRUNCATE ON {table} EXECUTE FUNCTION audit_refuse()"
    )


def holds_pieces(column: str, mark: str, text: str) -> Q:
    """An indexed test that the column has each piece of the text, as split at the mark."""
    if not in_use():
        return Q()
    pieces = [
        Func(side, template=_PIECES.format(text="%(expressions)s", mark=mark))
        for side in (F(column), Value(text))
    ]
    return Q(
        Func(*pieces, template="%(expressions)s", arg_joiner=" @> ", output_field=BooleanField())
    )


def expects_few(rows: QuerySet[Any]) -> bool:
    """Whether the planner's statistics say that all of these can be fetched for one page."""
    if not in_use():
        return False
    return bool(msgspec.json.decode(rows.explain(format="json"))[0]["Plan"]["Plan Rows"] < FEW)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """For searches, which also lose more than they gain by compiling or by extra processes."""
    if not in_use():
        yield
        return
    try:
        with transaction.atomic():
            _run(
                f"SET LOCAL statement_timeout = {int(seconds * 1000)}; SET LOCAL jit = off;"
                " SET LOCAL max_parallel_workers_per_gather = 0"
            )
            yield
    except OperationalError as error:
        if isinstance(error.__cause__, QueryCanceled):
            raise TooSlow from error
        raise
