"""Requests to the service, whose failures are put into words that name the fix."""

from __future__ import annotations

import http.client
import json
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any

from . import ConnectError, addresses
from .connection import Connection

CONNECTION_API = "/api/v1/connection"


class Unreachable(ConnectError):
    """Nothing answered, or not as Hookgate does."""


class TlsError(Unreachable):
    """No TLS connection could be made."""


class Refused(ConnectError):
    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.code = status, code


def is_bad_token(error: ConnectError) -> bool:
    return isinstance(error, Refused) and error.status == 401


def ask(to: Connection, method: str, path: str, data: object = None) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {to.token}"} if to.token else {}
    return send(to, method, path, None if data is None else json.dumps(data).encode(), headers)


def send(
    to: Connection,
    method: str,
    path: str,
    body: bytes | None,
    headers: Mapping[str, str],
    seconds: float = 10,
) -> dict[str, Any]:
    usual = {"Content-Type": "application/json", "User-Agent": "hookgate-connect"}
    request = urllib.request.Request(to.url + path, body, {**usual, **headers}, method=method)
    try:
        with _opener(to).open(request, timeout=seconds) as response:
            status, text = response.status, response.read()
    except (OSError, http.client.HTTPException, UnicodeError) as error:
        raise _explained(to, error) from error
    try:
        answer = json.loads(text) if status != 204 else {}
    except ValueError:
        answer = None
    if isinstance(answer, dict) and status < 300:
        return answer
    if isinstance(answer, dict) and 400 <= status < 500 and answer.keys() >= {"error", "detail"}:
        raise Refused(status, answer["error"], answer["detail"])
    if isinstance(answer, dict) and answer.get("error") == "unavailable":
        raise Unreachable(f"{to.url} cannot do this now. {answer.get('detail')}")
    raise Unreachable(
        f"{to.url} answered with HTTP {status}, and not as Hookgate does. Check the address,"
        " and that no proxy redirects it or asks for a sign-in."
    )


def _opener(to: Connection) -> urllib.request.OpenerDirector:
    """Follows no redirect, since hooks do not, and a redirect could take the token elsewhere."""
    opener = urllib.request.OpenerDirector()
    if not addresses.is_loopback(to.hostname):
        opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    if to.url.startswith("https:"):
        try:
            trust = ssl.create_default_context(cafile=to.ca or None)
        except OSError as error:
            raise TlsError(f"{to.ca} is gone or damaged. Connect again with --ca.") from error
        opener.add_handler(urllib.request.HTTPSHandler(context=trust))
    return opener


def _explained(to: Connection, error: Exception) -> Unreachable:
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return TlsError(
            f"The certificate of {to.url} is not trusted ({cause.verify_message.rstrip('.')})."
            " If it is a local or a company one, connect with --ca and its authority's file."
        )
    if isinstance(cause, ssl.SSLError):
        return TlsError(f"TLS with {to.url} failed ({cause.reason}). Does it speak https?")
    if isinstance(cause, (http.client.HTTPException, ConnectionResetError)):
        other = "http" if to.url.startswith("https:") else "https"
        return Unreachable(f"{to.url} hung up without an answer. Should it start with {other}://?")
    why = getattr(cause, "strerror", None) or cause
    return Unreachable(f"{to.url} cannot be reached ({why}). Check the address and the network.")
