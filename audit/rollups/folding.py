"""Adds new records to the totals, in the database: no record is read into Python.

The totals and a cursor on the chain commit together, so each record counts once, however late it
arrives and however often a task is repeated.
"""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import connection
from django.db.models import Model, UUIDField

from audit import cursors, postgres
from audit.models import Chain, Cursor, TrailSettings
from audit.rollups.models import (
    BANDS,
    DECIDING,
    EVERYONE,
    TOTAL_KEY,
    TRIAL_SESSIONS,
    WAITING,
    Checkup,
    Sighting,
    TimeTotal,
    Total,
    VerdictTotal,
)

READER = "rollups"
#: The most records in a transaction, during which SQLite stores no others.
BATCH = 20_000
#: Hours are kept as long as days, since they make up the days of zones other than UTC.
KEPT_DAYS = 90

# The limit keeps outer conditions out, which would draw the planner to an index of all history.
_NEW = f"""(
    SELECT org_id, at, kind, event, team_id, person_id, person, service, client, verdict, enforced,
        rule, duration_us, session
    FROM audit_record WHERE org_id = %(org)s AND seq > %(after)s AND seq <= %(through)s
    ORDER BY seq LIMIT {BATCH}
) AS fresh WHERE kind = 'hook' AND team_id IS NOT NULL AND person_id IS NOT NULL"""
_SIGHTINGS = f"""
    INSERT INTO rollups_sighting AS old
        (org_id, person_id, team_id, service, client, person, first_at, last_at, events)
    SELECT org_id, person_id, team_id, service, client, max(person), min(at), max(at), count(*)
    FROM {_NEW} AND substr(session, 1, {len(TRIAL_SESSIONS)}) <> '{TRIAL_SESSIONS}'
    GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (org_id, person_id, team_id, service, client) DO UPDATE SET
        person = excluded.person,
        events = old.events + excluded.events,
        first_at = CASE WHEN excluded.first_at < old.first_at
            THEN excluded.first_at ELSE old.first_at END,
        last_at = CASE WHEN excluded.last_at > old.last_at
            THEN excluded.last_at ELSE old.last_at END
"""
_CHECKUPS = f"""
    INSERT INTO rollups_checkup AS old (org_id, person_id, team_id, client, last_at)
    SELECT org_id, person_id, team_id, client, max(at)
    FROM {_NEW} AND service = '' AND substr(session, 1, {len(TRIAL_SESSIONS)}) = '{TRIAL_SESSIONS}'
    GROUP BY 1, 2, 3, 4
    ON CONFLICT (org_id, person_id, team_id, client) DO UPDATE SET last_at = excluded.last_at
        WHERE excluded.last_at > old.last_at
"""
_BAND = f"CASE {' '.join(f'WHEN duration_us >= {at} THEN {at}' for at in BANDS[:0:-1])} ELSE 0 END"


def _totals(model: type[Model], columns: dict[str, str], condition: str = "TRUE") -> str:
    """A statement that counts new decisions by `columns`, each a name and its SQL."""
    names, key = ", ".join(columns), ", ".join((*TOTAL_KEY, *columns))
    day = postgres.start_of("day", "start")
    return f"""
        WITH hours AS (
            SELECT person_id, {postgres.start_of("hour", "at")} AS start, team_id,
                {", ".join(f"{sql} AS {name}" for name, sql in columns.items())}, count(*) AS count
            FROM {_NEW} AND event IN {DECIDING} AND {condition}
            GROUP BY person_id, start, team_id, {names}
        ), spans AS (
            SELECT 'hour' AS span, person_id, start, team_id, {names}, count FROM hours
            UNION ALL SELECT 'day', person_id, {day}, team_id, {names}, count FROM hours
        ), totals AS (
            SELECT * FROM spans
            UNION ALL SELECT span, %(everyone)s, start, team_id, {names}, count FROM spans
        )
        INSERT INTO {model._meta.db_table} AS old ({key}, count)
        SELECT %(org)s, span, person_id, start, team_id, {names}, sum(count) FROM totals
        GROUP BY span, person_id, start, team_id, {names}
        ON CONFLICT ({key}) DO UPDATE SET count = old.count + excluded.count
    """


def fold(org_id: UUID) -> bool:
    """Count the next batch of records. True if there are more, and no other worker is on them."""
    with cursors.claimed(org_id, READER) as cursor:
        return cursor is not None and _fold_after(cursor)


def _fold_after(cursor: Cursor) -> bool:
    org_id = cursor.org_id
    end = Chain.objects.filter(org_id=org_id).values_list("seq", flat=True).first() or 0
    if end <= cursor.seq:
        return False
    through = min(end, cursor.seq + BATCH)
    org, everyone = (UUIDField().get_db_prep_value(id, connection) for id in (org_id, EVERYONE))
    given = {"org": org, "everyone": everyone, "after": cursor.seq, "through": through}
    with connection.cursor() as database:
        for statement in (
            _totals(VerdictTotal, {name: name for name in ("verdict", "enforced", "rule")}),
            _totals(TimeTotal, {"band": _BAND}, f"NOT (enforced AND verdict IN {WAITING})"),
            _SIGHTINGS,
            _CHECKUPS,
        ):
            database.execute(statement, given)
    cursor.seq = through
    cursor.save(update_fields=["seq"])
    return through < end


def catch_up(org_id: UUID) -> None:
    while fold(org_id):
        pass


def forget(org_id: UUID, now: datetime) -> None:
    """Drop the totals that no page shows, and those older than the organization keeps records."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    chosen = TrailSettings.objects.filter(org_id=org_id, legal_hold=False).first()
    retained = chosen.record_days if chosen else None
    cutoff = today - timedelta(days=min(KEPT_DAYS, retained or KEPT_DAYS))
    for span in Total.Span:
        for model in (VerdictTotal, TimeTotal):
            model.objects.filter(org_id=org_id, span=span, start__lt=cutoff).delete()
    if retained:
        cutoff = today - timedelta(days=retained)
        for heard in (Sighting, Checkup):
            heard.objects.filter(org_id=org_id, last_at__lt=cutoff).delete()
