"""After an erasure on a running service, no copy of its database holds the person."""

from tests.support import hooks
from tests.support.programs import eventually
from tests.support.services import Service
from tests.support.tables import dump_of

ADDRESS, TEXT = "dev@example.com", "my-private-words"


def test_the_address_is_in_no_dump_and_the_trail_its_export_and_a_backup_verify(
    new_service, tmp_path, request
):
    with new_service() as service:
        developer, owner = service.team_under_review()
        developer.hook(hooks.event("UserPromptSubmit", prompt=TEXT))
        developer.hook(hooks.post("Bash", {"command": f"echo {TEXT}"}, hooks.AWS_KEY))
        developer.hook(hooks.event("SessionEnd", reason="other"))
        eventually(lambda: owner.listed("findings"))
        (id,) = (one["id"] for one in owner.listed("people") if one["email"] == ADDRESS)
        database = service.env.get("HOOKGATE_DATABASE_URL") or service.data / "hookgate.sqlite3"
        assert ADDRESS.encode() in dump_of(database) and TEXT.encode() in dump_of(database)
        developer.hook(hooks.bash(f"echo {TEXT} last"))  # it may still be in the journal

        answer = owner.api(f"people/{id}/erase", "POST")
        assert (answer.status_code, answer.json()["state"]) == (200, "done")
        developer.hook(hooks.bash(f"echo {TEXT}"))  # the gate may not have heard yet
        eventually(lambda: len(owner.listed("decisions")) >= 4)
        dump = dump_of(database)
        assert ADDRESS.encode() not in dump and TEXT.encode() not in dump
        assert "Erasures changed" in service.command("audit", "verify", "--org", "acme").stdout
        export = tmp_path / "export.jsonl"
        export.write_text(service.command("audit", "export", "--org", "acme").stdout)
        key = owner.api("trail").json()["public_key"]
        service.command("audit", "verify", "--file", str(export), "--key", key)
        service.command("backup", str(tmp_path / "backup.zip"))
        assert not service.logged_an_error, service.output
    restored = Service(tmp_path / "restored")
    if isinstance(database, str):
        restored.env["HOOKGATE_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    restored.command("restore", str(tmp_path / "backup.zip"))
    assert "Erasures changed" in restored.command("audit", "verify", "--org", "acme").stdout
