"""What is measured: Hookgate and OPA, each with the means to tell when its records are stored."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import psutil
import psycopg

from tests.bench.speed.load import Target
from tests.support.hooks import FORBIDDEN, bash, decision
from tests.support.programs import Postgres, Redis, Server, eventually, find_program
from tests.support.services import Service

ROOT = Path(__file__).parents[3]


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(processes):
    """With that of their children that have ended."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


class DurablePostgres(Postgres):
    def command(self):
        return [word for word in super().command() if word != "-F"]


class Opa(Server):
    name = "OPA"

    def start(self):
        policy = Path(__file__).with_name("policy.rego")
        options = ["--addr", f"127.0.0.1:{self.port}", "--skip-version-check", "--log-level=error"]
        command = [find_program("opa"), "run", "--server", *options, policy]
        self.log = self.folder / "decisions.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "--set=decision_logs.console=true"], stdout=log, stderr=log
            )
        self.target = Target(
            self.port, "/v1/data/hook/decision", ["none"], self.folder, '{"input": {}}'
        )
        self._read = self._logged = 0
        eventually(self.answers)

    def answers(self):
        url = f"http://127.0.0.1:{self.port}{self.target.path}"
        with contextlib.suppress(httpx.TransportError):
            answer = httpx.post(url, json={"input": bash(FORBIDDEN)}, trust_env=False).json()
            assert answer["result"]["hookSpecificOutput"]["permissionDecision"] == "deny"
            return True
        return False

    def stored(self):
        with self.log.open("rb") as log:
            log.seek(self._read)
            self._logged += sum(line.count(b"\n") for line in log)
            self._read = log.tell()
        return self._logged

    def settle(self, records):
        eventually(lambda: self.stored() >= records)

    def cpu(self):
        return {"own": cpu_seconds(family(self.process.pid))}


class Hookgate(contextlib.ExitStack):
    def __init__(self, *, production):
        super().__init__()
        self.production = production
        self.name = "PostgreSQL and Redis" if production else "embedded"

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            variables, self.servers = {"HOOKGATE_RATE_LIMIT": "0"}, {}
            if self.production:
                postgres, redis = map(stack.enter_context, (DurablePostgres(), Redis()))
                self.servers = {"PostgreSQL": postgres, "Redis": redis}
                variables["HOOKGATE_DATABASE_URL"] = postgres.url()
                variables["HOOKGATE_REDIS_URL"] = redis.url
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.service = stack.enter_context(Service(folder, **variables))
            database = (
                psycopg.connect(postgres.url(), autocommit=True)
                if self.production
                else sqlite3.connect(self.service.data / "hookgate.sqlite3", timeout=30)
            )
            self.database = stack.enter_context(contextlib.closing(database))
            self.target = self.organization("acme")
            self.push(stack.pop_all())
        return self

    def organization(self, slug, *, teams=1, rules=0):
        """Each team has a token, and a set of that many rules besides the `standard` profile."""
        command = [sys.executable, "-m", "tests.bench.speed.seeding", slug, str(teams), str(rules)]
        variables = self.service.env | {"DJANGO_SETTINGS_MODULE": "deploy.settings"}
        tokens = json.loads(subprocess.check_output(command, env=variables, cwd=ROOT))
        target = Target(self.service.port, "/v1/hooks/claude", tokens, self.service.folder)
        headers = {"Authorization": f"Bearer {tokens[-1]}"}

        def ask(command):
            return decision(
                self.service.http.post(target.path, json=bash(command), headers=headers)
            )

        eventually(lambda: ask("ls") == "pass", 120)
        assert ask(FORBIDDEN) == "deny"
        return target

    def stored(self):
        return self._number("SELECT sum(seq) FROM audit_chain")

    def settle(self, records):
        """Wait until that many records are stored, and all that are stored are analysed."""
        eventually(lambda: self.stored() >= records, 300)
        analysed = "SELECT sum(seq) FROM audit_cursor WHERE reader = 'analysis'"
        eventually(lambda: self._number(analysed) >= self.stored(), 300)

    def _number(self, query):
        return int(self.database.execute(query).fetchone()[0] or 0)

    def cpu(self):
        """In seconds: of all of Hookgate's processes, of each role, and of each server."""
        processes = family(self.service.process.pid)
        used = {"own": cpu_seconds(processes)}
        for role in ("gate", "shipper", "worker"):
            used[role] = cpu_seconds(_in_role(processes, role))
        return used | {
            name: cpu_seconds(family(server.process.pid)) for name, server in self.servers.items()
        }

    def gate_megabytes(self):
        """The resident memory of the largest gate process."""
        gates = _in_role(family(self.service.process.pid), "gate")
        return max(gate.memory_info().rss for gate in gates) / 1e6


def _in_role(processes, role):
    title = "[celery" if role == "worker" else f"hookgate {role}"
    return [one for one in processes if " ".join(one.cmdline()).startswith(title)]


def hardware():
    with contextlib.suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        model = next(line for line in lines if line.startswith("model name")).partition(":")[2]
        memory = psutil.virtual_memory().total / 2**30
        return f"{os.cpu_count()} cores of {model.strip()}, {memory:.0f} GB"
    return f"{os.cpu_count()} cores"
