import json

import msgspec
import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, transaction

from audit import postgres, tasks
from audit.export.formats import WholeTrail, render
from audit.export.lines import lines_after
from audit.ingest.entries import new_id, to_microseconds
from audit.integrity import chain, checkpoints
from audit.integrity.signing import public_key
from audit.integrity.verification import verify, verify_export
from audit.models import Chain, Checkpoint, Payload, Record
from tests.audit.tampering import unguarded
from tests.support.records import entry

ORG = new_id()


@pytest.fixture(autouse=True)
def five(db):
    body = msgspec.Raw('{"input":{"command":"a\u2028é"}}'.encode())
    chain.append(ORG, [entry(ORG, summary="ls", paths=("/a",), payload=body) for _ in range(2)])
    tasks.tend(str(ORG))
    chain.append(ORG, [entry(ORG, payload=body) for _ in range(3)])
    checkpoints.advance(ORG)


def at(seq):
    return Record.objects.filter(org_id=ORG, seq=seq)


def swap():
    for old, new in ((3, 0), (4, 3), (0, 4)):
        at(old).update(seq=new)


def cut_tail():
    at(5).delete()
    Chain.objects.filter(org_id=ORG).update(seq=4, hash=at(4).get().hash)


def change_and_hash_again():
    at(4).update(verdict="deny")
    previous = b""
    for line in lines_after(ORG, 0, 10):
        moment, values = to_microseconds(line.at), chain.covered(line)
        previous = chain.link(previous, 1, line.seq, moment, line.payload_digest, values)
        at(line.seq).update(hash=previous)
    Chain.objects.filter(org_id=ORG).update(hash=previous)


def forge_retention():
    head = Checkpoint.objects.filter(org_id=ORG).values().get()
    Checkpoint.objects.create(**head | {"id": None, "kind": Checkpoint.Kind.RECORDS})
    Record.objects.filter(seq__lte=2).delete()


def add_a_twin():
    twin = at(5).get()
    twin.id = new_id()
    twin.save(force_insert=True)


def export():
    return "".join(render(WholeTrail(ORG), "jsonl")).encode().splitlines()


@pytest.mark.parametrize(
    ("tamper", "whole", "fault"),
    [
        (lambda: at(3).update(verdict="deny"), 2, "was changed"),
        (lambda: Payload.objects.filter(seq=3).update(body="{}"), 2, "payload of record 3"),
        (lambda: Payload.objects.filter(seq=1).update(paths=""), 0, "payload of record 1"),
        (lambda: Payload.objects.filter(seq=3).delete(), 2, "was removed"),
        (lambda: at(3).delete(), 2, "record 3 was removed"),
        (lambda: at(1).delete(), 0, "record 1 was removed"),
        (swap, 2, "reordered"),
        (cut_tail, 4, "tail was cut"),
        (lambda: (Record.objects.all().delete(), Chain.objects.all().delete()), 0, "tail was cut"),
        (change_and_hash_again, 4, "rewritten between record 3 and record 5"),
        (forge_retention, 0, "no trusted signature"),
        (lambda: Checkpoint.objects.update(hash="00"), 1, "checkpoint at record 2 was changed"),
    ],
)
def test_tampering_is_caught_stored_and_exported(tamper, whole, fault):
    assert verify(ORG).fault == ""
    with unguarded():
        tamper()
    checked = verify(ORG)
    assert (checked.records, fault in checked.fault) == (whole, True), checked.fault
    assert verify_export(export(), [public_key()]).fault


def test_every_column_is_covered():
    other = {"at": at(1).get().at, "enforced": False, "policy_versions": ["x"], "secrets": [{}]}
    samples = {"UUIDField": new_id(), "BinaryField": b"x", "TextField": "x"}
    for field in Record._meta.fields:
        value = other.get(field.name, samples.get(field.get_internal_type(), 9))
        with transaction.atomic():
            with unguarded():
                at(3).update(**{field.name: value})
            assert verify(ORG).records == 2, field.name
            transaction.set_rollback(True)


def test_a_second_record_in_one_place_is_caught():
    add_a_twin()
    assert "record 5" in verify(ORG).fault


def test_a_cut_stays_visible_as_the_chain_grows_until_it_is_accepted():
    with unguarded():
        cut_tail()
    chain.append(ORG, [entry(ORG), entry(ORG)])
    tasks.tend(str(ORG))
    assert "rewritten" in verify(ORG).fault
    checkpoints.restart(ORG)
    assert verify(ORG).fault == ""
    assert at(7).get().content["before"]["seq"] == 5


def test_a_checkpoint_kept_elsewhere_outlives_the_data_folder(settings, tmp_path):
    kept = checkpoints.anchor(ORG)
    with unguarded():
        cut_tail()
    settings.HOOKGATE_DATA_DIR = tmp_path
    assert verify(ORG).fault == ""
    assert "tail was cut" in verify(ORG, kept=[kept]).fault


def test_a_new_secret_key_keeps_old_signatures_trusted(settings):
    settings.SECRET_KEY = "another " * 8
    assert (verify(ORG).signed, verify(ORG).fault) == (5, "")


@pytest.mark.parametrize("table", ["audit_record", "audit_payload", "audit_checkpoint"])
def test_the_database_refuses_changes(table):
    statements = [f"UPDATE {table} SET seq = 9", f"DELETE FROM {table}"]
    if postgres.in_use():
        statements += [f"TRUNCATE {name}" for name in (table, *postgres.partitions(table))]
    for statement in statements:
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            connection.cursor().execute(statement)


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (lambda lines: lines[:2], "tail was cut"),
        (lambda lines: lines[1:], "record 1 was removed"),
        (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "reordered"),
        (lambda lines: [one.replace(b'"pass"', b'"deny"') for one in lines], "was changed"),
        (lambda lines: [one.replace(b"command", b"comment") for one in lines], "payload"),
        (lambda lines: [*lines[:4], lines[4][:50]], "line 5 is not a record"),
        (lambda lines: [], "tail was cut"),
    ],
)
def test_an_edited_export_is_caught(edit, fault):
    assert fault in verify_export(edit(export()), [public_key()]).fault


def test_an_export_verifies_with_only_the_public_key(
    settings, tmp_path, capsys, django_assert_num_queries
):
    file, key = tmp_path / "trail.jsonl", public_key()
    file.write_bytes(b"\n".join(export()))
    assert [json.loads(line)["seq"] for line in file.read_text().splitlines()] == [1, 2, 3, 4, 5]
    settings.SECRET_KEY = "an auditor's own " * 3
    with django_assert_num_queries(0):
        call_command("audit", "verify", "--file", str(file), "--key", key)
    assert "whole: 5 records" in capsys.readouterr().out
    with pytest.raises(CommandError, match="not signed with this key"):
        call_command("audit", "verify", "--file", str(file), "--key", public_key())
