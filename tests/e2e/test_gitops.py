"""Policy from git, on a machine that has nothing but the command and a token."""

import json
import os
import subprocess

import pytest

from tests.support.hooks import bash
from tests.support.programs import CLOCK, eventually
from tests.support.services import HOOKGATE

pytestmark = pytest.mark.slow

FILE = "name: first\nrules:\n  - {id: no-deploy, effect: deny, match: {command: make deploy}}\n"


@pytest.fixture
def run(tmp_path):
    """Runs the command in an empty home folder, which must stay empty."""
    (home := tmp_path / "home").mkdir()

    def command(*arguments, token="", code=0):
        variables = {"PATH": os.environ["PATH"], "HOME": str(home), "HOOKGATE_API_TOKEN": token}
        done = subprocess.run(
            [*HOOKGATE, *map(str, arguments)],
            cwd=home,
            env=CLOCK | variables,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr
        assert list(home.iterdir()) == []
        return done.stdout + done.stderr

    return command


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "first.yaml").write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def test_plan_and_apply_from_an_empty_home(service, run, file):
    owner = service.bootstrap()

    def account(scope):
        body = {"name": scope, "team": "web", "scopes": [scope]}
        return owner.api("service-accounts", "POST", json=body).json()["token"]

    check, publish = account("policy:check"), account("policy:publish")
    for command in ("make deploy TO=private", "make deploy", "ls"):
        owner.hook(bash(command))
    eventually(lambda: len(owner.listed("decisions")) == 3)
    where = ("--url", service.url, "--org", "acme", "--team", "web")

    plan = run("policy", "plan", file, *where, token=check)
    assert "\n+name: first\n" in plan
    assert "**2 stricter**, **0 looser**, 1 unchanged" in plan
    assert "2  pass -> deny  no-deploy" in plan
    assert "private" not in plan
    assert "dev@example.com" not in plan
    assert "policy:publish scope" in run("policy", "apply", file, *where, token=check, code=3)
    assert owner.listed("policy-sets") == []

    for _ in range(2):
        assert run("policy", "apply", file, *where, token=publish) == "first@1 applies to web.\n"
    assert owner.listed("changes", event="policy.published")[0]["person"] == "policy:publish"
    explain = ("explain", "make deploy", "--cwd", "/repo", "--before", "git push -f", "--json")
    there = json.loads(run(*explain, *where, token=check))
    assert there["rule"] == "no-deploy"
    assert there == json.loads(service.command(*explain, *where[2:]).stdout)

    file.write_text(FILE.replace("deny", "block"))
    assert "`effect` cannot be `block`" in run("policy", "plan", file, *where, token=check, code=1)


def test_commands_that_need_no_database_make_none(service, run, file):
    assert "is sound" in run("policy", "test", file)
    served = service.http.get("/api/v1/policy-schema.json").json()
    assert json.loads(run("policy", "schema")) == served
    assert "holds no database" in run("policy", "apply", file, "--org", "acme", code=1)
