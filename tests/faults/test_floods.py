"""Each limit, and floods below and past it, on a real service with a cap on its memory.

It prints the figures of docs/measurements.md. Times are asserted only where a delay is a failure.
"""

import contextlib
import json
import os
import re
import resource
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest

from approvals.gate.app import ANONYMOUS_LIMIT
from deploy.web.admission import ORG_EXPORTS
from deploy.web.readers import PATIENCE_SECONDS
from tests.faults import faults
from tests.support.hooks import FORBIDDEN, bash, pre, reason, told
from tests.support.policies import conditional_rules, git_adds
from tests.support.programs import Postgres, Redis, eventually
from tests.support.scrapes import METRICS_TOKEN, SCRAPER, Scrape
from tests.support.services import Account, Service

MEMORY_CAP = 1024 << 20
MIB = 1 << 20

pytestmark = pytest.mark.skipif(
    not os.environ.get("HOOKGATE_TEST_FAULTS"), reason="runs with make test-faults"
)


@contextlib.contextmanager
def capped(folder, **variables):
    with Postgres() as postgres, Redis() as redis:
        variables |= {"HOOKGATE_DATABASE_URL": postgres.url(), "HOOKGATE_REDIS_URL": redis.url}
        with Service(folder, "--workers", "1", **variables) as service:
            (service.gate,) = faults.pids(service, faults.GATE)
            (service.pages,) = faults.pids(service, faults.PAGES)
            for pid in service.processes():
                resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
            service.loud = [service.bootstrap(email=f"{n}@example.com") for n in range(3)]
            service.quiet = service.bootstrap("quiet", "web", "quiet@example.com")
            service.stranger = Account(service, "acme", "made-up", "made-up", "")
            yield service
            assert faults.pids(service, faults.GATE) == [service.gate]
            assert faults.pids(service, faults.PAGES) == [service.pages]
            assert "ERROR" not in service.output


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    variables = {"HOOKGATE_METRICS_TOKEN": METRICS_TOKEN, "HOOKGATE_HOLD_SECONDS": "600"}
    with capped(tmp_path_factory.mktemp("capped"), **variables) as running:
        yield running


@pytest.fixture
def say(capsys, request):
    def say(text):
        with capsys.disabled():
            print(f"\n{request.node.name}: {text}", end="")

    return say


def timed(call, *arguments, **options):
    started = time.monotonic()
    return call(*arguments, **options), round((time.monotonic() - started) * 1000)


def rule_in(response):
    named = re.search(r"\(rule (\S+)\)", told(response).get("permissionDecisionReason", ""))
    return named[1] if named else "pass"


def encoded(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def write(size):
    return pre("Write", {"file_path": "/tmp/a", "content": "é, x\n" * (size // 11)})


def holding(value):
    return json.dumps(pre("mcp__a__b", {"a": "@"})).replace('"@"', value).encode()


def script(lines):
    return bash("".join(f"cp src/{n}.txt build/{n}.txt\n" for n in range(lines)))


def policy(rules):
    rule = "  - {id: r#, effect: deny, reason: Not here., match: {command: tool# run}}\n"
    return "name: big\nrules:\n" + "".join(rule.replace("#", str(n)) for n in range(rules))


#: How a body of a given measure is made, the limit or just under, just past it, and the refusal.
EDGES = {
    "body": (write, 32 * MIB - 1000, 32 * MIB + 11, "larger than 32 MiB"),
    "depth": (lambda n: holding("[" * (n - 2) + "]" * (n - 2)), 200, 201, "more than 200 levels"),
    "values": (lambda n: holding(f"[{'0,' * n}0]"), 999_980, 10**6, "1,000,000 values"),
    "shell size": (lambda n: bash("echo " + "a" * (n - 5)), MIB, MIB + 1, "over 1 MiB"),
    "shell nesting": (lambda n: bash("echo $(" * n + "ls" + ")" * n), 32, 33, "32 deep"),
}


@pytest.mark.parametrize("name", EDGES)
def test_edge(service, say, name):
    make, within, past, words = EDGES[name]
    passed, taken = timed(service.loud[0].hook, encoded(make(within)))
    refused, refused_in = timed(service.loud[0].hook, encoded(make(past)))
    say(f"judged in {taken} ms, refused in {refused_in} ms")
    assert rule_in(passed) == "pass"
    assert words in reason(refused)


def test_rules_in_a_set(service, say, tmp_path):
    account = service.bootstrap("lawyers", "web", "lawyer@example.com")
    refused, refused_in = timed(
        account.api, "policy-sets/check", "POST", json={"source": policy(5001)}
    )
    assert "5,000 rules at most" in refused.text
    (path := tmp_path / "big.yaml").write_text(policy(5000))
    _, taken = timed(service.command, "policy", "apply", path, "--org", "lawyers", "--team", "web")
    eventually(lambda: rule_in(account.hook(bash("tool4999 run"))) == "r4999")
    say(f"published in {taken} ms, refused in {refused_in} ms")


def test_rates(tmp_path, say):
    rates = {"HOOKGATE_RATE_LIMIT": "5", "HOOKGATE_ORG_RATE_LIMIT": "8"}
    with capped(tmp_path, **rates) as service:
        for accounts, words in ((service.loud[:1], "This token"), (service.loud, "organization")):
            answers = [timed(one.hook, bash("ls")) for _ in range(100) for one in accounts]
            waits = sorted(ms for one, ms in answers if words in one.text)
            assert {rule_in(one) for one, _ in answers} == {"pass", "gate.rate"}
            assert rule_in(service.quiet.hook(bash("ls"))) == "pass"
            say(f"{words}: refused in {waits[len(waits) // 2]} ms")


def begin(account, body, withheld=0):
    """A call on a socket of its own, whose answer nobody waits for yet."""
    head = (
        f"POST /v1/hooks/claude HTTP/1.1\r\nHost: gate\r\nContent-Length: {len(body) + withheld}"
        f"\r\nAuthorization: Bearer {account.hook_token}\r\n\r\n"
    )
    connection = socket.create_connection(("127.0.0.1", account.service.port), 60)
    with contextlib.suppress(ConnectionError):  # it may be refused unread
        connection.sendall(head.encode() + body)
    return connection


def test_held_calls(service, say):
    rules = Path(__file__).parents[1] / "data/review.yaml"
    for org in ("acme", "quiet"):
        service.command("policy", "apply", rules, "--org", org, "--team", "web")
    time.sleep(1)
    body, account = encoded(bash("touch held")), service.loud[0]

    def held():
        return Scrape(service.http.get("/metrics", headers=SCRAPER))("held_calls")

    with contextlib.ExitStack() as calls, Watch(service) as watch:
        for wanted in range(200, 2001, 200):
            for _ in range(200):
                calls.enter_context(begin(account, body))
            eventually(lambda: held() == wanted, 120)  # noqa: B023
        refused, refused_in = timed(account.hook, body)
        assert "Too many calls are being held" in reason(refused)
        calls.enter_context(begin(service.quiet, body))
        eventually(lambda: held() == 2001)
    say(f"refused in {refused_in} ms; {watch}")
    eventually(lambda: held() == 0)


def peak_of(pid):
    """In bytes. A pool process that was ended for running too long has none any more."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) << 10
    return 0


class Watch(contextlib.AbstractContextManager):
    """Peak memory meanwhile, and how another tenant's hooks and API calls fare."""

    def __init__(self, service):
        self.service, self.over = service, False
        self.pool = ThreadPoolExecutor(2)

    def __enter__(self):
        for pid in (*self._gate_and_pool(), self.service.pages):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                Path(f"/proc/{pid}/clear_refs").write_text("5")  # forgets its peak so far
        self.waits = [self.pool.submit(self._repeat, one) for one in (self._hook, self._api)]
        return self

    def __exit__(self, *_):
        self.over = True
        self.pool.shutdown()
        self.hooks, self.api = (sorted(one.result()) for one in self.waits)
        self.gate_peak = sum(map(peak_of, self._gate_and_pool())) // MIB
        self.pages_peak = peak_of(self.service.pages) // MIB

    def __str__(self):
        return (
            f"gate and pool {self.gate_peak} MiB, pages {self.pages_peak} MiB;"
            f" other tenant's hooks {self.hooks[len(self.hooks) // 2]} ms,"
            f" slowest {self.hooks[-1]} ms; its slowest API call {self.api[-1]} ms"
        )

    def _gate_and_pool(self):
        gate = psutil.Process(self.service.gate)
        return [one.pid for one in (gate, *gate.children(recursive=True))]

    def _hook(self):
        assert rule_in(self.service.quiet.hook(bash(FORBIDDEN))) == "git.skip-hooks"
        return 0.02

    def _api(self):
        self.service.quiet.api("teams/web").raise_for_status()
        return 0.5

    def _repeat(self, ask):
        waits = []
        while not (waits and self.over):
            pause, taken = timed(ask)
            waits.append(taken)
            time.sleep(pause)
        return waits


def flood(service, name, send, senders, times):
    accounts = [service.stranger] if "token" in name else service.loud
    with Watch(service) as watch, ThreadPoolExecutor(senders) as pool:
        answers = Counter(pool.map(send, [accounts[n % len(accounts)] for n in range(times)]))
    return answers, watch


LOOPS = "for a in {1..99}; do for b in {1..99}; do cat $a/$b; done; done"
#: The body, how many send it at once, how often it is sent, and the answers that may come.
HOOK_FLOODS = {
    "10 MB writes": (lambda: write(10_000_000), 4, 12, {"pass"}),
    "100 kB scripts": (lambda: script(3500), 4, 12, {"pass"}),
    "30 MB writes": (lambda: write(30_000_000), 32, 32, {"pass", "gate.busy"}),
    "30 MB without a token": (lambda: write(30_000_000), 32, 32, {"gate.token"}),
    "30 MB of empty objects": (lambda: holding(f"[{'{},' * 10**7}0]"), 4, 8, {"gate.malformed"}),
    "dense 1 MB scripts": (lambda: script(31_000), 16, 16, {"pass", "gate.busy"}),
    "short scripts that loop": (lambda: bash(LOOPS), 16, 64, {"pass", "gate.busy"}),
}


@pytest.mark.parametrize("name", HOOK_FLOODS)
def test_hook_flood(service, say, name):
    make, senders, times, expected = HOOK_FLOODS[name]
    body = encoded(make())
    answers, watch = flood(
        service, name, lambda one: rule_in(one.hook(body, timeout=300)), senders, times
    )
    say(f"{dict(answers)}; {watch}")
    assert set(answers) <= expected


def apply(service, folder, org, source):
    (path := folder / "set.yaml").write_text(source)
    service.command("policy", "apply", path, "--org", org, "--team", "web")


def test_costly_conditions(service, say, tmp_path):
    account = service.bootstrap("careful", "web", "careful@example.com")
    service.quiet.api("teams/web")  # the first one loads Django's routes, which is slow too
    with Watch(service) as compiling:
        apply(service, tmp_path, "careful", conditional_rules(2000))
        eventually(lambda: rule_in(account.hook(bash("git add secret7"))) == "r7")
    with Watch(service) as watch, ThreadPoolExecutor(8) as pool:
        judged, taken = timed(account.hook, bash(git_adds(99) + "; git add secret1999"))
        padded, cut_in = timed(
            account.hook, bash(git_adds(3000) + "; git add secret1999"), timeout=300
        )
        hurried = {"params": {"timeout": 2}}
        answers = list(
            pool.map(lambda _: timed(account.hook, bash(git_adds(400)), **hurried), range(16))
        )
    say(f"compiling: {compiling}. Judged in {taken} ms, cut off in {cut_in} ms; {watch}")
    assert rule_in(judged) == "r1999"
    assert rule_in(padded) == "gate.cost"
    assert {rule_in(one) for one, _ in answers} <= {"gate.cost", "gate.size", "gate.busy"}
    assert max(ms for _, ms in answers) < 2000
    assert max(watch.hooks[-1], compiling.hooks[-1]) < 1000


#: Gives each organization that is named a trail which is larger than a socket's buffers.
LONG_TRAILS = """
import sys, django, msgspec
django.setup()
from audit.integrity import chain
from policies.tenants.models import Organization
from tests.support.records import entry
payload = msgspec.Raw(msgspec.json.encode({"subject": "word " * 2000}))
for org in Organization.objects.filter(slug__in=sys.argv[1:]):
    chain.append(org.id, [entry(org.id, kind="change", payload=payload) for _ in range(1000)])
"""


def begin_download(account):
    """An export whose answer has begun, on a socket that holds little."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", account.service.port))
    connection.sendall(
        f"GET /api/v1/orgs/{account.org}/trail/export.jsonl HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {account.api_token}\r\n\r\n".encode()
    )
    assert connection.recv(12) == b"HTTP/1.1 200"
    return connection


def test_downloads_that_stall_or_trickle(service, say):
    accounts = [service.bootstrap(org, "web", f"{org}@example.com") for org in ("idle", "slow")]
    seeding = [sys.executable, "-c", LONG_TRAILS, *(one.org for one in accounts)]
    variables = service.env | {"DJANGO_SETTINGS_MODULE": "deploy.settings"}
    subprocess.run(seeding, env=variables, cwd=Path(__file__).parents[2], check=True)

    def connections():
        """Those of the database that were opened since the downloads began."""
        newer = (
            "SELECT count(*) FROM pg_stat_activity WHERE backend_start > %s AND query ~ 'audit_'"
        )
        return database.execute(newer, [began]).fetchone()[0]

    with contextlib.ExitStack() as stack:
        url = service.env["HOOKGATE_DATABASE_URL"]
        database = stack.enter_context(psycopg.connect(url, autocommit=True))
        (began,) = database.execute("SELECT now()").fetchone()
        readers = [stack.enter_context(begin_download(one)) for one in accounts * ORG_EXPORTS]
        stalled = time.monotonic()
        others, taken = timed(service.quiet.api, "trail/export.jsonl")
        assert (others.status_code, taken < PATIENCE_SECONDS * 1000 / 2) == (200, True)
        assert connections() >= len(readers)

        def trickle():
            for reader in readers[1::2]:
                reader.recv(100)
            return connections() == 0

        eventually(trickle, 2 * PATIENCE_SECONDS)
        say(f"another's export took {taken} ms; ended after {time.monotonic() - stalled:.0f} s")
        for account in accounts:
            assert len(account.api("trail/export.jsonl").content) > 8 * MIB
        for reader in readers:  # the connection ends without the chunk that marks a whole body
            with reader.makefile("rb") as rest:
                assert not rest.read().endswith(b"\r\n0\r\n\r\n")


#: As `HOOK_FLOODS`, with the method and the path in front.
API_FLOODS = {
    "searches": ("GET decisions", lambda: b"", 90, 300, {200}),
    "made-up tokens": ("GET decisions", lambda: b"", 90, 300, {401}),
    "15 MB bodies": ("PATCH teams/web", lambda: encoded({"a": "x" * 15_000_000}), 40, 40, {400}),
    "15 MB without a token": ("PATCH teams/web", lambda: bytes(15_000_000), 40, 40, {413}),
    "15 MB of empty objects": ("PATCH teams/web", lambda: b"[" + b"{}," * 5 * 10**6, 4, 8, {413}),
}


@pytest.mark.parametrize("name", API_FLOODS)
def test_api_flood(service, say, name):
    route, make, senders, times, expected = API_FLOODS[name]
    (method, path), body = route.split(), make()

    def send(account):
        headers = {"Authorization": f"Bearer {account.api_token}"}
        headers["Content-Type"] = "application/json"
        url = f"/api/v1/orgs/acme/{path}"
        return service.http.request(method, url, content=body, headers=headers).status_code

    answers, watch = flood(service, name, send, senders, times)
    say(f"{dict(answers)}; {watch}")
    assert set(answers) - {429} == expected


def test_strangers_who_never_finish_their_bodies(service, say):
    body = encoded(write(500_000))
    with contextlib.ExitStack() as stack, Watch(service) as watch:
        calls = [stack.enter_context(begin(service.stranger, body, 1)) for _ in range(3000)]
        denied = [b"gate.token" in answer_on(call) for call in calls]
    say(f"{sum(denied)} read a denial; {watch}")
    assert all(denied[:ANONYMOUS_LIMIT])


def answer_on(connection):
    text = b""
    with contextlib.suppress(ConnectionError):
        while not text.endswith(b"}") and (more := connection.recv(4096)):
            text += more
    return text
