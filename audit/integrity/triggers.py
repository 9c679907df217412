"""Triggers by which the database itself refuses to change the trail.

A row can be deleted only once a retention marker covers it, and changed only under an erasure's
permit. The database cannot tell a forged marker or permit, nor stop its owner dropping a trigger;
`audit.integrity.verification` catches both.
"""

from django.db import connection, transaction

from audit import postgres
from audit.models import Checkpoint, Permit, Record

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


#: The columns of a record that an erasure can change. When, what and the verdict are not here.
ERASABLE = (
    *("person_id", "person", "service", "host", "session", "subagent", "workspace", "tool"),
    *("call_id", "input_hash", "payload_digest", "erased"),
)


def _may_update(table: str) -> str:
    if table == "audit_record":
        fixed = [one.attname for one in Record._meta.concrete_fields if one.name not in ERASABLE]
        key, more = "id", ["NEW.erased IS NOT NULL"]
    elif table == "audit_payload":
        key, fixed, more = "record_id", ["record_id", "org_id", "seq"], []
    else:
        return "FALSE"
    same = "IS NOT DISTINCT FROM" if postgres.in_use() else "IS"
    permit = f"EXISTS (SELECT 1 FROM audit_permit WHERE record_id = OLD.{key})"
    return " AND ".join([permit, *more, *(f"NEW.{name} {same} OLD.{name}" for name in fixed)])


def install() -> None:
    erasing = Permit._meta.db_table in connection.introspection.table_names()
    for table, may_delete in MAY_DELETE.items():
        may_update = _may_update(table) if erasing else "FALSE"
        if postgres.in_use():
            postgres.guard(table, may_delete, may_update, MESSAGE)
            continue
        with transaction.atomic(), connection.cursor() as cursor:
            for action, allowed in (("update", may_update), ("delete", may_delete)):
                cursor.execute(f"DROP TRIGGER IF EXISTS {table}_{action}")
                cursor.execute(
                    f"CREATE TRIGGER {table}_{action} BEFORE {action} ON {table}"
                    f" WHEN NOT ({allowed}) BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
                )
