"""The one way that the service calls out: to webhooks, a SIEM and MCP servers.

Tenants type these addresses, so each is resolved here, checked, and connected to by number: a
name cannot answer with a public address for the check and a private one for the request.

An egress proxy is given the name of an https address, since proxies allow by name. It could find
another address than was checked, but whatever is there must hold a certificate for that name.
"""

import base64
import hashlib
import hmac
import re
import socket
import ssl
import threading
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import anyio
import httpx2
from django.conf import settings
from django.core.exceptions import ValidationError

MAX_REPLY_BYTES = 1024 * 1024
LONGEST_RETRY_AFTER = timedelta(minutes=15)
#: Behind a proxy, a machine's queries for outside names may never be answered.
_PROXIED_LOOKUP_SECONDS = 1.5
_INSIDE_NAME = re.compile(r"[^.]*|.*\.(localhost|local|localdomain|internal|home\.arpa|svc|\d+)")
_COOKIE = re.compile(r"([!-:<>-~]{1,100})=([ -:<-~]{0,1000})(?:;|$)")
_HOST = re.compile(rb"[\w.:-]+")
_NAT64 = ip_network("64:ff9b::/96")
_loading_authorities = threading.Lock()


class OutboundError(Exception):
    """No answer came. The message names the host at most: the rest of a URL can be a secret."""


class OutboundRefused(OutboundError):
    """The guard would not send the request."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes
    retry_after: timedelta = timedelta()
    cookies: dict[str, str] = field(default_factory=dict)


def exchange(
    method: str,
    url: httpx2.URL | str,
    content: Any,
    headers: Mapping[str, str],
    timeout: float = 10,
) -> httpx2.Response:
    """Send one guarded request. `timeout` covers everything, from look-up to the last byte."""

    async def run() -> httpx2.Response:
        with anyio.move_on_after(timeout):
            async with guarded_client(headers) as client:
                return await client.request(method, url, content=content)
        raise OutboundError(f"{httpx2.URL(url).host} did not answer within {timeout:g} s.")

    return anyio.run(run)


def post(url: str, content: bytes, headers: Mapping[str, str], *, timeout: float = 5) -> Reply:
    """POST and return the reply, whatever its status. A redirect is not followed."""
    response = exchange("POST", _parse(url), content, headers, timeout)
    found = map(_COOKIE.match, response.headers.get_list("set-cookie")[:10])
    cookies = {cookie[1]: cookie[2] for cookie in found if cookie}
    return Reply(response.status_code, response.content, retry_after(response), cookies)


def retry_after(response: httpx2.Response) -> timedelta:
    """How long a refusal asks us to stay away, or zero."""
    asked = response.headers.get("retry-after", "").strip()
    seconds = 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        seconds = float(asked)
    elif until := _http_date(asked):
        # The date is by the receiver's clock, which need not agree with ours.
        now = _http_date(response.headers.get("date", "")) or datetime.now(UTC)
        seconds = (until - now).total_seconds()
    longest = 0 if response.is_success else LONGEST_RETRY_AFTER.total_seconds()
    return timedelta(seconds=min(max(seconds, 0), longest))


def _http_date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def guarded_client(headers: Mapping[str, str]) -> httpx2.AsyncClient:
    """A guarded client for a library that makes its own requests. The caller sets the deadline."""
    if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
        raise OutboundRefused("A header can hold only printable ASCII.")
    return httpx2.AsyncClient(
        transport=_Guard(),
        headers={"User-Agent": "hookgate", **headers, "Accept-Encoding": "identity"},
        timeout=None,
        trust_env=False,
    )


def check_url(url: str) -> None:
    """Validate an address from a form. Its name is resolved and checked only when it is used."""
    try:
        host = _parse(url).host
        local = host.rstrip(".").rpartition(".")[2] == "localhost"
        with suppress(socket.gaierror, UnicodeError):
            _check(host, _resolve("127.0.0.1" if local else host, socket.AI_NUMERICHOST))
    except OutboundRefused as error:
        raise ValidationError(str(error)) from None


def signature_headers(secret: str, body: bytes) -> dict[str, str]:
    """Standard Webhooks headers. The id follows from the body, so a retry carries the same one.

    A secret of the form `whsec_<base64>` is decoded, as that scheme's libraries do; any other is
    used as its UTF-8 bytes.
    """
    key = secret.encode()
    if secret.startswith("whsec_"):
        with suppress(ValueError):
            key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    message, now = f"msg_{hashlib.sha256(body).hexdigest()[:32]}", str(int(time.time()))
    signature = hmac.digest(key, f"{message}.{now}.".encode() + body, "sha256")
    return {
        "webhook-id": message,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def is_permitted(address: IPv4Address | IPv6Address) -> bool:
    return _is_listed(address) or _is_public(address)


def _is_listed(address: IPv4Address | IPv6Address) -> bool:
    listed = filter(None, map(str.strip, settings.HOOKGATE_OUTBOUND_ALLOW.split(",")))
    return any(_as_routed(address) in ip_network(network, strict=False) for network in listed)


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    address = _as_routed(address)
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


def _as_routed(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    # These forms wrap an IPv4 address, and are routed to it.
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    return address.ipv4_mapped or address.sixtofour or translated or address


def _parse(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        port_fits = parsed.port is None or 0 < parsed.port < 65536
        if parsed.scheme in ("http", "https") and _HOST.fullmatch(parsed.raw_host) and port_fits:
            return parsed
    raise OutboundRefused("Enter an address that starts with https:// or http://.")


def _resolve(host: str, flags: int = 0) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return [str(entry[4][0]) for entry in found]


def _check(host: str, addresses: list[str]) -> list[str]:
    """The addresses that may be reached. Raises if there are none."""
    if permitted := [address for address in addresses if is_permitted(ip_address(address))]:
        return permitted
    raise _not_public(host)


def _not_public(host: str) -> OutboundRefused:
    return OutboundRefused(
        f"{host} is not a public address. The operator can allow its network in"
        " HOOKGATE_OUTBOUND_ALLOW."
    )


async def _route(url: httpx2.URL) -> tuple[list[str], str | None]:
    """The hosts to try in place of the URL's own, and the proxy to reach them by, if any."""
    host, proxy = url.raw_host.decode(), settings.HOOKGATE_OUTBOUND_PROXY
    by_name = proxy and url.scheme == "https"
    found: list[str] = []
    with (
        suppress(OSError, UnicodeError),
        anyio.move_on_after(_PROXIED_LOOKUP_SECONDS if by_name else None),
    ):
        found = await anyio.to_thread.run_sync(_resolve, host, abandon_on_cancel=True)
    if not found:
        if by_name and ":" not in host and not _INSIDE_NAME.fullmatch(host.rstrip(".")):
            return [host], proxy
        raise OutboundError(f"The name {host} was not found.")
    permitted = _check(host, found)
    if not proxy:
        return permitted, None
    if listed := [address for address in found if _is_listed(ip_address(address))]:
        return listed, None
    if by_name and permitted != found:  # the proxy could pick any of them
        raise _not_public(host)
    return [host] if by_name else permitted, proxy


@cache
def _authorities() -> ssl.SSLContext:
    """The trusted certificates. Loading them costs more than a request, so they are shared."""
    return httpx2.create_ssl_context()


class _Guard(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._transports: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    def _transport(self, proxy: str | None) -> httpx2.AsyncHTTPTransport:
        if proxy not in self._transports:
            # A kept connection is found by its address, and could belong to another host's name.
            limits = httpx2.Limits(max_keepalive_connections=0)
            with _loading_authorities:
                trust = _authorities()
            secure = proxy and httpx2.URL(proxy).scheme == "https"
            through = httpx2.Proxy(proxy, ssl_context=trust if secure else None) if proxy else None
            self._transports[proxy] = httpx2.AsyncHTTPTransport(trust, limits=limits, proxy=through)
        return self._transports[proxy]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        addresses, proxy = await _route(request.url)
        for address in addresses:
            pinned = httpx2.Request(
                request.method,
                request.url.copy_with(host=address),
                headers=request.headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": host},
            )
            try:
                response = await self._transport(proxy).handle_async_request(pinned)
            except httpx2.ProxyError as error:
                raise _proxy_refusal(host, str(error)[:3]) from None
            except httpx2.ConnectError as error:
                trouble = _connect_trouble(error, proxy)
                continue
            except (httpx2.HTTPError, OSError):
                raise OutboundError(f"{host} closed the connection without an answer.") from None
            if proxy and response.status_code == 407:
                await response.aclose()
                raise _proxy_refusal(host, "407")
            # Without these two, nothing follows a redirect or inflates a reply past the limit.
            response.headers.pop("location", None)
            response.headers.pop("content-encoding", None)
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Limited(response.stream, host)
            return response
        raise OutboundError(f"{host} {trouble}.")


def _connect_trouble(error: httpx2.ConnectError, proxy: str | None) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        either = "or the outbound proxy " if proxy and proxy.startswith("https:") else ""
        return f"{either}has an untrusted certificate"
    return "could not be reached through the outbound proxy" if proxy else "refused the connection"


def _proxy_refusal(host: str, status: str) -> OutboundError:
    fix = " The operator should check the password in HOOKGATE_OUTBOUND_PROXY."
    return OutboundError(
        f"The outbound proxy did not connect to {host} (HTTP {status})."
        + (fix if status in ("401", "407") else "")
    )


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, host: str) -> None:
        self._stream, self._host = stream, host

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._stream:
                if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                    raise OutboundError(f"{self._host} answered with more than 1 MiB.")
                yield chunk
        except (httpx2.HTTPError, OSError):
            raise OutboundError(f"{self._host} broke off its answer.") from None

    async def aclose(self) -> None:
        await self._stream.aclose()
