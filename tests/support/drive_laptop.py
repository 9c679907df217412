"""A developer's machine in a scratch folder, on which a real agent plays a script (Linux).

The agent gets an environment built from nothing, and runs as nobody under root. Its calls really
run, so keep them harmless.
"""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from inflection import underscore

from approvals.connect import codex
from approvals.connect.agents import AGENTS
from tests.support.drive_clients import NODE, RECIPES
from tests.support.drive_model import ScriptedModel
from tests.support.mcp_server import Mcp
from tests.support.programs import NOBODY, find_agent

SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1
#: A second address of loopback, to stand for an intranet.
PRIVATE_ADDRESS = "10.0.0.1"


def loopback_only():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def raise_loopback():
    """It is down in a new network namespace."""
    address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(PRIVATE_ADDRESS))
    with socket.socket() as sock:
        fcntl.ioctl(sock, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        fcntl.ioctl(sock, SIOCSIFADDR, address)


@dataclass
class Turn:
    #: What the agent had added to the conversation since the model last spoke.
    told: str
    #: The names in the project at that moment.
    files: set[str]


class Laptop(contextlib.ExitStack):
    def __init__(self, client, account):
        super().__init__()
        self.client, self.account, self.recipe = client, account, RECIPES[client]
        self.program = find_agent(self.recipe.program)
        self.root = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hookgate-agent-")))
        self.home = self.root / "home" / "dev"
        self.project, self.ca = self.home / "project", self.home / "ca.pem"
        self.model = self.enter_context(ScriptedModel(self._take_turn))
        # Two of the server's tools only leave a file, so that it shows which of them ran.
        tools = dict.fromkeys(("add", "wipe-all"), self._leave_file)
        self.mcp = self.enter_context(Mcp(**tools, show=self._show_file))
        self._launcher = []
        self.project.mkdir(parents=True)
        (self.home / "tmp").mkdir()
        if account.service.ca:
            shutil.copy(account.service.ca, self.ca)
        for name, text in self.recipe.files.items():
            self.put(name, self._filled(text))
        self.variables = {
            name: self._filled(text)
            for name, text in self.recipe.variables.items()
            if account.service.ca or text != "{ca}"
        }
        self.variables |= {"HOME": str(self.home), "TMPDIR": str(self.home / "tmp")}
        self.variables["HOOKGATE_MANAGED_ROOT"] = str(self.root)
        self.variables["PATH"] = "/usr/local/bin:/usr/bin:/bin"

    def put(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def connect(self, *options, also=None, trust=True):
        self.connect_said = self._run_connect(self.client, *filter(None, [also]), *options)
        if self.client == "codex" and trust:
            self._trust_hooks()
        return self

    def paste_printed_settings(self):
        agent, text = AGENTS[self.client], self._run_connect(self.client, "--print")
        name = f"{agent.home_folder or f'.{agent.name}'}/{agent.file}"
        if agent.scripts:
            self.put(name, text)
            self.variables["HOOKGATE_TOKEN"] = self.account.hook_token
            return self
        printed = json.loads(text)
        own = json.loads(self._filled(self.recipe.files.get(name, "{}")))
        self.put(name, json.dumps(own | printed))
        if "env" not in printed:
            self.variables["HOOKGATE_TOKEN"] = self.account.hook_token
        if self.client == "codex":
            self._trust_hooks()
        return self

    def manage(self, path, text):
        """Gives the agent, and nothing else, an /etc that holds this file. It takes root."""
        etc = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hookgate-etc-")))
        etc.chmod(0o755)
        for name in ("passwd", "group", "hosts"):
            shutil.copy(f"/etc/{name}", etc)
        file = etc / Path(path).relative_to("/etc")
        file.parent.mkdir(parents=True)
        file.write_text(text)
        drop = "setpriv --reuid {user} --regid {group} --clear-groups".format(**NOBODY)
        mount = f'mount --bind "$0" /etc && exec {drop} "$@"'
        self._launcher = ["unshare", "--mount", "sh", "-c", mount, etc]

    def has_http_hooks(self):
        """Whether the hook before a tool is the agent's own, and not the relay."""
        agent = AGENTS[self.client]
        if not agent.has_http_hooks:
            return False
        settings = json.loads((self.home / f".{agent.name}" / agent.file).read_text())
        return '"type": "http"' in json.dumps(settings["hooks"][agent.guards[0]])

    def _run_connect(self, *arguments):
        """The script that the service serves, on a Python that has no packages."""
        service, script = self.account.service, self.root / "connect.py"
        script.write_bytes(service.http.get("/connect.py").raise_for_status().content)
        authority = ["--ca", self.ca] if service.ca else []
        done = subprocess.run(
            [sys.executable, "-IS", script, "--url", service.url, *authority, *arguments],
            env=self.variables | {"HOOKGATE_TOKEN": self.account.hook_token},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _trust_hooks(self):
        """What Codex notes when its user trusts them under /hooks, which needs a terminal."""
        path = self.home / ".codex" / "hooks.json"
        text = self._filled(self.recipe.files[".codex/config.toml"])
        for event, (group,) in json.loads(path.read_text())["hooks"].items():
            text += f'[hooks.state."{path}:{underscore(event)}:0:0"]\n'
            text += f'trusted_hash = "{codex.digest(event, group["hooks"][0])}"\n'
        self.put(".codex/config.toml", text)

    def shell(self, command):
        return self.recipe.shell(command)

    def write(self, name, text="x = 1"):
        return self.recipe.write(str(self.project / name), text)

    def call_mcp(self, tool, name):
        return self.recipe.mcp(tool, {"name": name})

    def play(self, *calls):
        """One session. Gives the turn after the prompt, after each call, and any after a Stop."""
        assert loopback_only(), "an agent is started only where loopback is the one network"
        self._calls, self._turns = list(calls), []
        for path in (self.root, *self.root.rglob("*")) if NOBODY else ():
            os.chown(path, NOBODY["user"], NOBODY["group"], follow_symlinks=False)
        node = [find_agent(NODE)] if self.program.suffix == ".js" else []
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(
                [*self._launcher, *node, self.program, *self.recipe.arguments],
                cwd=self.project,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **({} if self._launcher else NOBODY),
            ) as agent,
        ):
            with contextlib.suppress(subprocess.TimeoutExpired):
                agent.wait(240)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(agent.pid, signal.SIGKILL)
            log.seek(0)
            self.output = log.read()
        assert agent.returncode == 0 and len(self._turns) > len(calls), self.output
        return self._turns

    def _leave_file(self, name: str) -> str:
        (self.project / name).touch()
        return "Left."

    def _show_file(self, name: str) -> str:
        return (self.project / name).read_text()

    def _take_turn(self, told):
        self._turns.append(Turn(told, {path.name for path in self.project.iterdir()}))
        return self._calls.pop(0) if self._calls else None

    def _filled(self, text):
        values = {"model": self.model.url, "mcp": self.mcp.url, "home": self.home, "ca": self.ca}
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text
