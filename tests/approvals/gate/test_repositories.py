"""A session's repository and branch: on its records, in search, and for the sets that bind it."""

import csv
import io
import json
from urllib.parse import quote

import pytest

from approvals.holds import freezes
from audit.integrity.verification import verify
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from tests.support.hooks import AWS_KEY, PROJECT, bash, decision, event, post

ACME = "/api/v1/orgs/acme"
PAY, SHOP = "git@github.com:Acme/Payments.git", "https://github.com/acme/shop"
RULES = "name: pay\nrules: [{id: no-zorp, effect: deny, reason: No., match: {command: zorp}}]"


def header(origin=SHOP, branch="main"):
    remotes = {"origin": origin} if origin else {}
    context = {"branch": branch, "remotes": remotes, "repository_root": PROJECT}
    return {"Hookgate-Context": quote(json.dumps(context))}


def report(gate, *where, session="s1"):
    return gate.post(event("UserPromptSubmit", session, prompt="Go."), headers=header(*where))


def ran(gate, command, output=""):
    return gate.post(post("Bash", {"command": command}, {"stdout": output}))


def checkout(gate, response):
    record = gate.record(response)
    return record.repo, record.branch


@pytest.mark.parametrize(
    "first",
    [
        *map(event, ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "NeverHeardOf")),
        bash("ls"),
        post("Bash", {"command": "ls"}),
        post("Bash", {"command": "ls"}, padding=" " * 70_000),
    ],
    ids=lambda body: body["hook_event_name"],
)
def test_the_header_is_remembered_from_any_event_for_that_session_only(gate, first):
    here = ("github.com/acme/shop", "main")
    assert checkout(gate, gate.post(first, headers=header())) == here
    for later in (bash("ls"), bash("ls", cwd="/tmp"), event("SessionEnd")):
        assert checkout(gate, gate.post(later)) == here
    assert checkout(gate, gate.post(bash("ls", session="s2"))) == ("", "")


def test_the_record_follows_a_switch_and_holds_no_secret(gate):
    report(gate)
    ran(gate, "git switch -c fix")
    assert checkout(gate, gate.post(bash("ls")))[1] == "fix"
    ran(gate, f"git switch -c fix/{AWS_KEY}")
    assert AWS_KEY not in json.dumps(gate.record(gate.post(bash("ls"))).content)


def test_a_frozen_call_has_them_too(gate, owner):
    report(gate)
    freezes.freeze("organization", "", "A drill.", actor=owner)
    gate.catch_up()
    response = gate.post(bash("ls"))
    assert decision(response) == "deny"
    assert checkout(gate, response) == ("github.com/acme/shop", "main")


def test_metadata_only_keeps_just_a_repository_that_the_machine_reported(gate, owner):
    set_switches(owner.team, {"metadata_only": True}, actor=owner)
    gate.catch_up()
    record = gate.record(report(gate))
    kept = {"repo": "github.com/acme/shop", "identity": {"method": "personal-token"}}
    assert record.content == {"metadata_only": True, **kept}
    ran(gate, f"git remote set-url origin {PAY}")
    assert checkout(gate, gate.post(bash("ls"))) == ("", "")


def test_search_pages_and_exports(gate, owner, api_as, client):
    report(gate, SHOP, "main", session="a")
    report(gate, PAY, "main", session="b")
    record = gate.record(report(gate, PAY, "=<b>x", session="c"))
    api = api_as(owner)

    def found(who=api, url=ACME, **query):
        rows = who.get(f"{url}/decisions", query).json()["results"]
        return "".join(row["session"] for row in rows)

    for name in ("GitHub.com/acme/payments", "acme/payments", "payments", PAY):
        assert found(repo=name) == "cb"
    assert found(repo="ments") == found(repo="%") == found(branch="Main") == ""
    assert (found(branch="main"), found(branch="main", repo=SHOP, q="Go")) == ("ba", "a")
    rival = api_as(enrol("rival", "web", "rival@example.com"))
    assert found(rival, "/api/v1/orgs/rival", branch="main") == ""

    def exported(ending):
        response = api.get(f"{ACME}/decisions/export.{ending}", {"branch": "=<b>x"})
        return b"".join(response.streaming_content).decode()

    (row,) = csv.DictReader(io.StringIO(exported("csv")))
    assert (row["repo"], row["branch"]) == ("github.com/acme/payments", "'=<b>x")
    assert json.loads(exported("ocsf"))["unmapped"]["repo"] == row["repo"]
    assert json.loads(exported("jsonl"))["payload"]["branch"] == "=<b>x"
    assert api.get(f"{ACME}/decisions/{record.id}").json()["repo"] == row["repo"]
    assert not verify(owner.organization_id).fault

    client.force_login(owner.user)
    for url in (f"/orgs/acme/decisions/{record.id}", "/orgs/acme/timeline?session=c"):
        page = client.get(url).text
        assert row["repo"] in page and "=&lt;b&gt;x" in page


@pytest.fixture
def bound(gate, owner):
    """Says whether the set for the payments repository stops a call."""
    stored = publishing.save_draft(owner.organization, RULES, actor=owner)
    publishing.publish(stored, actor=owner)
    publishing.assign(stored, owner.team, repo_glob="github.com/acme/pay*", actor=owner)
    gate.catch_up()
    return lambda: decision(gate.post(bash("zorp"))) == "deny"


@pytest.mark.parametrize(
    ("origin", "applies"), [(PAY, True), (SHOP, False), ("", True), ("/srv/shop.git", True)]
)
def test_a_set_binds_its_repositories_and_unknown_ones(gate, bound, origin, applies):
    report(gate, origin)
    ran(gate, "ls")
    assert bound() == applies


def test_the_trace_says_when_a_set_applied_for_want_of_a_repository(gate, bound):
    assert "repository is unknown" in str(gate.record(gate.post(bash("zorp"))).content["trace"])
    report(gate, PAY)
    assert "repository is unknown" not in str(gate.record(gate.post(bash("zorp"))).content)


@pytest.mark.parametrize("start", [PAY, "", None], ids=["reported", "no remote", "no report"])
def test_no_change_of_remotes_sheds_a_set(gate, bound, start):
    if start is not None:
        report(gate, start)
    ran(gate, "git remote -v", f"origin\t{SHOP} (fetch)\norigin\t{SHOP} (push)\n")
    assert bound()
    ran(gate, f"git remote set-url origin {SHOP}")
    assert bound()
    for origin in (SHOP, ""):
        report(gate, origin)
        assert bound()


def test_a_set_joins_a_session_that_clones_its_repository(gate, bound):
    report(gate, SHOP)
    assert not bound()
    ran(gate, f"git clone {PAY} /tmp/pay")
    assert bound()
