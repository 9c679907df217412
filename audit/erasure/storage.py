"""Clears the database's files of rows that are gone."""

from django.db import OperationalError, connection

from audit import postgres


def compact() -> bool:
    """Rebuild an SQLite file and empty its log. False if it is too busy just now.

    Its free pages hold what was deleted at any time before, so `secure_delete` would not do.
    PostgreSQL reuses such space by itself, and no dump shows it.
    """
    if postgres.in_use() or connection.in_atomic_block:
        return True
    with connection.cursor() as cursor:
        try:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except OperationalError as error:
            if "locked" not in str(error):
                raise
            return False
        return not cursor.fetchone()[0]
