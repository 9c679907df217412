"""An empty home folder, in which the served connect script and the relay that it writes are run."""

import json
import os
import subprocess
import sys

from tests.support import hooks


class Laptop:
    def __init__(self, service, folder):
        self.url, self.script, self.home = service.url, folder / "connect.py", folder / "home"
        self.script.write_bytes(service.http.get("/connect.py").content)
        self.home.mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.env["HOOKGATE_MANAGED_ROOT"] = str(folder / "root")

    def run(self, *arguments, given="", **variables):
        command = [sys.executable, "-IS", self.script, *arguments, "--url", self.url]
        return self._run(command, given, variables)

    def _run(self, command, given, variables):
        env = self.env | variables
        return subprocess.run(
            command, input=given, env=env, cwd=self.home, capture_output=True, encoding="utf-8"
        )

    def token(self, agent="codex"):
        return (self.home / ".hookgate" / agent / "token").read_text().strip()

    def holds(self, data):
        return any(data in path.read_bytes() for path in self.home.rglob("*") if path.is_file())

    def allowed(self, command="ls"):
        """Whether Codex's installed hook lets the command through. The command is not run."""
        settings = json.loads((self.home / ".codex" / "hooks.json").read_text())
        hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        done = self._run(["sh", "-c", hook], json.dumps(hooks.bash(command)), {})
        return done.returncode != 2 and '"deny"' not in done.stdout
