"""Ends what a person asked for when they leave, so that none of it is there if they come back."""

from typing import Any

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from approvals.holds import exceptions
from approvals.holds.approval_requests import close, record_event
from approvals.holds.models import Approval, RuleException
from policies.tenants.models import Member


def close_requests(member: Member, actor: Member | None, **_: Any) -> None:
    """An exception that was granted to the whole team is the team's, and stays."""
    org, now = member.organization, timezone.now()
    approvals = org.approvals.filter(person=member.user, live=True, expires_at__gt=now)
    own = Q(pk__in=exceptions.in_force(org.id).filter(whole_team=False))
    asked = org.exceptions.filter(own | Q(state=RuleException.State.PENDING), requester=member.user)
    # Rows are locked before the trail is, as those who decide and spend them do.
    open_approvals = list(approvals.exclude(state=Approval.State.REJECTED).select_for_update())
    for exception in list(asked.select_for_update().order_by("pk")):
        exceptions.end(exception, actor)
    for approval in open_approvals:
        if approval.state == Approval.State.PENDING:
            approval.state, approval.decided_at = Approval.State.EXPIRED, Now()
        approval.ending, approval.ended_by = (
            Approval.Ending.CANCELLED,
            actor.user if actor else None,
        )
        close(approval)
        record_event(approval, actor, "cancelled")
