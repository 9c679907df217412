"""Starts a replay, and takes it forward a batch at a time."""

import time
from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec
from celery import current_app
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from audit.entries import first_id_at
from audit.models import Payload, Record
from policies.drafting import with_draft
from policies.effective import OrgPolicy, load_org_policy, parsed
from policies.models import StoredSet
from policies.publishing import require_an_admin
from policies.replay.judging import Comparison
from policies.replay.models import MOST_RECORDS, Replay, Result
from policies.tenants.access import require, teams_run_by
from policies.tenants.models import Member, Role, Team

TASK = "replay.advance"
BATCH, MOST_DAYS, USUAL_DAYS = 1000, 3650, 30
#: How long one replay runs before another organization's has its turn.
TURN_SECONDS = 5
_COLUMNS = ("id", "team_id", "team", "person", "tool", "client", "workspace", "rule")


def replays_for(member: Member) -> QuerySet[Replay]:
    """Results name people, so they are for an admin of every team that was replayed."""
    require_an_admin(member)
    replays = Replay.objects.filter(policy_set__organization=member.organization)
    if not member.holds(Role.ADMIN):
        others = member.organization.teams.exclude(id__in=member.teams_as(Role.ADMIN))
        replays = replays.exclude(teams__in=others).exclude(teams=None)
    return replays.select_related("policy_set").prefetch_related("teams").defer("published")


def usual_teams(stored: StoredSet, member: Member) -> list[Team]:
    """Those of the member's that follow the set, or else all of the member's."""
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


def advance(replay_id: UUID) -> bool:
    """Take one turn, and say whether another is needed. Two workers cannot count a batch twice."""
    this = _running(Replay.objects.filter(id=replay_id))
    if (replay := this.select_related("policy_set").first()) is None:
        return False
    comparisons = _comparisons(replay)
    records = Record.objects.filter(
        org_id=replay.policy_set.organization_id,
        event="PreToolUse",
        team_id__in=comparisons,
        id__lt=first_id_at(replay.started_at + timedelta(milliseconds=1)),
    )
    if replay.total is None:
        _count(replay, records, comparisons)
    ends = time.monotonic() + TURN_SECONDS
    while True:
        rows = list(records.filter(id__gt=replay.cursor).order_by("id").values(*_COLUMNS)[:BATCH])
        results = _judged(replay, rows, comparisons)
        cursor, more = rows[-1]["id"] if rows else replay.cursor, len(rows) == BATCH
        with transaction.atomic():
            if not this.filter(cursor=replay.cursor).update(
                cursor=cursor,
                done=F("done") + len(rows),
                total=F("total") if more else F("done") + len(rows),
                advanced_at=timezone.now(),
                state=Replay.State.RUNNING if more else Replay.State.DONE,
            ):
                return False
            Result.objects.bulk_create(results)
        replay.cursor = cursor
        if not more or time.monotonic() >= ends:
            return more


def _comparisons(replay: Replay) -> dict[UUID, Comparison]:
    stored = replay.policy_set
    published = msgspec.json.decode(replay.published, type=OrgPolicy)
    draft = with_draft(published, stored.name, replay.source, stored.baseline)
    sets = [
        parsed(one.sets[stored.name][1]) for one in (published, draft) if stored.name in one.sets
    ]
    return {
        team.id: Comparison(published.policy_for(team.id), draft.policy_for(team.id), sets)
        for team in replay.teams.all()
    }


def _count(replay: Replay, records: QuerySet[Record], comparisons: dict[UUID, Comparison]) -> None:
    ids = records.filter(id__gt=replay.cursor).order_by("-id").values_list("id", flat=True)
    total = ids[: MOST_RECORDS + 1].count()
    if total > MOST_RECORDS:
        total, replay.cursor = MOST_RECORDS, ids[MOST_RECORDS]
    unseen = {rule for one in comparisons.values() for rule in one.changed_checks()}
    Replay.objects.filter(id=replay.id, total=None).update(
        total=total, cursor=replay.cursor, unseen_rules=sorted(unseen), advanced_at=timezone.now()
    )


def _judged(replay: Replay, rows: list[Any], comparisons: dict[UUID, Comparison]) -> list[Result]:
    payloads = Payload.objects.filter(record_id__in=[row["id"] for row in rows])
    bodies = dict(payloads.values_list("record_id", "body"))
    results = []
    for row in rows:
        content = msgspec.json.decode(bodies.get(row["id"], "{}"))
        found = comparisons[row["team_id"]].difference(
            row["tool"], row["client"], row["workspace"], row["rule"], content
        )
        if found:
            who = {"team": row["team"], "person": row["person"]}
            results.append(Result(replay=replay, record_id=row["id"], **who, **found._asdict()))
    return results
