"""A finding marks its session with its rule's id, until it is dismissed."""

from collections.abc import Iterable
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from approvals.analysis.models import WorkerResultRow
from approvals.analysis.worker_results import post, worker_result
from approvals.sessions.keys import marks_key
from audit.findings import record_triage
from audit.models import Finding
from policies.tenants.access import require, require_unfrozen, team_of
from policies.tenants.models import Member, Role

_LASTS = timedelta(days=7)


def marks_after(findings: Iterable[Finding]) -> list[WorkerResultRow]:
    """The current marks of each session that has one of these findings, ready to be posted."""
    results = []
    for org_id, person_id, session in {(f.org_id, f.person_id, f.session) for f in findings}:
        if person_id and session:
            theirs = Finding.objects.filter(org_id=org_id, person_id=person_id, session=session)
            rules = theirs.exclude(state=Finding.State.DISMISSED).values_list("rule", flat=True)
            key, marks = marks_key(org_id, person_id, session), " ".join(rules.distinct())
            results.append(worker_result(key, timezone.now(), _LASTS, marks))
    return results


def can_triage(member: Member, finding: Finding) -> bool:
    return member.holds(Role.REVIEWER) or finding.team_id in member.teams_as(Role.REVIEWER)


def may_close(member: Member, finding: Finding) -> None:
    """Raise unless this reviewer may take the finding off the list of open ones."""
    if finding.person_id == member.user_id and not member.holds(Role.OWNER):
        raise PermissionDenied("This finding is about your own session, so someone else decides.")
    require_unfrozen(member)


@transaction.atomic
def set_finding_state(finding: Finding, state: str, *, actor: Member) -> None:
    require(actor, Role.REVIEWER, team_of(finding.team_id, actor))
    if state != Finding.State.OPEN:
        may_close(actor, finding)
    finding.refresh_from_db(from_queryset=Finding.objects.select_for_update())
    before, finding.state = finding.state, state
    if before != state:
        finding.save(update_fields=["state"])
        record_triage(finding, before, actor)
        post(marks_after([finding]))
