"""The logs of the sessions in one batch: loaded together, and saved together."""

from collections.abc import Sequence

from django.db import connection

from approvals.analysis.models import SessionLog
from approvals.analysis.sorting import Calls
from approvals.analysis.tally import POST_TOOL, PRE_TOOL, Tally
from approvals.sessions.keys import session_key
from audit.models import Record

_MOVE_ON = (
    f"UPDATE {SessionLog._meta.db_table} SET seq = %s, last_at = %s, workspace = %s, tally = %s"
    " WHERE key = %s"
)


def _key_of(one: Record | Calls) -> str:
    if not (one.session and one.person_id):
        return ""
    return session_key(one.org_id, one.person_id, one.service, one.session)


class Logs:
    def __init__(self, parts: Sequence[Record | Calls]) -> None:
        logs = SessionLog.objects.filter(key__in=set(map(_key_of, parts)))
        self._held = {one.key: (one, Tally.unpack(bytes(one.tally))) for one in logs}
        #: Those that are new, or that an event other than a tool's may have reviewed or reopened.
        self._rewritten: set[str] = set()

    def is_new(self, calls: Calls) -> bool:
        return bool(key := _key_of(calls)) and key not in self._held

    def is_unsure_of(self, calls: Calls) -> bool:
        """Whether some may be counted already, or one may be the first to name the workspace."""
        held = self._held.get(_key_of(calls))
        return held is not None and (calls.first_seq <= held[0].seq or not held[0].workspace)

    def count(self, calls: Calls, number: int) -> None:
        if held := self._held.get(_key_of(calls)):
            session, tally = held
            tally.counts["calls"] = tally.counts.get("calls", 0) + number
            session.seq = max(session.seq, calls.last_seq)
            session.last_at = max(session.last_at, calls.last_at)

    def of(self, record: Record) -> tuple[SessionLog | None, Tally]:
        """No log, and a tally to throw away, for a record with no session or one counted before."""
        if not (key := _key_of(record)):
            return None, Tally()
        if key not in self._held:
            names = ("org_id", "team_id", "team", "person_id", "person", "session", "workspace")
            fields = {name: getattr(record, name) for name in names}
            started = SessionLog(key=key, started_at=record.at, last_at=record.at, **fields)
            self._held[key] = started, Tally()
            self._rewritten.add(key)
        if record.event != PRE_TOOL and record.event not in POST_TOOL:
            self._rewritten.add(key)
        session, tally = self._held[key]
        if record.seq <= session.seq:
            return None, Tally()
        session.seq, session.last_at = record.seq, max(session.last_at, record.at)
        session.workspace = session.workspace or record.workspace
        return session, tally

    def save(self) -> None:
        """Most only move on, which plain SQL does at a tenth of the cost."""
        whole, moved = [], []
        for key, (session, tally) in self._held.items():
            session.tally = tally.pack()
            if key in self._rewritten:
                whole.append(session)
            else:
                last_at = connection.ops.adapt_datetimefield_value(session.last_at)
                moved.append((session.seq, last_at, session.workspace, session.tally, key))
        changing = ["seq", "last_at", "workspace", "tally", "totals", "candidates", "closed_at"]
        SessionLog.objects.bulk_create(
            whole, update_conflicts=True, unique_fields=["id"], update_fields=changing
        )
        with connection.cursor() as cursor:
            cursor.executemany(_MOVE_ON, moved)
