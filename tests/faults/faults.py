"""Each fault, done to a running cluster and undone again. `outage` waits while it lasts."""

import os
import re
import signal

import redis

from tests.support.deployments import frozen
from tests.support.programs import eventually

GATE, SHIPPER, WORKER = "hookgate gate worker", "hookgate shipper", "celeryd"
PAGES = "hookgate pages-"
TORN = b'{"id":"01a2af15-2d27-73da-82fa-ad966b0cef29","at":17'


def pids(node, title):
    return eventually(
        lambda: [pid for pid, line in node.processes().items() if re.search(title, line)]
    )


def kill(node, title):
    doomed = pids(node, title)
    for pid in doomed:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not set(doomed) & set(node.processes()))


def restart(node):
    node.process.terminate()
    assert node.process.wait(60) == 0
    node.start()


def kill_a_gate(cluster, outage):
    kill(cluster.gates[0], GATE)
    pids(cluster.gates[0], GATE)


def kill_all_of_a_machine(cluster, outage):
    node = cluster.gates[0]
    node.signal_all(signal.SIGKILL)
    node.process.wait()
    eventually(lambda: not node.processes())
    node.start()


def kill_the_shipper(cluster, outage):
    kill(cluster.gates[0], SHIPPER)
    pids(cluster.gates[0], SHIPPER)


def kill_the_worker(cluster, outage):
    kill(cluster.worker, WORKER)
    pids(cluster.worker, WORKER)


def tear_the_last_line(cluster, outage):
    node = cluster.gates[-1]
    journal = node.data / "journal"
    with frozen(*pids(node, SHIPPER)):
        before = {path: path.stat().st_size for path in journal.glob("*.jsonl")}
        (segment, *_) = eventually(
            lambda: [p for p in journal.glob("*.jsonl") if p.stat().st_size > before.get(p, 100)]
        )
        kill(node, GATE)
        with segment.open("ab") as file:
            file.write(TORN)
    kept = journal / "rejected" / segment.name
    eventually(lambda: kept.exists() and TORN in kept.read_bytes(), 90)


def stop_postgresql(cluster, outage):
    cluster.postgres.stop()
    try:
        outage(meanwhile=lambda: restart(cluster.gates[0]))
    finally:
        cluster.postgres.start()


def freeze_postgresql(cluster, outage):
    with frozen(cluster.postgres.process.pid):
        outage(meanwhile=lambda: restart(cluster.gates[0]))


def stop_redis(cluster, outage):
    cluster.redis.stop()
    try:
        outage()
    finally:
        cluster.redis.start()


def freeze_redis(cluster, outage):
    with frozen(cluster.redis.process.pid):
        outage()


def empty_redis(cluster, outage):
    with redis.Redis.from_url(cluster.redis.url) as client:
        client.flushall()


def restart_the_gates_in_turn(cluster, outage):
    for node in cluster.gates:
        restart(node)
