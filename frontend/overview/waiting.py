"""How much waits for one member to decide, for the menu and the tabs. Every page asks."""

from dataclasses import dataclass

import msgspec
from django.db.models import Count, Q
from django.utils import timezone

from approvals.decision.demands import Demand
from approvals.holds.access import approvals_for, may_meet
from approvals.holds.models import Approval, Report, RuleException
from audit.models import Finding
from policies.tenants.models import Member, Role, Team, Token
from policies.tenants.tokens import working

#: A larger count is shown as this with a plus, and findings are not counted further.
MOST = 99


@dataclass(frozen=True)
class Counts:
    """Each is named after the route that lists it."""

    approvals: int
    exceptions: int = 0
    reports: int = 0
    findings: int = 0

    @property
    def inbox(self) -> int:
        return self.approvals + self.exceptions + self.reports


def waiting_for(member: Member) -> Counts:
    teams, everywhere = member.teams_as(Role.REVIEWER), member.holds(Role.REVIEWER)
    reviewed = Q() if everywhere else Q(team_id__in=teams)
    approvals = _approvals(member)
    if not (teams or everywhere):
        return Counts(approvals)
    org = member.organization
    exceptions = org.exceptions.filter(reviewed, state=RuleException.State.PENDING)
    findings = Finding.objects.filter(reviewed, org_id=org.id, state=Finding.State.OPEN)
    if not member.holds(Role.OWNER):
        findings = findings.exclude(person_id=member.user_id)
    return Counts(
        approvals,
        exceptions.exclude(requester=member.user).count(),
        org.reports.filter(reviewed, state=Report.State.OPEN).count(),
        findings[: MOST + 1].count(),
    )


def _approvals(member: Member) -> int:
    """The held calls that they could approve. A flood of like requests comes back as one row."""
    theirs = Token.objects.filter(working(), shown_to=member.user).values("member__user_id")
    pending = (
        approvals_for(member)
        .exclude(person_id__in=theirs)
        .filter(state=Approval.State.PENDING, expires_at__gt=timezone.now())
    )
    unvoted = pending.exclude(votes__voter=member.user).prefetch_related(None)
    kinds = unvoted.values_list("team_id", "person_id", "demands").annotate(
        Count("id"), Count("escalated_at")
    )
    total = 0
    for team_id, person_id, demands, count, escalated in kinds:
        team = Team(id=team_id, organization_id=member.organization_id)
        demanded = msgspec.convert(demands, list[Demand])
        if person_id == member.user_id:
            total += count * any(one.self_approval for one in demanded)
        elif any(may_meet(one, member, team) for one in demanded):
            total += count
        elif any(may_meet(one, member, team, escalated=True) for one in demanded):
            total += escalated
    return total
