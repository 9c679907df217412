"""OpenID Connect discovery: reads and checks what a provider says of itself."""

import math
from contextlib import suppress
from typing import Protocol, TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec
from django.core.exceptions import ValidationError

from audit.support.outbound import OutboundError, check_url, exchange, retry_after

WELL_KNOWN = "/.well-known/openid-configuration"
OUTAGE = "The provider is having trouble of its own ({}). Try again in a few minutes."


class Named(Protocol):
    issuer: str


T = TypeVar("T")
Described = TypeVar("Described", bound=Named)


class Discovered(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str = ""
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


def discover(issuer: str) -> Discovered:
    found = describe(issuer, Discovered)
    for url in (
        found.authorization_endpoint,
        found.token_endpoint,
        found.userinfo_endpoint or found.issuer,
    ):
        require_tls(url)
    return found


def describe(issuer: str, shape: type[Described]) -> Described:
    """The fields of `shape` from the issuer's discovery document."""
    base = issuer.removesuffix(WELL_KNOWN).rstrip("/")
    check_url(base)
    require_tls(base)
    found = fetch(base + WELL_KNOWN, shape, "does not describe a provider")
    if found.issuer.rstrip("/") != base:
        raise ValidationError(f"The provider calls its issuer {found.issuer[:200]!a}. Enter that.")
    return found


def fetch(url: str, shape: type[T], otherwise: str) -> T:
    check_url(url)
    try:
        reply = exchange("GET", url, None, {})
        check_for_outage(reply)
        if reply.status_code != 200:
            raise ValidationError(f"{url} answered with HTTP {reply.status_code}.")
        return msgspec.json.decode(reply.content, type=shape)
    except OutboundError as error:
        raise ValidationError(str(error)) from None
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        raise ValidationError(f"{url} {otherwise}.") from None


def check_for_outage(reply: httpx2.Response) -> None:
    """Raise if the fault is the provider's, so that nobody is sent to check settings."""
    if seconds := math.ceil(retry_after(reply).total_seconds()):
        # A person is waiting and a code works once, so the retry is theirs to make.
        raise OutboundError(f"The provider is busy. Sign in again in {seconds} s.")
    if reply.is_server_error or reply.status_code in (408, 429):
        raise OutboundError(OUTAGE.format(f"HTTP {reply.status_code}"))


def require_tls(url: str) -> None:
    """Refuse plain HTTP. TLS is what vouches for an ID token and hides the client's secret."""
    with suppress(ValueError):
        parts = urlsplit(url)
        local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        plain = url.isascii() and url.isprintable() and "@" not in parts.netloc
        if (parts.scheme == "https" or local) and plain:
            return
    raise ValidationError("A provider's addresses must start with https://, and hold no password.")
