"""Triggers by which the database itself refuses to change the trail.

A row can be deleted only once a retention marker covers it. The database cannot tell a forged
marker, nor stop its owner dropping a trigger; `audit.integrity.verification` catches both.
"""

from django.db import connection

from audit import postgres
from audit.models import Checkpoint

MESSAGE = "The audit trail is append-only"


def _expired(*kinds: str) -> str:
    listed = ", ".join(f"'{kind}'" for kind in kinds)
    return (
        "EXISTS (SELECT 1 FROM audit_checkpoint marker WHERE marker.org_id = OLD.org_id"
        f" AND marker.kind IN ({listed}) AND marker.seq >= OLD.seq)"
    )


_RECORDS, _PAYLOADS = Checkpoint.Kind.RECORDS, Checkpoint.Kind.PAYLOADS
MAY_DELETE = {
    "audit_record": _expired(_RECORDS),
    "audit_payload": _expired(_RECORDS, _PAYLOADS),
    # A checkpoint goes with its record, and the last marker stays.
    "audit_checkpoint": _expired(_RECORDS).replace(">=", ">"),
}


def install() -> None:
    for table, may_delete in MAY_DELETE.items():
        if postgres.in_use():
            postgres.guard(table, may_delete, MESSAGE)
            continue
        with connection.cursor() as cursor:
            for action, refused in (("update", "1"), ("delete", f"NOT {may_delete}")):
                cursor.execute(
                    f"CREATE TRIGGER IF NOT EXISTS {table}_{action} BEFORE {action} ON {table}"
                    f" WHEN {refused} BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
                )
