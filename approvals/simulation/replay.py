"""Takes a replay forward, a batch of records at a time."""

import time
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from approvals.simulation.comparison import Comparison
from audit.ingest.entries import first_id_at
from audit.models import Payload, Record
from policies.replay.models import MOST_RECORDS, Replay, Result
from policies.sets.compiled import OrgPolicy, parsed
from policies.sets.drafts import with_draft

BATCH = 1000
#: How long one replay runs before another organization's has its turn.
TURN_SECONDS = 5
_COLUMNS = ("id", "team_id", "team", "person", "tool", "client", "workspace", "rule")


def advance(replay_id: UUID) -> bool:
    """Take one turn, and say whether another is needed. Two workers cannot count a batch twice."""
    this = Replay.objects.filter(id=replay_id, state=Replay.State.RUNNING)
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
        team.id: Comparison(published.source_for(team.id), draft.source_for(team.id), sets)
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
