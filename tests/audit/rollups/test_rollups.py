import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.ingest.entries import to_microseconds
from audit.integrity import chain
from audit.models import TrailSettings
from audit.rollups import folding, tasks
from audit.rollups.models import BANDS, EVERYONE, Sighting, TimeTotal, VerdictTotal
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.records import entry_of

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def at(moment, member, **fields):
    return msgspec.structs.replace(entry_of(member, **fields), at=to_microseconds(moment))


def test_totals_equal_a_plain_count_whatever_the_order_and_batches(owner, monkeypatch):
    monkeypatch.setattr(folding, "BATCH", 70)
    people = [owner, *(enrol("acme", team, f"{team}@example.com") for team in ("web", "data"))]
    rng, org_id = random.Random(7), owner.organization_id
    verdicts, times, seen = Counter(), Counter(), {}
    for _ in range(3):
        entries = []
        for member in rng.choices(people, k=100):
            moment = NOON + timedelta(minutes=rng.choice([-721, -720, -1, 0, 0.5, 59.99, 60]))
            verdict, rule = rng.choice([("pass", ""), ("deny", "a"), ("deny", "b"), ("ask", "c")])
            event, client = rng.choice(["PreToolUse", "Refused", "Stop"]), rng.choice("xy")
            enforced, took = rng.random() < 0.7, rng.choice([0, 99, 100, 2499, 10**10])
            said = {"verdict": verdict, "rule": rule, "enforced": enforced, "duration_us": took}
            entries.append(at(moment, member, event=event, client=client, **said))
            seen.setdefault((member.email, client), []).append(moment)
            hour = moment.replace(minute=0, second=0, microsecond=0)
            for span, start in (("hour", hour), ("day", hour.replace(hour=0))):
                for person in (member.user_id, EVERYONE) if event != "Stop" else ():
                    key = (span, person, start, member.team_id)
                    verdicts[*key, verdict, enforced, rule] += 1
                    if not (verdict == "ask" and enforced):
                        times[*key, max(band for band in BANDS if band <= took)] += 1
        chain.append(org_id, entries)
        folding.catch_up(org_id)
        chain.append(org_id, entries)  # a replayed batch, and a repeated task
        tasks.sweep()

    key = ("span", "person_id", "start", "team_id")
    rows = VerdictTotal.objects.values_list(*key, "verdict", "enforced", "rule", "count")
    assert {row[:-1]: row[-1] for row in rows} == verdicts
    rows = TimeTotal.objects.values_list(*key, "band", "count")
    assert {row[:-1]: row[-1] for row in rows} == times
    assert {
        (one.person, one.client): (one.first_at, one.last_at, one.events)
        for one in Sighting.objects.all()
    } == {who: (min(moments), max(moments), len(moments)) for who, moments in seen.items()}
    assert VerdictTotal.objects.filter(span="hour", start=NOON).exists()


@pytest.mark.usefixtures("unnoted_tokens")
def test_a_batch_takes_as_many_queries_for_one_record_as_for_many(owner):
    folding.catch_up(owner.organization_id)
    counts = []
    for size in (1, 100):
        chain.append(owner.organization_id, [entry_of(owner, rule=str(n)) for n in range(size)])
        with CaptureQueriesContext(connection) as queries:
            folding.fold(owner.organization_id)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_totals_do_not_outlive_the_organizations_records(owner):
    rival = enrol("rival", "core", "rival@example.com", Role.OWNER)
    for member in (owner, rival):
        old = [at(NOON - timedelta(days=age), member, client=str(age)) for age in (1, 20, 100)]
        chain.append(member.organization_id, old)
    TrailSettings.objects.create(org_id=owner.organization_id, record_days=10)
    tasks.sweep()
    for member, ages, clients in ((owner, [1], 1), (rival, [1, 20], 3)):
        folding.forget(member.organization_id, NOON)
        for model in (VerdictTotal, TimeTotal):
            rows = model.objects.filter(person_id=member.user_id)
            assert sorted((NOON - row.start).days for row in rows.filter(span="day")) == ages
            assert rows.filter(span="hour").count() == len(ages)
        assert Sighting.objects.filter(org_id=member.organization_id).count() == clients
