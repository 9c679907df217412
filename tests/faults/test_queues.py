"""Background work in a running service, while another tenant or a part of the service is sick.

Run with `-s` to see the delays.
"""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.hooks import AWS_KEY, bash
from tests.support.programs import Postgres, Redis, eventually
from tests.support.receivers import Receiver
from tests.support.services import Service

ROOT = Path(__file__).parents[2]
TARGET_SECONDS = 5
SETTINGS = {
    "HOOKGATE_OUTBOUND_ALLOW": "127.0.0.1",
    "HOOKGATE_HOLD_SECONDS": "0",
    "HOOKGATE_URL": "http://localhost",
    "HOOKGATE_SECRET_KEY": "a-secret-key-that-every-process-of-one-test-cluster-shares",
}
HANGING = """
from approvals.holds.notifications.channels import add_channel
from approvals.holds.notifications.notices import Notice
from approvals.holds.notifications.announcements import queue
from approvals.mcp.servers import register_server
from django.db import transaction
from policies.tenants.destinations import add_destination
from policies.tenants.enrolment import enrol

with transaction.atomic():
    for number in range({organizations}):
        owner = enrol(f"noisy{{number}}", "web", "owner@example.com")
        channels = [add_channel("webhook", "{url}", actor=owner)[0] for _ in range(10)]
        for _ in range(20):
            queue(channels, Notice("report.filed", "1", "Title", {{}}, "link"))
        for server in range(3):
            add_destination(owner, kind="webhook", url="{url}/siem", format="jsonl")
            register_server(f"docs{{server}}", {{"url": "{url}/mcp"}}, actor=owner)
"""
BACKLOG = """
import msgspec
from audit.integrity import chain
from audit.models import Cursor
from policies.tenants.enrolment import enrol
from tests.support.records import entry_of

owner = enrol("noisy", "web", "owner@example.com")
for reader in ("analysis", "rollups"):  # held ahead, until the whole backlog is there
    Cursor.objects.update_or_create(
        org_id=owner.organization_id, reader=reader, defaults={"seq": 10**9}
    )
payload = msgspec.Raw(b'{"input": {"command": "ls"}, "output": "README.md"}')
result = {"event": "PostToolUse", "tool": "Bash", "client": "claude", "payload": payload}
for batch in range(100):
    entries = [entry_of(owner, session=f"s{batch}-{n % 20}", **result) for n in range(2000)]
    chain.append(owner.organization_id, entries)
Cursor.objects.filter(org_id=owner.organization_id).update(seq=0)
"""
ANALYSED = """
from audit.models import Cursor
print(max(Cursor.objects.filter(reader="analysis").values_list("seq", flat=True)))
"""
#: Runs Celery's own command with the clock that Celery reads moved by some seconds.
SKEWED_CELERY = """
import datetime, sys, celery
from celery.__main__ import main

now, skew = celery.Celery.now, datetime.timedelta(seconds=int(sys.argv.pop(1)))
celery.Celery.now = lambda app: now(app) + skew
main()
"""

pytestmark = pytest.mark.skipif(
    not os.environ.get("HOOKGATE_TEST_FAULTS"), reason="runs with `make test-faults`"
)
production_only = pytest.mark.parametrize("backend", ["postgres"], indirect=True)


@pytest.fixture(params=["embedded", "postgres"])
def backend(request):
    """The servers, by the setting that names each."""
    if request.param == "embedded":
        yield {}
        return
    with Postgres() as postgres, Redis() as redis:
        yield {"HOOKGATE_DATABASE_URL": postgres, "HOOKGATE_REDIS_URL": redis}


class Rig:
    """A service, and a quiet organization in it whose notices and findings are timed."""

    def __init__(self, stack, folder, backend, *arguments):
        urls = {name: one.url() if callable(one.url) else one.url for name, one in backend.items()}
        self.stack, self.receiver = stack, stack.enter_context(Receiver())
        self.service = stack.enter_context(Service(folder, *arguments, **SETTINGS, **urls))
        self.dev, self.owner = self.service.team_under_review()
        channel = {"kind": "webhook", "target": self.receiver.url}
        self.owner.api("channels", "POST", json=channel).raise_for_status()

    def shell(self, code):
        return self.service.command("shell", "--no-imports", "-c", code).stdout

    def celery(self, *arguments, skew=0, **settings):
        """Starts it by hand, and gives the path of its log."""
        log = self.service.folder / f"celery-{time.monotonic_ns()}.log"
        command = [sys.executable, "-c", SKEWED_CELERY, str(skew), "-A", "deploy.celery"]
        output = self.stack.enter_context(log.open("w"))
        options = {"env": self.service.env | settings, "stdout": output, "stderr": output}
        process = subprocess.Popen([*command, *arguments], cwd=ROOT, **options)
        self.stack.callback(process.wait, 60)
        self.stack.callback(process.terminate)
        return log

    def beat(self, skew=0):
        self.celery("beat", f"--schedule={self.service.folder}/schedule", skew=skew)

    def ask_for_approval(self):
        self.dev.hook(bash(f"touch file-{time.monotonic_ns()}"))

    def notice_delay(self):
        began, before = time.monotonic(), len(self.receiver.received)
        self.ask_for_approval()
        eventually(lambda: len(self.receiver.received) > before, 60)
        return time.monotonic() - began

    def finding_delay(self):
        began, before = time.monotonic(), len(self.owner.listed("findings"))
        result = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": AWS_KEY}}
        self.dev.hook(bash("cat notes") | result | {"session_id": f"s{time.monotonic_ns()}"})
        eventually(lambda: len(self.owner.listed("findings")) > before, 60)
        return time.monotonic() - began

    def assert_prompt(self, case):
        notices = [round(self.notice_delay(), 1) for _ in range(5)]
        findings = [round(self.finding_delay(), 1) for _ in range(3)]
        print(f"\n{case}: notices {notices}, findings {findings}")
        assert max(notices) < TARGET_SECONDS
        assert max(findings) < 2 * TARGET_SECONDS


@pytest.fixture
def start(tmp_path, backend):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: Rig(stack, tmp_path, backend, *arguments)


@pytest.mark.parametrize("organizations", [1, 10])
def test_hanging_receivers_delay_no_other_organization(start, organizations):
    rig = start()
    rig.notice_delay()  # the workers have started
    with Receiver() as hanging:
        hanging.answering.clear()
        rig.shell(HANGING.format(url=hanging.url, organizations=organizations))
        eventually(lambda: {"/", "/siem", "/mcp"} <= {path for path, *_ in hanging.received})
        rig.assert_prompt(f"{organizations} hanging")


def test_a_backlog_delays_no_other_organization(start):
    rig = start()
    rig.shell(BACKLOG)
    eventually(lambda: int(rig.shell(ANALYSED)) >= 2000)
    rig.assert_prompt("backlog")
    assert int(rig.shell(ANALYSED)) < 200_000, "the backlog ended before the measurement did"


@production_only
def test_work_goes_on_after_postgresql_and_redis_restart(start, backend):
    rig = start()
    rig.notice_delay()
    workers = set(rig.service.processes())
    for server in backend.values():
        server.stop()
        time.sleep(8)
        server.start()
        eventually(lambda: rig.owner.api("findings").is_success)
        rig.finding_delay()
        rig.notice_delay()
    assert workers <= set(rig.service.processes())


@production_only
@pytest.mark.parametrize("skew", [-45, -7200])
def test_celery_started_by_hand_does_all_the_work_with_its_scheduler_behind(start, skew):
    rig = start("--role", "gate")
    rig.beat(skew)
    rig.celery("worker", "--concurrency=1")
    rig.notice_delay()
    rig.finding_delay()


@production_only
def test_a_worker_with_another_key_says_so_and_leaves_the_notice_for_a_right_one(start):
    rig = start("--role", "gate")
    rig.beat()
    log = rig.celery("worker", "--concurrency=1", HOOKGATE_SECRET_KEY="another" * 8)
    rig.ask_for_approval()
    eventually(lambda: "same HOOKGATE_SECRET_KEY" in log.read_text(), 60)
    rig.celery("worker", "--concurrency=1")
    eventually(lambda: rig.receiver.received, 60)
