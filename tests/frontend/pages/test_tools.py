"""The list of unlisted tools, and classifying one."""

import msgspec
import pytest
import yaml

from approvals.simulation.replay import advance
from policies.models import StoredSet
from policies.replay import runs
from policies.replay.models import Replay
from policies.sets import publishing, unlisted
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.hooks import bash, decision, pre
from tests.support.records import store

API, PAGE = "/api/v1/orgs/acme/tools", "/orgs/acme/tools"
HOUSE = """# Ours.
name: house
wrappers: [rtk]  # saves tokens
tools:
  # The operators' tool.
  - name: opsctl
    read: [tenants list, tenants drain]  # checked in May
"""


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr(runs, "queue", advance)


def use(member, *names):
    payload = msgspec.json.encode({"trace": {"effects": {"unlisted": names}}})
    return store(member, payload=msgspec.Raw(payload), summary=" ".join(names))


def listed(api):
    tools = api.get(f"{API}/unlisted").json()["tools"]
    return [(tool["name"], tool["calls"], tool["people"]) for tool in tools]


def classify(api, name, kind, subcommand="", set_name="house"):
    given = {"name": name, "kind": kind, "subcommand": subcommand, "set_name": set_name}
    return api.post(f"{API}/classify", given | {"replay": False}, format="json")


def test_each_admin_counts_only_the_newest_calls_that_they_may_read(owner, api_as, monkeypatch):
    admin = enrol("acme", "data", "admin@example.com", Role.ADMIN)
    dev = enrol("acme", "data", "dev@example.com", Role.DEVELOPER)
    use(owner, "old")
    use(enrol("rival", "data", "rival@example.com"), "theirs")
    use(owner, "opsctl", "zorb")
    use(dev, "zorb")
    newest = use(dev, "zorb")
    store(owner, payload=msgspec.Raw(b'{"input":{"unlisted":["forged"]}}'))
    assert listed(api_as(owner)) == [("zorb", 3, 2), ("old", 1, 1), ("opsctl", 1, 1)]
    assert listed(api_as(admin)) == [("zorb", 2, 1)]
    monkeypatch.setattr(unlisted, "CALLS", 4)
    monkeypatch.setattr(unlisted, "LISTED", 1)
    survey = api_as(owner).get(f"{API}/unlisted").json()
    assert (survey["calls"], survey["found"]) == (4, 2)
    assert [tool["example"]["id"] for tool in survey["tools"]] == [str(newest.id)]


def test_classifying_keeps_comments_and_can_be_corrected_or_repeated(owner, api_as):
    api, stored = api_as(owner), publishing.save_draft(owner.organization, HOUSE, actor=owner)
    for _ in range(2):
        assert classify(api, "opsctl", "destroy", "tenants  drain").status_code == 200
        classify(api, "withenv", "wrapper")
        classify(api, "null", "send")
        classify(api, "null", "read")
    stored.refresh_from_db()
    assert yaml.safe_load(stored.draft) == {
        "name": "house",
        "wrappers": ["rtk", "withenv"],
        "tools": [
            {"name": "opsctl", "read": ["tenants list"], "destroy": ["tenants drain"]},
            {"name": "null", "otherwise": "read"},
        ],
    }
    for comment in ("# Ours.", "# saves tokens", "# The operators' tool.", "# checked in May"):
        assert comment in stored.draft


@pytest.mark.parametrize(
    ("name", "kind", "subcommand"),
    [
        *((name, "read", "") for name in ("*", "a|rm", "r?", "[a-z]m", "a\nrules: []", "a b")),
        ("mcp__a__b", "wrapper", ""),
        ("mise", "wrapper", "exec"),
        ("zorb", "read", "zorb list"),
        ("zorb", "harmful", ""),
    ],
)
def test_what_would_not_mean_what_it_says_is_refused(owner, api_as, name, kind, subcommand):
    assert classify(api_as(owner), name, kind, subcommand).status_code == 400
    assert not StoredSet.objects.exists()


def test_an_agents_name_for_a_tool_stays_text(owner, client):
    use(owner, "<img src=x>")
    client.force_login(owner.user)
    page = client.get(PAGE).text
    assert "&lt;img src=x&gt;" in page and "<img src=x" not in page and "Not a plain name" in page


@pytest.mark.parametrize(
    ("call", "name", "kind", "subcommand"),
    [
        (bash("zorbctl tenants recycle acme"), "zorbctl", "destroy", "tenants recycle"),
        (pre("mcp__zorb-cloud__recycle", {"id": "a"}), "mcp__zorb", "destroy", ""),
    ],
)
def test_from_a_call_to_the_list_the_replay_and_the_gate(
    gate, owner, client, api_as, call, name, kind, subcommand
):
    answer = gate.post(call)
    record = gate.record(answer)
    assert decision(answer) == "pass"
    client.force_login(owner.user)
    ((found, *_),) = listed(api_as(owner))
    assert found.startswith(name) and f"classify?name={found}" in client.get(PAGE).text

    given = {"name": found, "kind": kind, "subcommand": subcommand, "set_name": "tools"}
    sent_to = client.post(f"{PAGE}/classify", given).url
    replay = Replay.objects.get()
    assert sent_to == f"/orgs/acme/replays/{replay.id}"
    changes = replay.results.values_list("record_id", "published", "draft")
    assert list(changes) == [(record.id, "pass", "ask")]
    assert "in the draft of tools" in client.get(PAGE).text

    publishing.publish_to(replay.policy_set, [owner.team], actor=owner)
    gate.catch_up()
    assert decision(gate.post(call)) == "ask"
    assert "now in tools" in client.get(PAGE).text
