"""What needs attention: waiting requests, noisy rules, and agents that have gone silent."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, QuerySet

from approvals.fleet.coverage import people_for
from approvals.holds.access import approvals_for, exceptions_for, reports_for
from approvals.holds.models import Approval, Report, RuleException
from audit.models import Finding
from frontend.overview.totals import ROWS, Window
from policies.tenants.access import findings_for


@dataclass(frozen=True)
class Waiting:
    approvals: int
    exceptions: int
    reports: int


@dataclass(frozen=True)
class NoisyRule:
    """A rule that people say has stopped honest work."""

    rule: str
    reports: int
    exceptions: int
    approved: int

    @property
    def count(self) -> int:
        return self.reports + self.exceptions + self.approved


@dataclass(frozen=True)
class SilentPerson:
    person: str
    team: str
    last_at: datetime


@dataclass(frozen=True)
class Silence:
    count: int
    never_seen: int
    #: The people who fell silent most recently.
    people: list[SilentPerson]


def waiting(window: Window) -> Waiting:
    member, team = window.member, window.in_team
    return Waiting(
        approvals_for(member).filter(team, state=Approval.State.PENDING).count(),
        exceptions_for(member).filter(team, state=RuleException.State.PENDING).count(),
        reports_for(member).filter(team, state=Report.State.OPEN).count(),
    )


def open_findings(window: Window) -> dict[str, int]:
    """Count the open findings by severity, the most severe first."""
    findings = findings_for(window.member).filter(window.in_team, state=Finding.State.OPEN)
    counts = dict(findings.values_list("severity").annotate(Count("id")))
    return {severity: counts.get(severity, 0) for severity in Finding.Severity.values[::-1]}


def noisiest_rules(window: Window) -> list[NoisyRule]:
    def by_rule(rows: QuerySet[Any]) -> Counter[str]:
        recent = rows.filter(window.in_team, created_at__gte=window.since).prefetch_related(None)
        return Counter(dict(recent.order_by().values_list("rule").annotate(Count("id"))))

    member = window.member
    reports = by_rule(reports_for(member).exclude(state=Report.State.DISMISSED))
    exceptions = by_rule(exceptions_for(member).exclude(state=RuleException.State.REJECTED))
    approved = by_rule(approvals_for(member).filter(state=Approval.State.APPROVED))
    rules = [
        NoisyRule(rule, reports[rule], exceptions[rule], approved[rule])
        for rule in reports + exceptions + approved
    ]
    return sorted(rules, key=lambda one: (-one.count, one.rule))[:ROWS]


def silence(window: Window) -> Silence:
    people = people_for(window.member).filter(window.in_team, user__is_active=True)
    silent = people.filter(standing="silent").order_by("-last_at")
    rows = silent.values_list("user__email", "team__slug", "last_at")[:ROWS]
    never_seen = people.filter(standing="never").count()
    return Silence(silent.count(), never_seen, [SilentPerson(*row) for row in rows])
