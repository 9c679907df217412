"""Saves and loads a PostgreSQL database with pg_dump and pg_restore."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, Any

from django.core.management import CommandError
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from deploy.environment import setting


def check(program: str) -> None:
    """Refuse to go on unless the program can be run, and run without harm."""
    if not shutil.which(program):
        raise CommandError(f"Install PostgreSQL's client programs: {program} is not on the PATH.")
    # Both programs empty `search_path` for their session. A pool would hand that session to the
    # running service, which would then find none of its tables.
    if _sessions_are_shared():
        raise CommandError(
            "HOOKGATE_DATABASE_URL goes through a pooler in transaction mode, where"
            f" {program} would break other clients' connections. For this command, set it to"
            " PostgreSQL's own address, or to a pool in session mode."
        )


def dump(target: IO[bytes]) -> None:
    with _pipe("pg_dump", "--format=custom", "--compress=0", stdout=subprocess.PIPE) as dumping:
        shutil.copyfileobj(dumping, target)


def load(source: IO[bytes]) -> None:
    options = ["--single-transaction", "--no-owner", "--no-privileges", "--no-comments"]
    with _pipe("pg_restore", *options, stdin=subprocess.PIPE) as restoring:
        shutil.copyfileobj(source, restoring)


def _sessions_are_shared() -> bool:
    """Whether two clients fail to keep one server process each. A pooler does not tell its mode.

    Each asks twice in a row, or a pool that takes two processes in turn would look like none.
    """
    with closing(connection.copy()) as other:
        seen = [_server_process(one) for one in (connection, connection, other, other) * 5]
    ours, theirs = seen[0], seen[2]
    return ours == theirs or seen != [ours, ours, theirs, theirs] * 5


def _server_process(client: BaseDatabaseWrapper) -> int:
    with client.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return int(cursor.fetchone()[0])


@contextmanager
def _pipe(name: str, *options: str, **pipe: Any) -> Iterator[IO[bytes]]:
    """The pipe to or from one of PostgreSQL's programs."""
    server = conninfo_to_dict(setting("DATABASE_URL"))
    # Any user of the machine can read a command line.
    secret = {"PGPASSWORD": str(server.pop("password"))} if "password" in server else {}
    command = [name, *options, "--no-password", "--dbname", make_conninfo("", **server)]
    process = subprocess.Popen(command, env=os.environ | secret, **pipe)
    stream = process.stdin or process.stdout
    assert stream is not None
    with suppress(BrokenPipeError), stream:
        yield stream
    if process.wait():
        raise CommandError(f"{name} failed, as it says above.")
