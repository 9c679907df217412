"""Every way of adding something is held to its quota, and says so."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.db import connection

from approvals.fleet import devices
from approvals.holds import exceptions, freezes
from approvals.holds.notifications import channels
from approvals.mcp import servers
from policies.sets import drafts, publishing
from policies.teams import changes
from policies.tenants import destinations, quotas
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token, revoke_token

pytestmark = pytest.mark.fault
URL = "https://receiver.example.com/hook"


@pytest.fixture(autouse=True)
def any_address(monkeypatch):
    for module in (channels, destinations, servers):
        monkeypatch.setattr(module, "check_url", lambda url: None)
    monkeypatch.setattr(servers, "queue_reconnect", lambda server_id: None)


@pytest.fixture
def limit(monkeypatch):
    return lambda quota, most: monkeypatch.setattr(quota, "most", most)


def publish(owner, name, rules=1):
    rows = ",".join(f"{{id: r{n}, effect: deny, match: {{command: x}}}}" for n in range(rules))
    stored = publishing.save_draft(owner.organization, f"name: {name}\nrules: [{rows}]", actor=None)
    publishing.publish(stored, actor=None)
    return stored


def colleague(owner, n):
    return enrol(owner.organization.slug, "web", f"dev{n}@example.com")


def add_exception(owner, n):
    asked = exceptions.ask_for_exception("git.skip-hooks", "Why.", actor=colleague(owner, n))
    exceptions.grant(asked, actor=owner)


def add_assignment(owner, n):
    publishing.assign(publish(owner, "one"), owner.team, workspace_glob=f"w{n}", actor=owner)


def add_channel(owner, n):
    channels.add_channel("webhook", URL, actor=owner)


def add_team(owner, n):
    changes.create_team(owner.organization, f"t{n}", actor=owner)


#: The quota, and how its nth thing is added.
WAYS = [
    ("TEAMS", add_team),
    ("TEAMS", lambda me, n: enrol(me.organization.slug, f"t{n}", "new@example.com")),
    ("TOKENS", lambda me, n: issue_token(colleague(me, n), "api", "t", actor=None)),
    ("TOKENS", lambda me, n: issue_token(me, "hook", "t", service_team=me.team, actor=me)),
    ("PERSONAL_TOKENS", lambda me, n: issue_token(me, "hook", "t", actor=me)),
    ("SETS", lambda me, n: drafts.create_set(me.organization, f"name: s{n}", actor=me)),
    ("SETS", lambda me, n: publishing.save_draft(me.organization, f"name: s{n}", actor=me)),
    ("RULES", lambda me, n: publish(me, f"s{n}")),
    ("BASELINES", lambda me, n: publishing.set_baseline(publish(me, f"s{n}"), True, actor=me)),
    ("ASSIGNMENTS", add_assignment),
    ("TEAM_ASSIGNMENTS", add_assignment),
    ("CHANNELS", add_channel),
    ("TEAM_CHANNELS", add_channel),
    (
        "DESTINATIONS",
        lambda me, n: destinations.add_destination(me, kind="webhook", url=URL, format="jsonl"),
    ),
    ("MCP_SERVERS", lambda me, n: servers.register_server(f"s{n}", {"url": URL}, actor=me)),
    ("EXCEPTIONS", add_exception),
    ("FREEZES", lambda me, n: freezes.freeze("person", colleague(me, n).email, "Why.", actor=me)),
]


@pytest.mark.parametrize(("name", "add"), WAYS, ids=[name for name, _ in WAYS])
def test_one_past_the_quota_is_refused_in_that_organization_alone(owner, limit, name, add):
    limit(quota := getattr(quotas, name), 2)
    for n in range(1 if name == "TEAMS" else 2):  # it has a team already
        add(owner, n)
    with pytest.raises(ValidationError, match=f"can have 2 {quota.things} at most"):
        add(owner, 2)
    add(enrol("rival", "web", "rival@example.com"), 0)


def test_revoked_tokens_do_not_count(owner, limit):
    limit(quotas.TOKENS, 1)
    limit(quotas.PERSONAL_TOKENS, 1)
    for _ in range(2):
        revoke_token(issue_token(owner, "hook", "t", actor=owner)[0], actor=owner)


def test_an_organization_past_its_quotas_can_change_what_it_has(owner, limit):
    stored = publish(owner, "big", rules=5)
    publishing.assign(stored, owner.team, actor=owner)
    publishing.set_baseline(stored, True, actor=owner)
    for quota in vars(quotas).values():
        if isinstance(quota, quotas.Quota):
            limit(quota, 0)
    colleague(owner, 1)
    publishing.assign(stored, owner.team, actor=owner)
    publishing.set_baseline(stored, True, actor=owner)
    freezes.freeze("team", "web", "Why.", actor=owner)
    assert publish(owner, "big", rules=4).current.number == 2
    with pytest.raises(ValidationError, match="characters of published policy"):
        publishing.roll_back(stored.versions.first(), actor=owner)


def test_of_several_who_want_the_last_place_one_gets_it(transactional_db, owner, limit):
    limit(quotas.CHANNELS, 1)
    together = threading.Barrier(6)

    def add(n):
        together.wait(30)
        try:
            add_channel(owner, n)
        except ValidationError:
            return False
        finally:
            connection.close()
        return True

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(add, range(6))) == owner.organization.channels.count() == 1


def test_pages_the_api_and_commands_name_the_quota(owner, limit, client, api_as, tmp_path):
    api = api_as(owner)
    client.force_login(owner.user)
    for quota in (quotas.TEAMS, quotas.TOKENS, quotas.SETS, quotas.CHANNELS):
        limit(quota, 0)
    token, channel = {"kind": "hook", "name": "t"}, {"kind": "webhook", "target": URL}
    for things, page, form, route, body in (
        ("teams", "new-team", {"slug": "t", "profile": "standard"}, "teams", {"slug": "t"}),
        ("tokens", "tokens", token, "tokens", token),
        ("policy sets", "policies", {"name": "s"}, "policy-sets", {"source": "name: s"}),
        ("notification channels", "channels", channel, "channels", channel),
    ):
        for response in (
            client.post(f"/orgs/acme/{page}", form),
            api.post(f"/api/v1/orgs/acme/{route}", body, format="json"),
        ):
            assert response.status_code == 400, response.request
            assert f"can have 0 {things} at most" in response.text

    (file := tmp_path / "s.yaml").write_text("name: s")
    with pytest.raises(CommandError, match="0 policy sets at most"):
        call_command("policy", "apply", str(file), "--org", "acme")
    with pytest.raises(CommandError, match="0 tokens at most"):
        call_command("bootstrap", "--org", "acme", "--team", "web", "--email", "new@example.com")
    assert owner.organization.members.count() == 1


def test_a_device_sign_in_is_told_at_either_step(owner, limit, client):
    (early, secret), (late, _) = (devices.begin("laptop", "acme", "127.0.0.1") for _ in range(2))
    devices.approve(early.user_code, owner)
    limit(quotas.TOKENS, 0)
    with pytest.raises(ValidationError, match="0 tokens at most"):
        devices.approve(late.user_code, owner)
    claim = client.post("/api/v1/device-codes/claim", {"device_code": secret}, "application/json")
    assert (claim.status_code, "0 tokens at most" in claim.json()["detail"]) == (400, True)
