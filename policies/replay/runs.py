"""Starts, lists and cancels replays. `approvals.simulation` does their work."""

from collections.abc import Collection
from datetime import timedelta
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
from policies.sets.effective import load_org_policy
from policies.sets.publishing import require_an_admin
from policies.tenants.access import require, teams_run_by
from policies.tenants.models import Member, Role, Team

TASK = "replay.advance"
MOST_DAYS, USUAL_DAYS = 3650, 30


def replays_for(member: Member) -> QuerySet[Replay]:
    """Replays of only those teams that the member runs, because the results name people."""
    require_an_admin(member)
    replays = Replay.objects.filter(policy_set__organization=member.organization)
    if not member.holds(Role.ADMIN):
        others = member.organization.teams.exclude(id__in=member.teams_as(Role.ADMIN))
        replays = replays.exclude(teams__in=others).exclude(teams=None)
    return replays.select_related("policy_set").prefetch_related("teams").defer("published")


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
    if not 1 <= days <= MOST_DAYS:
        raise ValidationError(f"Replay from 1 to {MOST_DAYS:,} days.")
    published = msgspec.structs.replace(load_org_policy(stored.organization_id), secret_patterns=())
    _running(stored.replays.filter(author=actor.email)).update(state=Replay.State.CANCELLED)
    replay = stored.replays.create(
        author=actor.email,
        source=stored.draft,
        published=msgspec.json.encode(published).decode(),
        days=days,
        cursor=first_id_at(timezone.now() - timedelta(days=days)),
    )
    replay.teams.set(teams)
    # If the broker is away, the schedule finds the replay later.
    transaction.on_commit(lambda: queue(replay.id), robust=True)
    return replay


def queue(replay_id: UUID) -> None:
    current_app.send_task(TASK, [str(replay_id)], retry=False)


def cancel(replay: Replay, *, actor: Member) -> None:
    _running(replays_for(actor).filter(id=replay.id)).update(state=Replay.State.CANCELLED)


def _running(replays: QuerySet[Replay]) -> QuerySet[Replay]:
    return replays.filter(state=Replay.State.RUNNING)
