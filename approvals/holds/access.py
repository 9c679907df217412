"""The approvals, exceptions, reports and freezes that a member can see: own, or their teams'."""

from django.db.models import Q, QuerySet

from approvals.decision.demands import Demand
from approvals.holds.models import Approval, Channel, Freeze, Report, RuleException
from policies.tenants.access import is_approver, teams_run_by
from policies.tenants.models import Member, Role, Team


def _or_read(member: Member, own: Q) -> Q:
    return Q() if member.holds(Role.AUDITOR) else own | Q(team__in=member.teams_as(Role.AUDITOR))


def approvals_for(member: Member) -> QuerySet[Approval]:
    approvals = member.organization.approvals.filter(_or_read(member, Q(person=member.user)))
    return approvals.select_related("person", "team").prefetch_related("votes__voter")


def exceptions_for(member: Member) -> QuerySet[RuleException]:
    own = Q(requester=member.user) | Q(team=member.team, whole_team=True)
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


def may_meet(demand: Demand, member: Member, team: Team) -> bool:
    """Whether this member's approval of someone else's call counts towards the demand."""
    return is_approver(member, demand.approvers, team)
