import json
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.health import alarms, heartbeats
from approvals.health.models import Heartbeat, Incident, Tick
from approvals.holds.models import Delivery
from approvals.holds.notifications.channels import add_channel
from audit.ingest.entries import to_microseconds
from audit.models import Chain, Cursor
from policies.tenants.enrolment import enrol
from tests.support.receivers import Receiver
from tests.support.records import store

pytestmark = pytest.mark.fault


@pytest.fixture
def receiver(settings, owner, monkeypatch):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1/32"
    monkeypatch.setattr("socket.gethostname", lambda: "machine-7")
    for role in heartbeats.ROLES:
        heartbeats.beat(role, first=True)
    with Receiver() as running:
        add_channel("webhook", running.url, topics=["health"], actor=owner)
        add_channel("webhook", f"{running.url}/as-before", actor=owner)
        yield running


def stop(role, stopped=True):
    Heartbeat.objects.filter(role=role).update(stopped=stopped)


def test_a_lasting_problem_is_told_once_and_so_is_its_end(owner, receiver):
    start = timezone.now()

    def told_at(seconds):
        alarms.check({owner.organization_id}, start + timedelta(seconds=seconds))
        notices = [one.notice for one in Delivery.objects.all()]
        Delivery.objects.all().delete()
        assert "machine-7" not in str(notices)
        return [(one["event"], *sorted(one["facts"])) for one in notices]

    stop("worker")
    assert told_at(0) == []
    stop("worker", False)  # it was only a restart
    assert told_at(5) == told_at(30) == []
    stop("worker")
    assert told_at(100) == []
    assert told_at(110) == [("health.degraded", "Worker silent")]
    stop("worker", False)
    assert told_at(115) == []
    stop("worker")
    assert told_at(120) == told_at(140) == []
    stop("gate")
    assert told_at(150) == []
    assert told_at(160) == [("health.degraded", "Gate silent", "Worker silent")]
    stop("worker", False), stop("gate", False)
    assert told_at(165) == []
    assert told_at(180) == [("health.recovered", "Over")]
    assert not Incident.objects.exists()


def test_only_its_own_organization_hears_of_a_backlog(owner, receiver, monkeypatch):
    monkeypatch.setattr(alarms, "LASTING", timedelta())
    other = enrol("globex", "web", "them@example.com")
    theirs, _ = add_channel("webhook", receiver.url, topics=["health"], actor=other)
    org_id = other.organization_id
    Cursor.objects.create(org_id=org_id, reader="analysis", seq=Chain.objects.get(pk=org_id).seq)
    store(other, at=to_microseconds(timezone.now() - timedelta(hours=1)))
    alarms.check({owner.organization_id, org_id}, timezone.now())
    assert Delivery.objects.get().channel == theirs


@pytest.mark.django_db(transaction=True)
def test_the_notice_is_sent_with_no_worker(receiver, monkeypatch):
    monkeypatch.setattr(alarms, "LASTING", timedelta())
    stop("worker"), stop("scheduler")
    for _ in range(2):
        alarms.watch()
        Tick.objects.all().delete()
    ((path, _, body),) = receiver.received
    assert (path, json.loads(body)["data"]["problems"]) == ("/", "worker silent, scheduler silent")
