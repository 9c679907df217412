"""The one way that the service calls out: to webhooks, a SIEM and MCP servers.

Tenants type these addresses, so each is resolved here, checked, and connected to by number: a
name cannot answer with a public address for the check and a private one for the request.
"""

import base64
import hashlib
import hmac
import re
import socket
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import anyio
import httpx2
from django.conf import settings
from django.core.exceptions import ValidationError

MAX_REPLY_BYTES = 1024 * 1024
_HOST = re.compile(rb"[\w.:-]+")
_NAT64 = ip_network("64:ff9b::/96")


class OutboundError(Exception):
    """No answer came. The message names the host at most: the rest of a URL can be a secret."""


class OutboundRefused(OutboundError):
    """The guard would not send the request."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes


def post(url: str, content: bytes, headers: Mapping[str, str], *, timeout: float = 5) -> Reply:
    """Any status is a reply, a redirect too. `timeout` covers the whole exchange."""
    target = _parse(url)

    async def exchange() -> Reply:
        with anyio.move_on_after(timeout):
            async with guarded_client(headers) as client:
                response = await client.post(target, content=content)
                return Reply(response.status_code, response.content)
        raise OutboundError(f"{target.host} did not answer within {timeout:g} s.")

    return anyio.run(exchange)


def guarded_client(headers: Mapping[str, str]) -> httpx2.AsyncClient:
    """For a library that makes its own requests. The caller sets one deadline around them all."""
    if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
        raise OutboundRefused("A header can hold only printable ASCII.")
    return httpx2.AsyncClient(
        transport=_Guard(),
        headers={"User-Agent": "hookgate", **headers, "Accept-Encoding": "identity"},
        timeout=None,
        trust_env=False,
    )


def check_url(url: str) -> None:
    """For forms. It makes no DNS query, so a name is checked only when a request is sent."""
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
    if isinstance(address, IPv6Address):
        # These are IPv4 addresses in IPv6 dress, and are routed as such.
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    allowed = filter(None, map(str.strip, settings.HOOKGATE_OUTBOUND_ALLOW.split(",")))
    if any(address in ip_network(network, strict=False) for network in allowed):
        return True
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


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
    """Those that may be reached."""
    if permitted := [address for address in addresses if is_permitted(ip_address(address))]:
        return permitted
    raise OutboundRefused(
        f"{host} is not a public address. The operator can allow its network in"
        " HOOKGATE_OUTBOUND_ALLOW."
    )


class _Guard(httpx2.AsyncHTTPTransport):
    def __init__(self) -> None:
        # A kept connection is found by its address, and could belong to another host's name.
        super().__init__(limits=httpx2.Limits(max_keepalive_connections=0))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        try:
            found = await anyio.to_thread.run_sync(_resolve, host, abandon_on_cancel=True)
        except (OSError, UnicodeError):
            raise OutboundError(f"The name {host} was not found.") from None
        for address in _check(host, found):
            pinned = httpx2.Request(
                request.method,
                request.url.copy_with(host=address),
                headers=request.headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": host},
            )
            try:
                response = await super().handle_async_request(pinned)
            except httpx2.ConnectError as error:
                untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
                trouble = "has an untrusted certificate" if untrusted else "refused the connection"
                continue
            except (httpx2.HTTPError, OSError):
                raise OutboundError(f"{host} closed the connection without an answer.") from None
            # Without these two, nothing follows a redirect or inflates a reply past the limit.
            response.headers.pop("location", None)
            response.headers.pop("content-encoding", None)
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Limited(response.stream, host)
            return response
        raise OutboundError(f"{host} {trouble}.")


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
