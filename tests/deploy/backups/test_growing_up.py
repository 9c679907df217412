"""An embedded backup goes into PostgreSQL whole or not at all, and a pooler comes to no harm."""

import json
import zipfile
from types import SimpleNamespace

import pytest
from django.conf import settings

from tests.releases.stored import RELEASES
from tests.support.poolers import PgBouncer
from tests.support.services import Service
from tests.support.tables import assert_holds, connect, query, tables_of

pytestmark = [
    pytest.mark.fault,
    pytest.mark.slow,
    pytest.mark.skipif(settings.BACKEND != "postgres", reason="it needs PostgreSQL"),
]
#: Rows that only a browser's sign-in makes, in allauth's tables and a many-to-many one.
SIGN_INS = """
from allauth.account.models import EmailAddress
from allauth.mfa.totp.internal.auth import TOTP
from django.contrib.auth.models import Group, Permission
from django.core.cache import cache
from policies.tenants.models import User

user = User.objects.get(email="owner@example.com")
EmailAddress.objects.get_or_create(user=user, email=user.email, primary=True)
cache.set("attempts", 3)
TOTP.activate(user, "A" * 32)
Group.objects.create(name="group").permissions.set(Permission.objects.all()[:3])
"""


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Of today's embedded service, with some of everything in it."""
    pilot = Service(tmp_path_factory.mktemp("pilot"))
    pilot.command("restore", str(RELEASES[0] / "embedded-backup.zip"))
    pilot.command("shell", "--no-imports", "-c", SIGN_INS)
    pilot.command("backup", str(path := pilot.folder / "pilot.zip"))
    return path


@pytest.fixture
def target(postgres, tmp_path):
    url = postgres.new_database()
    service = Service(tmp_path, HOOKGATE_DATABASE_URL=url)

    def refusal(path, **variables):
        done = service.command("restore", str(path), check=False, **variables)
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
        assert not query(url, "SELECT * FROM pg_tables WHERE schemaname = 'public'")
        return done.stderr

    return SimpleNamespace(url=url, data=service.data, command=service.command, refusal=refusal)


def unpack_database(backup, path):
    with zipfile.ZipFile(backup) as archive:
        path.write_bytes(archive.read("database"))
    return path


def altered(backup, folder, *statements):
    """A copy of the backup, after SQL statements, each with its parameters, on its database."""
    database = unpack_database(backup, folder / "altered.sqlite3")
    for statement in statements:
        query(database, *statement)
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(folder / "altered.zip", "w") as new:
        for name in old.namelist():
            new.writestr(name, database.read_bytes() if name == "database" else old.read(name))
    return folder / "altered.zip"


def test_every_row_arrives_through_a_pooler_and_in_any_time_zone(
    backup, target, postgres, tmp_path
):
    name = target.url.rpartition("/")[2]
    query(target.url, f"ALTER DATABASE {name} SET timezone = 'Asia/Kathmandu'")
    with PgBouncer(postgres) as pooler:
        target.command("restore", str(backup), HOOKGATE_DATABASE_URL=pooler.url(name))
    source = unpack_database(backup, tmp_path / "source.sqlite3")
    stored = tables_of(source)
    assert stored["mfa_authenticator"] and stored["auth_group_permissions"]
    assert stored["cache"] and stored["django_session"] and stored["replay_replay_teams"]
    assert_holds(target.url, stored)

    counters = query(source, "SELECT name, seq FROM sqlite_sequence WHERE seq > 0")
    for table, last in counters:
        if table != "django_migrations":
            following = "SELECT nextval(pg_get_serial_sequence(%s, 'id'))"
            assert query(target.url, following, table) == [(last + 1,)], table
    for table in ("audit_record", "audit_payload"):
        homes = query(target.url, f"SELECT DISTINCT tableoid::regclass::text FROM {table}")
        assert len(homes) >= 2 and (f"{table}_default",) not in homes
        for statement in (f"DELETE FROM {min(homes)[0]}", f"TRUNCATE {min(homes)[0]}"):
            with pytest.raises(Exception, match="append-only"):
                query(target.url, statement)


def test_text_that_postgresql_refuses_is_fitted_and_each_change_is_told(backup, target, tmp_path):
    details = {"a\0": ["\ud800", "\\u0000", "🔒"]}
    odd = altered(
        backup,
        tmp_path,
        ("UPDATE holds_freeze SET reason = ? WHERE scope = 'person'", "a\0b"),
        ("UPDATE mcp_mcpserver SET name = ?", "é" * 101),
        ("UPDATE audit_finding SET details = ?", json.dumps({"fine": ["\\u0000", "🔒"]})),
        ("UPDATE mfa_authenticator SET data = ?", json.dumps(details)),
    )
    said = target.command("restore", str(odd)).stdout.splitlines()
    assert sorted(line.split()[1] for line in said if line.startswith("Changed")) == [
        *("holds_freeze.reason", "mcp_mcpserver.name", "mfa_authenticator.data")
    ]
    assert ("a␀b",) in query(target.url, "SELECT reason FROM holds_freeze")
    assert query(target.url, "SELECT name FROM mcp_mcpserver") == [("é" * 99 + "…",)]
    fitted = {"a␀": ["\ufffd", "\\u0000", "🔒"]}
    assert query(target.url, "SELECT data FROM mfa_authenticator") == [(fitted,)]


def test_a_failure_halfway_leaves_what_a_second_try_accepts(backup, target, tmp_path):
    unfit = [("DROP TRIGGER audit_payload_update",), ("UPDATE audit_payload SET hosts = ?", "\0")]
    assert "refuses a row of audit_payload" in target.refusal(altered(backup, tmp_path, *unfit))
    key = (target.data / "secret-key").read_text()
    orphans = ("DELETE FROM tenants_user",)
    assert "foreign key" in target.refusal(altered(backup, tmp_path, orphans))
    assert [path.name for path in target.data.rglob("*") if path.is_file()] == ["secret-key"]
    (left_by_a_kill := target.data / ".unpacked-backup-1").mkdir()
    target.command("restore", str(backup))
    assert not left_by_a_kill.exists()
    assert (target.data / "secret-key").read_text() != key
    assert "whole" in target.command("audit", "verify", "--org", "acme").stdout


def test_a_backup_by_a_newer_hookgate_is_refused(backup, target, tmp_path):
    later = "INSERT INTO django_migrations (app, name, applied) VALUES ('audit', '9999_later', '')"
    assert "audit.9999_later. Upgrade" in target.refusal(altered(backup, tmp_path, (later,)))

    other = Service(tmp_path / "other", HOOKGATE_DATABASE_URL=target.url)
    other.command("restore", str(RELEASES[0] / "postgres-backup.zip"))
    query(target.url, later.replace("''", "now()"))
    other.command("backup", str(newer := tmp_path / "newer.zip"))
    query(target.url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert "audit.9999_later. Upgrade" in target.refusal(newer)


def test_the_pilots_own_folder_can_be_used_once_nothing_would_be_left_behind(target):
    backup, pilot = RELEASES[0] / "embedded-backup.zip", target.data / "hookgate.sqlite3"
    with zipfile.ZipFile(RELEASES[0] / "data-folder.zip") as archive:
        archive.extractall(target.data)
    with connect(pilot) as running:
        running.execute("SELECT * FROM audit_chain").fetchall()
        assert "Stop the embedded service" in target.refusal(backup)
    query(pilot, "UPDATE audit_chain SET seq = seq + 1")
    assert "2 records that the backup lacks" in target.refusal(backup)
    query(pilot, "UPDATE audit_chain SET seq = seq - 1")
    key = (target.data / "secret-key").read_text()
    (target.data / "secret-key").write_text("the key of another pilot" * 3)
    assert "would replace" in target.refusal(backup)
    (target.data / "secret-key").write_text(key)

    before = tables_of(pilot)
    assert list(target.data.glob("snapshots/*"))
    assert "Remove it once" in target.command("restore", str(backup)).stdout
    assert not list(target.data.glob("snapshots/*"))
    assert tables_of(pilot) == before
    assert "whole" in target.command("audit", "verify", "--org", "acme").stdout


class SessionPool(PgBouncer):
    def command(self):
        command, config = super().command(), self.folder / "pgbouncer.ini"
        config.write_text(config.read_text().replace("= transaction", "= session"))
        return command


def test_pg_dump_and_pg_restore_are_kept_out_of_a_transaction_pool(target, postgres, tmp_path):
    name, saved = target.url.rpartition("/")[2], tmp_path / "saved.zip"
    backup = RELEASES[0] / "postgres-backup.zip"
    with PgBouncer(postgres, pool_size=1) as pooler, SessionPool(postgres) as sessions:
        pooled, apart = ({"HOOKGATE_DATABASE_URL": one.url(name)} for one in (pooler, sessions))
        assert "PostgreSQL's own address" in target.refusal(backup, **pooled)
        target.command("restore", str(backup), **apart)
        refused = target.command("backup", str(saved), check=False, **pooled)
        assert query(pooler.url(name), "SELECT count(*) FROM tenants_organization") == [(2,)]
        assert "PostgreSQL's own address" in refused.stderr and not saved.exists()
        assert "Saved" in target.command("backup", str(saved), **apart).stdout
