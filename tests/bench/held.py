"""How much 1,000 held calls slow ordinary decisions, and how soon an approval is answered.

    python -m tests.bench.held [--postgres]

Rounds with and without held calls alternate in one run, on loopback, with wrk as the load.
"""

import argparse
import contextlib
import json
import re
import resource
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.hooks import bash
from tests.support.programs import Postgres, Redis, eventually, find_program
from tests.support.services import Service

HELD, ROUNDS, SECONDS, APPROVALS = 1000, 5, 4, 20
LOAD = """
local n = 0
request = function()
  n = n + 1
  local headers = {{["Authorization"] = "Bearer {token}"}}
  return wrk.format("POST", "/v1/hooks/claude", headers, (string.gsub([[{body}]], "NUMBER", n)))
end
"""


def ordinary_rate(service, script):
    command = [find_program("wrk"), "-t1", "-c8", f"-d{SECONDS}s", "-s", script, service.url]
    report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report, report
    assert "Socket errors" not in report, report
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])


def hold(account, number):
    body = json.dumps(bash(f"touch file-{number}", session=f"held-{number}")).encode()
    head = (
        f"POST /v1/hooks/claude HTTP/1.1\r\nHost: gate\r\nContent-Length: {len(body)}\r\n"
        f"Authorization: Bearer {account.hook_token}\r\n\r\n"
    )
    connection = socket.create_connection(("127.0.0.1", account.service.port))
    connection.sendall(head.encode() + body)
    return connection


def hold_all(dev, owner):
    calls = []
    for first in range(0, HELD, 100):
        calls += [hold(dev, number) for number in range(first, first + 100)]
        time.sleep(0.2)
    last = f"held-{HELD - 1}"
    eventually(lambda: owner.listed("approvals", session=last), 60)
    time.sleep(3)  # calls that join an open request leave no sign of having done so
    return calls


def still_held(connection):
    with contextlib.suppress(BlockingIOError):
        connection.recv(1, socket.MSG_DONTWAIT | socket.MSG_PEEK)
        return False
    return True


def settle(service):
    """Let the shipper catch up, so that no round pays for the one before."""
    eventually(lambda: not any((service.data / "journal").glob("*.jsonl")), 120)


def wake_times(owner, calls):
    """From the sending of each approval to the held call's answer."""
    for number, connection in enumerate(calls[:APPROVALS]):
        (request,) = owner.listed("approvals", session=f"held-{number}")
        started = time.perf_counter()
        owner.api(f"approvals/{request['id']}/approve", "POST").raise_for_status()
        answer = connection.recv(65536)
        yield (time.perf_counter() - started) * 1000
        assert answer.endswith(b"{}"), answer


def measure(service):
    dev, owner = service.team_under_review()
    script = service.folder / "load.lua"
    body = json.dumps(bash("grep -rn name_NUMBER src | head"))
    script.write_text(LOAD.format(token=dev.hook_token, body=body))
    ratios = []
    for number in range(ROUNDS):
        settle(service)
        quiet = ordinary_rate(service, script)
        calls = hold_all(dev, owner)
        settle(service)
        busy = ordinary_rate(service, script)
        assert all(map(still_held, calls))
        ratios.append(quiet / busy)
        print(f"{quiet:6.0f} decisions a second with none held, {busy:6.0f} with {HELD:,} held")
        if number == ROUNDS - 1:
            settle(service)
            waits = list(wake_times(owner, calls))
        for connection in calls:
            connection.close()
        time.sleep(2)
    print(f"Time for a decision, held against none: {statistics.median(ratios):.2f} (median)")
    print(
        f"Approval to answer: {statistics.median(waits):.0f} ms median, {max(waits):.0f} ms worst"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--postgres", action="store_true", help="on PostgreSQL and Redis")
    options = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    with contextlib.ExitStack() as stack:
        variables = {"HOOKGATE_RATE_LIMIT": "0"}
        if options.postgres:
            variables["HOOKGATE_DATABASE_URL"] = stack.enter_context(Postgres()).url()
            variables["HOOKGATE_REDIS_URL"] = stack.enter_context(Redis()).url
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        measure(stack.enter_context(Service(folder, "--workers", "1", **variables)))


if __name__ == "__main__":
    main()
