import re
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.decision.outages import outage_in
from approvals.mcp import reconnects, servers, tasks
from approvals.mcp.handshake import check_server
from approvals.mcp.models import McpServer
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token
from tests.support.mcp_server import Mcp
from tests.support.receivers import Receiver

CALL = "mcp__docs__search", {"q": "x"}
DOWN = "connect ECONNREFUSED"


@pytest.fixture
def mcp(settings, monkeypatch):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1"
    monkeypatch.setattr(tasks.reconnect, "apply_async", lambda *_, **__: None)
    with Mcp() as server:
        yield server


def wait_told(agent):
    return int(re.search(r"mcp\.health.*Retry in (\d+) seconds", agent.asks(CALL))[1])


def test_an_outage_is_told_from_a_tools_own_error():
    outages = """HTTP 503|Error POSTing to endpoint (HTTP 401): no|403 Forbidden|status code 429
    |Too Many Requests|getaddrinfo ENOTFOUND a.test|MCP error -32001: Request timed out
    |MCP error -32000: Connection closed|socket hang up|Connection refused|timeout
    |Tool call failed: 429|MCP error -32603: 503|server returned 429|got a 503 from the proxy
    |i/o timeout|TimeoutError|ReadTimeout|Timeout waiting for response|ConnectionRefusedError
    |no such host|network error|MCP server "a" disconnected|Unauthorized|Unauthorized. Sign in"""
    own = """demo failure|Issue 403 was not found|SyntaxError on line 429|HTTP 404
    |timeout must be positive|The query timed out|A forbidden character is in the name
    |a row with 429 columns|got 503 rows|user 403 from web is unknown|unauthorized.ts is missing
    |the function is overloaded|Validation error: timeout: expected a number"""
    assert [text for text in outages.split("|") if not outage_in(text)] == []
    assert [text for text in own.split("|") if outage_in(text)] == []


def test_the_back_off_doubles_with_one_trial_call_each_time_until_a_success(agent):
    agent.failed(CALL, "No such page")
    assert not agent.asks(CALL)
    agent.failed(CALL, DOWN)
    agent.failed(CALL, DOWN, duration_ms=60_000)  # it was under way already
    for seconds in (30, 60, 120, 240, 480, 600, 600):
        assert seconds - 5 <= wait_told(agent) <= seconds
        agent.wait(seconds)
        assert not agent.asks(CALL)
        assert "trial call" in agent.asks(CALL)
        agent.failed(CALL, DOWN)
    agent.did(CALL)
    assert not agent.asks(CALL) and not agent.asks(CALL)


def test_health_is_one_developers_unless_tuned_and_can_be_a_warning(agent):
    other = issue_token(enrol("acme", "web", "other@example.com"), "hook", "x", actor=None)[1]
    agent.did(CALL, {"isError": True, "content": [{"type": "text", "text": "HTTP 503"}]})
    assert agent.asks(CALL, session="s2") and agent.asks(CALL, session="")
    assert not agent.asks(CALL, token=other) and not agent.asks(("mcp__wiki__search", {}))
    agent.tune("mcp.health", "{settings: {per_developer: false}}")
    agent.failed(CALL, DOWN)
    assert agent.asks(CALL, token=other)
    agent.tune("mcp.health", "{effect: warn}")
    assert "unhealthy" in agent.note_before(CALL)
    assert not agent.note_before(CALL)


def test_a_probe_is_a_handshake_and_takes_a_4xx_as_reachable(mcp, settings):
    assert check_server(mcp.url, {"X-Api-Key": "k"}, 20) == ""
    assert mcp.requests[0][1][b"x-api-key"] == b"k"
    for mcp.status, problem in {
        401: "",
        503: "It answered HTTP 503.",
        307: "It answered HTTP 307.",
    }.items():
        assert check_server(mcp.url, {}, 20) == problem
    mcp.status = 200
    assert "not as an MCP server" in check_server(mcp.url, {}, 20)
    settings.HOOKGATE_OUTBOUND_ALLOW, mcp.requests = "", []
    assert "not a public address" in check_server(mcp.url, {}, 20)
    assert not mcp.requests


def test_a_registered_server_is_restarted_retried_and_then_trusted(agent, owner, mcp):
    restart = {"restart_url": mcp.url.replace("/mcp", "/restart"), "restart_secret": "s" * 16}
    server = servers.register_server("Docs", {"url": mcp.url, **restart}, actor=owner)

    def reconnect():
        mcp.requests.clear()
        reconnects.reconnect(server.id)
        server.refresh_from_db()
        agent.work()
        return [path for path, _ in mcp.requests]

    def next_retry():
        return (server.next_retry_at - timezone.now()).total_seconds()

    assert "/restart" not in reconnect() and server.state == "healthy"
    mcp.status = 503
    agent.failed(CALL, "HTTP 503")
    agent.work()
    assert reconnect()[:2] == ["/restart", "/mcp"]
    assert b"webhook-signature" in mcp.requests[0][1]
    assert (server.state, server.last_error) == ("unhealthy", "It answered HTTP 503.")
    assert 20 < next_retry() <= 30 and reconnect() == []
    McpServer.objects.update(next_retry_at=timezone.now())
    assert "/restart" in reconnect() and 50 < next_retry() <= 60
    assert agent.asks(CALL)

    mcp.status = None
    servers.reconnect_now(server, actor=owner)
    assert "/restart" not in reconnect() and server.state == "healthy"
    assert not agent.asks(CALL) and not agent.asks(CALL)
    agent.failed(CALL, "HTTP 401")
    agent.work()
    assert reconnect() == [] and 100 < next_retry() <= 120
    assert agent.asks(CALL)


def test_an_error_can_be_an_object(agent):
    for server, error in {"a": {"code": 503}, "b": {"status": 429}, "c": {"code": 404}}.items():
        agent.failed((f"mcp__{server}__x", {}), error)
    agent.did(("mcp__d__x", {}), {"error": {"code": 401, "message": "no"}})
    agent.did(("mcp__e__x", {}), {"error": None, "text": "A page about HTTP 503"})
    assert [name for name in "abcde" if agent.asks((f"mcp__{name}__x", {}))] == [*"abd"]


@pytest.mark.fault
def test_a_server_is_not_probed_again_sooner_than_it_asks(owner, mcp):
    with Receiver() as busy:
        busy.status, busy.headers = 503, {"Retry-After": "600"}
        server = servers.register_server("docs", {"url": busy.url}, actor=owner)
        tasks.sweep()
    server.refresh_from_db()
    assert 500 < (server.next_retry_at - timezone.now()).total_seconds() <= 600


@pytest.mark.fault
def test_another_secret_key_leaves_the_reconnect_to_a_right_worker(owner, mcp, settings, caplog):
    servers.register_server("docs", {"url": mcp.url}, actor=owner)
    before = McpServer.objects.values().get()
    settings.SECRET_KEY = "another" * 8
    tasks.sweep()
    assert McpServer.objects.values().get() == before
    assert "HOOKGATE_SECRET_KEY" in caplog.text


def test_only_a_finished_handshake_reads_healthy(owner, mcp, client, api_as):
    server = servers.register_server("docs", {"url": mcp.url}, actor=owner)
    api = api_as(owner)
    client.force_login(owner.user)

    def shown():
        given = api.get(f"/api/v1/orgs/acme/mcp-servers/{server.id}").json()
        for page in ("", "/mcp-servers", f"/mcp-servers/{server.id}"):
            assert f">{given['standing']}</span>" in client.get(f"/orgs/acme{page}").text
        return given["state"], given["standing"]

    assert shown() == ("unknown", "not checked")
    answers = {404: "not found", 401: "needs sign-in", 429: "refusing", None: "healthy"}
    for mcp.status, standing in answers.items():
        servers.reconnect_now(server, actor=owner)
        reconnects.reconnect(server.id)
        assert shown() == ("unknown" if mcp.status else "healthy", standing)
    McpServer.objects.update(claimed_until=timezone.now() + timedelta(hours=1))  # no worker is free
    servers.change_server(server, {"url": f"{mcp.url}/other"}, actor=owner)
    assert shown() == ("unknown", "not checked")
