import json
from datetime import timedelta

import pytest

from approvals.holds import freezes, tasks
from approvals.holds.models import Channel, Freeze, NoticeGroup
from approvals.holds.notifications import groups
from approvals.holds.notifications.channels import add_channel
from audit import clock
from audit.findings import finding_for, raise_findings
from audit.models import Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import Team
from policies.tenants.trail import set_trail
from tests.support.hooks import bash
from tests.support.receivers import Receiver
from tests.support.records import store

CHANNELS = "/api/v1/orgs/acme/channels"


@pytest.fixture
def receiver(settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1/32"
    with Receiver() as running:
        yield running


@pytest.fixture
def listen(owner, receiver):
    def listen(name, team=None, **chosen):
        return add_channel("webhook", f"{receiver.url}/{name}", team, actor=owner, **chosen)[0]

    return listen


def heard(receiver):
    """What each channel has been sent since the last look."""
    tasks.notify()
    found = {}
    while receiver.received:
        path, _, body = receiver.received.pop(0)
        found.setdefault(path[1:], []).append(json.loads(body))
    return found


def find(member, severity="high", rule="analysis.secret", session="s1", about=""):
    record = store(member, session=session)
    raise_findings([finding_for(record, rule, severity, "A leak <!here>", about=about)])


def test_a_channel_hears_only_of_its_topics_severities_rules_and_team(gate, dev, listen, receiver):
    listen("as-before")
    listen("all", topics=["finding", "approval"])
    listen("grave", topics=["finding"], min_severity="high")
    listen("rules", topics=["finding", "approval"], rules=[" Analysis.inj* ", "", "pair"])
    listen("other", enrol("acme", "data", "data@example.com").team, topics=["finding"])
    stranger = enrol("globex", "web", "them@example.com")
    add_channel("webhook", f"{receiver.url}/them", topics=["finding"], actor=stranger)
    find(dev, "medium", "analysis.injection")
    find(dev, "high")
    gate.post(bash("deploy"))
    sent = heard(receiver)
    assert {name: sorted(one["data"]["rule"] for one in sent[name]) for name in sent} == {
        "as-before": ["deploys"],
        "all": ["analysis.injection", "analysis.secret", "deploys"],
        "grave": ["analysis.secret"],
        "rules": ["analysis.injection"],
    }
    (notice,) = sent["grave"]
    assert (notice["type"], notice["data"]["severity"]) == ("finding.raised", "high")
    assert notice["link"].endswith(f"/orgs/acme/findings/{notice['id']}")
    assert "<!here>" not in str(notice["facts"])
    assert heard(receiver) == {}


def test_repeats_are_counted_and_hide_nothing_new(owner, dev, listen, receiver, monkeypatch):
    monkeypatch.setattr(groups, "PAUSES", (timedelta(hours=1),))
    listen("a", topics=["finding"])

    def counts():
        return [one["data"]["count"] for one in heard(receiver).get("a", [])]

    find(dev)
    assert counts() == ["1"]
    for number in range(30):
        find(dev, session=f"loop-{number}")
    assert counts() == []
    find(dev, "critical"), find(dev, rule="analysis.injection"), find(owner)
    assert counts() == ["1", "1", "1"]
    NoticeGroup.objects.update(due_at=clock.now())
    assert counts() == ["30"]
    assert counts() == []
    NoticeGroup.objects.update(due_at=clock.now() - groups.FORGOTTEN_AFTER)
    groups.forget()
    assert not NoticeGroup.objects.exists()


def test_freezes_reach_the_teams_that_they_stop(owner, dev, listen, receiver):
    listen("as-before")
    listen("all", topics=["freeze"], min_severity="critical", rules=["pair"])
    listen("data", enrol("acme", "data", "data@example.com").team, topics=["freeze"])
    freezes.lift(freezes.freeze("person", dev.email, "Why", actor=owner), actor=owner)
    freezes.freeze("organization", "", "Why", actor=owner)
    sent = heard(receiver)
    assert {name: [one["type"] for one in sent[name]] for name in sent} == {
        "all": ["freeze.set", "freeze.lifted", "freeze.set"],
        "data": ["freeze.set"],
    }


@pytest.mark.parametrize(
    ("chosen", "dry_run", "severity"),
    [(False, False, "critical"), (True, True, "critical"), (True, False, "high")],
)
def test_when_a_finding_freezes_nothing(owner, dev, chosen, dry_run, severity):
    set_trail(owner.organization, {"freeze_on_critical": chosen}, actor=owner)
    Team.objects.update(dry_run=dry_run)
    find(dev, severity)
    tasks.notify()
    assert not Freeze.objects.exists()


def test_a_critical_finding_freezes_its_session_once(owner, dev, listen, receiver, api_as):
    listen("a", topics=["freeze"])
    api = api_as(owner)
    api.patch("/api/v1/orgs/acme/trail/settings", {"freeze_on_critical": True}, format="json")
    find(dev, "high")
    assert heard(receiver) == {}
    find(dev, "critical"), find(dev, "critical", about="another"), find(dev, "critical", session="")
    assert [one["data"]["by"] for one in heard(receiver)["a"]] == ["Hookgate"]
    (shown,) = api.get("/api/v1/orgs/acme/freezes").json()["results"]
    assert (shown["session"], shown["person"], shown["author"]) == ("s1", dev.email, "Hookgate")
    assert Record.objects.get(event="freeze.set").person == "Hookgate"
    freezes.lift(Freeze.objects.get(), actor=owner)
    find(dev, "critical")
    tasks.notify()
    assert not Freeze.objects.filter(lifted_at=None).exists()


def test_topics_through_the_api(owner, api_as, receiver):
    api, new = api_as(owner), {"kind": "webhook", "target": receiver.url}
    made = api.post(CHANNELS, new, format="json").json()
    assert made["topics"] == ["approval", "exception", "report"]
    for bad in (
        {"topics": []},
        {"topics": ["findings"]},
        {"topics": "finding"},
        {"min_severity": "severe"},
        {"rules": ["a, b"]},
    ):
        assert api.post(CHANNELS, new | bad, format="json").status_code == 400, bad
        assert api.patch(f"{CHANNELS}/{made['id']}", bad, format="json").status_code == 400, bad
    change = {"topics": ["finding", "health"], "min_severity": "high", "rules": ["analysis.*"]}
    assert (
        change.items()
        <= api.patch(f"{CHANNELS}/{made['id']}", change, format="json").json().items()
    )
    assert Record.objects.get(event="channel.updated").content["after"] == change
    assert change.items() <= api.post(CHANNELS, new | change, format="json").json().items()


def test_topics_on_the_pages(owner, client, receiver):
    client.force_login(owner.user)
    new = {"kind": "slack", "target": receiver.url, "min_severity": "high"}
    assert "at least one topic" in client.post("/orgs/acme/channels", new).text
    client.post("/orgs/acme/channels", new | {"finding": "on", "rules": "a.b\r\n\r\nC.*\r\n"})
    channel = Channel.objects.get()
    assert (channel.topics, channel.rules) == (["finding"], ["a.b", "c.*"])
    unticked = {"initial-finding": "True", "health": "on"}
    client.post(f"/orgs/acme/channels/{channel.id}/topics", unticked)
    channel.refresh_from_db()
    assert (channel.topics, channel.min_severity) == (["health"], "high")
