"""The commands and settings in deploy/, run as plain processes on loopback."""

import contextlib
import json
import os
import re
import shlex
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.programs import CLOCK, Postgres, Redis, Server, find_program, free_port
from tests.support.scrapes import METRICS_TOKEN
from tests.support.services import Service

DEPLOY = Path(__file__).parents[2] / "deploy"
ROLES = ("gate", "worker", "scheduler")
SECRETS = {
    "HOOKGATE_SECRET_KEY": "a-secret-key-that-every-process-of-one-test-cluster-shares",
    "HOOKGATE_METRICS_TOKEN": METRICS_TOKEN,
}


def image(instruction):
    return re.findall(f"^{instruction} (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)[-1]


def compose_service(role):
    return yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())["services"][role]


def manifests():
    listed = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())["resources"]
    texts = [(DEPLOY / "kubernetes" / name).read_text() for name in listed]
    return [document for text in texts for document in yaml.safe_load_all(text)]


def container(role):
    (found,) = [
        one["spec"]["template"]["spec"]["containers"][0]
        for one in manifests()
        if "template" in one["spec"] and one["metadata"]["name"] == f"hookgate-{role}"
    ]
    return found


def in_compose(role):
    """The command and the settings."""
    service, given = compose_service(role), SECRETS | {"DOMAIN": "localhost"}
    settings = {
        name: re.sub(r"\$\{(\w+).*?\}", lambda found: given.get(found[1], ""), value)
        for name, value in service["environment"].items()
    }
    return [*json.loads(image("ENTRYPOINT")), *service["command"]], settings


def in_kubernetes(role):
    made = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())
    settings = dict(line.split("=", 1) for line in made["configMapGenerator"][0]["literals"])
    return [*json.loads(image("ENTRYPOINT")), *container(role)["args"]], settings | SECRETS


def in_systemd(role):
    unit = dict(
        re.findall(r"^(\w+)=(.*)", (DEPLOY / "systemd/hookgate@.service").read_text(), re.M)
    )
    program, *arguments = shlex.split(unit["ExecStart"].replace("%i", role))
    settings = dict(pair.split("=") for pair in unit["Environment"].split())
    return [Path(program).name, *arguments], settings | SECRETS | {
        "HOOKGATE_URL": "https://localhost"
    }


class Caddy(Server):
    """Compose's proxy, with a certificate from its own local authority."""

    def __init__(self, gate):
        if CLOCK:
            pytest.skip("libfaketime cannot shift a Go program, so its certificate looks expired")
        super().__init__()
        self.gate, self.url = gate, f"https://localhost:{self.port}"

    def command(self):
        text = (DEPLOY / "compose/Caddyfile").read_text()
        text = text.replace("gate:8000", f"127.0.0.1:{self.gate.port}")
        local = f"admin off\ndefault_bind 127.0.0.1\nhttp_port {free_port()}"
        (self.folder / "Caddyfile").write_text(text.replace("admin off", local))
        variables = [f"HOME={self.folder}", f"DOMAIN=localhost:{self.port}"]
        return ["env", "-i", *variables, find_program("caddy"), "run", "--config", "Caddyfile"]

    def client(self):
        (authority,) = self.folder.rglob("root.crt")
        trust = ssl.create_default_context(cafile=authority)
        return httpx.Client(base_url=self.url, verify=trust, trust_env=False, timeout=60)

    def answers(self):
        with contextlib.suppress(ValueError, OSError, httpx.HTTPError), self.client() as http:
            return http.get("/healthz").status_code == 200
        return False


class Cluster(contextlib.ExitStack):
    """Two gates, a worker and a scheduler, each with its own folder, started at the same moment."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.postgres, self.redis = folder, Postgres(), Redis()

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.postgres)
            stack.enter_context(self.redis)
            self.gates = [
                self.node("gate-0", *in_kubernetes("gate")),
                self.node("gate-1", *in_compose("gate"), "--workers", "1"),
            ]
            self.worker = self.node("worker", *in_systemd("worker"))
            self.nodes = [*self.gates, self.worker, self.node("clock", *in_compose("scheduler"))]
            with ThreadPoolExecutor(len(self.nodes)) as pool:
                list(pool.map(stack.enter_context, self.nodes))
            self.push(stack.pop_all())
        return self

    def node(self, name, command, settings, *more):
        """Only the addresses, the data folder and the number of processes are the test's own."""
        assert command[:2] == ["hookgate", "serve"]
        node = Service(self.folder / name, *command[2:], "--host", "127.0.0.1", *more, **settings)
        node.env |= {
            "HOOKGATE_DATA_DIR": str(node.data),
            "HOOKGATE_DATABASE_URL": self.postgres.url(),
            "HOOKGATE_REDIS_URL": self.redis.url,
        }
        return node


@contextlib.contextmanager
def frozen(*pids):
    """These processes and their children stand still, with their sockets open."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    asked = ["ps", "-o", "pid=", "--ppid", ",".join(map(str, pids))]
    children = list(map(int, subprocess.run(asked, capture_output=True).stdout.split()))
    try:
        _signal(children, signal.SIGSTOP)
        yield
    finally:
        _signal([*children, *pids], signal.SIGCONT)


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
