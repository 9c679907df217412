"""Rules that come with an upgrade stop nothing until an admin accepts them."""

import pytest
from django.core.exceptions import PermissionDenied

from audit import postgres
from audit.models import Record
from policies.engine.rules import RULES_VERSION
from policies.sets import publishing
from policies.sets.effective import policy_of
from policies.teams import new_rules
from policies.teams.rules import rules_of
from policies.tenants import settings as stored_settings
from policies.tenants.enrolment import enrol
from policies.tenants.models import Organization, Role
from tests.support.hooks import NEWLY_STOPPED, bash, decision
from tests.support.records import store

API, PAGE = "/api/v1/orgs/acme/new-rules", "/orgs/acme/new-rules"


@pytest.fixture
def upgraded(owner):
    """The ids of the new rules that the standard profile has."""
    Organization.objects.update(accepted_rules=1)
    owner.organization.announce_change()
    owner.organization.refresh_from_db()
    rules = new_rules.awaiting(owner.organization)
    return [rule.id for rule in rules if "standard" in rule.profiles]


def states(member):
    return {active.id: str(active.state) for active in policy_of(member.team).rules}


def acceptances():
    return [record.content["after"] for record in Record.objects.filter(event="rules.accepted")]


def test_a_new_organization_has_nothing_to_accept(owner, api_as, client):
    shown = api_as(owner).get(API).json()
    assert (shown["accepted"], shown["rules"]) == (RULES_VERSION, [])
    assert "dry run" not in states(owner).values()
    client.force_login(owner.user)
    assert PAGE not in client.get("/orgs/acme").text


def test_a_call_is_only_recorded_until_its_rule_is_accepted(gate, owner, upgraded, api_as, client):
    api, call = api_as(owner), {"text": NEWLY_STOPPED}
    gate.catch_up()
    answer = gate.post(bash(NEWLY_STOPPED))
    record = gate.record(answer)
    assert (decision(answer), record.verdict, record.enforced) == ("pass", "ask", False)
    assert not api.post("/api/v1/orgs/acme/playground", call, format="json").json()["published"][
        "enforced"
    ]
    busiest, second, *_ = api.get(API).json()["rules"]
    assert (busiest["id"], busiest["calls"], second["calls"]) == (record.rule, 1, 0)
    assert busiest["examples"] == [{"id": str(record.id), "summary": NEWLY_STOPPED}]

    client.force_login(owner.user)
    assert PAGE in client.get("/orgs/acme").text
    assert f"/decisions/{record.id}" in client.get(PAGE).text
    done = client.post(PAGE, {"version": RULES_VERSION, f"rule:{record.rule}": "on"}, follow=True)
    assert "No rule is waiting" in done.text and PAGE not in client.get("/orgs/acme").text
    gate.catch_up()
    assert decision(gate.post(bash(NEWLY_STOPPED))) == "ask"


def test_counts_are_of_this_organizations_dry_runs(owner, upgraded, api_as, monkeypatch):
    dev, rival = enrol("acme", "ops", "d@example.com"), enrol("rival", "web", "r@example.com")
    for who in (owner, owner, dev, dev, rival):
        store(who, rule=upgraded[0], verdict="ask", enforced=False)
    store(owner, rule=upgraded[0], verdict="ask")
    first = api_as(owner).get(API).json()["rules"][0]
    assert (first["calls"], first["people"], len(first["examples"])) == (4, 2, 3)

    def too_slow(*_):
        raise postgres.TooSlow

    monkeypatch.setattr(new_rules, "_count", too_slow)
    assert {rule["calls"] for rule in api_as(owner).get(API).json()["rules"]} == {None}


def test_some_can_be_left_off_and_a_second_time_changes_nothing(owner, upgraded, api_as, client):
    other, (off, trial, on, *_) = enrol("acme", "ops", "other@example.com"), upgraded
    client.force_login(owner.user)
    client.post(PAGE, {"version": 2, f"rule:{off}": "off", f"rule:{trial}": "dry-run"})
    again = api_as(other).post(API, {"version": 2, "off": [on]}, format="json")
    assert again.json() == {"accepted": 2, "changed": False}
    assert "nothing was changed" in client.post(PAGE, {"version": 2}, follow=True).text
    for now in map(states, (owner, other)):
        assert (now[off], now[trial], now[on]) == ("disabled", "dry run", "enforcing")
    assert acceptances() == [{"version": 2, "off": [off], "dry_run": [trial]}]


def test_a_page_from_before_the_next_upgrade_accepts_only_its_version(owner, upgraded, monkeypatch):
    monkeypatch.setattr(stored_settings, "RULES_VERSION", RULES_VERSION + 1)
    assert new_rules.accept_rules(owner.organization, RULES_VERSION, actor=owner)
    assert Organization.objects.get().accepted_rules == RULES_VERSION


def test_a_bad_request_accepts_nothing(owner, upgraded, api_as, client):
    client.force_login(owner.user)
    for bad in ({"version": 99}, {}, {"version": 2, "off": ["git.*"]}):
        assert api_as(owner).post(API, bad, format="json").status_code == 400
    for bad in ({}, {"version": 2, f"rule:{upgraded[0]}": "of"}):
        assert client.post(PAGE, bad).status_code == 400
    team_admin = enrol("acme", "web", "admin@example.com", Role.ADMIN)
    with pytest.raises(PermissionDenied):
        new_rules.accept_rules(owner.organization, 2, actor=team_admin)
    assert (Organization.objects.get().accepted_rules, acceptances()) == (1, [])


def test_a_locked_rule_waits_too_and_cannot_be_left_off(owner, upgraded, api_as):
    rule = upgraded[0]
    stored = publishing.save_draft(owner.organization, 'name: all\nlock: ["*"]', actor=owner)
    publishing.publish(stored, actor=owner)
    publishing.set_baseline(stored, True, actor=owner)
    assert states(owner)[rule] == "dry run"
    because = {one.active.id: one.because for one in rules_of(owner.team)}
    assert "until an admin of the organization accepts it" in because[rule]
    api = api_as(owner)
    assert all(one["locked"] for one in api.get(API).json()["rules"])
    refused = api.post(API, {"version": 2, "off": [rule]}, format="json")
    assert "is locked" in refused.json()["detail"] and not acceptances()
    api.post(API, {"version": 2}, format="json")
    assert states(owner)[rule] == "enforcing"
