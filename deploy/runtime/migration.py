"""Brings the database up to date, safely when several processes start together."""

import fcntl
import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

log = logging.getLogger(__name__)

_LOCK_ID = int.from_bytes(b"hookgate")
_RETRY_SECONDS = 0.25
#: A wait for the lock is logged once it has lasted this many tries.
_QUIET_TRIES = 40


@contextmanager
def setup_lock() -> Iterator[None]:
    """On PostgreSQL the lock and the work are one transaction.

    Behind a pooler in transaction mode, a session's lock would stay on the server's connection.
    Waiters try again instead of queueing, as each would keep a connection out of the pool.
    """
    if connection.vendor != "postgresql":
        with (settings.HOOKGATE_DATA_DIR / "setup.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    for tries in itertools.count():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_LOCK_ID])
            if cursor.fetchone()[0]:
                yield
                return
        if tries == _QUIET_TRIES:
            _log_holder()
        time.sleep(_RETRY_SECONDS)


def migrate() -> None:
    if _is_behind():  # the usual start takes no lock, and so waits for nobody
        with setup_lock():
            if _is_behind():
                _create_cache_table()
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _create_cache_table() -> None:
    try:
        call_command("createcachetable", verbosity=0)
    except CommandError as error:  # it hides the database's own error, which says what to mend
        hidden = error.__context__ or error
        raise hidden from hidden.__cause__


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _log_holder() -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = %s AND objid = %s",
            divmod(_LOCK_ID, 1 << 32),
        )
        for (pid,) in cursor.fetchall():
            log.warning(
                "Waiting for the migration lock, which PostgreSQL's process %d holds. If nothing is"
                " migrating, end it with: SELECT pg_terminate_backend(%d)",
                *(pid, pid),
            )
