"""Raises findings from stored records, each record once, and puts them on the trail."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from typing import Any
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from audit import cursors
from audit.changes import Actor
from audit.ingest.entries import Entry, column_text, new_id, now_us
from audit.integrity import chain
from audit.models import Finding, Record

BATCH = 2000
RAISED = "finding.raised"
#: What a graver finding replaces in the one that has its key.
_ESCALATED = ("severity", "title", "details", "record_id", "state", "announced")


def finding_for(
    record: Record, rule: str, severity: str, title: str, *, about: str, **details: Any
) -> Finding:
    """A finding is raised once for each session and thing that it is `about`."""
    scope = [rule, record.person_id, record.session or record.id, about]
    return Finding(
        org_id=record.org_id,
        key=hashlib.sha256(msgspec.json.encode(scope)).hexdigest(),
        at=record.at,
        rule=rule,
        severity=severity,
        title=column_text(title, 500),
        # Details can quote an agent, and PostgreSQL refuses a NUL in JSON too.
        details={
            name: column_text(value, 500) if isinstance(value, str) else value
            for name, value in details.items()
        },
        record_id=record.id,
        team_id=record.team_id,
        team=record.team,
        person_id=record.person_id,
        person=record.person,
        session=record.session,
    )


@transaction.atomic
def raise_findings(findings: Iterable[Finding], withdrawn: Collection[Finding] = ()) -> None:
    """Store and record one organization's findings. A repeat counts only if it is graver.

    It takes the chain's lock, which holds up ingest, so call it late in a transaction.
    """
    gravest: dict[str, Finding] = {}
    for one in findings:
        if one.key not in gravest or one.rank > gravest[one.key].rank:
            gravest[one.key] = one
    if not (some := [*gravest.values(), *withdrawn]):
        return
    rows = Finding.objects.filter(org_id=some[0].org_id).select_for_update()
    gone = list(rows.filter(id__in=[one.id for one in withdrawn], state=Finding.State.OPEN))
    entries = [
        _entry(one, "finding.withdrawn", {"state": one.state}, {"state": "withdrawn"})
        for one in gone
    ]
    Finding.objects.filter(id__in=[one.id for one in gone]).delete()
    for old in rows.filter(key__in=gravest):
        if (new := gravest.pop(old.key)).rank > old.rank:
            before = _standing(old)
            for name in _ESCALATED:
                setattr(old, name, getattr(new, name))
            old.save(update_fields=_ESCALATED)
            entries.append(_entry(old, "finding.escalated", before, _standing(old)))
    Finding.objects.bulk_create(gravest.values())
    entries += [_entry(one, RAISED, None, _standing(one)) for one in gravest.values()]
    if entries:
        chain.append(some[0].org_id, entries)


def record_triage(finding: Finding, before: str, actor: Actor) -> None:
    """Put a change of state on the trail."""
    event = f"finding.{'reopened' if finding.state == Finding.State.OPEN else finding.state}"
    entry = _entry(finding, event, {"state": before}, {"state": finding.state}, actor)
    chain.append(finding.org_id, [entry])


def _standing(finding: Finding) -> dict[str, str]:
    return {"state": finding.state, "severity": finding.severity}


def _entry(
    finding: Finding, event: str, before: Any, after: Any, actor: Actor | None = None
) -> Entry:
    """A change, under the reviewer who made it or else the person whose agent caused it.

    A change's payload never expires alone, so it leaves out the details, which can quote a call.
    A reviewer's change holds nothing of the other person, not even the title.
    """
    about: dict[str, Any] = {
        "id": finding.id,
        "rule": finding.rule,
        "severity": finding.severity,
        "at": finding.at,
        # The trail's own findings are about no record, and have all zeros.
        "decision": finding.record_id if finding.record_id.int else None,
    }
    if not actor:
        about["title"] = finding.title
        if "fingerprint" in finding.details:
            about["fingerprint"] = finding.details["fingerprint"]
    subject = about.get("title", f"{finding.rule} {finding.id}")
    payload = {"subject": subject, "before": before, "after": after, "finding": about}
    return Entry(
        id=new_id(),
        at=now_us(),
        org_id=finding.org_id,
        kind=Record.Kind.CHANGE.value,
        event=event,
        team_id=finding.team_id,
        team=finding.team,
        person_id=actor.user_id if actor else finding.person_id,
        person=actor.email if actor else finding.person or "Hookgate",
        session=finding.session,
        summary=column_text(subject, 200),
        payload=msgspec.Raw(msgspec.json.encode(payload)),
    )


def analyze_batch(org_id: UUID, reader: str, analyze: Callable[[QuerySet[Record]], None]) -> bool:
    """Give the reader its next records. True if there may be more, and no other worker is on them.

    What it writes and the cursor commit together, so a killed worker loses and doubles nothing.
    """
    with cursors.claimed(org_id, reader) as cursor:
        if cursor is None:
            return False
        after = Record.objects.filter(org_id=org_id, seq__gt=cursor.seq).order_by("seq")
        if places := list(after.values_list("seq", flat=True)[:BATCH]):
            analyze(after.filter(seq__lte=places[-1]))
            cursor.seq = places[-1]
            cursor.save(update_fields=["seq"])
    return len(places) == BATCH
