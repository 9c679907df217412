"""Tasks carry ids, never payloads, and can be repeated safely."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from celery import shared_task

from audit.findings import analyze_batch, organizations_behind
from audit.models import Finding, Record
from audit.wakeups import ANALYZE_TASK
from policies.analysis import secrets
from policies.effective import load_org_policy

READER = "analysis"
POST_TOOL = ("PostToolUse", "PostToolUseFailure")


@shared_task(name=ANALYZE_TASK)
def analyze(org_id: str) -> None:
    """Analyse one batch, and queue the next behind other organizations' work."""
    if analyze_batch(UUID(org_id), READER, _findings):
        analyze.delay(org_id)


@shared_task(name="policies.sweep")
def sweep() -> None:
    """Pick up the work whose message was lost."""
    for org_id in organizations_behind(READER):
        analyze.delay(str(org_id))


def _findings(records: Sequence[Record]) -> Iterator[Finding]:
    org = load_org_policy(records[0].org_id)
    for record in records:
        if record.event not in POST_TOOL or record.team_id not in org.teams:
            continue
        if org.policy_for(record.team_id).active(secrets.RULE, record.workspace):
            yield from secrets.find(record)
