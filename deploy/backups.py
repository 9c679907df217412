"""One zip file with the database, the keys, the checkpoints and the records not yet stored."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from glob import escape
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from audit.signing import public_key
from deploy.environment import setting

MANIFEST, DATABASE, KEY = "hookgate-backup.json", "database", "secret-key"
#: Copied in this order and before the database, so that a running service can be backed up: no
#: checkpoint is then ahead of the database, and a record that left the journal is in the database.
_FILES = ("checkpoints/*.json", "checkpoints/*.key", "journal/*.jsonl", "journal/rejected/*")
_KEY_FILES = ("tls/*",)


class Manifest(msgspec.Struct):
    database: str
    public_key: str


def back_up(target: IO[bytes], with_keys: bool) -> None:
    if not connection.introspection.table_names():
        raise CommandError("The database is empty. Use the settings that `serve` has.")
    folder: Path = settings.HOOKGATE_DATA_DIR
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        if with_keys:
            archive.writestr(KEY, settings.SECRET_KEY)
        for pattern in _FILES + (_KEY_FILES if with_keys else ()):
            for path in sorted(folder.glob(pattern)):
                with suppress(FileNotFoundError):
                    archive.writestr(str(path.relative_to(folder)), path.read_bytes())
        with archive.open(DATABASE, "w", force_zip64=True) as member:
            _dump(member)
        # Last, so that a backup which failed halfway is never taken for one.
        archive.writestr(MANIFEST, msgspec.json.encode(Manifest(connection.vendor, public_key())))


def restore(source: Path) -> None:
    """Into an empty database. Files that the data folder still has are newer, and stay."""
    folder: Path = settings.HOOKGATE_DATA_DIR
    with ZipFile(source) as archive:
        _check(archive)
        with archive.open(DATABASE) as member:
            _load(member)
        if KEY in archive.namelist() and not setting("SECRET_KEY"):
            _write(folder / KEY, archive.read(KEY))
        for name in archive.namelist():
            path = folder / name
            ours = any(path.match(f"{escape(str(folder))}/{one}") for one in _FILES + _KEY_FILES)
            if ours and not path.exists():
                _write(path, archive.read(name))


def _check(archive: ZipFile) -> None:
    if MANIFEST not in archive.namelist() or archive.testzip():
        raise CommandError("That is not a Hookgate backup, or it is damaged.")
    manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    if manifest.database != connection.vendor:
        fix = "Set" if manifest.database == "postgresql" else "Unset"
        raise CommandError(f"The backup is of {manifest.database}. {fix} HOOKGATE_DATABASE_URL.")
    if connection.introspection.table_names():
        raise CommandError(
            "The database is not empty. Stop the service, and name an empty one in"
            " HOOKGATE_DATABASE_URL or, when embedded, a new folder in HOOKGATE_DATA_DIR."
        )
    brings_key = KEY in archive.namelist()
    if manifest.public_key != public_key() and (setting("SECRET_KEY") or not brings_key):
        where = f"its file `{KEY}` holds" if brings_key else "it was made under"
        raise CommandError(f"Set HOOKGATE_SECRET_KEY to the key that {where}.")


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_bytes(data)


def _dump(target: IO[bytes]) -> None:
    if connection.vendor == "postgresql":
        with _tool("pg_dump", "--format=custom", "--compress=0", stdout=subprocess.PIPE) as dump:
            shutil.copyfileobj(dump, target)
        return
    with _scratch() as copy, connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [copy.name])
        shutil.copyfileobj(copy, target)


def _load(source: IO[bytes]) -> None:
    if connection.vendor == "postgresql":
        options = ["--single-transaction", "--no-owner", "--no-privileges", "--no-comments"]
        with _tool("pg_restore", *options, stdin=subprocess.PIPE) as restoring:
            shutil.copyfileobj(source, restoring)
        return
    with _scratch() as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        with closing(sqlite3.connect(copy.name)) as saved:
            saved.backup(connection.connection)


def _scratch() -> Any:
    return tempfile.NamedTemporaryFile(dir=settings.HOOKGATE_DATA_DIR)


@contextmanager
def _tool(name: str, *options: str, **pipe: Any) -> Iterator[IO[bytes]]:
    """The pipe to or from one of PostgreSQL's programs."""
    if not shutil.which(name):
        raise CommandError(f"Install PostgreSQL's client programs: {name} is not on the PATH.")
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
