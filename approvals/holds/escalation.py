"""Escalates a request that nobody has decided in time: once, to more channels and approvers."""

from django.db import transaction
from django.utils import timezone

from approvals.holds.approval_requests import put_to
from approvals.holds.models import Approval
from approvals.holds.notifications import announcements
from audit.changes import record_change


def sweep() -> None:
    now = timezone.now()
    due = Approval.objects.filter(state=Approval.State.PENDING, escalates_at__lte=now)
    for pk in list(due.order_by("escalates_at").values_list("pk", flat=True)[:200]):
        with transaction.atomic():
            if approval := due.select_for_update().filter(pk=pk).first():
                _escalate(approval)


def _escalate(approval: Approval) -> None:
    """With nobody to tell and nobody to add, nothing happens, and the request does not say so."""
    channels, approvers = announcements.escalation_channels(approval), approval.escalate_to
    approval.escalates_at = None
    if approval.is_open and (channels or approvers):
        approval.escalated_at = timezone.now()
    approval.save(update_fields=["escalates_at", "escalated_at"])
    if approval.escalated_at:
        put_to(approval, approvers)
        announcements.announce_escalation(approval, channels)
        record_change(
            approval.organization_id,
            None,
            "approval.escalated",
            str(approval),
            team=approval.team,
            session=approval.session,
            by="Hookgate",
            after={"approval": approval.id, "to": approvers, "channels": list(map(str, channels))},
        )
