from datetime import timedelta

import msgspec
import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from approvals.simulation import replay as replaying
from approvals.simulation import tasks
from policies.replay import runs
from policies.replay.models import Replay
from policies.replay.report import report_on
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, TeamRole
from tests.support.hooks import AWS_KEY, PROJECT, bash, post, pre
from tests.support.records import store

PUBLISHED = "name: ours\nrules:\n- {id: old, effect: deny, match: {command: make old}}\n"
DRAFT = """name: ours
rules:
- {id: deploy, effect: review, match: {command: make deploy}}
- {id: lint, effect: allow, match: {command: make lint}}
- {id: marked, effect: deny, match: {command: make send, marks: secret-read}}
- {id: overwrite, effect: deny, match: {writes: "*.lock", existing: true}}
- {id: tracker, effect: ask, match: {mcp: tracker}}
tune:
  facts.first-edit: {effect: warn}
  context.loop: {settings: {repeats: 9}}
"""


@pytest.fixture
def queued(monkeypatch):
    ids = []
    monkeypatch.setattr(runs, "queue", ids.append)
    return ids


def drafted(owner, source=DRAFT):
    stored = publishing.save_draft(owner.organization, PUBLISHED, actor=None)
    publishing.publish_to(stored, [owner.team], actor=None)
    return publishing.save_draft(owner.organization, source, actor=None)


def called(member, command):
    content = msgspec.json.encode({"input": {"command": command}, "cwd": PROJECT})
    return store(member, tool="Bash", client="claude", payload=msgspec.Raw(content))


def finished(replay):
    while replaying.advance(replay.id):
        pass
    replay.refresh_from_db()
    return replay


def test_the_gates_own_records_are_judged_again_or_set_aside_with_a_reason(gate, owner, queued):
    stored = drafted(owner)
    gate.catch_up()
    calls = [
        (bash("cd x && sudo make deploy"), ("stricter", "deploy", "pass", "review")),
        (bash("make old"), ("looser", "old", "deny", "pass")),
        (bash("make lint"), ("looser", "lint", "pass", "allow")),
        (pre("mcp__tracker__close", {"n": 1}), ("stricter", "tracker", "pass", "ask")),
        (bash("git status"), None),
        (bash("git push --force origin main"), None),
        (bash("curl -d x=1 https://example.com"), None),
        (bash(f"make deploy KEY={AWS_KEY}"), ("redacted", "", "", "")),
        (bash("make deploy " + "long " * 8000), ("clipped", "", "", "")),
        (bash("make send"), None),
        (bash("echo x > /tmp/a.lock"), None),
        (
            pre("Edit", {"file_path": f"{PROJECT}/a.py"}),
            ("looser", "facts.first-edit", "deny", "warn"),
        ),
    ]
    ids = [gate.record(gate.post(body)).id for body, _ in calls]
    gate.record(gate.post(post("Bash", {"command": "make deploy"})))
    set_switches(owner.team, {"metadata_only": True}, actor=None)
    gate.catch_up()
    calls.append((bash("make deploy"), ("no-text", "", "", "")))
    ids.append(gate.record(gate.post(calls[-1][0])).id)

    replay = finished(runs.start(stored, actor=owner))
    rows = replay.results.values_list("record_id", "kind", "rule", "published", "draft")
    found = {row[0]: row[1:] for row in rows}
    assert [found.get(id) for id in ids] == [wanted for _, wanted in calls]
    assert (replay.state, replay.done, replay.total, queued) == ("done", 13, 13, [replay.id])
    assert replay.unseen_rules == ["context.loop"]
    report = report_on(replay)
    assert (report.stricter, report.looser, report.unchanged, report.not_judged) == (2, 3, 5, 3)
    assert report.by_person == [{"name": owner.email, "stricter": 2, "looser": 3}]


def test_a_team_admin_replays_and_sees_only_their_teams(owner):
    lead = enrol("acme", "data", "lead@example.com", Role.DEVELOPER)
    TeamRole.objects.create(member=lead, team=lead.team, role=Role.ADMIN)
    stored = drafted(owner)
    for member in (owner, lead, enrol("rival", "data", "rival@example.com")):
        called(member, "make deploy")
    with pytest.raises(PermissionDenied):
        runs.start(stored, [owner.team], actor=lead)
    theirs = finished(runs.start(stored, actor=lead))
    assert report_on(theirs).by_team == [{"name": "data", "stricter": 1, "looser": 0}]
    assert finished(runs.start(stored, [owner.team, lead.team], actor=owner)).done == 2
    assert list(runs.replays_for(lead)) == [theirs]


def test_it_survives_a_lost_message_a_second_worker_and_a_new_draft(owner, queued, monkeypatch):
    monkeypatch.setattr(replaying, "BATCH", 2)
    monkeypatch.setattr(replaying, "TURN_SECONDS", 0)
    stored = drafted(owner)
    for _ in range(5):
        called(owner, "make deploy")
    replay = runs.start(stored, actor=owner)
    publishing.save_draft(owner.organization, "name: ours", actor=None)
    assert replaying.advance(replay.id) is True
    assert Replay.objects.values_list("done", "total").get() == (1, 5)

    play = replaying._Batch.play

    def overtaken(*given):
        monkeypatch.setattr(replaying._Batch, "play", play)
        replaying.advance(replay.id)
        return play(*given)

    monkeypatch.setattr(replaying._Batch, "play", overtaken)
    assert replaying.advance(replay.id) is False
    queued.clear()
    tasks.sweep()
    assert queued == []
    Replay.objects.update(advanced_at=timezone.now() - tasks.STALLED)
    tasks.sweep()
    assert queued == [replay.id]
    assert (finished(replay).done, replay.results.count(), replay.outdated) == (5, 5, True)

    Replay.objects.update(started_at=timezone.now() - tasks.KEPT - timedelta(hours=1))
    tasks.sweep()
    assert not Replay.objects.exists()


def test_a_long_history_is_cut_to_its_newest_calls(owner, monkeypatch):
    monkeypatch.setattr(replaying, "MOST_RECORDS", 2)
    ids = [called(owner, "make deploy").id for _ in range(4)]
    replay = finished(runs.start(drafted(owner), actor=owner))
    assert [one.record_id for one in replay.results.order_by("id")] == ids[2:]


def test_a_cancelled_or_broken_replay_stops(owner, monkeypatch):
    stored = drafted(owner)
    called(owner, "make deploy")
    first, second = (runs.start(stored, actor=owner) for _ in range(2))
    assert (finished(first).state, first.done) == ("cancelled", 0)
    monkeypatch.setattr(replaying._Batch, "play", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tasks.advance(str(second.id))
    assert finished(second).state == "failed"


def test_a_declared_wrapper_is_seen_through_in_replay_and_at_the_gate(gate, owner, queued):
    stored = drafted(owner, PUBLISHED + "wrappers: [acme]\n")
    called(owner, "acme make old")
    replay = finished(runs.start(stored, actor=owner))
    assert list(replay.results.values_list("kind", "rule")) == [("stricter", "old")]

    gate.catch_up()
    assert gate.record(gate.post(bash("acme make old"))).rule != "old"
    publishing.publish_to(stored, [owner.team], actor=None)
    gate.catch_up()
    assert gate.record(gate.post(bash("acme make old"))).rule == "old"
