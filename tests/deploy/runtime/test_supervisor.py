"""`serve` with children that crash or hang."""

import os
import re
import signal
import subprocess

import httpx
import pytest

from tests.faults.faults import GATE, pids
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
