"""One gate with a small disk and a cap on its memory."""

import json
import os
import re
import resource
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.conf import settings

from tests.faults import faults
from tests.support import services
from tests.support.hooks import FORBIDDEN, bash, decision, pre, reason, told
from tests.support.programs import eventually, missing
from tests.support.scrapes import METRICS_TOKEN, SCRAPER, Scrape
from tests.support.services import Service

FULL = bool(os.environ.get("HOOKGATE_TEST_FAULTS"))
MEMORY_CAP = 1536 << 20

pytestmark = pytest.mark.skipif(settings.BACKEND != "embedded", reason="the same on any backend")


@pytest.fixture
def on_a_small_disk(tmp_path, monkeypatch, program):
    """Gives a service whose data folder is 16 MB, in a mount namespace of its own."""
    data, user = tmp_path / "data", [] if os.geteuid() == 0 else ["--map-root-user"]
    data.mkdir()
    script = 'mount -t tmpfs -o size=16m small "$0" && echo mounted && read -r _'
    command = [program("unshare"), "--mount", *user, "sh", "-c", script, data]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            missing("a small disk cannot be mounted here")
        inside = ["nsenter", f"--target={holder.pid}", "--mount"]
        inside += ["--user", "--preserve-credentials"] if user else []
        monkeypatch.setattr(services, "HOOKGATE", [*inside, *services.HOOKGATE])
        with Service(tmp_path, HOOKGATE_METRICS_TOKEN=METRICS_TOKEN) as service:
            yield service, Path(f"/proc/{holder.pid}/root{data}")


def test_a_full_disk_follows_on_error_is_loud_and_heals(on_a_small_disk):
    service, disk = on_a_small_disk
    lax, strict = service.bootstrap(), service.bootstrap(team="bank", email="b@example.com")
    strict.api("teams/bank", "PATCH", json={"on_error": "deny"}).raise_for_status()
    answers = []

    def ask(account, command="ls"):
        answers.append(account.hook(bash(command)))
        return answers[-1]

    def fill():
        with pytest.raises(OSError, match="No space"), (disk / "filler").open("ab", 0) as file:
            while True:
                file.write(bytes(1 << 16))

    def answers_from_a_full_disk():
        def unrecorded(account, command="ls"):
            fill()  # again, as the shipper may have freed a segment
            return "Hookgate-Decision" not in ask(account, command).headers

        eventually(lambda: unrecorded(lax))
        assert decision(answers[-1]) == "pass"
        eventually(lambda: unrecorded(lax, FORBIDDEN))
        assert "git.skip-hooks" in reason(answers[-1])
        eventually(lambda: unrecorded(strict))
        assert "gate.error" in reason(answers[-1])
        assert "No space left" in service.output
        found = Scrape(service.http.get("/metrics", headers=SCRAPER))
        assert found("faults_total", kind="journal") >= 3
        eventually(lambda: unrecorded(lax) and service.http.get("/readyz").status_code == 503)

    eventually(lambda: any('"on_error":"deny"' in p.read_text() for p in disk.glob("snap*/*.json")))
    answers_from_a_full_disk()
    if FULL:
        service.process.terminate()
        service.process.wait(60)
        fill()
        service.start()
        answers_from_a_full_disk()

    (disk / "filler").unlink()
    assert decision(ask(strict)) == "pass"
    recorded = {one.headers.get("Hookgate-Decision") for one in answers} - {None}
    eventually(lambda: lax.api(f"decisions/{answers[-1].headers['Hookgate-Decision']}").is_success)
    export = service.command("audit", "export", "--org", "acme").stdout  # fails on a broken chain
    assert recorded <= {json.loads(line)["id"] for line in export.splitlines()}


def write(size):
    return json.dumps(pre("Write", {"file_path": "/tmp/a", "content": "é, x\n" * (size // 12)}))


def floods():
    """By name: the body, how many send it at once, and how many times each."""
    crowd = json.dumps(pre("mcp__a__b", {"a": "@"})).replace('"@"', "[" + "{}," * 10**7 + "0]")
    loops = "for a in {1..99}; do for b in {1..99}; do cat $a/$b; done; done"
    script = "".join(f"cp src/{n}.txt build/{n}.txt\n" for n in range(3500))
    return {
        "10 MB writes": (write(10_000_000), 4, 3),
        "100 kB scripts": (json.dumps(bash(script)), 4, 3),
        "30 MB writes": (write(30_000_000), 32, 1),
        "30 MB without a token": (write(30_000_000), 32, 1),
        "30 MB of empty objects": (crowd, 4, 2),
        "dense 1 MB scripts": (json.dumps(bash(script * 9)), 16, 1),
        "short scripts that loop": (json.dumps(bash(loops)), 16, 4),
    }


@pytest.mark.skipif(not FULL, reason="runs with make test-faults")
def test_floods_under_a_memory_cap_leave_another_tenant_answered(tmp_path, capsys):
    with Service(tmp_path) as service:
        loud = [service.bootstrap(email=f"{number}@example.com") for number in range(3)]
        quiet, stranger = service.bootstrap("quiet"), services.Account(service, "", "no", "", "")
        gates = faults.pids(service, faults.GATE)
        for pid in service.processes():
            resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        for name, (body, senders, times) in floods().items():
            accounts = [stranger] if "token" in name else loud
            Path(f"/proc/{gates[0]}/clear_refs").write_text("5")  # forgets its peak so far
            with ThreadPoolExecutor(senders) as pool:
                content, waits = body.encode(), []
                sent = [
                    pool.submit(accounts[number % len(accounts)].hook, content, timeout=300)
                    for number in range(senders * times)
                ]
                while not waits or not all(one.done() for one in sent):
                    started = time.monotonic()
                    assert "git.skip-hooks" in reason(quiet.hook(bash(FORBIDDEN)))
                    waits.append(round((time.monotonic() - started) * 1000))
                    time.sleep(0.02)
            rules = Counter(rule_in(one.result()) for one in sent)
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{gates[0]}/status").read_text())[1]
            with capsys.disabled():
                middle, most = sorted(waits)[len(waits) // 2], max(waits)
                print(f"\n{name}: {dict(rules)}; gate {int(peak) >> 10} MiB;", end=" ")
                print(f"other tenant: median {middle} ms, slowest {most} ms", end="")
            assert "gate.error" not in rules
            assert not name.startswith("10") or set(rules) == {"pass"}
        assert faults.pids(service, faults.GATE) == gates
        assert "ERROR" not in service.output


def rule_in(response):
    named = re.search(r"\(rule (\S+)\)", told(response).get("permissionDecisionReason", ""))
    return named[1] if named else "pass"
