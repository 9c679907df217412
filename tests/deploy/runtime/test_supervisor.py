"""`serve` with children that crash or hang."""

import os
import re
import signal
import subprocess
import time

import httpx
import pytest

from deploy.runtime import supervisor
from tests.faults.faults import GATE, PAGES, pids
from tests.support.hooks import FORBIDDEN, bash, decision
from tests.support.programs import Postgres, Redis, eventually
from tests.support.services import HOOKGATE, Service

pytestmark = [pytest.mark.fault, pytest.mark.slow, pytest.mark.any_backend]


@pytest.fixture(scope="module")
def servers():
    with Postgres() as postgres, Redis() as redis:
        yield {"HOOKGATE_DATABASE_URL": postgres.url(), "HOOKGATE_REDIS_URL": redis.url}


@pytest.mark.parametrize(
    ("module", "role"),
    [("kombu.transport.redis", "worker|scheduler"), ("approvals.gate.app", "gate")],
)
def test_a_process_that_keeps_crashing_at_start_ends_serve_with_the_cause(
    servers, tmp_path, module, role
):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules[{module!r}] = None")
    service = Service(tmp_path, PYTHONPATH=str(tmp_path), **servers)
    command = [*HOOKGATE, "serve", "--port", str(service.port), "--workers", "1"]
    done = subprocess.run(command, env=service.env, capture_output=True, text=True, timeout=180)
    assert done.returncode == 1
    last = done.stderr.splitlines()[-1]
    assert re.search(f"({role}).* keeps crashing at start: ModuleNotFoundError: .*{module}", last)
    with pytest.raises(httpx.ConnectError):
        service.http.get("/healthz")


def test_a_hung_gate_is_replaced(servers, tmp_path):
    with Service(tmp_path, "--workers", "2", **servers) as service:
        account = service.bootstrap()
        service.http.headers["Connection"] = "close"
        eventually(lambda: re.search("gate +ok +2", service.command("status", check=False).stdout))
        hung, _ = pids(service, GATE)
        os.kill(hung, signal.SIGSTOP)
        eventually(lambda: hung not in service.processes(), 60)
        eventually(lambda: len(pids(service, GATE)) == 2)
        assert [decision(account.hook(bash(FORBIDDEN))) for _ in range(40)] == ["deny"] * 40
        assert f"(process {hung}) is hung" in service.output


def test_pages_that_have_worked_and_then_keep_crashing_leave_the_gate_up(tmp_path):
    with Service(tmp_path) as service:
        account = service.bootstrap()
        time.sleep(supervisor.CRASH_SECONDS + 1)
        ended = set()
        for _ in range(supervisor.CRASH_LIMIT + 1):
            eventually(lambda: set(pids(service, PAGES)) - ended, 60)
            assert service.http.get("/login", timeout=60).status_code < 500
            ended.update(kill := pids(service, PAGES))
            os.kill(*kill, signal.SIGTERM)
        assert decision(account.hook(bash(FORBIDDEN))) == "deny"
