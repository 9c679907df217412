"""Replay plays whole sessions. The commands are data and are never run."""

import json
from datetime import timedelta
from urllib.parse import quote
from uuid import UUID

import msgspec
import pytest
from django.utils import timezone

from approvals.sessions.state import IDLE_SECONDS
from approvals.simulation import replay as replaying
from approvals.simulation import tasks
from audit.ingest.entries import first_id_at, new_id, to_microseconds
from audit.models import Checkpoint, Finding
from policies.replay import runs
from policies.replay.models import PlayedSession
from policies.scenarios.trail import IDLE
from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.groups import set_groups
from tests.support.hooks import AWS_KEY, PROJECT, bash, event, post, pre
from tests.support.records import store

DRAFT = """name: ours
rules:
- {id: marked, effect: deny, match: {command: make send, marks: [secret-read, analysis.injection]}}
- {id: overwrite, effect: deny, match: {writes: "*.lock", existing: true}}
- {id: flailing, effect: ask, match: {command: make again, recent: {failed: {at_least: 2, within: 60}}}}
- {id: deploy, effect: review, match: {command: make deploy}}
- {id: no-main, effect: deny, match: {command: git push, branch: main}}
"""  # noqa: E501
MARKED = ("stricter", "marked")
HOUR = timedelta(hours=1)
LATE = (timezone.now() - 36 * HOUR).isoformat()


@pytest.fixture(autouse=True)
def by_hand(monkeypatch):
    monkeypatch.setattr(runs, "queue", lambda id: None)


@pytest.fixture(params=["one turn", "many turns"])
def turns(request, monkeypatch):
    if request.param == "many turns":
        monkeypatch.setattr(replaying, "TURN_SECONDS", 0)
        monkeypatch.setattr(replaying, "BATCH", 2)


def started(owner, source=DRAFT, days=30):
    stored = publishing.save_draft(owner.organization, source, actor=None)
    return runs.start(stored, [owner.team], days, actor=owner)


def replayed(owner, records, **options):
    replay = started(owner, **options)
    while replaying.advance(replay.id):
        pass
    assert not PlayedSession.objects.exists()
    found = {one.record_id: (one.kind, one.rule) for one in replay.results.all()}
    return [found.get(record.id) for record in records]


def sent(gate, *bodies):
    """The record of the last."""
    return gate.record([gate.post(body) for body in bodies][-1])


def stored(member, ago, command, event="PreToolUse", session="s1", **content):
    at = timezone.now() - ago
    id = UUID(int=first_id_at(at).int | new_id().int % 2**80)
    content |= {"input": {"command": command}, "cwd": PROJECT}
    fields = {"id": id, "at": to_microseconds(at), "event": event, "session": session}
    payload = msgspec.Raw(msgspec.json.encode(content))
    return store(member, tool="Bash", client="claude", payload=payload, **fields)


def read_a_secret(member, ago, **fields):
    return stored(member, ago, "cat ~/.aws/credentials", "PostToolUse", **fields)


def test_marks_files_and_branches_come_from_each_calls_own_session(gate, owner, turns):
    lock = {"file_path": f"{PROJECT}/a.lock"}
    records = [
        sent(gate, bash("make send")),
        sent(gate, post("Bash", {"command": "./show"}, f"key {AWS_KEY}"), bash("make send")),
        sent(gate, bash("make send", session="other")),
        sent(gate, bash("echo x > a.lock")),
        sent(gate, post("Read", lock), bash("echo x > a.lock")),
        sent(gate, bash("git switch main"), bash("git push")),
        sent(gate, post("Bash", {"command": "git switch main"}), bash("git push")),
    ]
    wanted = [None, MARKED, None, None, ("stricter", "overwrite"), None, ("stricter", "no-main")]
    assert replayed(owner, records) == wanted


def test_the_context_the_asker_and_the_time_are_each_records_own(gate, owner, turns):
    source = f"""{DRAFT}\
- id: who
  effect: ask
  match: {{command: make ship}}
  when: '"temps" in person.groups && model == "small" && permission_mode == "plan" && team == "web"'
- {{id: late, effect: ask, match: {{command: make release}}, when: 'now < timestamp("{LATE}")'}}
"""
    set_groups(owner, ["Temps"])
    records = [stored(owner, hours * HOUR, "make release", session="") for hours in (60, 12)]
    for branch in ("main", "fix"):
        header = {"Hookgate-Context": quote(json.dumps({"branch": branch}))}
        gate.post(event("SessionStart", model="small"), headers=header)
        records.append(sent(gate, bash("git push")))
    records += [sent(gate, bash("make ship", permission_mode=one)) for one in ("plan", "default")]
    rules = [found and found[1] for found in replayed(owner, records, source=source)]
    assert rules == ["late", None, "no-main", None, "who", None]


def test_a_mark_that_only_the_draft_sets_reaches_later_calls(gate, owner, turns):
    source = """name: ours
rules:
- {id: touched, mark: billing, match: {command: make bill}}
- {id: after, effect: deny, match: {command: make send, marks: billing}}
"""
    records = [sent(gate, bash("make send")), sent(gate, bash("make bill"), bash("make send"))]
    assert replayed(owner, records, source=source) == [None, ("stricter", "after")]


def test_the_gate_forgets_a_session_when_replay_does():
    assert IDLE.total_seconds() == IDLE_SECONDS


def test_counts_go_by_the_time_of_each_record(owner, turns):
    for seconds in (500, 490):
        stored(owner, timedelta(seconds=seconds), "make", "PostToolUseFailure")
    records = [stored(owner, timedelta(seconds=ago), "make again") for ago in (480, 300)]
    assert replayed(owner, records) == [("stricter", "flailing"), None]


def test_people_who_share_a_sessions_name_share_nothing_else(owner, turns):
    other = enrol("acme", owner.team.slug, "other@example.com")
    read_a_secret(other, 3 * HOUR)
    records = [stored(owner, 2 * HOUR, "make send"), stored(other, HOUR, "make send")]
    assert replayed(owner, records) == [None, MARKED]


def test_a_session_is_played_from_its_start_and_forgotten_as_the_gate_forgets_it(owner, turns):
    read_a_secret(owner, 40 * HOUR)
    read_a_secret(owner, 39 * HOUR, session="idle")
    for hours in (34, 28):
        stored(owner, hours * HOUR, "make deploy")
    records = [
        stored(owner, 23 * HOUR, "make send"),
        stored(owner, 22 * HOUR, "make send", session="idle"),
        stored(owner, 16 * HOUR, "make send"),
        stored(owner, 7 * HOUR, "make send"),
    ]
    assert replayed(owner, records, days=1) == [MARKED, None, MARKED, None]
    replay = runs.replays_for(owner).get()
    assert (replay.done, replay.total, replay.results.count()) == (4, 4, 2)


@pytest.mark.parametrize("lack", ["too long", "no text", "expired records"])
def test_missing_steps_set_aside_only_the_calls_that_they_could_decide(
    gate, owner, monkeypatch, lack
):
    stored(owner, 2 * HOUR, "ls", "PostToolUse")
    stored(owner, HOUR, "ls", "PostToolUse")
    records = [
        sent(gate, bash(command)) for command in ("make send", "ls > a.lock", "make deploy", "ls")
    ]
    if lack == "too long":
        monkeypatch.setattr(replaying, "MOST_RECORDS", 4)
        monkeypatch.setattr(replaying, "LEAD_IN", 1)
        stored(owner, HOUR / 2, "ls")
    elif lack == "no text":
        stored(owner, HOUR / 2, "", "PostToolUse", metadata_only=True)
    else:
        at, kind = timezone.now(), Checkpoint.Kind.RECORDS
        Checkpoint.objects.create(org_id=owner.organization_id, kind=kind, seq=0, at=at)
    wanted = [("stateful", "marked"), ("stateful", "overwrite"), ("stricter", "deploy"), None]
    assert replayed(owner, records) == wanted


def test_a_branch_whose_switch_was_clipped_away_is_taken_from_the_record(gate, owner):
    known = post("Bash", {"command": "git switch main"})
    long = post("Bash", {"command": "ls"}, "name\n" * 9000)
    lost = post("Bash", {"command": f"echo {'x' * 33_000}; git switch fix"})
    records = [sent(gate, known, long, bash("git push")), sent(gate, lost, bash("git push"))]
    assert replayed(owner, records) == [("stricter", "no-main"), None]


def test_a_task_file_that_was_clipped_is_not_taken_for_the_whole(gate, owner):
    source = "name: ours\nrules:\n- {id: tool, effect: deny, match: {command: zorbctl}}\n"

    def wrote(content):
        """The first field uses up the record's room, so the trail keeps less than the gate."""
        given = {"why": "long " * 7000, "file_path": f"{PROJECT}/Makefile", "content": content}
        return post("Write", given)

    task, padding = "all:\n\tzorbctl sync\n", f"# {'padding ' * 10}\n" * 10
    records = [
        sent(gate, wrote(task + padding), bash("make all")),
        sent(gate, wrote(padding + task), bash("make all")),
        sent(gate, bash("zorbctl sync")),
    ]
    wanted = [("stricter", "tool"), ("stateful", ""), ("stricter", "tool")]
    assert replayed(owner, records, source=source) == wanted


def test_a_finding_marks_its_session_from_then_on_unless_it_was_dismissed(owner):
    records = [stored(owner, 3 * HOUR, "make send"), stored(owner, HOUR, "make send")]
    records.append(stored(owner, HOUR / 2, "make send", session="cleared"))
    for session, state in (("s1", "open"), ("cleared", "dismissed")):
        Finding.objects.create(
            org_id=owner.organization_id,
            person_id=owner.user_id,
            key=session,
            session=session,
            state=state,
            rule="analysis.injection",
            at=timezone.now() - 2 * HOUR,
            record_id=records[0].id,
        )
    assert replayed(owner, records) == [None, MARKED, None]


def test_a_new_rule_is_not_made_to_look_looser_by_the_fact_gate(gate, owner):
    draft = 'name: ours\nrules:\n- {id: code, effect: ask, match: {writes: "*.py"}}\n'
    record = sent(gate, pre("Edit", {"file_path": f"{PROJECT}/a.py"}))
    assert record.rule == "facts.first-edit"
    assert replayed(owner, [record], source=draft) == [("stricter", "code")]


def test_only_sessions_in_progress_are_kept_and_none_of_a_replay_that_has_stopped(
    owner, monkeypatch
):
    monkeypatch.setattr(replaying, "TURN_SECONDS", 0)
    for days in range(5, 0, -1):
        read_a_secret(owner, days * 24 * HOUR, session=f"day {days}")
    replay = started(owner)
    for _ in range(4):
        assert replaying.advance(replay.id)
        tasks.sweep()
        assert PlayedSession.objects.count() == 1
    runs.cancel(replay, actor=owner)
    tasks.sweep()
    assert not PlayedSession.objects.exists()
