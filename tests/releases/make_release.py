"""Runs a release, and keeps what it wrote and offered in tests/data/releases/COMMIT.

    python -m tests.releases.make_release COMMIT

It needs the commit in this clone, PostgreSQL, Redis and faketime.
"""

import gzip
import io
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from tests.releases import tour
from tests.releases.stored import FOLDER, ROOT, FixedReceiver, run_surface
from tests.support import dialects, hooks, services
from tests.support.programs import Postgres, Redis, eventually, find_program
from tests.support.providers import running_provider

SECRET_KEY = "made-up-key-of-a-stored-release-which-guards-nothing-0123456789"
#: The lists whose answers are kept. None of them loses an entry as time passes.
LISTS = (
    *("teams", "people", "tokens", "policy-sets", "decisions", "changes", "findings", "approvals"),
    *("exceptions", "reports", "freezes", "channels", "mcp-servers", "trail/destinations"),
)


def make(commit, scratch):
    target, checkout = FOLDER / commit, scratch / "checkout"
    target.mkdir(parents=True, exist_ok=True)
    checkout.mkdir()
    tree = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=tree, cwd=checkout, check=True)
    services.HOOKGATE[:] = [sys.executable, str(checkout / "manage.py")]
    (target / "surface.json").write_text(run_surface(checkout, scratch / "surface"))
    (target / "policy.yaml").write_text(tour.RULES)

    with FixedReceiver() as receiver, running_provider() as provider:
        service = services.Service(scratch / "embedded", **tour.SETTINGS)
        fill(service, target, "embedded", receiver, provider)
        pack(service.data, target / "data-folder.zip")
        with Postgres() as postgres, Redis() as redis:
            urls = {
                "HOOKGATE_DATABASE_URL": postgres.new_database(),
                "HOOKGATE_REDIS_URL": redis.url,
            }
            service = services.Service(scratch / "postgres", **tour.SETTINGS, **urls)
            fill(service, target, "postgres", receiver, provider)
    for path in target.iterdir():
        for private in (scratch, ROOT, Path.home(), sys.prefix, f'"{socket.gethostname()}"'):
            assert str(private).encode() not in unpacked(path), f"{path} holds {private}"


def fill(service, target, backend, receiver, provider):
    service.data.mkdir(parents=True)
    (service.data / "secret-key").write_text(SECRET_KEY)
    # Both trails begin in an earlier month, and retention has cut the start of one.
    with mock.patch.object(
        services, "HOOKGATE", [find_program("faketime"), "100 days ago", *services.HOOKGATE]
    ):
        for org in ("acme", "globex"):
            service.bootstrap(org, "web", "owner@example.com")
    with service:
        owner, developer = tour.enrol(service, "acme")
        toured = tour.Tour(owner, developer, receiver.url, provider).run()
        service.http.get(owner.login_url)
        other = service.bootstrap("globex", "web", "owner@example.com")
        other.api("trail/settings", "PATCH", json={"record_days": 60}).raise_for_status()
        service.command("audit", "expire", "--org", "globex")
        other.api("trail/settings", "PATCH", json={"legal_hold": True}).raise_for_status()
        if backend == "embedded":
            keep_interfaces(service, other, target)
            export = service.command("audit", "export", "--org", "acme").stdout
            (target / "export.jsonl.gz").write_bytes(gzip.compress(export.encode(), mtime=0))

        last = other.hook(hooks.bash("ls")).headers["Hookgate-Decision"]
        eventually(lambda: other.api(f"decisions/{last}").is_success)
        facts = {
            "public_key": service.command("audit", "key").stdout.strip(),
            "owner": {"hook_token": owner.hook_token, "api_token": owner.api_token},
            "developer": {"hook_token": developer.hook_token, "api_token": developer.api_token},
            "revoked_token": toured.revoked_token,
            "channel": toured.channel["id"],
            "answers": {path: owner.listed(path, limit=500) for path in LISTS},
        }
        (shipper,) = [pid for pid, name in service.processes().items() if "shipper" in name]
        os.kill(shipper, signal.SIGSTOP)
        facts["unshipped"] = [
            developer.hook(hooks.bash(command, session="late")).headers["Hookgate-Decision"]
            for command in ("ls", "wipe late", hooks.FORBIDDEN)
        ]
        service.command("backup", str(target / f"{backend}-backup.zip"))
        service.signal_all(signal.SIGKILL)
    (target / f"{backend}-backup.zip").chmod(0o644)
    save_json(target / f"{backend}.json.gz", facts)


def keep_interfaces(service, account, target):
    save_json(target / "openapi.json.gz", service.http.get("/api/v1/schema").json())
    script = service.http.get("/connect.py").raise_for_status().content
    (target / "connect.py.gz").write_bytes(gzip.compress(script, mtime=0))
    exchanges = []
    for command in ("ls", hooks.FORBIDDEN):
        bodies = [
            (dialects.route_of(name), dialects.shell_body(name, command))
            for name in dialects.DIALECTS
        ]
        for route, body in (*bodies, ("generic", hooks.bash(command))):
            answer = account.hook(body, route)
            if answer.status_code != 404:  # an agent that came after this release
                exchanges.append({"route": route, "body": body, "answer": answer.json()})
    save_json(target / "hooks.json.gz", exchanges)


def save_json(path, value):
    path.write_bytes(gzip.compress(json.dumps(value, indent=1).encode(), mtime=0))


def pack(folder, path):
    with closing(sqlite3.connect(folder / "hookgate.sqlite3")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # only to keep it small
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            name = str(file.relative_to(folder))
            if file.is_file() and not re.match("broker|address", name):
                archive.write(file, name)


def unpacked(path):
    data = path.read_bytes()
    if path.suffix == ".zip":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return gzip.decompress(data) if path.suffix == ".gz" else data


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(sys.argv[1], Path(folder))
