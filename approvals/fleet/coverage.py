"""Who has which agents connected, when each was last heard from, and whether it obeys."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from approvals.connect.agents import AGENTS
from approvals.fleet.denials import most_informative
from approvals.fleet.models import Denial
from audit.rollups.models import SILENT_AFTER, Checkup, Sighting
from policies.tenants.access import scopes_of
from policies.tenants.models import Member, Role

STATES = {
    "never": "Never connected",
    "silent": f"Silent for {SILENT_AFTER.days} days",
    "ignored": "Lately ignored a denial",
}


@dataclass(frozen=True)
class Agent:
    client: str

    @property
    def title(self) -> str:
        return AGENTS[self.client].title if self.client in AGENTS else self.client


@dataclass(frozen=True)
class CheckedAgent(Agent):
    """One that `doctor` has tried, and that has sent nothing of its own."""

    checked_at: datetime


@dataclass(frozen=True)
class CoveredAgent(Agent):
    #: The name of a service's token; empty for the person's own.
    service: str
    last_seen: datetime
    denial: Denial | None

    @property
    def silent(self) -> bool:
        return self.last_seen < timezone.now() - SILENT_AFTER


@dataclass(frozen=True)
class CoveredPerson:
    member: Member
    agents: list[CoveredAgent]
    checked: list[CheckedAgent]
    #: `connected`, `silent` or `never`.
    standing: str


def people_for(viewer: Member, team: str = "", state: str = "") -> QuerySet[Any]:
    """The members whose records the viewer may read, each with `last_at` and `standing`.

    A service's calls do not count: they say nothing of its maker's own hooks.
    """
    people = viewer.organization.members.select_related("user", "team")
    if not viewer.holds(Role.AUDITOR):
        people = people.filter(Q(pk=viewer.pk) | Q(team__in=viewer.teams_as(Role.AUDITOR)))
    theirs = _readable(viewer) & Q(person_id=OuterRef("user_id"))
    heard = Sighting.objects.filter(theirs, service=""), Checkup.objects.filter(theirs)
    last_at = Coalesce(*(Subquery(one.order_by("-last_at").values("last_at")[:1]) for one in heard))
    standing = Case(
        When(last_at=None, then=Value("never")),
        When(last_at__lt=timezone.now() - SILENT_AFTER, then=Value("silent")),
        default=Value("connected"),
    )
    found = people.annotate(last_at=last_at).annotate(standing=standing)
    if state == "ignored":
        found = found.filter(Exists(Denial.objects.filter(theirs, outcome=Denial.Outcome.IGNORED)))
    elif state:
        found = found.filter(standing=state)
    return found.filter(team__slug=team) if team else found


def coverage_of(people: Sequence[Any], viewer: Member) -> list[CoveredPerson]:
    """The agents of these members, who come from `people_for`."""
    theirs = _readable(viewer) & Q(person_id__in=[member.user_id for member in people])
    denials = defaultdict(list)
    for denial in Denial.objects.filter(theirs).order_by("-at"):
        denials[denial.person_id, denial.service, denial.client].append(denial)
    agents: dict[UUID, dict[tuple[str, str], CoveredAgent]] = defaultdict(dict)
    # Someone who changed teams has a row for each, and the latest is taken.
    for seen in Sighting.objects.filter(theirs).order_by("service", "client", "last_at"):
        shown = most_informative(denials[seen.person_id, seen.service, seen.client])
        agent = CoveredAgent(seen.client, seen.service, seen.last_at, shown)
        agents[seen.person_id][seen.service, seen.client] = agent
    checked: dict[UUID, dict[str, CheckedAgent]] = defaultdict(dict)
    for one in Checkup.objects.filter(theirs).order_by("client", "last_at"):
        if ("", one.client) not in agents[one.person_id]:
            checked[one.person_id][one.client] = CheckedAgent(one.client, one.last_at)
    return [
        CoveredPerson(
            one, [*agents[one.user_id].values()], [*checked[one.user_id].values()], one.standing
        )
        for one in people
    ]


def _readable(viewer: Member) -> Q:
    return Q(org_id=viewer.organization_id) & reduce(or_, scopes_of(viewer))
