import re

import msgspec
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, Token
from policies.tenants.tokens import issue_sign_in_link
from tests.support.records import store

PASSWORD = "a long made-up phrase"


@pytest.fixture
def signed_in(client, owner):
    client.force_login(owner.user)
    return client


def test_a_link_signs_in_once_and_then_a_password_can(client, owner):
    link = f"/sign-in/{issue_sign_in_link(owner)}"
    assert "First steps" in client.get(link, follow=True).text
    client.post("/account/password/new", {"password1": PASSWORD, "password2": PASSWORD})
    client.post("/sign-out")
    assert client.get(link).status_code == 410
    assert client.get("/orgs/acme/decisions").url == "/sign-in?next=/orgs/acme/decisions"

    wrong = client.post("/sign-in", {"login": owner.email, "password": "wrong"})
    assert "not correct" in wrong.text
    client.post("/sign-in", {"login": "Owner@Example.com", "password": PASSWORD})
    assert client.get("/", follow=True).redirect_chain[-1][0] == "/orgs/acme"


def test_another_tenant_finds_nothing(client, owner):
    record = store(owner)
    client.force_login(enrol("rival", "core", "rival@example.com").user)
    for path in ("", "/decisions", f"/decisions/{record.id}", "/teams", "/teams/web", "/tokens"):
        assert client.get(f"/orgs/acme{path}").status_code == 404
    assert client.get(f"/orgs/rival/decisions/{record.id}").status_code == 404


def test_an_agents_text_stays_text(signed_in, owner):
    text = "<script>alert(1)</script>\u202e"
    why = {"rule": "r", "reason": text, "matched": text}
    trace = {"effects": {"commands": [{"text": text, "via": [text]}]}, "hits": [why]}
    content = {"input": {text: text}, "output": [text], "why": why, "trace": trace, "cwd": text}
    texts = dict.fromkeys(("summary", "tool", "session", "workspace", "host", "subagent"), text)
    record = store(owner, payload=msgspec.Raw(msgspec.json.encode(content)), **texts)
    for path in (f"decisions?session={text}", f"decisions/{record.id}", f"timeline?session={text}"):
        response = signed_in.get(f"/orgs/acme/{path}")
        assert "<script>" not in response.text
        assert '&lt;/script&gt;<mark class="unseen">U+202E</mark>' in response.text
        assert "default-src 'none'" in response["Content-Security-Policy"]


def test_the_list_shows_decisions_unless_every_event_is_wanted(signed_in, owner):
    store(owner, summary="decided-on")
    store(owner, event="Stop", summary="only-recorded")
    assert re.findall("decided-on|only-recorded", signed_in.get("/orgs/acme/decisions").text) == [
        "decided-on"
    ]
    assert "only-recorded" in signed_in.get("/orgs/acme/decisions?all=1").text
    assert signed_in.get("/orgs/acme/decisions?before=x").status_code == 400


@pytest.mark.usefixtures("unnoted_tokens")
def test_the_list_makes_as_many_queries_for_one_row_as_for_many(signed_in, owner):
    counts = []
    for rows in (1, 60):
        for _ in range(rows):
            store(owner)
        with CaptureQueriesContext(connection) as queries:
            page = signed_in.get("/orgs/acme/decisions")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "Older" in page.text


def test_an_admin_sets_the_switches_and_a_developer_cannot(signed_in, owner):
    form = {"profile": "strict", "dry_run": "on", "disabled_rules": "Git.*,\r\n\r\nconfig.lnit"}
    refused = signed_in.post("/orgs/acme/teams/web", form)
    assert refused.status_code == 400
    assert "config.lnit" in refused.context["form"].errors["disabled_rules"][0]

    form["disabled_rules"] = form["disabled_rules"].replace("lnit", "lint")
    assert "Saved." in signed_in.post("/orgs/acme/teams/web", form, follow=True).text
    team = owner.organization.teams.get()
    assert (team.profile, team.dry_run) == ("strict", True)
    assert team.disabled_rules == ["git.*", "config.lint"]
    assert "dry run" in signed_in.get("/orgs/acme/teams").text

    signed_in.force_login(enrol("acme", "web", "dev@example.com", Role.DEVELOPER).user)
    assert signed_in.post("/orgs/acme/teams/web", {"profile": "minimal"}).status_code == 403


def test_a_token_is_shown_once_and_can_be_revoked(signed_in):
    form = {"name": "ci", "kind": "hook", "service_team": "web"}
    secret = re.search(r"hgh_[\w-]{43}", signed_in.post("/orgs/acme/tokens", form).text)[0]
    assert secret not in signed_in.get("/orgs/acme/tokens").text
    signed_in.post(f"/orgs/acme/tokens/{Token.objects.get(service_team__slug='web').id}/revoke")
    assert Token.objects.get().revoked_at is not None
