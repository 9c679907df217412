"""Finds the outside programs that some tests need, and runs throwaway servers on loopback."""

import contextlib
import errno
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
import redis

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
#: What `tests/clocks/run` set, for a child process that must share the tests' clock. It is read
#: here because Django overwrites TZ as soon as its settings are loaded.
CLOCK = {
    name: value
    for name, value in os.environ.items()
    if "FAKETIME" in os.environ and name.startswith(("FAKETIME", "LD_PRELOAD", "PYTHONPATH", "TZ"))
}
_PORTS = range(20_000, 26_000)
_claims = []


def missing(reason):
    if os.environ.get("HOOKGATE_TEST_REQUIRE_PROGRAMS"):
        pytest.fail(reason)
    pytest.skip(reason)


def find_program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    folders = [os.environ["PATH"], "/usr/local/sbin", "/usr/sbin", "/sbin", *debian]
    path = shutil.which(name, path=os.pathsep.join(folders))
    return path or missing(f"{name} is not installed")


def on_the_real_clock():
    """The environment for Redis, which cannot start under libfaketime, and for Chromium."""
    return {name: value for name, value in os.environ.items() if name not in CLOCK}


def find_agent(relative):
    """Only a copy installed for the tests is run, never the one that a person uses."""
    folder = os.environ.get("HOOKGATE_TEST_AGENTS")
    if not folder or not (path := Path(folder) / "node_modules" / relative).exists():
        missing(f"{relative} is not under HOOKGATE_TEST_AGENTS; see docs/development.md")
    return path


def free_port():
    """A port that stays this process's, even while the server on it is down.

    The system picks none this low by itself, and other test processes see the claim: a UDP socket
    on the port's twin. The port's own number is left for Caddy's HTTP/3.
    """
    while True:
        port, claim = secrets.choice(_PORTS), socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port + len(_PORTS)))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _claims.append(claim)
            return port


def eventually(check, seconds=30):
    """The first true value of `check`. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


class Server:
    """A process that can be stopped and started again on the same port and data."""

    stop_signal = signal.SIGTERM
    identity = {}

    def __init__(self, port=None):
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="hookgate-test-"))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(
            self.command(), cwd=self.folder, env=self.environment(), **quiet, **self.identity
        )
        eventually(self.answers)

    def environment(self):
        return os.environ | CLOCK

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(30)


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        return [find_program("redis-server"), *options]

    def environment(self):
        return on_the_real_clock()

    def answers(self):
        with contextlib.suppress(redis.RedisError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


class Postgres(Server):
    stop_signal = signal.SIGINT  # does not wait for clients
    identity = NOBODY

    def url(self, name="postgres"):
        return f"postgresql://hookgate@127.0.0.1:{self.port}/{name}"

    def command(self):
        initdb = Path(find_program("initdb"))
        if not (self.folder / "data").exists():
            if NOBODY:
                shutil.chown(self.folder, NOBODY["user"])
            options = ["-U", "hookgate", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
            subprocess.run(
                [initdb, *options, "data"],
                cwd=self.folder,
                env=self.environment(),
                check=True,
                capture_output=True,
                **NOBODY,
            )
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F"]
        return [initdb.with_name("postgres"), "-D", "data", *options]

    def answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def new_database(self):
        name = f"db_{os.urandom(6).hex()}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
