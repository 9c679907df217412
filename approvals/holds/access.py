"""The approvals, exceptions, reports and freezes that a member can see: own, or their teams'."""

from typing import Any

from django.db.models import Q, QuerySet

from approvals.decision.demands import Demand
from approvals.holds.models import Approval, ApproverGroup, Channel, Freeze, Report, RuleException
from policies.tenants.access import is_approver, teams_run_by
from policies.tenants.models import Member, Role, Team


def _or_read(member: Member, own: Q) -> Q:
    return Q() if member.holds(Role.AUDITOR) else own | Q(team__in=member.teams_as(Role.AUDITOR))


def _put_to_groups_of(member: Member) -> QuerySet[ApproverGroup, Any]:
    """The ids of the requests that name one of the member's groups."""
    keys = member.groups.values("key")
    named = ApproverGroup.objects.filter(organization=member.organization_id, key__in=keys)
    return named.values("approval")


def approvals_for(member: Member) -> QuerySet[Approval]:
    own = Q(person=member.user) | Q(pk__in=_put_to_groups_of(member))
    approvals = member.organization.approvals.filter(_or_read(member, own))
    return approvals.select_related("person", "team").prefetch_related("votes__voter")


def exceptions_for(member: Member) -> QuerySet[RuleException]:
    own = Q(requester=member.user) | Q(team=member.team, whole_team=True)
    own |= Q(approval__in=_put_to_groups_of(member))
    exceptions = member.organization.exceptions.filter(_or_read(member, own))
    return exceptions.select_related("requester", "approver", "team")


def reports_for(member: Member) -> QuerySet[Report]:
    reports = member.organization.reports.filter(_or_read(member, Q(reporter=member.user)))
    return reports.select_related("reporter", "reviewer", "team")


def freezes_for(member: Member) -> QuerySet[Freeze]:
    own = Q(person=member.user) | Q(person=None, team=member.team) | Q(team=None)
    freezes = member.organization.freezes.filter(_or_read(member, own))
    return freezes.select_related("person", "team", "author")


def channels_for(member: Member) -> QuerySet[Channel]:
    channels = member.organization.channels.select_related("team")
    return channels if member.holds(Role.ADMIN) else channels.filter(team__in=teams_run_by(member))


def may_meet(demand: Demand, member: Member, team: Team, escalated: bool = False) -> bool:
    """Whether this member's approval of someone else's call counts towards the demand."""
    if escalated and demand.escalate_to and is_approver(member, demand.escalate_to, team):
        return True
    return is_approver(member, demand.approvers, team)


def demands_open_to(member: Member, approval: Approval) -> list[Demand]:
    escalated = approval.escalated_at is not None
    return [one for one in approval.demanded if may_meet(one, member, approval.team, escalated)]


def may_stop(approval: Approval, member: Member) -> bool:
    """Whether they may reject the request, or take back what it was given."""
    own = member.user_id == approval.person_id
    reviews = member.holds(Role.REVIEWER, approval.team)
    return own or reviews or bool(demands_open_to(member, approval))


def may_revoke(exception: RuleException, member: Member) -> bool:
    if member.user_id == exception.requester_id or member.holds(Role.REVIEWER, exception.team):
        return True
    return exception.approval is not None and may_stop(exception.approval, member)
