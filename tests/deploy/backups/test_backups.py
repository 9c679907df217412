"""Saved beside a running gate, and brought back on another machine from that one file."""

import json
import os
import zipfile

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from audit.support.encryption import seal
from deploy.backups import pg_tools, sqlite
from tests.releases.stored import RELEASES
from tests.support.hooks import FORBIDDEN, bash
from tests.support.services import Service

#: Run in the restored service, with what the test knew of the first one.
INSPECTION = """
import json, os
from django.conf import settings
from approvals.sessions.stores import LocalStore
from audit.models import Record
from audit.support.encryption import unseal
from audit.integrity.verification import verify
from tests.support import gates, hooks

with gates.GateRig(settings.HOOKGATE_DATA_DIR, LocalStore(), os.environ["TOKEN"]) as gate:
    newest = gate.record(gate.post(hooks.bash(hooks.FORBIDDEN)))
checked = verify(newest.org_id)
print(json.dumps({
    "rule": newest.rule,
    "ids": [str(one.id) for one in Record.objects.filter(kind="hook").exclude(id=newest.id)],
    "chain": [checked.fault, checked.signed == newest.seq],
    "credential": unseal(os.environ["SEALED"]),
}))
"""


@pytest.fixture
def saved(gate, settings, monkeypatch, tmp_path_factory):
    """A backup, and the ids of one record in its database and one still in its journal."""
    settings.HOOKGATE_DATA_DIR = gate.folder
    if connection.vendor == "postgresql":
        url = os.environ["HOOKGATE_DATABASE_URL"].rpartition("/")[0]
        monkeypatch.setenv("HOOKGATE_DATABASE_URL", f"{url}/{connection.settings_dict['NAME']}")
    stored = str(gate.record(gate.post(bash(FORBIDDEN))).id)
    waiting = gate.post(bash("ls")).headers["Hookgate-Decision"]
    path = tmp_path_factory.mktemp("backups") / "hookgate.zip"
    call_command("backup", str(path))
    return path, [stored, waiting]


@pytest.mark.fault
def test_a_backup_brings_back_records_tokens_and_keys(saved, gate, request, tmp_path_factory):
    path, ids = saved
    assert path.stat().st_mode & 0o077 == 0
    other = Service(tmp_path_factory.mktemp("other machine"))
    if connection.vendor == "postgresql":
        other.env["HOOKGATE_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    stale = other.data / "snapshots" / "of-another-history.json"
    stale.parent.mkdir(parents=True)
    stale.touch()
    assert "Restored" in other.command("restore", str(path)).stdout
    assert not stale.exists()
    known = {"TOKEN": gate.token, "SEALED": seal("a webhook's secret")}
    found = json.loads(other.command("shell", "--no-imports", "-c", INSPECTION, **known).stdout)
    assert sorted(found.pop("ids")) == sorted(ids)
    assert found == {
        "rule": "git.skip-hooks",
        "chain": ["", True],
        "credential": "a webhook's secret",
    }


def test_a_restore_that_would_do_harm_is_refused(saved, settings, monkeypatch):
    path, _ = saved
    keyless, cut = path.with_name("keyless.zip"), path.with_name("cut.zip")
    call_command("backup", str(keyless), "--without-keys")
    with zipfile.ZipFile(keyless) as archive:
        assert not any(settings.SECRET_KEY.encode() in archive.read(n) for n in archive.namelist())
    cut.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(CommandError, match="damaged"):
        call_command("restore", cut)
    with pytest.raises(CommandError, match="not empty"):
        call_command("restore", path)

    settings.SECRET_KEY = "another key" * 5
    with monkeypatch.context() as patch:
        patch.setattr(connection.introspection, "table_names", list)
        with pytest.raises(CommandError, match="Set HOOKGATE_SECRET_KEY"):
            call_command("restore", keyless)
        patch.setenv("HOOKGATE_SECRET_KEY", settings.SECRET_KEY)
        with pytest.raises(CommandError, match="Set HOOKGATE_SECRET_KEY"):
            call_command("restore", path)

    def fail(target):
        raise OSError(28, "No space left on device")

    whole = path.read_bytes()
    for module in (pg_tools, sqlite):
        monkeypatch.setattr(module, "dump", fail)
    with pytest.raises(CommandError, match="No space"):
        call_command("backup", str(path))
    assert path.read_bytes() == whole


def test_postgresql_does_not_go_into_an_embedded_database(tmp_path):
    done = Service(tmp_path).command("restore", RELEASES[0] / "postgres-backup.zip", check=False)
    assert done.returncode == 1
    assert "cannot be restored into an embedded database" in done.stderr
