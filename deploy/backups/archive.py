"""One zip file with the database, the keys, the checkpoints and the records not yet stored."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from glob import escape
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.core.management import CommandError
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from audit import postgres
from audit.integrity.signing import public_key
from deploy.backups import pg_tools, sqlite, transfer
from deploy.environment import setting
from deploy.runtime.migration import migrate

MANIFEST, DATABASE, KEY = "hookgate-backup.json", "database", "secret-key"
DAMAGED = "That is not a Hookgate backup, or it is damaged."
#: Copied in this order and before the database, so that a running service can be backed up: no
#: checkpoint is then ahead of the database, and a record that left the journal is in the database.
_FILES = ("checkpoints/*.json", "checkpoints/*.key", "journal/*.jsonl", "journal/rejected/*")
_KEY_FILES = ("tls/*",)


class Manifest(msgspec.Struct):
    database: str
    public_key: str
    #: The app and name of each applied migration. The first release did not note them.
    migrations: list[tuple[str, str]] = []


def back_up(target: IO[bytes], with_keys: bool) -> None:
    if not connection.introspection.table_names():
        raise CommandError("The database is empty. Use the settings that `serve` has.")
    if postgres.in_use():
        pg_tools.check("pg_dump")
    folder: Path = settings.HOOKGATE_DATA_DIR
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        if with_keys:
            archive.writestr(KEY, settings.SECRET_KEY)
        for pattern in _FILES + (_KEY_FILES if with_keys else ()):
            for path in sorted(folder.glob(pattern)):
                with suppress(FileNotFoundError):
                    archive.writestr(str(path.relative_to(folder)), path.read_bytes())
        with archive.open(DATABASE, "w", force_zip64=True) as member:
            (pg_tools.dump if postgres.in_use() else sqlite.dump)(member)
        applied = sorted(MigrationRecorder(connection).applied_migrations())
        manifest = Manifest(connection.vendor, public_key(), applied)
        # Last, so that a backup which failed halfway is never taken for one.
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))


def restore(source: Path) -> list[str]:
    """Restore into an empty database, and return what the operator should know of it."""
    notes: list[str] = []
    with ZipFile(source) as archive:
        manifest = _check(archive)
        with archive.open(DATABASE) as member:
            if manifest.database == "postgresql":
                pg_tools.check("pg_restore")
                with _files_restored(archive):
                    pg_tools.load(member)
            else:
                with sqlite.unpacked(member) as copy:
                    notes = _restore_embedded(archive, copy)
    migrate()
    return notes


def _restore_embedded(archive: ZipFile, copy: Path) -> list[str]:
    applied = sqlite.applied_migrations(copy)
    _refuse_newer(applied)
    if not postgres.in_use():
        with _files_restored(archive):
            sqlite.load(copy)
        return []
    if existing := _embedded_database():
        sqlite.require_stopped_at(existing, copy)
    with _files_restored(archive):
        if MigrationLoader(None).graph.nodes.keys() - applied:
            sqlite.migrate(copy)
        # The tables are made in the same transaction, so that a failure leaves none behind.
        with transaction.atomic():
            _require_empty()
            migrate()
            notes = transfer.copy_tables(copy)
    if existing:
        notes.append(
            f"{existing} is as it was, and a command without HOOKGATE_DATABASE_URL would still use"
            " it. Remove it once the service runs on PostgreSQL."
        )
    return notes


def _check(archive: ZipFile) -> Manifest:
    if not {MANIFEST, DATABASE} <= set(archive.namelist()) or archive.testzip():
        raise CommandError(DAMAGED)
    manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    if manifest.database == "postgresql" and not postgres.in_use():
        raise CommandError(
            "The backup is of PostgreSQL, and cannot be restored into an embedded database."
            " Set HOOKGATE_DATABASE_URL to an empty PostgreSQL database."
        )
    _refuse_newer(manifest.migrations)
    _require_empty()
    if manifest.public_key != public_key():
        brings_key = KEY in archive.namelist()
        if setting("SECRET_KEY") or not brings_key:
            where = f"its file `{KEY}` holds" if brings_key else "it was made under"
            raise CommandError(f"Set HOOKGATE_SECRET_KEY to the key that {where}.")
        if existing := _embedded_database():
            raise CommandError(
                f"The backup's secret key would replace the one that {existing} needs."
                " Name a new folder in HOOKGATE_DATA_DIR."
            )
    return manifest


def _require_empty() -> None:
    if connection.introspection.table_names():
        raise CommandError(
            "The database is not empty. Stop the service, and name an empty one in"
            " HOOKGATE_DATABASE_URL or, when embedded, a new folder in HOOKGATE_DATA_DIR."
        )


def _refuse_newer(applied: Iterable[tuple[str, str]]) -> None:
    on_disk = MigrationLoader(None).disk_migrations
    known = {*on_disk, *(old for migration in on_disk.values() for old in migration.replaces)}
    if unknown := sorted(set(applied) - known):
        raise CommandError(
            f"A newer Hookgate made this backup: it has the migration {'.'.join(unknown[0])}."
            " Upgrade Hookgate, then restore it."
        )


def _embedded_database() -> Path | None:
    """The embedded database in the data folder, if there is one beside PostgreSQL."""
    path: Path = settings.HOOKGATE_DATA_DIR / sqlite.FILE
    with suppress(sqlite3.DatabaseError):  # a ruined one may be the reason for this restore
        if postgres.in_use() and path.exists() and sqlite.applied_migrations(path):
            return path
    return None


@contextmanager
def _files_restored(archive: ZipFile) -> Iterator[None]:
    """Files go in before the database, since a full database refuses a second try.

    Those that the data folder still has are newer, and stay. The others are taken out again if
    the database cannot be loaded.
    """
    folder: Path = settings.HOOKGATE_DATA_DIR
    # Snapshots of the old database must go: their revision numbers mean something else now.
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / "snapshots")
    with ExitStack() as undo:
        if KEY in archive.namelist() and not setting("SECRET_KEY"):
            undo.callback(_write, folder / KEY, settings.SECRET_KEY.encode())
            _write(folder / KEY, archive.read(KEY))
            settings.SECRET_KEY = archive.read(KEY).decode()  # a migration may seal or sign
        for name in archive.namelist():
            path = folder / name
            ours = any(path.match(f"{escape(str(folder))}/{one}") for one in _FILES + _KEY_FILES)
            if ours and not path.exists():
                _write(path, archive.read(name))
                undo.callback(path.unlink)
        yield
        undo.pop_all()


def _write(path: Path, data: bytes) -> None:
    """Write the file atomically, because a second restore would keep a half-written one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.HOOKGATE_DATA_DIR) as scratch:
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        draft.write_bytes(data)
        shutil.move(draft, path)
