"""What a replay has found so far."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Count, QuerySet

from audit.models import Record
from policies.replay.models import Replay, Result
from policies.tenants.access import decisions_for
from policies.tenants.models import Member

FILTERS = ("kind", "rule", "team", "person", "published", "draft")
MOST_RULES = 20


@dataclass
class Report:
    stricter: int
    looser: int
    unchanged: int
    not_judged: int
    by_rule: list[dict[str, Any]]
    by_team: list[dict[str, Any]]
    by_person: list[dict[str, Any]]
    by_reason: list[dict[str, Any]]


def report_on(replay: Replay) -> Report:
    groups = list(replay.results.values(*FILTERS).annotate(count=Count("id")))
    changes = [group for group in groups if group["kind"] in Result.CHANGES]
    kinds: Counter[str] = Counter()
    moves: Counter[tuple[str, ...]] = Counter()
    for group in groups:
        kinds[group["kind"]] += group["count"]
    move = ("rule", "published", "draft")
    for group in changes:
        moves[tuple(group[name] for name in move)] += group["count"]
    reasons = [
        {"kind": kind.value, "reason": kind.label, "count": kinds[kind]}
        for kind in Result.Kind
        if kinds[kind] and kind not in Result.CHANGES
    ]
    stricter, looser = (kinds[kind] for kind in Result.CHANGES)
    return Report(
        stricter=stricter,
        looser=looser,
        unchanged=max(replay.done - kinds.total(), 0),
        not_judged=kinds.total() - stricter - looser,
        by_rule=[dict(zip(move, key, strict=True), count=n) for key, n in moves.most_common()],
        by_team=_tally(changes, "team"),
        by_person=_tally(changes, "person"),
        by_reason=reasons,
    )


def totals_of(replay: Replay) -> dict[str, Any]:
    """All that a plan shows. It names no call and no person, as its reader may not see those."""
    found = report_on(replay)
    progress = ("state", "days", "done", "total", "capped", "unseen_rules")
    counts = ("stricter", "looser", "unchanged", "not_judged", "by_reason")
    return {
        "id": str(replay.id),
        "teams": sorted(team.slug for team in replay.teams.all()),
        **{name: getattr(replay, name) for name in progress},
        **{name: getattr(found, name) for name in counts},
        "by_rule": found.by_rule[:MOST_RULES],
    }


def _tally(changes: Iterable[Any], field: str) -> list[dict[str, Any]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for group in changes:
        counts[group[field]][group["kind"]] += group["count"]
    return [
        {"name": name, "stricter": kinds["stricter"], "looser": kinds["looser"]}
        for name, kinds in sorted(counts.items(), key=lambda pair: (-pair[1].total(), pair[0]))
    ]


def results_of(replay: Replay, wanted: dict[str, str]) -> QuerySet[Result]:
    """The results that match the filters. Unless a kind is asked for, only changed verdicts."""
    results = replay.results.filter(**{name: wanted[name] for name in FILTERS if wanted.get(name)})
    return results if wanted.get("kind") else results.filter(kind__in=Result.CHANGES)


def records_of(results: Iterable[Result], member: Member) -> dict[UUID, Record]:
    """The results' records, read afresh from the trail so that expired text is never shown."""
    records = decisions_for(member).filter(id__in=[result.record_id for result in results])
    return {record.id: record for record in records}
