"""Real roles that stop, hang or are set up wrongly, and what the operator is then told."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.faults import faults
from tests.support import deployments
from tests.support.hooks import bash
from tests.support.programs import eventually, find_program
from tests.support.receivers import Receiver
from tests.support.scrapes import SCRAPER, Scrape

pytestmark = pytest.mark.skipif(
    not os.environ.get("HOOKGATE_TEST_FAULTS"), reason="runs with make test-faults"
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with deployments.Cluster(tmp_path_factory.mktemp("cluster")) as running, Receiver() as receiver:
        for node in running.nodes:
            node.env["HOOKGATE_OUTBOUND_ALLOW"] = "127.0.0.1"
            faults.restart(node)
        running.scheduler, running.receiver = running.nodes[-1], receiver
        running.dev, owner = running.gates[0].team_under_review()
        wanted = {"kind": "webhook", "target": receiver.url}
        assert owner.api("channels", "POST", json=wanted).is_success
        yield running


@pytest.fixture(autouse=True)
def well(cluster):
    eventually(lambda: status(cluster).returncode == 0, 90)


def status(cluster):
    return cluster.gates[0].command("status", check=False)


def named(cluster, subject):
    return eventually(lambda: subject in (done := status(cluster)).stderr and done.stdout, 60)


def metric(cluster, name, **labels):
    return Scrape(cluster.gates[0].http.get("/metrics", headers=SCRAPER))(name, **labels)


def ask_for_approval(cluster):
    """Gives a check of whether its notice has arrived."""
    name = f"file-{time.time_ns()}"
    cluster.dev.hook(bash(f"touch {name}"), params={"timeout": 2})
    return lambda: any(name.encode() in body for *_, body in cluster.receiver.received)


def restart_with(node, **variables):
    usual = node.env
    node.env = usual | variables
    faults.restart(node)
    node.env = usual


@pytest.mark.parametrize("role", ["scheduler", "worker"])
def test_a_role_that_stands_still_is_named_within_a_minute(cluster, role):
    with deployments.frozen(getattr(cluster, role).process.pid):
        assert re.search(f"^{role} +silent", named(cluster, role), re.M)
        assert metric(cluster, "role_processes", role=role) == 0


def test_notices_go_on_under_a_scheduler_whose_clock_is_behind_and_it_is_named(cluster):
    asked = [find_program("faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
    library = subprocess.check_output(asked, text=True).strip()
    restart_with(
        cluster.scheduler,
        LD_PRELOAD=library,
        FAKETIME="-45",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
        PYTHONPATH=str(Path(__file__).parents[1] / "clocks"),  # mends `time.sleep`
    )
    try:
        assert "45 s behind" in named(cluster, "scheduler")
        eventually(ask_for_approval(cluster))
        time.sleep(15)
        assert metric(cluster, "queue_stall_seconds", queue="hookgate") < 15
    finally:
        faults.restart(cluster.scheduler)


def test_a_worker_on_another_key_is_named_and_loses_no_notice(cluster):
    restart_with(cluster.worker, HOOKGATE_SECRET_KEY="0123456789" * 6)
    try:
        arrived = ask_for_approval(cluster)
        assert re.search("^worker +wrong key", named(cluster, "worker"), re.M)
        eventually(lambda: "secret key" in cluster.worker.output.lower())
        assert not arrived()
    finally:
        faults.restart(cluster.worker)
    eventually(arrived, 90)


def test_a_worker_on_another_broker_shows_as_a_stalled_queue(cluster):
    restart_with(cluster.worker, HOOKGATE_REDIS_URL=cluster.redis.url[:-1] + "5")
    try:
        assert "No worker has run a task" in named(cluster, "queue")
    finally:
        faults.restart(cluster.worker)


def test_a_hung_shipper_worker_and_scheduler_are_replaced(cluster):
    nodes = {faults.SHIPPER: cluster.gates[0], faults.WORKER: cluster.worker}
    nodes["scheduler|beat"] = cluster.scheduler
    hung = {
        pid: node
        for title, node in nodes.items()
        for pid in faults.pids(node, title)
        if pid != node.process.pid
    }
    assert len(hung) >= 3
    for pid in hung:
        os.kill(pid, signal.SIGSTOP)
    eventually(lambda: not any(pid in node.processes() for pid, node in hung.items()), 90)
    eventually(ask_for_approval(cluster), 60)


def test_an_outage_of_redis_is_named_and_is_not_taken_for_a_hang(cluster):
    before = [node.processes().keys() for node in cluster.nodes]
    cluster.redis.stop()
    try:
        assert "Redis cannot be reached" in named(cluster, "broker")
        time.sleep(70)
        assert [node.processes().keys() for node in cluster.nodes] == before
    finally:
        cluster.redis.start()
    eventually(ask_for_approval(cluster), 90)
