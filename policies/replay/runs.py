"""Starts, lists and cancels replays. `approvals.simulation` does their work."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec
from celery import current_app
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.ingest.entries import first_id_at
from policies.models import StoredSet
from policies.replay.models import Replay
from policies.sets.compiled import OrgPolicy
from policies.sets.effective import load_org_policy
from policies.sets.planning import Plan
from policies.sets.publishing import require_an_admin
from policies.tenants.access import require, teams_run_by
from policies.tenants.models import Member, Organization, Role, Team

TASK = "replay.advance"
MOST_DAYS, USUAL_DAYS = 3650, 30
#: How many plans' replays one author has running. Pull requests share a service account.
MOST_PLANS = 10


def replays_for(member: Member, *, planned: bool = False) -> QuerySet[Replay]:
    """Replays of only those teams that the member runs, because the results name people."""
    require_an_admin(member)
    replays = Replay.objects.filter(organization=member.organization, policy_set__isnull=planned)
    if not member.holds(Role.ADMIN):
        others = member.organization.teams.exclude(id__in=member.teams_as(Role.ADMIN))
        replays = replays.exclude(teams__in=others).exclude(teams=None)
    replays = replays.select_related("policy_set").prefetch_related("teams")
    return replays.defer("published", "planned")


def usual_teams(stored: StoredSet, member: Member) -> list[Team]:
    """The teams that the member runs and that follow the set, or else all that they run."""
    theirs = list(teams_run_by(member))
    bound = {one.team_id for one in stored.assignments.all() if not stored.baseline}
    return [team for team in theirs if team.id in bound] or theirs


@transaction.atomic
def start(
    stored: StoredSet, teams: Collection[Team] = (), days: int = USUAL_DAYS, *, actor: Member
) -> Replay:
    require_an_admin(actor)
    teams = teams or usual_teams(stored, actor)
    for team in teams:
        require(actor, Role.ADMIN, team)
    _running(stored.replays.filter(author=actor.email)).update(state=Replay.State.CANCELLED)
    return _create(
        stored.organization,
        teams,
        days,
        policy_set=stored,
        author=actor.email,
        source=stored.draft,
        published=_encoded(load_org_policy(stored.organization_id)),
    )


@transaction.atomic
def start_planned(
    organization: Organization, plan: Plan, days: int = USUAL_DAYS, *, actor: Member | None
) -> Replay | None:
    """Replay the actor's teams whose policy the plan changes, if there are any."""
    teams = [
        team
        for team in (teams_run_by(actor) if actor else organization.teams.all())
        if team.id in plan.published.teams
        and plan.published.source_for(team.id) != plan.planned.source_for(team.id)
    ]
    if not teams:
        return None
    author = actor.email if actor else "command line"
    theirs = _running(organization.replays.filter(author=author, policy_set=None))
    oldest = list(theirs.order_by("-id").values_list("id", flat=True)[MOST_PLANS - 1 :])
    theirs.filter(id__in=oldest).update(state=Replay.State.CANCELLED)
    return _create(
        organization,
        teams,
        days,
        queued=actor is not None,  # the command line takes the turns itself
        author=author,
        source=plan.planned.sets[plan.applied.name][1],
        published=_encoded(plan.published),
        planned=_encoded(plan.planned),
    )


def _create(
    organization: Organization,
    teams: Collection[Team],
    days: int,
    *,
    queued: bool = True,
    **fields: Any,
) -> Replay:
    if not 1 <= days <= MOST_DAYS:
        raise ValidationError(f"Replay from 1 to {MOST_DAYS:,} days.")
    cursor = first_id_at(timezone.now() - timedelta(days=days))
    replay = organization.replays.create(days=days, cursor=cursor, **fields)
    replay.teams.set(teams)
    if queued:
        # If the broker is away, the schedule finds the replay later.
        transaction.on_commit(lambda: queue(replay.id), robust=True)
    return replay


def _encoded(policy: OrgPolicy) -> str:
    return msgspec.json.encode(msgspec.structs.replace(policy, secret_patterns=())).decode()


def queue(replay_id: UUID) -> None:
    current_app.send_task(TASK, [str(replay_id)], retry=False)


def cancel(replay: Replay, *, actor: Member) -> None:
    _running(replays_for(actor).filter(id=replay.id)).update(state=Replay.State.CANCELLED)


def _running(replays: QuerySet[Replay]) -> QuerySet[Replay]:
    return replays.filter(state=Replay.State.RUNNING)
