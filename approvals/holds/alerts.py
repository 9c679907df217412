"""Acts on new findings: tells channels, and freezes sessions if the organization wants that."""

from uuid import UUID

from django.db import transaction

from approvals.holds import freezes
from approvals.holds.notifications import announcements, groups
from audit.models import Finding, TrailSettings
from policies.tenants.models import Organization

BATCH = 200


def organizations_due() -> set[UUID]:
    new = Finding.objects.filter(announced=False).values_list("org_id", flat=True)
    return groups.organizations_due().union(new.distinct())


@transaction.atomic
def act(org_id: UUID) -> bool:
    """Take the next findings, and send the repeats that are due. True if there may be more.

    This is apart from analysis, since the organization's lock must be taken before the chain's.
    """
    organization = Organization.objects.get(id=org_id)
    organization.lock()
    new = Finding.objects.filter(org_id=org_id, announced=False).order_by("id")
    findings = list(new.select_for_update(skip_locked=True)[:BATCH])
    Finding.objects.filter(id__in=[one.id for one in findings]).update(announced=True)
    standing = [one for one in findings if one.state != Finding.State.DISMISSED]
    announcements.announce_findings(organization, standing)
    critical = [one for one in standing if one.severity == Finding.Severity.CRITICAL]
    if critical and TrailSettings.objects.filter(org_id=org_id, freeze_on_critical=True).exists():
        for finding in critical:
            freezes.freeze_for(finding, organization)
    groups.send_due(org_id)
    return len(findings) == BATCH
