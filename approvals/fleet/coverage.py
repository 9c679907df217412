"""Who has which agents connected, when each was last heard from, and whether it obeys."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.connect.agents import AGENTS
from approvals.fleet.denials import most_informative
from approvals.fleet.models import Denial
from audit.rollups.models import SILENT_AFTER, Sighting
from policies.tenants.access import scopes_of
from policies.tenants.models import Member, Role

STATES = {
    "never": "Never connected",
    "silent": f"Silent for {SILENT_AFTER.days} days",
    "ignored": "Lately ignored a denial",
}


@dataclass(frozen=True)
class CoveredAgent:
    client: str
    #: The name of a service's token; empty for the person's own.
    service: str
    last_seen: datetime
    denial: Denial | None

    @property
    def title(self) -> str:
        return AGENTS[self.client].title if self.client in AGENTS else self.client

    @property
    def silent(self) -> bool:
        return self.last_seen < timezone.now() - SILENT_AFTER


@dataclass(frozen=True)
class CoveredPerson:
    member: Member
    agents: list[CoveredAgent]


def people_for(viewer: Member, team: str = "", state: str = "") -> QuerySet[Member]:
    """The members whose records the viewer may read."""
    people = viewer.organization.members.select_related("user", "team")
    if not viewer.holds(Role.REVIEWER):
        people = people.filter(Q(pk=viewer.pk) | Q(team__in=viewer.teams_as(Role.REVIEWER)))
    theirs = _readable(viewer) & Q(person_id=OuterRef("user_id"))
    seen = Sighting.objects.filter(theirs)
    lately = seen.filter(last_at__gte=timezone.now() - SILENT_AFTER)
    conditions = {
        "": Q(),
        "never": ~Exists(seen),
        "silent": Exists(seen) & ~Exists(lately),
        "ignored": Exists(Denial.objects.filter(theirs, outcome=Denial.Outcome.IGNORED)),
    }
    return people.filter(conditions[state], Q(team__slug=team) if team else Q())


def coverage_of(people: Sequence[Member], viewer: Member) -> list[CoveredPerson]:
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
    return [CoveredPerson(member, list(agents[member.user_id].values())) for member in people]


def _readable(viewer: Member) -> Q:
    return Q(org_id=viewer.organization_id) & reduce(or_, scopes_of(viewer))
