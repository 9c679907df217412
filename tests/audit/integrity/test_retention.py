from datetime import timedelta
from uuid import UUID

import msgspec
import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from audit import postgres
from audit.export.formats import WholeTrail, render
from audit.ingest.entries import first_id_at, new_id, to_microseconds
from audit.integrity import chain, retention
from audit.integrity.signing import public_key
from audit.integrity.verification import Fault, verify, verify_export
from audit.models import Payload, Record, RecordAction, RecordCheckout, TrailSettings
from tests.audit.tampering import unguarded
from tests.support.records import entry

ORG, OTHER = new_id(), new_id()
TRACED = msgspec.Raw(
    b'{"branch":"main","trace":{"effects":{"actions":[{"action":"send","target":"local"}]}}}'
)
pytestmark = pytest.mark.django_db


def add(*ages, org=ORG):
    for days in ages:
        one, moment = (
            entry(org, summary="text", payload=TRACED),
            timezone.now() - timedelta(days=days),
        )
        one.at, one.id = to_microseconds(moment), UUID(int=first_id_at(moment).int + one.id.node)
        chain.append(org, [one])


def expire(**chosen):
    TrailSettings.objects.update_or_create(org_id=ORG, defaults=chosen)
    while retention.expire(ORG, timezone.now()):
        pass
    hooks = Record.objects.filter(org_id=ORG, kind="hook").order_by("seq")
    return {record.seq: record.summary for record in hooks}


def assert_whole():
    lines = "".join(render(WholeTrail(ORG), "jsonl")).encode().splitlines()
    assert verify(ORG).fault == verify_export(lines, [public_key()]).fault == ""


@pytest.mark.parametrize("batch", [1, 500])
def test_payloads_go_first_then_records_and_the_chain_still_verifies(monkeypatch, batch):
    monkeypatch.setattr(retention, "BATCH", batch)
    monkeypatch.setattr(retention, "BATCHES", 1)
    add(400, 300, 60, 50, 1, 500)
    add(400, org=OTHER)
    assert expire(payload_days=30) == {1: "", 2: "", 3: "", 4: "", 5: "text", 6: "text"}
    assert_whole()
    with_text = Record.objects.filter(kind="hook", payload__seq__gt=0).values_list("id")
    assert set(RecordCheckout.objects.values_list("record_id")) == set(with_text)
    assert expire(record_days=100) == {3: "", 4: "", 5: "text", 6: "text"}
    assert_whole()
    assert Record.objects.get(org_id=OTHER).summary == "text"
    kept = Record.objects.filter(kind="hook").values_list("id")
    assert set(RecordAction.objects.values_list("record_id")) == set(kept)
    with pytest.raises(IntegrityError), transaction.atomic():
        Record.objects.filter(org_id=ORG, seq=3).delete()
    with unguarded():
        Payload.objects.filter(org_id=ORG, seq=5).delete()
    assert "payload of record 5" in verify(ORG).fault


def test_a_legal_hold_keeps_everything_until_it_is_lifted():
    add(400)
    assert expire(record_days=2, payload_days=1, legal_hold=True) == {1: "text"}
    assert expire(legal_hold=False) == {}
    assert_whole()


def test_retention_does_not_remove_the_evidence_of_tampering():
    add(400, 0)
    with unguarded():
        Record.objects.filter(seq=2).update(at=timezone.now() - timedelta(days=399))
    with pytest.raises(Fault, match="record 2"):
        expire(record_days=30)
    assert Record.objects.count() == 2


def test_a_missing_partition_loses_nothing_and_an_emptied_one_is_dropped():
    if not postgres.in_use():
        pytest.skip("only PostgreSQL has partitions")
    old = postgres.month_of(timezone.now() - timedelta(days=400))
    postgres.add_partition("audit_record", old)
    add(400, -200)
    postgres.keep_partitions(timezone.now())
    assert f"audit_record_{old:%Y_%m}" in postgres.partitions("audit_record")
    assert expire(record_days=30) == {2: "text"}
    postgres.keep_partitions(timezone.now() + timedelta(days=200))
    assert f"audit_record_{old:%Y_%m}" not in postgres.partitions("audit_record")
    assert_whole()
