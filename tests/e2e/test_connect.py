"""From the Connect page to a guarded machine and back, over a local certificate."""

import html
import re
import subprocess
import sys
from pathlib import Path

import pytest

from approvals.connect.agents import AGENTS
from tests.support.programs import CLOCK, eventually


@pytest.mark.any_backend
def test_the_pages_command_signs_in_connects_checks_and_undoes(new_service, tmp_path):
    names = [name for name in AGENTS if name != "codex"]  # which waits to be trusted
    for name in names:
        (tmp_path / (AGENTS[name].home_folder or f".{name}")).mkdir(parents=True)
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    variables = {"HOME": str(tmp_path), "PATH": path, "GROK_EXTRA_CA_BUNDLE": "hookgate-ca.pem"}
    variables["HOOKGATE_MANAGED_ROOT"] = str(tmp_path)
    shell = {"shell": True, "cwd": tmp_path, "env": variables | CLOCK, "text": True}

    def run(command):
        done = subprocess.run(command, capture_output=True, **shell)
        return done.returncode, done.stdout + done.stderr

    with new_service("--tls-local") as service:
        account, browser = service.bootstrap(), service.http
        browser.get(account.login_url)
        (tmp_path / "hookgate-ca.pem").write_text(browser.get("/ca.pem").text)
        page = html.unescape(browser.get("/orgs/acme/connect").text)
        command, doctor, undo, _ = re.findall(r">((?:curl|python3) .*?)</pre>", page)
        status, said = run(command.replace(" --ca hookgate-ca.pem", ""))
        assert status == 1 and "is not trusted" in said

        with subprocess.Popen(command, stderr=subprocess.PIPE, **shell) as script:
            link = script.stderr.readline().split()[-1]
            form = dict(re.findall(r'name="(\w+)" value="(.*?)"', browser.get(link).text))
            browser.post("/device", data=form, headers={"Origin": service.url})
            assert script.wait(60) == 0, script.stderr.read()
        status, said = run(doctor)
        assert (status, said.count(": ok.")) == (0, len(names)), said
        eventually(lambda: len(account.listed("decisions")) == len(names))
        probes = account.listed("decisions")
        assert {row["client"] for row in probes if row["host"]} == set(names)

        assert "token is revoked" in run(undo)[1]
        assert [one.name for one in tmp_path.rglob("*") if one.is_file()] == ["hookgate-ca.pem"]
        assert sum(bool(token["revoked_at"]) for token in account.listed("tokens")) == 1
