import pytest

from approvals.analysis import tasks as analysis
from approvals.mcp import tasks
from approvals.mcp.models import McpServer
from audit.findings import finding_for
from audit.models import Payload, Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.records import store

API, PAGES = "/api/v1/orgs/acme", "/orgs/acme"
DOCS = {"name": "docs", "url": "https://me:hush@mcp.test/hush", "headers": {"X-Key": "hush"}}


@pytest.fixture(autouse=True)
def no_probes(monkeypatch):
    monkeypatch.setattr(tasks.reconnect, "apply_async", lambda *_, **__: None)


@pytest.fixture
def developer(owner):
    return enrol("acme", "web", "dev@example.com", Role.DEVELOPER)


@pytest.fixture
def rival(db):
    return enrol("rival", "web", "rival@example.com")


def test_a_reviewer_triages_a_finding_and_its_developer_only_reads_it(
    owner, developer, rival, api_as, client
):
    finding = finding_for(store(developer, session="s"), "analysis.secret", "high", "<b>", about="")
    finding.save()
    url, dismiss = f"{API}/findings/{finding.id}", {"state": "dismissed"}
    assert api_as(developer).patch(url, dismiss, format="json").status_code == 403
    assert (
        api_as(rival).patch(url.replace("acme", "rival"), dismiss, format="json").status_code == 404
    )
    assert api_as(owner).patch(url, {"state": "gone"}, format="json").status_code == 400
    assert api_as(owner).patch(url, dismiss, format="json").json()["state"] == "dismissed"
    assert api_as(owner).get(f"{API}/findings?state=open").json()["results"] == []
    assert Record.objects.get(event="finding.dismissed").person == owner.email

    client.force_login(owner.user)
    assert "No open findings" in client.get(f"{PAGES}/findings").text
    page = client.post(f"{PAGES}/findings/{finding.id}", {"state": "open"}, follow=True)
    assert "Acknowledge" in page.text and "&lt;b&gt;" in client.get(f"{PAGES}/findings").text


def test_an_admin_manages_servers_and_their_credentials_never_come_back(
    owner, developer, rival, api_as
):
    api, servers = api_as(owner), f"{API}/mcp-servers"
    assert api_as(developer).post(servers, DOCS, format="json").status_code == 403
    made = api.post(servers, DOCS, format="json").json()
    assert (made["origin"], made["state"]) == ("https://mcp.test", "unknown")
    url = f"{servers}/{made['id']}"
    for bad in (
        *({}, {"name": "a__b"}, {"name": "b", "url": "http://10.0.0.1/"}),
        *({"name": "b", "headers": {"Host": "x"}}, {"name": "b", "restart_url": "https://a.test"}),
    ):
        assert api.post(servers, DOCS | bad, format="json").status_code == 400, bad
    assert "headers again" in api.patch(url, {"url": "https://b.test"}, format="json").text
    assert api.patch(url, {"url": "https://mcp.test/v2"}, format="json").status_code == 200
    assert McpServer.objects.get().access["headers"] == DOCS["headers"]
    assert "hush" not in str(
        [api.get(servers).text, *McpServer.objects.values(), *Payload.objects.values()]
    )

    assert api_as(rival).post(f"{url.replace('acme', 'rival')}/reconnect").status_code == 404
    assert api_as(developer).post(f"{url}/reconnect").status_code == 403
    assert api.post(f"{url}/reconnect").status_code == 202
    assert api_as(developer).delete(url).status_code == 403
    assert api.delete(url).status_code == 204
    assert Record.objects.filter(event__startswith="mcp-server.").count() == 4


def test_the_server_pages_keep_bad_input_and_what_a_change_leaves_empty(owner, client):
    client.force_login(owner.user)
    form = {"name": "docs", "url": "mcp.test", "headers": "X-Key: hush\r\n"}
    refused = client.post(f"{PAGES}/mcp-servers", form)
    assert refused.status_code == 400 and "X-Key: hush" in refused.text
    page = client.post(f"{PAGES}/mcp-servers", form | {"url": "https://mcp.test"}, follow=True)
    assert "Reconnect now" in page.text and "hush" not in page.text
    url = f"{PAGES}/mcp-servers/{McpServer.objects.get().id}"
    assert client.post(url, {"url": "https://mcp.test/v2"}, follow=True).status_code == 200
    assert McpServer.objects.get().access["headers"] == {"X-Key": "hush"}
    client.post(url, {"no_headers": "on"})
    assert McpServer.objects.get().access["headers"] == {}
    assert "No registered servers" in client.post(f"{url}/remove", follow=True).text


def test_a_developer_sees_only_their_own_reviews(owner, developer, api_as, client):
    for member in (owner, developer):
        store(member, event="SessionEnd", session="same")
    analysis.analyze(str(owner.organization_id))
    assert len(api_as(owner).get(f"{API}/reviews?session=same").json()["results"]) == 2
    client.force_login(developer.user)
    page = client.get(f"{PAGES}/reviews").text
    assert "closed" in page and owner.email not in page
