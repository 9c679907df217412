"""Every request here goes to a mock on loopback. Other addresses are only judged, never dialled."""

import base64
import gzip
import hmac
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from django.core.exceptions import ValidationError

from audit.support import outbound
from audit.support.encryption import CannotUnseal, seal, unseal
from audit.support.outbound import OutboundError, OutboundRefused, check_url, post
from tests.support.programs import free_port
from tests.support.receivers import Receiver

PACKED = gzip.compress(bytes(5_000_000))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.seen.append((self.path, self.headers, body))
        if self.path.startswith("/drop"):
            return
        self.send_response(307 if self.path == "/moved" else 200)
        self.send_header("Location", "/elsewhere")
        if self.path == "/packed":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write({"/big": bytes(2_000_000), "/packed": PACKED}.get(self.path, b"ok"))
            for _ in range(50 if self.path == "/drip" else 0):
                self.wfile.write(b".")
                time.sleep(0.1)

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1"
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_post_reaches_an_allowed_network(mock):
    assert post(f"{mock.url}/in?a=1", b"hi", {"X-A": "b"}) == outbound.Reply(200, b"ok")
    [(path, headers, body)] = mock.seen
    assert (path, headers["X-A"], body) == ("/in?a=1", "b", b"hi")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_needs_the_allow_list(mock, settings, host):
    settings.HOOKGATE_OUTBOUND_ALLOW = ""
    url = f"http://{host}:{mock.server_port}/"
    with pytest.raises(OutboundRefused, match="HOOKGATE_OUTBOUND_ALLOW"):
        post(url, b"", {})
    with pytest.raises(ValidationError):
        check_url(url)
    assert not mock.seen


def test_only_public_addresses_are_permitted():
    inside = """10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.7 100.64.0.1 0.0.0.0 224.0.0.1 ::1 ::
    fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1"""
    assert [a for a in inside.split() if outbound.is_permitted(ip_address(a))] == []
    assert all(outbound.is_permitted(ip_address(a)) for a in ["11.0.0.1", "2a00::1"])


def test_the_checked_address_is_the_one_dialled(mock, monkeypatch):
    asked, real = [], socket.getaddrinfo

    def resolve(host, *arguments, **options):
        asked.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    post(f"http://hooks.test:{mock.server_port}/", b"", {})
    assert [host for host in asked if "hooks" in str(host)] == ["hooks.test"]
    assert mock.seen[0][1]["Host"] == f"hooks.test:{mock.server_port}"


def test_a_redirect_is_not_followed_and_a_reply_is_not_inflated(mock):
    assert post(f"{mock.url}/moved", b"", {}).status == 307
    assert post(f"{mock.url}/packed", b"", {}).body == PACKED
    assert [path for path, *_ in mock.seen] == ["/moved", "/packed"]


@pytest.mark.parametrize(("path", "why"), [("/big", "more than 1 MiB"), ("/drip", "within 1 s")])
def test_a_reply_is_limited_in_size_and_time(mock, path, why):
    with pytest.raises(OutboundError, match=why):
        post(mock.url + path, b"", {}, timeout=1)


def test_an_error_names_only_the_host(mock):
    for port in (mock.server_port, free_port()):
        with pytest.raises(OutboundError, match=r"127\.0\.0\.1") as caught:
            post(f"http://me:hush@127.0.0.1:{port}/drop/hush?hush", b"", {})
        assert "hush" not in str(caught.value)
    with pytest.raises(OutboundRefused) as caught:
        post(mock.url, b"", {"Authorization": "hush\r\nX: y"})
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("url", ["", "a.test", "ftp://a.test", "http://[", "http://a.test:99999"])
def test_a_form_refuses_what_is_no_web_address(url):
    check_url("https://hooks.test/a")
    with pytest.raises(ValidationError):
        check_url(url)


def test_a_signature_covers_the_id_the_time_and_the_body():
    headers = outbound.signature_headers("whsec_" + base64.b64encode(b"key").decode(), b"{}")
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{{}}".encode()
    expected = base64.b64encode(hmac.digest(b"key", signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{expected}"


def test_sealed_text_opens_only_under_the_same_key(settings):
    sealed = seal("hush é")
    assert "hush" not in sealed and unseal(sealed) == "hush é"
    settings.SECRET_KEY = "another" * 8
    with pytest.raises(CannotUnseal):
        unseal(sealed)


@pytest.mark.fault
@pytest.mark.parametrize(
    ("status", "asked", "seconds"),
    [
        (429, "30", 30),
        (503, "Sun, 06 Nov 1994 08:51:00 GMT", 120),
        (503, "Sun Nov  6 08:51:00 1994", 120),
        (503, "Sun, 06 Nov 1994 08:00:00 GMT", 0),
        (429, "9" * 400, 900),
        (429, "-5", 0),
        (429, "nan", 0),
        (200, "30", 0),
    ],
)
def test_retry_after_is_read_by_the_receivers_clock_and_capped(settings, status, asked, seconds):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1"
    with Receiver() as receiver:
        receiver.status = status
        receiver.headers = {"Retry-After": asked, "Date": "Sun, 06 Nov 1994 08:49:00 GMT"}
        assert post(receiver.url, b"", {}).retry_after.total_seconds() == seconds
