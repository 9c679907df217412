"""What is wrong with the database, in words that name the fix."""

from django.db import Error, InterfaceError, OperationalError, connection
from psycopg import errors

AWAY = "The database cannot be reached, or did not answer in time."
READ_ONLY = (
    "The database is read-only. HOOKGATE_DATABASE_URL must name the primary server, not a replica,"
    " and a user who may write."
)
FULL = "The database's disk is full."
NO_PRIVILEGE = (
    "The database user lacks a privilege. HOOKGATE_DATABASE_URL must name a user who owns the"
    " database and its tables, and has CREATE on their schema."
)
NOT_MIGRATED = (
    "The database is not up to date. `hookgate serve` migrates it, and logs why it cannot."
)

_POSTGRES: dict[type, str] = {
    errors.ReadOnlySqlTransaction: READ_ONLY,
    errors.DiskFull: FULL,
    errors.InsufficientPrivilege: NO_PRIVILEGE,
    errors.InvalidSchemaName: NO_PRIVILEGE,  # none on the search path may be used
    errors.UndefinedTable: NOT_MIGRATED,
    errors.UndefinedColumn: NOT_MIGRATED,
}
_SQLITE = {
    "readonly database": "The database is read-only. Let this user write to HOOKGATE_DATA_DIR.",
    "disk is full": FULL,
    "no such table": NOT_MIGRATED,
    "no such column": NOT_MIGRATED,
}


def diagnose(error: BaseException | None) -> str:
    """A sentence that anyone may be shown. Empty if the database is not to blame."""
    if not isinstance(error, Error):
        return ""
    if known := _POSTGRES.get(type(error.__cause__)):
        return known
    if isinstance(error, InterfaceError | OperationalError):
        return next((text for sign, text in _SQLITE.items() if sign in str(error)), AWAY)
    return ""


def describe(error: Error) -> str:
    """For the operator: the diagnosis, and the database's own words."""
    words = " ".join(str(error).partition("\nLINE")[0].split())
    return f"{diagnose(error) or 'The database cannot be used.'} ({words})"


def is_read_only() -> bool:
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('transaction_read_only')")
        return bool(cursor.fetchone()[0] == "on")
