"""Outbound requests through a real proxy. Loopback stands in for the internet."""

import socket
import ssl

import pytest

from audit.support import outbound
from audit.support.outbound import OutboundError, OutboundRefused, post
from deploy.runtime import certificates
from tests.support.programs import free_port
from tests.support.receivers import Proxy, Receiver

pytestmark = pytest.mark.fault


@pytest.fixture
def proxy(settings):
    with Proxy() as running:
        settings.HOOKGATE_OUTBOUND_PROXY = running.url
        yield running


@pytest.fixture
def public(monkeypatch):
    monkeypatch.setattr(outbound, "_is_public", lambda address: address.is_loopback)


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """A receiver with a trusted certificate for localhost, but not for its spelling 127.1."""
    made = certificates.local(tmp_path / "tls", ["localhost"])
    trust = ssl.create_default_context(cafile=made.authority)
    monkeypatch.setattr(outbound, "_authorities", lambda: trust)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(made.chain, made.key)
    with Receiver(tls) as receiver:
        yield receiver


def test_https_goes_by_name_and_its_certificate_is_checked(proxy, public, secure):
    assert post(f"{secure.url}/path-hush", b"hi", {}).status == 200
    assert f"CONNECT localhost:{secure.server_port}" in proxy.log
    assert "path-hush" not in proxy.log
    with pytest.raises(OutboundError, match="untrusted certificate"):
        post(secure.url.replace("localhost", "127.1"), b"hi", {})
    ((_, headers, _),) = secure.received
    assert "Proxy-Authorization" not in headers


def test_plain_http_goes_by_the_checked_address(proxy, public, monkeypatch):
    monkeypatch.setattr(outbound, "_resolve", lambda host: ["127.0.0.1"])
    with Receiver() as receiver:
        assert post(f"http://localhost:{receiver.server_port}/a", b"hi", {}).status == 200
    assert f"POST {receiver.url}/a" in proxy.log


def test_a_private_address_is_refused_unless_listed_and_then_goes_direct(proxy, secure, settings):
    with pytest.raises(OutboundRefused, match="HOOKGATE_OUTBOUND_ALLOW"):
        post(secure.url, b"", {})
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1"
    assert post(secure.url, b"", {}).status == 200
    assert "CONNECT localhost" not in proxy.log


def test_a_name_with_one_private_address_is_not_left_to_the_proxy(proxy, secure, monkeypatch):
    monkeypatch.setattr(outbound, "_resolve", lambda host: ["127.0.0.1", "::1"])
    monkeypatch.setattr(outbound, "_is_public", lambda address: address.version == 4)
    with pytest.raises(OutboundRefused):
        post(secure.url, b"", {})


def test_without_outside_dns_only_an_outside_https_name_is_left_to_the_proxy(proxy, monkeypatch):
    def not_found(host):
        raise socket.gaierror

    monkeypatch.setattr(outbound, "_resolve", not_found)
    # The proxy's own list refuses each of these names, so it looks up and dials none.
    with pytest.raises(OutboundError, match=r"proxy did not connect to hooks\.test \(HTTP 403"):
        post("https://hooks.test/", b"", {})
    for url in ("http://hooks.test/", "https://wiki/", "https://wiki.internal./"):
        with pytest.raises(OutboundError, match="was not found"):
            post(url, b"", {})


def test_trouble_with_the_proxy_is_named_without_its_password(
    proxy, public, secure, settings, caplog
):
    caplog.set_level("DEBUG")
    for url, problem in {
        proxy.url.replace(Proxy.PASSWORD, "wrong-hush"): "check the password",
        proxy.url.replace(str(proxy.port), str(free_port())): "through the outbound proxy",
    }.items():
        settings.HOOKGATE_OUTBOUND_PROXY = url
        with pytest.raises(OutboundError, match=problem) as caught:
            post(secure.url, b"", {})
        assert "hush" not in str(caught.value) + caplog.text
