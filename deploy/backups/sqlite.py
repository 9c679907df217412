"""Saves and loads the embedded database, and works on a scratch copy of one."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

import deploy

FILE = "hookgate.sqlite3"
_SCRATCH = ".unpacked-backup-"


def dump(target: IO[bytes]) -> None:
    with (
        tempfile.NamedTemporaryFile(dir=settings.HOOKGATE_DATA_DIR) as copy,
        connection.cursor() as cursor,
    ):
        cursor.execute("VACUUM INTO %s", [copy.name])
        shutil.copyfileobj(copy, target)


@contextmanager
def unpacked(source: IO[bytes]) -> Iterator[Path]:
    """The saved database as a file, in a scratch data folder of its own."""
    for abandoned in settings.HOOKGATE_DATA_DIR.glob(f"{_SCRATCH}*"):  # by a killed restore
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=settings.HOOKGATE_DATA_DIR) as folder:
        copy = Path(folder, FILE)
        with copy.open("wb") as file:
            shutil.copyfileobj(source, file)
        yield copy


def load(copy: Path) -> None:
    with closing(sqlite3.connect(copy)) as saved:
        saved.backup(connection.connection)


def applied_migrations(path: Path) -> set[tuple[str, str]]:
    with closing(sqlite3.connect(path)) as database:
        if not database.execute("PRAGMA table_info(django_migrations)").fetchall():
            return set()
        return set(database.execute("SELECT app, name FROM django_migrations"))


def migrate(copy: Path) -> None:
    """Migrate the copy in a subprocess, because migrations work on the default database."""
    copy.with_name("secret-key").write_text(settings.SECRET_KEY)
    embedded = {"HOOKGATE_DATA_DIR": str(copy.parent), "HOOKGATE_DATABASE_URL": ""}
    hookgate = [sys.executable, "-c", "from deploy.cli import main; main()"]
    if subprocess.call(
        [*hookgate, "migrate", "--skip-checks", "--verbosity=0"],
        cwd=Path(deploy.__file__).parents[1],  # so that it imports this very copy of Hookgate
        env=os.environ | embedded,
    ):
        raise CommandError("The backup could not be brought up to date, as it says above.")


def require_stopped_at(existing: Path, copy: Path) -> None:
    """Refuse to leave behind what the embedded service did after its backup, or is still doing."""
    ends = "SELECT org_id, seq FROM audit_chain"
    with closing(sqlite3.connect(copy)) as saved:
        backed_up = dict(saved.execute(ends))
    with closing(sqlite3.connect(existing, timeout=1)) as live:
        live.execute("PRAGMA locking_mode=EXCLUSIVE")  # fails to read if another has the file open
        try:
            later = sum(max(seq - backed_up.get(org, 0), 0) for org, seq in live.execute(ends))
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise CommandError(
                f"{existing} is in use. Stop the embedded service, back it up, and restore that."
            ) from error
    if later:
        raise CommandError(
            f"{existing} has {later} records that the backup lacks. Make a new backup, without"
            " HOOKGATE_DATABASE_URL. To do without them, name a new folder in HOOKGATE_DATA_DIR."
        )
