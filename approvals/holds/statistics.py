"""Approval figures by rule, to find rules that people nearly always approve at a glance."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import QuerySet
from django.utils import timezone

from approvals.holds.models import Approval

PERIOD = timedelta(days=30)
GLANCE_SECONDS = 3


@dataclass(frozen=True)
class RuleFigures:
    rule: str
    requests: int
    approved: int
    rejected: int
    expired: int
    #: The median time from request to decision, over the requests that a person decided.
    median_wait_seconds: float | None
    approved_within_3_seconds: int


def figures_by_rule(
    approvals: QuerySet[Approval], since: datetime | None = None
) -> list[RuleFigures]:
    """Each rule's figures, by default for the last 30 days. The most often held comes first."""
    waits: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    recent = approvals.filter(created_at__gte=since or timezone.now() - PERIOD).prefetch_related(
        None
    )
    for demands, state, created_at, decided_at in recent.values_list(
        "demands", "state", "created_at", "decided_at"
    ).iterator():
        wait = max((decided_at - created_at).total_seconds(), 0) if decided_at else 0
        for rule in {demand["rule"] for demand in demands}:
            waits[rule][state].append(wait)
    figures = [_figures(rule, by_state) for rule, by_state in waits.items()]
    return sorted(figures, key=lambda one: (-one.requests, one.rule))


def _figures(rule: str, waits: defaultdict[str, list[float]]) -> RuleFigures:
    approved, rejected = waits[Approval.State.APPROVED], waits[Approval.State.REJECTED]
    return RuleFigures(
        rule=rule,
        requests=sum(map(len, waits.values())),
        approved=len(approved),
        rejected=len(rejected),
        expired=len(waits[Approval.State.EXPIRED]),
        median_wait_seconds=round(median(approved + rejected), 1) if approved + rejected else None,
        approved_within_3_seconds=sum(wait <= GLANCE_SECONDS for wait in approved),
    )
