"""`hookgate serve` as its own processes, used the way an operator and an agent use it."""

import contextlib
import json
import os
import re
import signal
import ssl
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.programs import CLOCK, eventually, free_port

#: An installed `hookgate` to run in place of the checkout's.
INSTALLED = os.environ.get("HOOKGATE_TEST_COMMAND")
MANAGE = str(Path(__file__).parents[2] / "manage.py")
HOOKGATE = [str(Path(INSTALLED).absolute())] if INSTALLED else [sys.executable, MANAGE]
#: Celery imports from the working folder, so an installed copy must not run in the checkout.
CWD = "/" if INSTALLED else None


class Service:
    def __init__(self, folder, *arguments, host=None, **variables):
        self.folder, self.arguments = folder, ("--host", host, *arguments) if host else arguments
        self.data, self.log = folder / "data", folder / "serve.log"
        self.port = free_port()
        #: What to trust, if it speaks https.
        self.ca = self.data / "tls" / "ca.pem" if "--tls-local" in arguments else None
        if "--tls-cert" in arguments:
            self.ca = Path(arguments[arguments.index("--tls-cert") + 1]).with_name("ca.pem")
        self.url = f"{'https' if self.ca else 'http'}://{host or '127.0.0.1'}:{self.port}"
        self.env = {"PATH": os.environ["PATH"], "HOOKGATE_DATA_DIR": str(self.data), **variables}
        if "PYTHONPATH" not in variables:  # or it would hide the sitecustomize that CLOCK needs
            self.env = CLOCK | self.env
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        self.signal_all(signal.SIGKILL)

    def start(self):
        self.folder.mkdir(exist_ok=True)
        command = [*HOOKGATE, "serve", "--port", str(self.port), *self.arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=CWD, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        eventually(lambda: "Its data is in" in self.output or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.output
        if self.ca:
            self.http.close()
            trust = ssl.create_default_context(cafile=self.ca)
            self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60, verify=trust)

    @property
    def output(self):
        return self.log.read_text()

    @property
    def logged_an_error(self):
        return bool(re.search(r"Traceback|\b(ERROR|CRITICAL)\b", self.output))

    def signal_all(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def processes(self):
        """The command lines of its living processes, by id."""
        listed = subprocess.check_output(["ps", "-ww", "-eo", "pid=,pgid=,stat=,args="], text=True)
        rows = [line.split(None, 3) for line in listed.splitlines()]
        return {
            int(pid): command
            for pid, group, state, command in rows
            if int(group) == self.process.pid and not state.startswith("Z")
        }

    def command(self, *arguments, check=True, **variables):
        done = subprocess.run(
            [*HOOKGATE, *arguments],
            cwd=CWD,
            env=self.env | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 or not check, done.stderr
        assert "Traceback" not in done.stderr or not check, done.stderr
        return done

    def bootstrap(self, org="acme", team="web", email="dev@example.com", *more):
        options = ["--org", org, "--team", team, "--email", email, "--json", *more]
        return Account(self, org, **json.loads(self.command("bootstrap", *options).stdout))

    def team_under_review(self):
        """A developer whose `touch` is held, and an owner who can decide."""
        owner = self.bootstrap(email="owner@example.com")
        rules = str(Path(__file__).parents[1] / "data" / "review.yaml")
        self.command("policy", "apply", rules, "--org", "acme", "--team", "web")
        return self.bootstrap("acme", "web", "dev@example.com", "--role", "developer"), owner


class Account:
    def __init__(self, service, org, hook_token, api_token, login_url):
        self.service, self.org = service, org
        self.hook_token, self.api_token, self.login_url = hook_token, api_token, login_url

    def hook(self, body, client="claude", through=None, **options):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.hook_token}"}
        http = (through or self.service).http
        return http.post(f"/v1/hooks/{client}", content=content, headers=headers, **options)

    def api(self, path, method="GET", org=None, **options):
        headers = {"Authorization": f"Bearer {self.api_token}"}
        url = f"/api/v1/orgs/{org or self.org}/{path}"
        return self.service.http.request(method, url, headers=headers, **options)

    def listed(self, path, **params):
        return self.api(path, params=params).json()["results"]

    def waiting(self):
        return eventually(lambda: self.listed("approvals", state="pending"))
