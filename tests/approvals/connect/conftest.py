"""The script on a scratch machine, against a stand-in on loopback. No database is involved."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import pytest

from approvals.connect import addresses, bundle, cli, merge
from approvals.connect.agents import AGENTS
from approvals.connect.hook_scripts import hooks_at

TOKEN = "hgh_" + "t" * 43


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply(401, '{"error": "authentication_failed", "detail": "Revoked."}')
        standing = {"person": "dev", "org": "acme", "team": "web", "hold_seconds": 120}
        standing["script_version"] = self.server.script_version
        return self.reply(200, json.dumps(standing | {"on_error": self.server.on_error}))

    def do_DELETE(self):
        self.server.revoked.append(self.headers["Authorization"].split()[-1])
        self.reply(204, "")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers, body))
        self.server.during_request()
        self.reply(*self.server.answer)

    def reply(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", len(text.encode()))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Machine:
    token = TOKEN

    def __init__(self, home, server):
        self.home, self.server = home, server
        self.url = f"http://127.0.0.1:{server.server_port}"

    def connect(self, *arguments):
        cli.main([*arguments, "--url", self.url])

    def put(self, agent, data):
        path = AGENTS[agent].settings_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def hook(self, agent, event=None, settings=None):
        """By default the installed one, before a tool."""
        agent = AGENTS[agent]
        settings = settings or hooks_at(agent, agent.settings_path).settings
        (hook,) = merge.our_hooks(agent, settings)[event or agent.guards[0]]
        return hook

    def fire(self, hook, body=b"{}", **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), **variables}
        command = hook.get("command") or hook["bash"]
        return subprocess.run(command, shell=True, input=body, capture_output=True, env=environment)

    def files(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    home = tmp_path / "it's my home"
    home.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setattr(addresses, "_addresses_of", lambda name: [])
    variables = {"HOME": str(home), "PATH": "/usr/bin:/bin", "HOOKGATE_TOKEN": TOKEN}
    variables["HOOKGATE_MANAGED_ROOT"] = str(tmp_path / "root")
    with (
        mock.patch.dict(os.environ, variables, clear=True),
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        server.on_error, server.received, server.during_request = "pass", [], lambda: None
        server.revoked, server.script_version = [], bundle.version()
        server.answer = 200, '{"reason":"gate.doctor é"}'
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield Machine(home, server)
        server.shutdown()
