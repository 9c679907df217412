import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from audit import cursors
from audit.findings import analyze_batch
from audit.rollups import folding
from audit.support import lanes
from audit.support.lanes import Lane, without_database
from tests.support.programs import eventually
from tests.support.records import store

pytestmark = pytest.mark.fault


@pytest.fixture
def go(monkeypatch):
    """Lanes use their threads, as in a worker. Steps can wait for the event that it gives."""
    monkeypatch.setattr(lanes, "_in_worker", in_worker := threading.Event())
    in_worker.set()
    yield (event := threading.Event())
    event.set()


def test_organizations_take_turns_however_often_one_is_added(go):
    lane, steps = Lane("test", threads=1), []

    def step(name):
        go.wait()
        steps.append(name)
        return steps.count(name) < 3

    for name in "a" * 50 + "b":
        lane.add(name, step, name)
    go.set()
    eventually(lambda: len(steps) == 6)
    assert "".join(steps) == "ababab"


def test_hanging_steps_leave_threads_and_connections_for_others(go, transactional_db):
    lane, hanging, done = Lane("test", threads=8, connections=1), [], threading.Event()

    def hang(_):
        connection.ensure_connection()
        with without_database():
            hanging.append(connection.connection)
            go.wait()

    for org in "abc":
        for receiver in range(20):
            lane.add(org, hang, receiver)
    lane.add("quiet", lambda _: done.set(), 0)
    assert done.wait(30)
    eventually(lambda: len(hanging) >= 4)
    assert len(hanging) < 8
    go.set()
    eventually(lambda: len(hanging) == 60)
    assert hanging == [None] * 60


def test_a_quiet_organization_goes_before_a_burst_that_was_added_first(go):
    lane, steps = Lane("test", threads=64, connections=1), []

    def step(name):
        go.wait()
        steps.append(name)
        with without_database():
            pass

    for number in range(20):
        lane.add("noisy", step, number)
    lane.add("quiet", step, "quiet")
    go.set()
    eventually(lambda: len(steps) == 21)
    assert steps.index("quiet") == 1


def test_a_step_that_crashes_is_logged_and_stops_no_other(go, caplog):
    lane = Lane("test", threads=1)
    lane.add("a", lambda _: 1 / 0, 0)
    lane.add("a", lambda _: go.set(), 0)
    assert go.wait(30)
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no row locks")
def test_a_reader_does_not_wait_for_a_cursor_that_another_holds(transactional_db, owner):
    org_id, seen = store(owner).org_id, []

    def read(org_id):
        try:
            return folding.fold(org_id), analyze_batch(org_id, folding.READER, seen.append)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as other, cursors.claimed(org_id, folding.READER):
        assert other.submit(read, org_id).result(10) == (False, False)
    assert seen == []
