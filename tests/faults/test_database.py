"""A gate with a saved policy answers, whatever its database does."""

import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest
from django.conf import settings

from tests.faults import faults
from tests.support.deployments import frozen
from tests.support.hooks import FORBIDDEN, bash, decision, reason
from tests.support.poolers import PgBouncer
from tests.support.programs import Postgres, Redis, eventually, free_port
from tests.support.services import Service

FULL = bool(os.environ.get("HOOKGATE_TEST_FAULTS"))
LOCK = int.from_bytes(b"hookgate")
KEY = {"HOOKGATE_SECRET_KEY": "a made-up key that every process of this test shares"}

pytestmark = pytest.mark.skipif(
    settings.BACKEND != "postgres" and not FULL, reason="runs with BACKEND=postgres"
)


@pytest.fixture(scope="module")
def pooler():
    with Postgres() as postgres, PgBouncer(postgres) as running:
        yield running


@pytest.fixture(scope="module")
def pooled(pooler, tmp_path_factory):
    """A service behind PgBouncer, with a developer whose `touch` is held, and an owner."""
    with Redis() as redis:
        servers = {"HOOKGATE_DATABASE_URL": pooler.url(), "HOOKGATE_REDIS_URL": redis.url}
        with Service(tmp_path_factory.mktemp("pooled"), "--workers", "1", **servers) as service:
            service.dev, service.owner = service.team_under_review()
            eventually(lambda: decision(service.dev.hook(bash("touch a"), params={"timeout": 1})))
            yield service


def sql(postgres, *statements):
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        return [connection.execute(one) for one in statements][-1]


def stop(service):
    service.process.terminate()
    assert service.process.wait(60) == 0


def starts_and_denies(service):
    started = time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(service.start)

        def denies():
            with contextlib.suppress(httpx.TransportError):
                return "git.skip-hooks" in reason(service.dev.hook(bash(FORBIDDEN)))

        eventually(denies, 60)
        seconds = time.monotonic() - started
        starting.result()
    print(f"The first answer came after {seconds:.1f} s")
    assert seconds < 5 or not FULL


def recovers(service):
    record = service.dev.hook(bash("ls")).headers["Hookgate-Decision"]
    eventually(lambda: service.owner.api(f"decisions/{record}").is_success, 60)


def test_with_postgresql_down_behind_pgbouncer(pooled, pooler):
    stop(pooled)
    pooler.postgres.stop()
    try:
        starts_and_denies(pooled)
    finally:
        pooler.postgres.start()
    recovers(pooled)


def test_with_a_database_that_stands_still(pooled, pooler):
    stop(pooled)
    with frozen(pooler.postgres.process.pid):
        starts_and_denies(pooled)
        if FULL:
            assert "did not answer" in pooled.command("status", check=False).stdout
    recovers(pooled)


def test_while_a_peer_holds_the_migration_lock(pooled, pooler):
    stop(pooled)
    pooled.command("migrate", "health", "zero")
    with psycopg.connect(pooler.postgres.url(), autocommit=True) as peer:
        peer.execute("SELECT pg_advisory_lock(%s)", [LOCK])
        starts_and_denies(pooled)
        assert "not up to date" in pooled.command("status", check=False).stdout
        if FULL:
            eventually(lambda: f"pg_terminate_backend({peer.info.backend_pid})" in pooled.output)
    recovers(pooled)
    eventually(lambda: pooled.command("status", check=False).returncode == 0, 60)


def test_replicas_migrate_together_through_a_pool_of_one_and_leave_no_lock(pooler, tmp_path):
    name = pooler.postgres.new_database().rpartition("/")[2]
    with PgBouncer(pooler.postgres, pool_size=1) as narrow, ThreadPoolExecutor() as pool:
        node = Service(tmp_path, HOOKGATE_DATABASE_URL=narrow.url(name), **KEY)
        assert len(list(pool.map(node.bootstrap, ["a", "b", "c", "d"]))) == 4
        locks = sql(pooler.postgres, "SELECT * FROM pg_locks WHERE locktype = 'advisory'")
        assert not locks.rowcount


def test_approvals_and_their_figures_work_through_the_pool(pooled):
    for _ in range(4 if FULL else 0):
        faults.restart(pooled)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(pooled.dev.hook, bash("touch pooled"))
        (request,) = eventually(
            lambda: [one for one in pooled.owner.waiting() if "pooled" in str(one)]
        )
        pooled.owner.api(f"approvals/{request['id']}/approve", "POST")
        assert decision(answer.result(60)) == "pass"
    for path in ("approval-figures", "overview", "decisions?q=touch", "trail/export.jsonl"):
        assert pooled.owner.api(path).is_success, path


def test_a_read_only_database_is_called_that_everywhere(pooled, pooler, tmp_path):
    def set_read_only(value):
        sql(
            pooler.postgres,
            f"ALTER SYSTEM SET default_transaction_read_only = {value}",
            "SELECT pg_reload_conf()",
        )

    serve = ["serve", "--port", str(free_port())]
    set_read_only("on")
    try:
        done = eventually(lambda: (one := pooled.command("status", check=False)).returncode and one)
        assert "read-only" in done.stdout
        assert "read-only" in reason(pooled.dev.hook(bash("touch read-only")))
        refused = pooled.owner.api("teams/web", "PATCH", json={"dry_run": True})
        assert (refused.status_code, "read-only" in refused.json()["detail"]) == (503, True)
        page = pooled.http.get(pooled.owner.login_url, follow_redirects=True)
        assert (page.status_code, "read-only" in page.text) == (503, True)
        for command in (["link", "--org", "acme", "--email", "owner@example.com"], serve):
            told = pooled.command(*command, check=False, HOOKGATE_DATA_DIR=str(tmp_path))
            assert "read-only" in told.stderr
            assert "Traceback" not in told.stderr
        eventually(lambda: "read-only" in pooled.output)
    finally:
        set_read_only("off")
    recovers(pooled)


def test_a_user_who_may_not_create_tables_is_told_so(pooler, tmp_path):
    sql(pooler.postgres, "CREATE ROLE guest LOGIN")
    url = pooler.postgres.new_database().replace("hookgate@", "guest@")
    node = Service(tmp_path, HOOKGATE_DATABASE_URL=url)
    founding = ["bootstrap", "--org", "a", "--team", "a", "--email", "a@example.com"]
    for command in (["serve", "--port", str(node.port)], founding):
        told = node.command(*command, check=False).stderr
        assert "CREATE on their schema" in told
        assert "Traceback" not in told
