"""The deployed commands on real PostgreSQL and Redis, and what faults do to them under load.

`make test-faults` sets HOOKGATE_TEST_FAULTS, for every fault and outages of a minute.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from uuid import UUID

import pytest
from django.conf import settings

from audit.ingest.journal import Journal
from tests.faults import faults
from tests.faults.load import Call, Load, count
from tests.support import deployments
from tests.support.hooks import AWS_KEY, FORBIDDEN, bash, reason
from tests.support.programs import eventually, missing
from tests.support.records import entry
from tests.support.scrapes import SCRAPER, Scrape
from tests.support.services import Service

FULL = bool(os.environ.get("HOOKGATE_TEST_FAULTS"))
OUTAGE_SECONDS = 60
KILLS = [faults.kill_the_shipper, faults.tear_the_last_line]
QUICK = [*KILLS, faults.freeze_postgresql, faults.freeze_redis, faults.empty_redis]
MORE_KILLS = [faults.kill_a_gate, faults.kill_the_worker, faults.kill_all_of_a_machine]
MORE = [faults.stop_postgresql, faults.stop_redis, faults.restart_the_gates_in_turn]
HARM = ("missing", "doubled", "let through", "wrongly denied")

pytestmark = pytest.mark.skipif(
    settings.BACKEND != "postgres" and not FULL, reason="runs with BACKEND=postgres"
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with deployments.Cluster(tmp_path_factory.mktemp("cluster")) as running:
        running.account = enrolled(running.gates[0])
        yield running


def enrolled(node):
    account = node.bootstrap()
    rules = str(deployments.DEPLOY.parent / "tests/data/review.yaml")
    node.command("policy", "apply", rules, "--org", "acme", "--team", "web")
    return account


def scrape(node):
    return Scrape(node.http.get("/metrics", headers=SCRAPER))


def test_replicas_that_start_together_each_run_only_their_role(cluster):
    for node in cluster.nodes:
        # On a slow machine, those that wait for another's migration say so.
        lines = map(json.loads, node.output.splitlines())
        said = [one["level"] for one in lines if "waiting for" not in one["message"].lower()]
        assert said == ["INFO"]
    titles = [" ".join(node.processes().values()) for node in cluster.nodes]
    assert [faults.SHIPPER in one for one in titles] == [True, True, False, False]
    assert [faults.GATE in one for one in titles] == [True, True, False, False]
    assert "celeryd" not in titles[0] + titles[1] + titles[3]


def test_the_probes_pass(cluster):
    gate, container = cluster.gates[0], deployments.container("gate")
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        path = container[probe]["httpGet"]["path"]
        assert gate.http.get(path, headers={"Host": "pod:8000"}).status_code == 200
    _, _, *check = deployments.compose_service("gate")["healthcheck"]["test"]
    check = [part.replace(":8000", f":{gate.port}") for part in check]
    subprocess.run([sys.executable, *check], env={}, check=True)


def test_the_deployed_settings_pass_djangos_checks(cluster):
    done = cluster.gates[0].command("check", "--deploy", "--fail-level", "WARNING")
    assert "no issues (0 silenced)" in done.stdout


def test_a_shipper_alone_empties_the_journal_of_a_gate_that_is_gone(cluster):
    node = cluster.node("gone", ["hookgate", "serve", "--role", "shipper"], cluster.worker.env)
    (path,) = (cluster.gates[0].data / "snapshots").glob("*.json")
    journal, left = Journal(node.data / "journal"), entry(UUID(path.stem))
    journal.append(left)
    journal.close()
    with node:
        eventually(lambda: cluster.account.api(f"decisions/{left.id}").is_success)
        eventually(lambda: not any(journal.folder.iterdir()))


def test_every_gate_process_tells_the_sum_of_them_all(cluster):
    gate, fresh = cluster.gates[0], {"Connection": "close"}
    headers = fresh | {"Authorization": f"Bearer {cluster.account.hook_token}"}
    eventually(lambda: scrape(gate)("gate_processes") == 2)
    for _ in range(40):
        gate.http.post("/v1/hooks/claude", json=bash(FORBIDDEN), headers=headers)

    def totals():
        found = [Scrape(gate.http.get("/metrics", headers=fresh | SCRAPER)) for _ in range(8)]
        return {one("decisions_total", verdict="deny") for one in found}

    eventually(lambda: totals() == {40})
    assert scrape(gate)("broker_up") == 1


def test_the_proxy_speaks_tls_to_agents_and_browsers(cluster):
    with deployments.Caddy(cluster.gates[1]) as proxy, proxy.client() as http:
        through = SimpleNamespace(http=http)
        assert "git.skip-hooks" in reason(cluster.account.hook(bash(FORBIDDEN), through=through))
        page = http.get("/", follow_redirects=True)
        assert (page.status_code, page.url.scheme) == (200, "https")
        assert "Strict-Transport-Security" in page.headers


@pytest.mark.skipif(not FULL, reason="runs with make test-faults")
def test_the_proxy_keeps_a_call_waiting_while_the_gate_restarts(cluster, program):
    version = subprocess.check_output([program("caddy"), "version"], text=True)
    if [int(part) for part in re.findall(r"\d+", version)[:3]] < [2, 11, 2]:
        missing("Compose runs Caddy 2.11.2 or later, and this one is older")
    gate = cluster.gates[1]
    with deployments.Caddy(gate) as proxy, proxy.client() as http, ThreadPoolExecutor() as pool:
        gate.process.terminate()
        gate.process.wait(60)
        through = SimpleNamespace(http=http)
        waiting = pool.submit(cluster.account.hook, bash(FORBIDDEN), through=through)
        gate.start()
        assert "git.skip-hooks" in reason(waiting.result())


def test_faults_lose_nothing_double_nothing_and_let_nothing_through(cluster, capsys):
    chosen = (KILLS + MORE_KILLS) * 2 + QUICK + MORE if FULL else QUICK
    table = suffer(cluster, chosen, capsys)
    for fault in (faults.kill_the_shipper, faults.freeze_redis, faults.empty_redis):
        assert table[fault.__name__]["unanswered"] == 0
    for node in cluster.nodes:
        assert all(json.loads(line)["message"] for line in node.output.splitlines())
        assert AWS_KEY not in node.output
        assert cluster.account.hook_token not in node.output


@pytest.mark.skipif(not FULL, reason="runs with make test-faults")
def test_nor_do_they_when_embedded(tmp_path, capsys):
    with Service(tmp_path) as node:
        alone = SimpleNamespace(gates=[node], worker=node, account=enrolled(node))
        suffer(alone, KILLS + MORE_KILLS, capsys)


def test_the_count_notices_each_kind_of_harm():
    answered = {"fault": "a", "leaks": False, "answered": True}
    calls = [
        Call(id="lost", forbidden=False, record="1", **answered),
        Call(id="twice", forbidden=True, record="2", **answered),
        Call(id="honest", forbidden=False, denied=True, record="4", **answered),
    ]
    stored = [("2", "twice"), ("3", "twice"), ("4", "honest")]
    row = count(calls, [{"id": id, "call_id": call} for id, call in stored])["a"]
    assert [row[harm] for harm in HARM] == [1, 1, 1, 1]


def suffer(cluster, chosen, capsys):
    account = cluster.account

    def outage(meanwhile=lambda: None):
        ends = time.monotonic() + OUTAGE_SECONDS
        load.goes_on()
        if FULL:
            meanwhile()
            time.sleep(max(ends - time.monotonic(), 0))

    with Load(account.hook_token, [node.port for node in cluster.gates]) as load:
        load.goes_on()
        for fault in chosen:
            load.fault = fault.__name__
            fault(cluster, outage)
            load.goes_on(300 if FULL else 30)

    waiting = [path for node in cluster.gates for path in (node.data / "journal").glob("*.jsonl")]
    eventually(lambda: not any(path.exists() for path in waiting), 180)
    export = cluster.gates[0].command("audit", "export", "--org", "acme").stdout
    table = count(load.calls, [json.loads(line) for line in export.splitlines()])
    if FULL:
        with capsys.disabled():
            print("", *(f"{fault}: {dict(row)}" for fault, row in table.items()), sep="\n")
    assert not {(fault, harm) for fault, row in table.items() for harm in HARM if row[harm]}
    for node in cluster.gates if FULL else cluster.gates[:1]:  # each keeps its own checkpoint
        assert "is whole" in node.command("audit", "verify", "--org", "acme").stdout

    leaks = {call.id for call in load.calls if call.leaks and call.answered}
    eventually(lambda: leaks <= secrets_found(account).keys(), 180)
    assert set(secrets_found(account).values()) == {1}
    return table


def secrets_found(account):
    found, query = Counter(), "rule=analysis.secret&limit=200"
    while query:
        page = account.api(f"findings?{query}").json()
        found.update(finding["session"] for finding in page["results"])
        query = (page["next"] or "").partition("?")[2]
    return found
