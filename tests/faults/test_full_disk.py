"""One gate on a small disk."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import services
from tests.support.hooks import FORBIDDEN, bash, decision, reason
from tests.support.programs import eventually, missing
from tests.support.scrapes import METRICS_TOKEN, SCRAPER, Scrape
from tests.support.services import Service

FULL = bool(os.environ.get("HOOKGATE_TEST_FAULTS"))

pytestmark = pytest.mark.any_backend


@pytest.fixture
def on_a_small_disk(tmp_path, monkeypatch, program):
    """Gives a service whose data folder is 16 MB, in a mount namespace of its own."""
    data, user = tmp_path / "data", [] if os.geteuid() == 0 else ["--map-root-user"]
    data.mkdir()
    script = 'mount -t tmpfs -o size=16m small "$0" && echo mounted && read -r _'
    command = [program("unshare"), "--mount", *user, "sh", "-c", script, data]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            missing("a small disk cannot be mounted here")
        inside = ["nsenter", f"--target={holder.pid}", "--mount"]
        inside += ["--user", "--preserve-credentials"] if user else []
        monkeypatch.setattr(services, "HOOKGATE", [*inside, *services.HOOKGATE])
        with Service(tmp_path, HOOKGATE_METRICS_TOKEN=METRICS_TOKEN) as service:
            yield service, Path(f"/proc/{holder.pid}/root{data}")


def test_a_full_disk_follows_on_error_is_loud_and_heals(on_a_small_disk):
    service, disk = on_a_small_disk
    lax, strict = service.bootstrap(), service.bootstrap(team="bank", email="b@example.com")
    strict.api("teams/bank", "PATCH", json={"on_error": "deny"}).raise_for_status()
    answers = []

    def ask(account, command="ls"):
        answers.append(account.hook(bash(command)))
        return answers[-1]

    def fill():
        with pytest.raises(OSError, match="No space"), (disk / "filler").open("ab", 0) as file:
            while True:
                file.write(bytes(1 << 16))

    def answers_from_a_full_disk():
        def unrecorded(account, command="ls"):
            fill()  # again, as the shipper may have freed a segment
            return "Hookgate-Decision" not in ask(account, command).headers

        eventually(lambda: unrecorded(lax))
        assert decision(answers[-1]) == "pass"
        eventually(lambda: unrecorded(lax, FORBIDDEN))
        assert "git.skip-hooks" in reason(answers[-1])
        eventually(lambda: unrecorded(strict))
        assert "gate.error" in reason(answers[-1])
        assert "No space left" in service.output
        found = Scrape(service.http.get("/metrics", headers=SCRAPER))
        assert found("faults_total", kind="journal") >= 3
        eventually(lambda: unrecorded(lax) and service.http.get("/readyz").status_code == 503)

    eventually(lambda: any('"on_error":"deny"' in p.read_text() for p in disk.glob("snap*/*.json")))
    answers_from_a_full_disk()
    if FULL:
        service.process.terminate()
        service.process.wait(60)
        fill()
        service.start()
        answers_from_a_full_disk()

    (disk / "filler").unlink()
    assert decision(ask(strict)) == "pass"
    recorded = {one.headers.get("Hookgate-Decision") for one in answers} - {None}
    eventually(lambda: lax.api(f"decisions/{answers[-1].headers['Hookgate-Decision']}").is_success)
    export = service.command("audit", "export", "--org", "acme").stdout  # fails on a broken chain
    assert recorded <= {json.loads(line)["id"] for line in export.splitlines()}
