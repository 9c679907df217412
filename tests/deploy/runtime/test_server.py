"""The port itself: what a client may send, and the way of pages through the gate."""

import http.client
import json
import os
import signal
import socket

import pytest

from deploy.runtime.server import HEADER_BYTES
from tests.faults.faults import GATE, pids
from tests.support.hooks import FORBIDDEN, bash, decision
from tests.support.programs import eventually


@pytest.fixture(scope="module")
def account(service):
    return service.bootstrap()


def exchange(service, request):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as line:
        line.sendall(request)
        with http.client.HTTPResponse(line) as response:  # its head and body may come apart
            response.begin()
            return b"HTTP/1.1 %d\n%s" % (response.status, response.read())


def hook(account, *headers):
    body = json.dumps(bash(FORBIDDEN))
    lines = ["POST /v1/hooks/claude HTTP/1.1", f"Authorization: Bearer {account.hook_token}"]
    return "\r\n".join([*lines, *headers, f"Content-Length: {len(body)}", "", body]).encode()


def test_a_call_that_offers_http2_is_judged(service, account):
    offer = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk")
    assert b"git.skip-hooks" in exchange(service, hook(account, *offer))


def test_headers_fit_up_to_their_limit_and_no_further(service, account):
    assert b"git.skip-hooks" in exchange(service, hook(account, "X: " + "a" * (HEADER_BYTES - 999)))
    endless = b"POST /v1/hooks/claude HTTP/1.1\r\nX: " + b"a" * HEADER_BYTES
    assert exchange(service, endless).startswith(b"HTTP/1.1 431")


def test_pages_get_bodies_heads_and_static_files_through_the_gate(service, account):
    def chunks():
        yield b'{"text": "git push'
        yield b' -f"}'

    headers = {"Authorization": f"Bearer {account.api_token}", "Content-Type": "application/json"}
    url = "/api/v1/orgs/acme/playground"
    whole = service.http.post(url, content=b"".join(chunks()), headers=headers)
    assert whole.json()["published"]["rule"] == "git.force-push"
    # Django reads no body without a length, so this one is refused by the API, and not lost.
    assert service.http.post(url, content=chunks(), headers=headers).status_code in (200, 400)
    head = service.http.head("/static/hookgate/site.css")
    assert (head.status_code, head.content, head.headers["Cache-Control"]) == (
        200,
        b"",
        "max-age=300",
    )
    assert service.http.get("/static/django_htmx/htmx-2.min.js").status_code == 200
    assert exchange(service, b"GET /static/../asgi.py HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 404")


def test_a_client_cannot_name_its_own_address(service):
    account = service.bootstrap(email="forger@example.com")
    service.http.get(account.login_url, headers={"Hookgate-Forwarded": "x https 203.0.113.9"})
    service.http.cookies.clear()
    changes = eventually(lambda: [one for one in account.listed("changes") if "signed" in str(one)])
    detail = account.api(f"changes/{changes[0]['id']}").text
    assert ("127.0.0.1" in detail, "203.0.113.9" in detail) == (True, False)


def test_hooks_are_answered_while_the_pages_stand_still(service, account):
    (pages,) = pids(service, "hookgate pages")
    os.kill(pages, signal.SIGSTOP)
    try:
        assert decision(account.hook(bash(FORBIDDEN))) == "deny"
    finally:
        os.kill(pages, signal.SIGKILL)
    eventually(lambda: account.api("teams").is_success)


def test_a_call_waits_for_a_gate_that_is_being_replaced(service, account):
    doomed = pids(service, GATE)
    for pid in doomed:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not set(doomed) & set(service.processes()))
    assert b"git.skip-hooks" in exchange(service, hook(account))


def test_calls_sent_back_to_back_are_answered_in_order_until_one_asks_to_close(service, account):
    def request(command, more=""):
        body = json.dumps(bash(command))
        head = f"Authorization: Bearer {account.hook_token}\r\nContent-Length: {len(body)}"
        return f"POST /v1/hooks/claude HTTP/1.1\r\nHost: x\r\n{more}{head}\r\n\r\n{body}".encode()

    with socket.create_connection(("127.0.0.1", service.port), 30) as line:
        line.sendall(request("ls"))
        answers = line.recv(65536)
        line.sendall(
            request(FORBIDDEN) + request("ls") + request(FORBIDDEN, "Connection: close\r\n")
        )
        answers += line.makefile("rb").read()
    assert [b'"deny"' in one for one in answers.split(b"HTTP/1.1 200")[1:]] == [False, True] * 2
