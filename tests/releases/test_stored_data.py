"""What users stored with a release opens whole."""

import contextlib
import socket
import subprocess
import zipfile
from types import SimpleNamespace

import pytest
from django.conf import settings

from tests.releases import tour
from tests.releases.stored import FixedReceiver, read, read_json
from tests.support import hooks
from tests.support.programs import Redis, eventually, find_program
from tests.support.services import Account, Service
from tests.support.tables import assert_holds, query, tables_of

pytestmark = pytest.mark.fault
PRODUCTION = settings.BACKEND == "postgres"
SOURCES = ["embedded-backup", "postgres-backup" if PRODUCTION else "data-folder"]
#: The fields that the passing of time, or the worker, changes.
MOVING = {
    "approvals": {"state", "live", "agent_waiting", "summary", "payload", "decided_at"},
    "exceptions": {"standing"},
    "channels": {"last_sent_at", "last_error"},
    "mcp-servers": {"state", "last_error", "attempts", "failed_at", "checked_at", "next_retry_at"},
    "trail/destinations": {"seq", "failures", "error"},
}


def unpack(path, folder):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module", params=SOURCES)
def opened(request, release, tmp_path_factory):
    """Today's service on the stored data, not yet started, and the rows as they were stored."""
    source, folder = release / f"{request.param}.zip", tmp_path_factory.mktemp("opened")
    service = Service(folder, **tour.SETTINGS)
    database = service.data / "hookgate.sqlite3"
    if PRODUCTION:
        postgres = request.getfixturevalue("postgres")
        database = service.env["HOOKGATE_DATABASE_URL"] = postgres.new_database()
    original = unpack(source, folder / "original") / "database"
    if request.param == "data-folder":
        original = original.with_name("hookgate.sqlite3")
        unpack(source, service.data)
        service.command("audit", "verify", "--org", "acme")  # any command migrates
    else:
        service.command("restore", str(source))
    if request.param == "postgres-backup":
        dump, original = original, postgres.new_database()
        subprocess.run([find_program("pg_restore"), "-d", original, dump], check=True)
    backend = "postgres" if request.param == "postgres-backup" else "embedded"
    return SimpleNamespace(
        service=service,
        database=database,
        stored=tables_of(original),
        facts=read_json(release / f"{backend}.json.gz"),
    )


def account(service, tokens):
    return Account(service, "acme", login_url="", **tokens)


def fields_of(old, new, moving=()):
    """`new`, cut down to the fields that `old` has."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old[key] if key in moving else fields_of(old[key], new[key]) for key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [fields_of(*pair) for pair in zip(old, new, strict=True)]
    return new


def test_it_opens_row_for_row_and_the_service_carries_on_from_it(opened):
    service, facts = opened.service, opened.facts
    assert_holds(opened.database, opened.stored)
    assert not {id.replace("-", "") for id in facts["unshipped"]} & {
        str(row["id"]).replace("-", "") for row in opened.stored["audit_record"]
    }
    with pytest.raises(Exception, match="append-only"):
        query(opened.database, "UPDATE audit_record SET verdict = 'pass'")

    with contextlib.ExitStack() as stack:
        receiver = stack.enter_context(FixedReceiver())
        if PRODUCTION:
            service.env["HOOKGATE_REDIS_URL"] = stack.enter_context(Redis()).url
        stack.enter_context(service)
        owner, developer = (account(service, facts[who]) for who in ("owner", "developer"))

        for path, answered in facts["answers"].items():
            assert answered, path
            now = {row.get("id") or row["slug"]: row for row in owner.listed(path, limit=500)}
            for old in answered:
                new = now[old.get("id") or old["slug"]]
                assert fields_of(old, new, MOVING.get(path, ())) == old, path

        found = owner.api("secrets/lookup", "POST", json={"secret": hooks.AWS_KEY})
        (held,) = found.json()["results"]
        assert (held["summary"], held["masked"]) == ("env", False)

        # The journal ships, and goes on to the SIEM, whose address and secret were sealed.
        eventually(lambda: len(owner.listed("decisions", session="late")) == 3)
        late = {row["id"]: row["verdict"] for row in owner.listed("decisions", session="late")}
        assert [late[id] == "deny" for id in facts["unshipped"]] == [False, True, True]
        pushed = facts["unshipped"][-1].encode()
        eventually(lambda: any(pushed in body for _, _, body in receiver.received), 90)
        owner.api(f"channels/{facts['channel']}/test", "POST").raise_for_status()
        eventually(lambda: "/notices" in [path for path, _, _ in receiver.received])

        assert hooks.decision(developer.hook(hooks.bash("ls"))) == "pass"
        assert "Nobody wipes." in hooks.reason(developer.hook(hooks.bash("wipe now")))
        revoked = account(service, {"hook_token": facts["revoked_token"], "api_token": ""})
        assert hooks.decision(revoked.hook(hooks.bash("ls"))) == "deny"

        # New rules stop nothing until they are accepted.
        assert hooks.decision(developer.hook(hooks.bash(hooks.NEWLY_STOPPED))) == "pass"
        eventually(lambda: owner.api("new-rules").json()["rules"][0]["calls"] == 1)
        upgrade = owner.api("new-rules").json()
        assert upgrade["accepted"] == 1
        owner.api("new-rules", "POST", json={"version": upgrade["newest"]}).raise_for_status()
        eventually(lambda: hooks.decision(developer.hook(hooks.bash(hooks.NEWLY_STOPPED))) == "ask")

        # A new version takes its id from a sequence, which must be past the stored ones.
        (house,) = (row["id"] for row in owner.listed("policy-sets") if row["name"] == "house")
        revision = owner.api(f"policy-sets/{house}/draft").json()["revision"]
        published = owner.api(f"policy-sets/{house}/versions", "POST", json={"revision": revision})
        assert published.status_code == 201, published.text

        # Records that the release hashed can be erased, and still verify below.
        leaver = developer.api("me").json()
        erased = owner.api(f"people/{leaver['id']}/erase", "POST").json()
        assert erased["state"] == "done" and erased["records"]
        assert leaver["email"] not in owner.api("trail/export.jsonl").text

    for org in ("acme", "globex"):
        said = service.command("audit", "verify", "--org", org).stdout
        assert "The chain is whole" in said and "covers up to record" in said
    assert "Retention removed" in said


def test_its_export_verifies_and_its_policy_file_loads(release, tmp_path):
    service, export = Service(tmp_path), tmp_path / "export.jsonl"
    export.write_bytes(read(release / "export.jsonl.gz"))
    key = read_json(release / "embedded.json.gz")["public_key"]
    said = service.command("audit", "verify", "--file", str(export), "--key", key).stdout
    assert f"whole: {len(export.read_bytes().splitlines())} records" in said
    policy = ["--policy", str(release / "policy.yaml")]
    assert "Nobody wipes." in service.command("explain", "wipe all", *policy, check=False).stdout


def test_its_saved_policy_answers_while_the_database_is_away(release, tmp_path):
    facts = read_json(release / "embedded.json.gz")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = f"postgresql://hookgate@127.0.0.1:{closed.getsockname()[1]}/away"
        service = Service(tmp_path, HOOKGATE_DATABASE_URL=away)
        unpack(release / "data-folder.zip", service.data)
        with service:
            developer = account(service, facts["developer"])
            assert hooks.decision(developer.hook(hooks.bash("ls"))) == "pass"
            assert "Nobody wipes." in hooks.reason(developer.hook(hooks.bash("wipe now")))
            assert hooks.decision(developer.hook(hooks.bash(hooks.NEWLY_STOPPED))) == "pass"
