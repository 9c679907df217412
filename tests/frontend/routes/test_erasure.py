from datetime import timedelta
from uuid import uuid4

import msgspec
import pytest
from django.apps import apps
from django.db import IntegrityError, transaction
from django.utils import timezone
from redis import Redis

from approvals.analysis import pipeline
from approvals.holds import alerts, approval_requests, exceptions
from approvals.holds.models import Approval, Channel, NoticeGroup, Report, RuleException
from approvals.holds.notifications import channels
from approvals.sessions.keys import session_key
from audit.changes import record_change
from audit.erasure import records
from audit.export.formats import WholeTrail, render
from audit.findings import analyze_batch, finding_for, raise_findings
from audit.integrity import chain, retention
from audit.integrity.signing import public_key
from audit.integrity.verification import verify, verify_export
from audit.models import Erasure, Finding, Payload, Permit, Record, TrailSettings
from policies.sets import publishing
from policies.sets.effective import current_org_policy
from policies.tenants import erasure
from policies.tenants.enrolment import enrol
from policies.tenants.erased import erasures_of
from policies.tenants.membership import remove_member
from policies.tenants.models import Member, Role, User
from policies.tenants.tokens import issue_token
from tests.audit.tampering import unguarded
from tests.support.records import entry
from tests.support.worlds import PRIVATE

API = "/api/v1/orgs/acme"
ADDRESS = "developer@example.com"


@pytest.fixture(autouse=True)
def own_checkpoints(settings, tmp_path):
    settings.HOOKGATE_DATA_DIR = tmp_path


def holding(text):
    """The columns that hold it, in every table. A session's id and a tool's name stay."""
    found = set()
    for model in apps.get_models():
        for row in model._base_manager.values():
            for name, value in row.items():
                value = bytes(value) if isinstance(value, memoryview) else value
                shown = repr(value).lower().replace("\uff20", "@")
                if name not in ("session", "tool") and text in shown.replace(
                    f"session {PRIVATE}", ""
                ):
                    found.add(f"{model._meta.label}.{name}")
    return found


def erase(world, what=None, who="owner"):
    return world.api(who).post(f"{API}/{what or f'people/{world.developer.id}'}/erase")


def exported(org_id):
    return "".join(render(WholeTrail(org_id), "jsonl")).encode().splitlines()


def faults(world):
    org_id = world.owner.organization_id
    return verify(org_id).fault + verify_export(exported(org_id), [public_key()]).fault


def call_of(member, text, **more):
    payload = msgspec.Raw(msgspec.json.encode({"input": {"command": text}}))
    who = {"person_id": member.user_id, "person": member.email, "team_id": member.team_id}
    return entry(member.organization_id, summary=text, payload=payload, **who, **more)


def stored(*entries):
    chain.append(entries[0].org_id, entries)
    return [Record.objects.get(id=one.id) for one in entries]


def test_a_person_goes_from_every_table_and_the_chain_verifies(world, settings):
    settings.HOOKGATE_SENDS_EMAIL = True
    owner, org = world.owner, world.owner.organization
    source = f"name: named\nrules: [{{id: r, effect: review, reason: Why., approvers: [{ADDRESS}],"
    named = publishing.save_draft(org, source + " match: {command: ship}}]\n", actor=owner)
    publishing.publish_to(named, [world.developer.team], "", actor=owner)
    channels.add_channel("email", ADDRESS, None, actor=owner)
    issue_token(world.developer, "hook", f"{PRIVATE}-laptop", actor=world.developer)
    linked = {"slack_user": PRIVATE}
    record_change(org.id, world.developer, "slack.linked", ADDRESS, after=linked)
    (mention,) = stored(call_of(world.people["peer"], "git log --author Developer@Example.com"))
    earlier = verify(org.id).erased
    hashes = dict(Record.objects.values_list("id", "hash"))
    assert len(holding(ADDRESS)) > 8 and len(holding(PRIVATE)) > 8

    answer = erase(world)
    assert (answer.status_code, answer.data["state"]) == (200, "done")
    assert holding(ADDRESS) == holding(PRIVATE) == set()
    assert faults(world) == ""
    assert hashes.items() <= dict(Record.objects.values_list("id", "hash")).items()
    assert verify(org.id).erased - earlier == answer.data["records"] > 20
    left = Record.objects.get(id=mention.id)
    assert left.summary == f"git log --author {answer.data['pseudonym']}"
    assert left.person == "peer@example.com"
    assert not Channel.objects.filter(kind="email").exists() and not Permit.objects.exists()
    assert current_org_policy(org.id).policy_for(world.developer.team_id)
    assert Approval.objects.count() == Report.objects.count() == 2

    approval_requests.sweep()
    while analyze_batch(org.id, "again", pipeline.analyze):
        pass
    assert holding(ADDRESS) == set()
    assert erase(world).data["id"] == answer.data["id"]
    browser, names = world.browser("owner"), world.names
    for thing in ("decision", "change", "approval", "exception", "report", "finding", "replay"):
        assert world.api("owner").get(f"{API}/{thing}s/{names[thing]}").status_code == 200
        assert browser.get(f"/orgs/acme/{thing}s/{names[thing]}").status_code == 200
    assert "erasure took text" in browser.get(f"/orgs/acme/decisions/{names['decision']}").text
    for page in ("decisions", "changes", "freezes", "findings", "", "people/erasures"):
        assert browser.get(f"/orgs/acme/{page}", follow=True).status_code == 200


@pytest.mark.parametrize("id", ["id", "user_id"])
def test_someone_who_has_left_is_erased_by_either_id(world, id):
    remove_member(Member.objects.get(id=world.developer.id), actor=world.owner)
    former = world.api("owner").get(f"{API}/people/former").data["results"]
    assert [one["email"] for one in former] == [ADDRESS]
    assert erase(world, f"people/{getattr(world.developer, id)}").status_code == 200
    assert holding(ADDRESS) == set()
    assert world.api("owner").get(f"{API}/people/former").data["results"] == []
    assert erasures_of(world.owner.organization, ADDRESS).exists()


def test_another_organization_keeps_its_member_and_their_records(world):
    there = enrol("rival", "web", ADDRESS, Role.DEVELOPER)
    (call,) = stored(call_of(there, "ls", host="laptop"))
    assert erase(world, f"people/{there.id}").status_code == 404
    assert erase(world, f"people/{world.people['stranger'].user_id}").status_code == 404
    assert erase(world).status_code == 200
    call = Record.objects.get(id=call.id)
    assert (call.person, call.host, call.summary, call.erased) == (ADDRESS, "laptop", "ls", None)
    assert list(Member.objects.filter(user__email=ADDRESS)) == [there]
    assert ADDRESS.encode() not in b"".join(exported(world.owner.organization_id))


def test_late_records_are_erased_as_they_arrive_until_the_person_returns(world):
    enrol("rival", "web", ADDRESS, Role.DEVELOPER)
    waiting = [
        call_of(world.developer, "echo mine", host="laptop"),
        call_of(world.people["peer"], f"echo\n{ADDRESS}"),
    ]
    name = erase(world).data["pseudonym"]
    own, mention, later = stored(*waiting, call_of(world.developer, "from a gate that lags"))
    assert (own.person, own.host, own.summary, later.summary) == (name, "", "", "")
    assert mention.content == {"input": {"command": f"echo\n{name}"}}
    back = enrol("acme", "web", ADDRESS, Role.DEVELOPER)
    assert stored(call_of(back, "ls"))[0].summary == "ls"
    assert faults(world) == ""


def test_a_legal_hold_refuses_it_and_suspends_one_that_runs(world, monkeypatch):
    settings = TrailSettings.objects.filter(org_id=world.owner.organization_id)
    settings.update(legal_hold=True)
    for what in (None, f"decisions/{world.names['decision']}"):
        answer = erase(world, what)
        assert answer.status_code == 400 and "legal hold" in answer.text
    assert Member.objects.filter(id=world.developer.id).exists()
    settings.update(legal_hold=False)
    monkeypatch.setattr(erasure, "SECONDS", 0)
    answer = erase(world)
    assert (answer.status_code, answer.data["state"]) == (202, "running")
    (id,) = erasure.due()
    settings.update(legal_hold=True)
    assert not erasure.step(id) and Erasure.objects.get(id=id).records == 0


def test_it_goes_on_in_small_steps_and_verifies_between_them(world, monkeypatch):
    monkeypatch.setattr(erasure, "SECONDS", 0)
    monkeypatch.setattr(records, "SPAN", 20)
    monkeypatch.setattr(records, "BATCH", 7)
    id = erase(world).data["id"]
    for _ in range(3):
        assert erasure.step(id) and faults(world) == ""
    assert holding(ADDRESS)
    while erasure.step(id):
        pass
    assert world.api("owner").get(f"{API}/erasures/{id}").data["state"] == "done"
    assert holding(ADDRESS) == set() and faults(world) == ""


def test_nobody_hides_an_erasure_or_who_made_it(world):
    assert erase(world, f"people/{world.owner.id}").status_code == 400
    erase(world)
    proof = Record.objects.get(event="person.erased")
    assert erase(world, f"changes/{proof.id}").status_code == 400
    second = enrol("acme", "ops", "second@example.com", Role.OWNER)
    done = erasure.carry_out(erasure.order_for_person(world.owner.id, actor=second))
    assert done.state == "done" and holding("owner@example.com") == set()
    shown = world.api("org admin").get(f"{API}/changes/{proof.id}").data
    assert (shown["person"], shown["after"]) == ("owner@example.com", proof.content["after"])
    assert faults(world) == ""


def test_one_records_text_goes_with_what_was_made_from_it(world):
    names, org_id = world.names, world.owner.organization_id
    held = Record.objects.filter(payload__summary__startswith="deploy 0").get()
    finding = Finding.objects.get(id=names["finding"])
    exceptions.grant(RuleException.objects.get(), "", actor=world.owner)
    for id, text in ((names["decision"], "wipe 0"), (held.id, "deploy 0")):
        assert holding(text)
        assert erase(world, f"decisions/{id}").data["state"] == "done"
        assert holding(text) == set()
    erase(world, f"decisions/{finding.record_id}")
    assert holding(finding.title.lower()) == set()
    assert holding("wipe 1") and holding("deploy 1")
    left = Record.objects.get(id=names["decision"])
    assert (left.person, left.verdict, left.summary) == (ADDRESS, "deny", "")
    assert RuleException.objects.get().scope != "the whole rule"
    assert not Approval.objects.get(id=names["approval"]).is_open
    assert User.objects.filter(email=ADDRESS).exists() and verify(org_id).fault == ""


def test_the_guards_still_refuse_every_other_change(world):
    erase(world)
    id = world.names["decision"]
    record, payload = Record.objects.filter(id=id), Payload.objects.filter(record_id=id)

    def refused(change):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            change()

    refused(lambda: record.update(person="someone"))
    refused(lambda: payload.update(summary="something"))
    Permit.objects.create(record_id=id)
    refused(lambda: record.update(verdict="pass"))
    refused(lambda: record.update(erased=None))
    refused(payload.delete)
    record.update(person="someone")
    assert "no trusted marker" in verify(world.owner.organization_id).fault


def test_a_marker_neither_moves_nor_makes_good_what_was_tampered_with(world):
    org_id, id = world.owner.organization_id, world.names["decision"]
    with unguarded():
        Record.objects.filter(id=id).update(verdict="pass")
    erase(world)
    assert holding(ADDRESS) == set() and str(id) in verify(org_id).fault
    first = Record.objects.get(org_id=org_id, seq=1)
    marker = Record.objects.filter(erased__contains="signature").order_by("seq").first().erased
    with unguarded():
        Record.objects.filter(id=first.id).update(person="someone", erased=marker)
    assert str(first.id) in verify(org_id).fault


def test_retention_works_before_and_after_it(world):
    org_id, later = world.owner.organization_id, timezone.now() + timezone.timedelta(days=9)
    settings = TrailSettings.objects.filter(org_id=org_id)
    settings.update(payload_days=1)
    assert retention.expire(org_id, later)
    erase(world)
    assert holding(ADDRESS) == set() and faults(world) == ""
    settings.update(record_days=2)
    assert retention.expire(org_id, later) and faults(world) == ""


@pytest.mark.parametrize("whole_person", [True, False])
def test_a_findings_title_goes_from_the_trail_and_from_notices_that_wait(
    world, settings, whole_person
):
    settings.HOOKGATE_SENDS_EMAIL = True
    channels.add_channel("email", "soc@example.com", None, topics=["finding"], actor=world.owner)
    for title in ("Sent already", "Quoted-words", "Sent once"):
        (record,) = stored(call_of(world.developer, "ls"))
        rule = "analysis.probing" if title == "Sent once" else "analysis.privilege"
        raise_findings([finding_for(record, rule, "critical", title, about=title)])
        alerts.act(world.owner.organization_id)
        NoticeGroup.objects.update(due_at=timezone.now() + timedelta(hours=1))
    assert {"holds.NoticeGroup.notice", "audit.Payload.body"} <= holding("quoted-words")
    record_id = Finding.objects.get(title="Quoted-words").record_id
    erase(world, None if whole_person else f"decisions/{record_id}")
    assert holding("quoted-words") == set() and faults(world) == ""
    assert (
        NoticeGroup.objects.filter(key__contains=world.developer.user_id).exists() != whole_person
    )


def test_a_persons_session_state_goes_from_redis_and_nobody_elses(world, settings, redis):
    settings.HOOKGATE_REDIS_URL = redis.url
    org_id, theirs = world.owner.organization_id, world.developer.user_id
    keys = [
        session_key(org, person, "", "s1")
        for org, person in ((org_id, theirs), (org_id, world.owner.user_id), (uuid4(), theirs))
    ]
    with Redis.from_url(redis.url) as store:
        store.mset(dict.fromkeys(keys, "state"))
        assert erase(world).data["state"] == "done"
        assert [store.delete(key) for key in keys] == [0, 1, 1]
