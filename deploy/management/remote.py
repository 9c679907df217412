"""The API of a running service, for commands that are given `--url`."""

import os
import sys
from enum import IntEnum
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from django.conf import settings
from django.core.management import CommandError

from approvals.connect.addresses import is_loopback

TOKEN = "HOOKGATE_API_TOKEN"
URL_HELP = f"ask the service there, with the token in {TOKEN}"
#: Seconds to connect, and to wait for the answer. A large set's tests take a while.
_TIMEOUTS = (10, 120)


class Exit(IntEnum):
    REFUSED = 1
    USAGE = 2
    DENIED = 3
    UNAVAILABLE = 4


class Failure(CommandError):
    def __init__(self, code: Exit, message: str) -> None:
        super().__init__(message, returncode=code)


class Remote:
    def __init__(self, url: str, org: str) -> None:
        self.url, self.org = _origin(url), org.strip().lower()
        self._token = os.environ.get(TOKEN, "").strip().removeprefix("\ufeff")
        if not self._token:
            raise Failure(Exit.DENIED, f"Set {TOKEN} to an API token or a service account's.")
        if not (self._token.isascii() and self._token.isprintable()) or " " in self._token:
            raise Failure(Exit.DENIED, f"{TOKEN} must hold the token alone, on one line.")
        self._nearby = is_loopback(urlsplit(self.url).hostname or "")
        if self.url.startswith("http:") and not self._nearby:
            sys.stderr.write(f"Warning: {self.url} is not https, so the token is unencrypted.\n")

    def ask(self, path: str, body: dict[str, Any] | None = None, *, expect: str) -> dict[str, Any]:
        """GET, or POST the body. `expect` is a field by which Hookgate's answer is known."""
        answer = self._send(path, body)
        try:
            data = answer.json()
        except ValueError:
            data = None
        data = data if isinstance(data, dict) else {}
        if answer.status_code == HTTPStatus.OK and expect in data:
            return data
        raise self._failure(answer, data)

    def _send(self, path: str, body: dict[str, Any] | None) -> requests.Response:
        try:
            with requests.Session() as session:
                session.trust_env = not self._nearby  # a proxy cannot reach this machine
                return session.request(
                    "GET" if body is None else "POST",
                    f"{self.url}/api/v1/orgs/{quote(self.org, safe='', errors='replace')}/{path}",
                    json=body,
                    auth=self._sign,  # a plain header would give way to ~/.netrc
                    timeout=_TIMEOUTS,
                    allow_redirects=False,
                    verify=settings.HOOKGATE_CA_FILE or True,
                )
        except requests.exceptions.SSLError as error:
            advice = "If a private CA signed its certificate, name its file in HOOKGATE_CA_FILE."
            problem = f"No secure connection to {self.url}: {_cause(error)}. {advice}"
            raise Failure(Exit.USAGE, problem) from None
        except requests.exceptions.InvalidURL:
            raise Failure(Exit.USAGE, f"{self.url}, or its proxy, is not an address.") from None
        except requests.RequestException as error:
            raise Failure(
                Exit.UNAVAILABLE, f"No answer from {self.url}: {_cause(error)}."
            ) from None
        except OSError as error:
            raise Failure(Exit.USAGE, f"{error}. Check HOOKGATE_CA_FILE.") from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _failure(self, answer: requests.Response, data: dict[str, Any]) -> Failure:
        status, detail = answer.status_code, data.get("detail") if "error" in data else None
        if answer.is_redirect:
            # A sign-in proxy's query can hold a ticket.
            target = answer.headers["Location"].partition("?")[0][:200]
            problem = f"{self.url} redirects to {target!a}, and the token was not sent on."
            return Failure(Exit.USAGE, f"{problem} Give the service's own address in --url.")
        if status >= 500 or status in (408, 409, 429):
            problem = f"{self.url} cannot answer now (HTTP {status}). {detail or ''}"
            return Failure(Exit.UNAVAILABLE, problem.strip())
        if status == 413:
            return Failure(Exit.REFUSED, f"This is more than {self.url} takes in one request.")
        if not detail:
            problem = f"{self.url} did not answer as Hookgate does (HTTP {status}). Check --url."
            return Failure(Exit.USAGE, problem)
        if status in (401, 403):
            return Failure(Exit.DENIED, f"The token in {TOKEN} was refused. {detail}")
        if status == 404:
            problem = f"The token reaches no organization {self.org!r} at {self.url}"
            return Failure(Exit.USAGE, f"{problem}, or the service is older than this command.")
        if data["error"] != "invalid":
            return Failure(Exit.USAGE, f"{self.url} refused this (HTTP {status}). Check --url.")
        if problems := data.get("fields", {}).get("source"):
            return Failure(Exit.REFUSED, "\n".join(["The policy was refused.", *problems]))
        return Failure(Exit.REFUSED, str(detail))


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url.strip().rstrip("/"))
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or parts.path or parts.query or parts.fragment or "@" in parts.netloc:
        raise Failure(
            Exit.USAGE,
            "--url must be an address with no path or password, like https://hookgate.example.com.",
        )
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _cause(error: BaseException) -> str:
    """The innermost reason, without the layers that requests and urllib3 put around it."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(getattr(error, "strerror", None) or error).rstrip(".")
