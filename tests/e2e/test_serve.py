import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

from approvals.gate.http.bodies import BODY_LIMIT
from deploy.runtime import queues
from tests.faults import faults
from tests.support.hooks import AWS_KEY, FORBIDDEN, bash, decision, post, pre, reason
from tests.support.programs import Postgres, Redis, eventually, free_port
from tests.support.services import Service


@pytest.fixture(scope="module")
def account(service):
    return service.bootstrap()


@pytest.mark.smoke
def test_the_first_run_prints_a_link_a_connect_line_and_a_denial(service):
    link = re.search(r"http\S+/sign-in/\S+", service.output)[0]
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        assert browser.get(link).url.path == "/orgs/default"
        assert "--accent" in browser.get(f"{service.url}/static/hookgate/site.css").text
    assert f"connect claude --url {service.url}\n" in service.output

    _, _, url, _, header, _, body = shlex.split(re.search("curl .*", service.output)[0])
    answer = service.http.post(url, headers=[header.split(": ")], content=body).json()
    assert answer["decision"] == "deny"
    assert "git.skip-hooks" in answer["reason"]
    assert (service.data / "secret-key").stat().st_mode & 0o077 == 0
    assert service.http.get("/readyz").status_code == 200


@pytest.mark.smoke
def test_a_decision_reaches_the_api_and_the_export(service, account):
    response = account.hook(bash(FORBIDDEN, session="exported"))
    record_id = response.headers["Hookgate-Decision"]
    assert f"{service.url}/orgs/acme/decisions/{record_id}" in reason(response)
    (row,) = eventually(lambda: account.listed("decisions", session="exported"))
    assert (row["id"], row["verdict"], row["enforced"]) == (record_id, "deny", True)
    export = service.command("audit", "export", "--org", "acme").stdout
    assert record_id in [json.loads(line)["id"] for line in export.splitlines()]


@pytest.mark.smoke
def test_a_change_reaches_a_running_gate(service):
    account = service.bootstrap(team="changing", email="changing@example.com")
    assert decision(account.hook(bash(FORBIDDEN))) == "deny"
    account.api("teams/changing", "PATCH", json={"dry_run": True})
    eventually(lambda: decision(account.hook(bash(FORBIDDEN))) == "pass")


@pytest.mark.smoke
def test_the_worker_raises_a_finding_and_the_secret_is_nowhere_on_disk(service, account):
    account.hook(bash("ls", session="leaky"))
    account.hook(post("Bash", {"command": "ls"}, {"stdout": AWS_KEY}, session="leaky"))
    (finding,) = eventually(lambda: account.listed("findings", session="leaky"))
    assert (finding["rule"], finding["severity"]) == ("analysis.secret", "high")
    for path in service.folder.rglob("*"):
        assert not (path.is_file() and AWS_KEY.encode() in path.read_bytes()), path


def test_an_agent_that_sends_too_much_still_gets_to_read_its_denial(service, account):
    body = json.dumps(pre("Write", {"file_path": "/tmp/a", "content": "x" * BODY_LIMIT}))
    assert "gate.size" in reason(account.hook(body.encode()))
    assert "gate.token" in reason(service.http.post("/v1/hooks/claude", content=body))


def test_a_port_in_use_is_a_plain_error(service):
    done = service.command("serve", "--port", str(service.port), check=False)
    assert done.returncode == 1
    assert "Choose another --host or --port" in done.stderr


def test_killed_processes_come_back_and_lose_no_record(service, account):
    def shipper_and_workers():
        return faults.pids(service, f"{faults.SHIPPER}|{faults.WORKER}")

    eventually(lambda: len(shipper_and_workers()) == 1 + len(queues.THREADS))
    for pid in shipper_and_workers():
        os.kill(pid, signal.SIGKILL)
    account.hook(bash("ls", session="orphaned"))
    account.hook(post("Bash", {"command": "ls"}, AWS_KEY, session="orphaned"))
    assert len(eventually(lambda: account.listed("findings", session="orphaned"))) == 1


def test_every_way_of_stopping_ends_every_process_and_keeps_the_records(new_service):
    with new_service() as service:
        account = service.bootstrap()
        stops = [
            lambda: service.signal_all(signal.SIGINT),  # Ctrl-C
            lambda: service.process.kill(),
            lambda: service.signal_all(signal.SIGKILL),
        ]
        for number, stop in enumerate(stops):
            assert decision(account.hook(bash(FORBIDDEN))) == "deny"
            stop()
            assert service.process.wait(30) == (-signal.SIGKILL if number else 0)
            eventually(lambda: not service.processes())
            assert "Traceback" not in service.output
            service.start()
            assert "first run" not in service.output
        eventually(lambda: len(account.listed("decisions")) == len(stops))
        assert "is whole" in service.command("audit", "verify", "--org", "acme").stdout


@pytest.mark.any_backend
def test_on_postgresql_and_redis_the_gates_outlast_the_database(tmp_path):
    with Postgres() as postgres, Redis() as redis:
        variables = {"HOOKGATE_DATABASE_URL": postgres.url(), "HOOKGATE_REDIS_URL": redis.url}
        with Service(tmp_path, "--workers", "2", **variables) as service:
            account = service.bootstrap()
            assert decision(account.hook(bash("ls"))) == "pass"
            postgres.stop()
            service.process.terminate()
            service.process.wait(30)
            service.start()
            assert "git.skip-hooks" in reason(account.hook(bash(FORBIDDEN)))
            postgres.start()
            eventually(lambda: len(account.listed("decisions")) == 2)
            assert not (service.data / "hookgate.sqlite3").exists()


def test_the_asgi_app_runs_under_another_server(service, account):
    port = free_port()
    command = ["-m", "uvicorn", "--factory", "deploy.asgi:create_app", "--port", str(port)]
    with subprocess.Popen([sys.executable, *command], env=service.env) as server:
        try:
            eventually(lambda: not socket.socket().connect_ex(("127.0.0.1", port)))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
                answer = account.hook(bash(FORBIDDEN), through=SimpleNamespace(http=http))
                assert "git.skip-hooks" in reason(answer)
                assert "Sign in" in http.get("/", follow_redirects=True).text
        finally:
            server.terminate()
