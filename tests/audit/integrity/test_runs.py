from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db.models import F

from audit import tasks
from audit.export import lines
from audit.integrity import chain, checkpoints, runs
from audit.integrity.verification import verify
from audit.models import Chain, Finding, Record, Verification
from tests.audit.tampering import unguarded
from tests.support.records import entry_of

PAGE, API = "/orgs/acme/trail", "/api/v1/orgs/acme/trail/verification"


@pytest.fixture
def org(owner, monkeypatch):
    """A trail that takes several steps."""
    monkeypatch.setattr(lines, "BATCH", 2)
    monkeypatch.setattr(runs, "BATCHES", 2)
    chain.append(owner.organization_id, [entry_of(owner) for _ in range(12)])
    checkpoints.advance(owner.organization_id)
    return owner.organization_id


def set_verdict(org, seq, verdict="deny"):
    with unguarded():
        Record.objects.filter(org_id=org, seq=seq).update(verdict=verdict)


def next_day():
    Verification.objects.update(started_at=F("started_at") - timedelta(days=1))
    cache.clear()
    tasks.sweep()


def test_the_page_shows_progress_and_a_second_press_changes_nothing(org, owner, client, api_as):
    client.force_login(owner.user)
    assert "The trail was" not in client.get(PAGE).text
    assert "waiting for the worker" in client.post(f"{PAGE}/verification", follow=True).text
    assert runs.step(org)
    end = Chain.objects.get(org_id=org).seq
    assert f"at record 4 of {end}." in client.post(f"{PAGE}/verification", follow=True).text
    tasks.sweep()
    polled = client.get(f"{PAGE}/verification", headers={"HX-Request": "true"}).text
    assert f"{end} records verified" in polled
    assert "hx-get" not in polled

    set_verdict(org, 10)
    assert api_as(owner).post(API).json()["running"]
    assert "was whole" not in client.get(PAGE).text
    tasks.sweep()
    assert api_as(owner).get(API).json()["fault"].startswith("record 10 ")
    assert "The trail was broken" in client.get(PAGE).text
    finding = f"/orgs/acme/findings/{Finding.objects.get().id}"
    assert "about the whole trail" in client.get(finding).text
    assert client.post(finding, {"state": "dismissed"}).status_code == 302


@pytest.mark.parametrize("seq", [1, 4, 5, 15])
@pytest.mark.parametrize("removed", [False, True])
def test_a_run_in_steps_finds_what_one_walk_finds(org, seq, removed):
    set_verdict(org, seq)
    if removed:
        with unguarded():
            Record.objects.filter(org_id=org, seq=seq).delete()
    fault = verify(org).fault  # before the run's finding extends the chain
    tasks.sweep()
    assert Verification.objects.get().fault == fault != ""


def test_records_that_arrive_during_a_run_are_no_fault(org, owner):
    runs.start(org)
    while runs.step(org):
        chain.append(org, [entry_of(owner)])
        checkpoints.advance(org)
    run = Verification.objects.get()
    assert (run.fault, run.records) == ("", run.end)


def test_a_daily_run_raises_one_critical_finding_for_each_break(org):
    next_day()
    set_verdict(org, 10)
    cache.clear()
    tasks.sweep()
    assert not Finding.objects.exists()
    for _ in range(2):
        next_day()
        assert list(Finding.objects.values_list("rule", "severity")) == [(runs.RULE, "critical")]
    set_verdict(org, 8)
    next_day()
    assert Finding.objects.count() == 2
    for seq in (8, 10):
        set_verdict(org, seq, "pass")
    next_day()
    assert Verification.objects.get().fault == ""
    set_verdict(org, 12)
    next_day()
    assert Finding.objects.count() == 3
