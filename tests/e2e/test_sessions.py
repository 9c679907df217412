"""Real processes and a real Celery worker, on the embedded broker or on Redis as the run is."""

import time

import pytest

from tests.support.hooks import AWS_KEY, decision, event, post, pre, reason, told
from tests.support.mcp_server import Mcp
from tests.support.programs import eventually

pytestmark = pytest.mark.installed

CALL = "mcp__docs__search", {"q": "x"}


@pytest.fixture(scope="module")
def service(new_service):
    with new_service(HOOKGATE_OUTBOUND_ALLOW="127.0.0.1") as running:
        yield running


@pytest.fixture(scope="module")
def account(service):
    return service.bootstrap()


def on_disk(service, text):
    files = [path for path in service.folder.rglob("*") if path.is_file()]
    return [path for path in files if path.exists() and text.encode() in path.read_bytes()]


def test_a_stopped_mcp_server_is_denied_and_found_again_untouched(service, account, tmp_path):
    (tmp_path / "quick.yaml").write_text(
        "name: quick\ntune: {mcp.health: {settings: {backoff_seconds: 4}}}"
    )
    service.command(
        "policy", "apply", str(tmp_path / "quick.yaml"), "--org", "acme", "--team", "web"
    )

    def server():
        return account.listed("mcp-servers")[0]

    with Mcp() as mcp:
        wanted = {"name": "docs", "url": mcp.url, "headers": {"X-Key": "hushword"}}
        assert account.api("mcp-servers", "POST", json=wanted).status_code == 201
        eventually(lambda: server()["state"] == "healthy")
        mcp.stop()
        failure = {"tool_name": CALL[0], "tool_input": CALL[1], "error": "ECONNREFUSED"}
        account.hook(event("PostToolUseFailure", **failure))
        assert "mcp.health" in reason(account.hook(pre(*CALL)))
        eventually(lambda: "refused the connection" in server()["last_error"])
        assert server()["next_retry_at"]
        mcp.start()
        eventually(lambda: server()["state"] == "healthy")
        # A breaker that was only letting a trial call through would deny the second.
        eventually(lambda: [decision(account.hook(pre(*CALL))) for _ in "ab"] == ["pass"] * 2)
        assert mcp.requests[-1][1][b"x-key"] == b"hushword"
    assert not on_disk(service, "hushword")
    assert "Traceback" not in service.output


def test_a_secret_becomes_a_finding_and_a_stop_a_summary(service, account, record_property):
    account.hook(event("UserPromptSubmit", prompt=f"Rotate {AWS_KEY}", session="first"))
    started = time.monotonic()
    account.hook(post("Bash", {"command": "env"}, AWS_KEY, session="first"))
    eventually(lambda: account.listed("findings", session="first", rule="analysis.secret"))
    record_property("seconds to a finding", time.monotonic() - started)
    account.hook(event("Stop", session="first"))
    prompt = event("UserPromptSubmit", prompt="hello", session="second")
    note = eventually(lambda: told(account.hook(prompt)).get("additionalContext"))
    assert "Rotate [redacted:aws-access-key]" in note
    assert not on_disk(service, AWS_KEY)
