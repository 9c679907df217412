"""The parts of the main job that no other test marked `installed` takes through real processes."""

import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

from tests.support.hooks import FORBIDDEN, bash, decision
from tests.support.programs import eventually, free_port
from tests.support.receivers import Receiver
from tests.support.services import INSTALLED

pytestmark = pytest.mark.installed

ROOT = Path(__file__).parents[2]
PACKAGES = ("approvals", "audit", "deploy", "frontend", "policies")


class Mailbox(list):
    port = None

    async def handle_DATA(self, server, session, envelope):
        self.append(envelope)
        return "250 OK"


@pytest.fixture(scope="module")
def mailbox():
    received = Mailbox()
    received.port = free_port()
    controller = Controller(received, hostname="127.0.0.1", port=received.port, ready_timeout=30)
    controller.start()
    yield received
    controller.stop()


@pytest.fixture(scope="module")
def service(new_service, mailbox):
    mail = f"smtp://127.0.0.1:{mailbox.port}"
    with new_service(HOOKGATE_OUTBOUND_ALLOW="127.0.0.1", HOOKGATE_EMAIL_URL=mail) as running:
        yield running


@pytest.fixture(scope="module")
def people(service):
    return service.team_under_review()


@pytest.mark.skipif(not INSTALLED, reason="runs with make test-wheel")
def test_every_module_imports_without_the_test_tools(service):
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for package in PACKAGES
        for path in sorted((ROOT / package).rglob("*.py"))
        if path.stem != "__main__"
    ]
    code = f"""
import importlib, importlib.util
assert not importlib.util.find_spec("pytest"), "the test tools are installed beside the product"
for name in {modules!r}:
    importlib.import_module(name)
print("Imported", name)
"""
    assert f"Imported {modules[-1]}" in service.command("shell", "-c", code).stdout


def test_pages_static_files_and_the_schema_are_served(service, people):
    page = service.http.get(people[1].login_url, follow_redirects=True).text
    assert "First steps" in page
    files = set(re.findall(r'"(/static/[^"]+)"', page))
    pages = set(re.findall(r'href="(/orgs/acme/[\w/-]+)"', page))
    assert {".css", ".js"} <= {Path(name).suffix for name in files}
    assert "/orgs/acme/decisions" in pages
    for path in (*files, *pages, "/connect.py"):
        assert service.http.get(path, follow_redirects=True).status_code == 200, path
    schema = service.http.get("/api/v1/schema", params={"format": "json"}).json()
    assert "/api/v1/orgs/{org}/decisions" in schema["paths"]


def test_a_held_call_is_approved_after_its_webhook_and_mail(people, mailbox):
    dev, owner = people
    with Receiver() as receiver, ThreadPoolExecutor(1) as pool:
        for kind, target in (("webhook", receiver.url), ("email", "reviewers@example.com")):
            owner.api("channels", "POST", json={"kind": kind, "target": target}).raise_for_status()
        answer = pool.submit(dev.hook, bash("touch a"))
        (request,) = owner.waiting()
        assert request["id"].encode() in eventually(lambda: receiver.received)[0][2]
        assert eventually(lambda: mailbox)[0].rcpt_tos == ["reviewers@example.com"]
        assert not answer.done()
        owner.api(f"approvals/{request['id']}/approve", "POST").raise_for_status()
        assert decision(answer.result(30)) == "pass"


def test_a_denial_is_pushed_to_a_siem(service):
    owner = service.bootstrap("watched", email="watched@example.com")
    with Receiver() as siem:
        wanted = {"kind": "webhook", "format": "ocsf", "url": siem.url}
        made = owner.api("trail/destinations", "POST", json=wanted).raise_for_status().json()
        record = owner.hook(bash(FORBIDDEN)).headers["Hookgate-Decision"]
        eventually(lambda: any(record.encode() in body for *_, body in siem.received))
        owner.api(f"trail/destinations/{made['id']}", "DELETE").raise_for_status()


def test_the_other_commands_run(service, people, tmp_path):
    def said(*arguments):
        return service.command(*arguments).stdout

    assert said("explain", FORBIDDEN).startswith("Verdict: deny")
    assert "reviewed@1 applies to web" in said("policy", "list", "--org", "acme")
    assert "is filled" in said("demo", "--days", "1")
    assert "is whole" in said("audit", "verify", "--org", "demo")
    said("backup", str(tmp_path / "backup.zip"))
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert backup.namelist() and backup.testzip() is None

    laptop = {"HOME": str(tmp_path), "HOOKGATE_TOKEN": people[0].hook_token}
    laptop["HOOKGATE_MANAGED_ROOT"] = str(tmp_path)
    service.command("connect", "claude", "--url", service.url, **laptop)
    assert "PreToolUse" in json.loads((tmp_path / ".claude/settings.json").read_text())["hooks"]


def test_status_finds_it_healthy(service):
    def healthy():
        done = service.command("status", check=False)
        print(done.stdout, done.stderr)  # shown if the test fails
        return done.returncode == 0

    eventually(healthy, 60)
