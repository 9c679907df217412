import io
import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.health import heartbeats
from approvals.health.broker import queue_names
from approvals.health.models import Heartbeat, Tick
from approvals.health.tasks import tick
from approvals.holds.models import Channel
from audit.ingest.entries import first_id_at, to_microseconds
from audit.integrity import chain
from audit.models import Chain, Cursor, Destination
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.records import entry
from tests.support.scrapes import METRICS_TOKEN, SCRAPER, Scrape

pytestmark = pytest.mark.fault


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


@pytest.fixture
def seen(gate, owner, client, settings, monkeypatch, tmp_path):
    """A service that is well, and what the command, the metrics and a page then show."""
    settings.HOOKGATE_METRICS_TOKEN, settings.HOOKGATE_DATA_DIR = METRICS_TOKEN, tmp_path
    monkeypatch.setattr("socket.gethostname", lambda: "machine-7")
    for role in heartbeats.ROLES:
        heartbeats.beat(role, first=True)
    analysed(owner.organization_id)

    def look(member=owner):
        printed, code = io.StringIO(), 0
        try:
            call_command("status", stdout=printed, stderr=printed)
        except SystemExit as exit:
            code = exit.code
        client.force_login(member.user)
        page = client.get(f"/orgs/{member.organization.slug}/tokens").text
        banner = "".join(re.findall(r'<section class="notice \w+ health.*?</section>', page, re.S))
        assert "machine-7" not in page
        metrics = Scrape(gate.run(gate.http.get("/metrics", headers=SCRAPER)))
        return code, printed.getvalue(), metrics, banner

    return look


def analysed(org_id):
    end = Chain.objects.get(org_id=org_id).seq
    Cursor.objects.update_or_create(org_id=org_id, reader="analysis", defaults={"seq": end})


def old_record(org_id, seconds):
    old = entry(org_id)
    old.at = to_microseconds(ago(seconds))
    chain.append(org_id, [old, entry(org_id)])


def test_a_service_that_is_well_has_a_line_for_each_role_and_backlog_and_no_banner(seen):
    code, printed, metrics, banner = seen()
    assert (code, banner, metrics("database_up")) == (0, "", 1)
    for subject in (*heartbeats.ROLES, "analysis", "notices", "pushes"):
        assert re.search(rf"^{subject} +ok ", printed, re.M)
    assert metrics("role_processes") == len(heartbeats.ROLES)
    assert metrics("backlog_seconds", backlog="notices") == metrics("other_key_processes") == 0


@pytest.mark.parametrize("role", heartbeats.ROLES)
def test_a_silent_role_is_named_everywhere(seen, role):
    Heartbeat.objects.filter(role=role).update(at=ago(300))
    code, printed, metrics, banner = seen()
    assert code == 1
    assert f"Not well: {role}." in printed
    assert (f"No {role} process is running (last heard: 5 min ago)" in banner) == (role != "pages")
    assert metrics("role_processes", role=role) == 0
    assert 300 <= metrics("heartbeat_age_seconds", role=role) < 400


def test_a_role_lives_while_any_of_its_processes_does(seen, monkeypatch):
    heartbeats.beat("worker", stopped=True)
    assert "Not well: worker." in seen()[1]
    monkeypatch.setattr("socket.gethostname", lambda: "machine-8")
    heartbeats.beat("worker", first=True)
    assert seen()[0] == 0


def test_only_admins_get_the_banner(seen):
    Heartbeat.objects.all().delete()
    assert "last heard: never" in seen()[3]
    assert not seen(enrol("acme", "web", "dev@example.com", Role.DEVELOPER))[3]
    assert seen(enrol("acme", "web", "lead@example.com", Role.ADMIN))[3]


def test_a_worker_on_another_key_is_named(seen, settings):
    ours, settings.SECRET_KEY = settings.SECRET_KEY, "another key" * 5
    heartbeats.beat("worker")
    settings.SECRET_KEY = ours
    code, printed, metrics, banner = seen()
    assert code == 1
    assert re.search(r"^worker +wrong key .*HOOKGATE_SECRET_KEY.* On machine-7", printed, re.M)
    assert metrics("other_key_processes", role="worker") == 1
    assert "another secret key" in banner


def test_a_clock_that_is_behind_is_named(seen, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(heartbeats.clock, "now", lambda: ago(-45))
        heartbeats.beat("scheduler")
    code, printed, metrics, banner = seen()
    assert (code, round(metrics("clock_offset_seconds", role="scheduler"))) == (1, -45)
    assert "is 45 s behind" in printed
    assert "is 45 s behind" in banner


def test_a_queue_that_runs_nothing_is_named_although_every_role_lives(seen):
    Heartbeat.objects.update(started_at=ago(600))
    for queue in queue_names():
        tick(queue)
    assert seen()[0] == 0
    Tick.objects.filter(queue="hookgate").update(at=ago(200))
    code, _, metrics, banner = seen()
    assert (code, metrics("queue_stall_seconds", queue="hookgate") >= 200) == (1, True)
    assert "from the queue hookgate for 3 min" in banner
    Heartbeat.objects.filter(role="scheduler").update(at=ago(200))
    assert "Not well: scheduler." in seen()[1]


def test_each_backlog_is_as_old_as_its_oldest_piece_and_its_tenants_alone(seen, owner):
    other = enrol("rival", "web", "rival@example.com")
    org_id = other.organization_id
    analysed(org_id)
    Destination.objects.create(org_id=org_id, seq=Chain.objects.get(org_id=org_id).seq)
    old_record(org_id, 1000)
    channel = Channel.objects.create(organization=other.organization)
    for seconds in (500, 5):
        channel.deliveries.create(id=first_id_at(ago(seconds)), notice={})

    code, printed, metrics, banner = seen()
    assert (code, banner) == (1, "")
    assert "Not well: analysis, notices, pushes." in printed
    for backlog, seconds in {"analysis": 1000, "notices": 500, "pushes": 1000}.items():
        assert seconds <= metrics("backlog_seconds", backlog=backlog) < seconds + 100
    for words in ("unanalysed record is 1", "unsent notice is 8 min", "unpushed record is 1"):
        assert words in seen(other)[3]

    analysed(org_id)
    Channel.objects.update(last_error="It answered with HTTP 500.")
    Destination.objects.update(error="It answered with HTTP 500.")
    code, printed, metrics, banner = seen(other)
    assert (code, metrics("backlog_seconds") < 60) == (0, True)
    assert metrics("failing_backlog_seconds", backlog="notices") >= 500
    assert "A receiver is failing" in banner
