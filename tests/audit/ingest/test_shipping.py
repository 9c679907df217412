import os
import threading

import msgspec
import pytest
from django.db import connection

from audit.ingest import shipper
from audit.ingest.entries import new_id
from audit.ingest.journal import Journal
from audit.ingest.shipper import Shipper
from audit.integrity import chain
from audit.integrity.verification import verify
from audit.models import Record
from tests.support.records import entry

ORG, OTHER = new_id(), new_id()
pytestmark = pytest.mark.django_db


def ship(folder):
    woken = []
    one = Shipper(folder, woken.append)
    while one.ship():
        pass
    return woken


def write_segment(folder, entries):
    journal = Journal(folder)
    for one in entries:
        journal.append(one)
    journal.close()
    return max(folder.glob("*.jsonl"))


def stored(org=ORG):
    return list(Record.objects.filter(org_id=org).order_by("seq").values_list("id", flat=True))


def whole(count):
    checked = verify(ORG)
    return (checked.records, checked.fault) == (count, "")


def test_a_live_segment_is_shipped_but_removed_only_once_finished(tmp_path):
    journal, entries = Journal(tmp_path), [entry(ORG), entry(OTHER), entry(ORG)]
    for one in entries:
        journal.append(one)
    assert ship(tmp_path) == [ORG, OTHER]
    (segment,) = tmp_path.iterdir()
    assert segment.read_text().startswith('{"format":"hookgate-journal","version":1}\n')

    journal.close()
    assert ship(tmp_path) == []  # a new shipper read it all again, and stored nothing twice
    assert (stored(), stored(OTHER)) == ([entries[0].id, entries[2].id], [entries[1].id])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("batch", [1, 300, 10_000])
def test_batches_of_any_size_lose_nothing(tmp_path, monkeypatch, batch):
    monkeypatch.setattr(shipper, "BATCH_BYTES", batch)
    entries = [entry(ORG, summary="x" * (n * 40)) for n in range(20)]
    write_segment(tmp_path, entries)
    ship(tmp_path)
    assert stored() == [one.id for one in entries]


def test_bad_lines_are_set_aside_and_stall_nothing(tmp_path):
    good = [entry(ORG), entry(ORG), entry(ORG)]
    segment = write_segment(tmp_path, [good[0], entry(ORG, duration_us=2**63), good[1]])
    with segment.open("ab") as file:
        file.write(b"\0\0\0\n" + msgspec.json.encode(good[2]) + b'\n{"id":"01')
    ship(tmp_path)
    assert stored() == [one.id for one in good]
    assert len((tmp_path / "rejected" / segment.name).read_bytes().splitlines()) == 3
    assert not segment.exists()
    assert whole(3)


def test_a_segment_of_a_newer_format_is_left_whole(tmp_path):
    segment = write_segment(tmp_path, [entry(ORG)])
    segment.write_text(segment.read_text().replace('"version":1', '"version":2'))
    ship(tmp_path)
    assert stored() == []
    assert segment.exists()


def test_a_late_record_extends_the_chain():
    early, late = entry(ORG), entry(ORG)
    chain.append(ORG, [late])
    chain.append(ORG, [early, early, late])
    assert stored() == [late.id, early.id]
    assert whole(2)


@pytest.mark.django_db(transaction=True)
def test_shippers_that_race_store_each_record_once(tmp_path, monkeypatch):
    monkeypatch.setattr(shipper, "BATCH_BYTES", 2000)
    entries = [entry(ORG) for _ in range(300)]
    for start in range(0, 300, 100):
        write_segment(tmp_path, entries[start : start + 100])

    def work():
        ship(tmp_path)
        connection.close()

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(stored()) == [one.id for one in entries]
    assert whole(300)


def test_awkward_text_is_stored_and_still_verifies(tmp_path):
    awkward = "a\0b \\N \t\r\n \\. \u2028 \U0001f600 \ufeff"
    body = msgspec.Raw(msgspec.json.encode({"input": awkward}))
    fields = {"session": awkward, "summary": awkward, "paths": (awkward, "/" + "語" * 5000)}
    write_segment(tmp_path, [entry(ORG, payload=body, **fields)])
    ship(tmp_path)
    record = Record.objects.get()
    assert record.content == {"input": awkward}
    assert record.session == record.summary == awkward.replace("\0", "␀")
    assert whole(1)


def test_a_line_nested_too_deeply_stalls_nothing(tmp_path):
    deep = msgspec.Raw(b"[" * 100_000 + b"]" * 100_000)
    write_segment(tmp_path, [entry(ORG, payload=deep), entry(ORG)])
    ship(tmp_path)
    assert whole(1)


def test_a_segment_and_its_name_are_both_synced(tmp_path, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda file: synced.add(os.fstat(file).st_ino))
    write_segment(tmp_path, [entry(ORG)])
    assert synced >= {path.stat().st_ino for path in (tmp_path, *tmp_path.iterdir())}


def test_a_busy_organization_is_left_to_the_sweep_and_a_quiet_one_is_not(tmp_path):
    write_segment(tmp_path, [entry(ORG) for _ in range(shipper.BUSY_RECORDS)] + [entry(OTHER)])
    assert ship(tmp_path) == [OTHER]
