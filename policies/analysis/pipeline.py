"""The table of slow work: what is done with each batch of an organization's records.

It all commits with the reader's cursor, so a killed worker loses nothing and doubles nothing.
"""

import logging
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.db import Error as DatabaseError
from django.db.models import prefetch_related_objects
from django.dispatch import Signal

from audit.findings import raise_findings
from audit.models import Finding, Record
from policies.analysis import (
    exfiltration,
    injection,
    memory,
    obedience,
    privilege,
    probing,
    secrets,
    shapes,
)
from policies.analysis.bulletins import post
from policies.analysis.gathering import gather
from policies.analysis.keys import session_key
from policies.analysis.marks import marks_after
from policies.analysis.models import Bulletin, SessionLog
from policies.analysis.review import review
from policies.analysis.tally import PRE_TOOL, Stored, Tally
from policies.effective import load_org_policy
from policies.engine.rules import ActiveRule, Policy

log = logging.getLogger(__name__)

ANALYSES: dict[str, Callable[[Stored, ActiveRule], Iterable[Finding]]] = {
    "analysis.secret": secrets.find,
    "analysis.injection": injection.find,
    "analysis.exfiltration": exfiltration.find,
    "analysis.probing": probing.find,
    "analysis.privilege": privilege.find,
}
#: For the layers above. Sent inside the batch's transaction, with `results`: a list of `Stored`.
tools_ran = Signal()
#: The same, with `records`: all of the batch's hook events.
analyzed = Signal()


def analyze(batch: Sequence[Record]) -> None:
    org = load_org_policy(batch[0].org_id)
    teams = org.teams.keys() & {record.team_id for record in batch}
    policies: dict[UUID | None, Policy] = {id: org.policy_for(id) for id in teams if id}
    records = [r for r in batch if r.kind == Record.Kind.HOOK and r.team_id in policies]
    # Most records are calls that passed, and their text is read from their results.
    wanted = [r for r in records if r.event != PRE_TOOL or r.answer == "deny"]
    prefetch_related_objects(wanted, "payload")

    sessions = _Sessions(records)
    findings: list[Finding] = []
    with _survived("obedience", batch[0]):
        findings += obedience.find(batch, org)
    with _survived(shapes.RULE, batch[0]):
        findings += shapes.find(records, org)
    bulletins: list[Bulletin] = []
    results = []
    for record in records:
        session, tally = sessions.of(record)
        stored = Stored(record, policies[record.team_id], tally)
        for rule_id, find in ANALYSES.items() if stored.ran or stored.denied else ():
            if rule := stored.rule(rule_id):
                with _survived(rule_id, record):
                    findings += find(stored, rule)
        if session:
            with _survived("memory", record):
                gather(stored)
                bulletins += memory.save(stored, session.key)
                findings += review(stored, session)
        if stored.ran:
            results.append(stored)

    sessions.save()
    raise_findings(findings)
    tools_ran.send(None, results=results)
    with _survived("coverage", batch[0]):
        analyzed.send(None, records=records)
    post([*bulletins, *marks_after(findings)])


class _Sessions:
    def __init__(self, records: Sequence[Record]) -> None:
        self._keys = {
            record.id: session_key(record.org_id, record.person_id, record.service, record.session)
            for record in records
            if record.session and record.person_id
        }
        logs = SessionLog.objects.filter(key__in=set(self._keys.values()))
        self._held = {one.key: (one, Tally.unpack(bytes(one.tally))) for one in logs}

    def of(self, record: Record) -> tuple[SessionLog | None, Tally]:
        """No log, and a tally to throw away, for a record with no session or one counted before."""
        if (key := self._keys.get(record.id)) is None:
            return None, Tally()
        if key not in self._held:
            names = ("org_id", "team_id", "team", "person_id", "person", "session", "workspace")
            fields = {name: getattr(record, name) for name in names}
            started = SessionLog(key=key, started_at=record.at, last_at=record.at, **fields)
            self._held[key] = started, Tally()
        session, tally = self._held[key]
        if record.seq <= session.seq:
            return None, Tally()
        session.seq, session.last_at = record.seq, max(session.last_at, record.at)
        session.workspace = session.workspace or record.workspace
        return session, tally

    def save(self) -> None:
        for session, tally in self._held.values():
            session.tally = tally.pack()
        changing = ["seq", "last_at", "workspace", "tally", "totals", "candidates", "closed_at"]
        SessionLog.objects.bulk_create(
            [session for session, _ in self._held.values()],
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=changing,
        )


@contextmanager
def _survived(work: str, record: Record) -> Iterator[None]:
    """One odd record must not stall its organization's analysis for ever."""
    try:
        yield
    except DatabaseError:
        raise
    except Exception as error:
        trace = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s failed on %s with %s\n%s", work, record.id, type(error).__name__, trace)
