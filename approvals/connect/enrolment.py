"""Gets a hook token with nobody present: with an enrol key, or with a CI job's OIDC token."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from . import ConnectError, addresses, service
from .connection import Connection

KEY_VARIABLE, ID_TOKEN_VARIABLE = "HOOKGATE_ENROL_KEY", "HOOKGATE_ID_TOKEN"


def token_for(to: Connection, options: Namespace) -> str:
    if to.url.startswith("http:") and not addresses.is_loopback(to.hostname):
        raise ConnectError(f"{to.url} is not https, so no key or OIDC token is sent to it.")
    if options.ci:
        asked = {"org": options.org, "id_token": _id_token(options.audience or to.url)}
        answer = service.ask(replace(to, token=""), "POST", "/api/v1/job-tokens", asked)
    else:
        name = options.machine or to.host[:80] or "unnamed"
        asked = {"org": options.org, "email": options.enrol, "machine": name}
        with_key = replace(to, token=_key(options.key_file))
        answer = service.ask(with_key, "POST", "/api/v1/enrolments", asked)
    if not re.fullmatch(r"hgh_[\w-]+", token := str(answer.get("token")), re.ASCII):
        raise service.Unreachable(f"{to.url} did not answer as Hookgate does. Check the address.")
    return token


def _key(file: str | None) -> str:
    """No option takes the key itself, since a process list would show it."""
    key = os.environ.pop(KEY_VARIABLE, "")
    if file:
        try:
            data = sys.stdin.buffer.read(4096) if file == "-" else Path(file).read_bytes()
        except OSError as error:  # its name is not repeated, in case it is the key
            raise ConnectError(f"--key-file cannot be read: {error.strerror}.") from None
        wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")  # as Windows PowerShell writes files
        key = data.decode("utf-16" if wide else "utf-8-sig", "replace")
    if not re.fullmatch(r"hg[ah]_[\w-]+", key := key.strip(), re.ASCII):
        raise ConnectError(
            f"--enrol needs the token of a service account with the enrol scope, in {KEY_VARIABLE}"
            " or by --key-file (- is standard input)."
        )
    return key


def _id_token(audience: str) -> str:
    """GitLab puts it in a variable, and GitHub Actions gives it on request."""
    if given := os.environ.pop(ID_TOKEN_VARIABLE, "").strip():
        return given
    url, bearer = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{end}") for end in ("URL", "TOKEN"))
    if not (url and bearer):
        raise ConnectError(
            "This job has no OIDC token. In GitHub Actions, give it the permission id-token: write."
            f" In GitLab, name {ID_TOKEN_VARIABLE} under id_tokens."
        )
    parts = urlsplit(url)
    runner = Connection(f"{parts.scheme}://{parts.netloc}", token=bearer)
    query = "&".join(filter(None, [parts.query, f"audience={quote(audience, safe='')}"]))
    try:
        return str(service.ask(runner, "GET", f"{parts.path}?{query}")["value"])
    except (ConnectError, KeyError):
        raise ConnectError(f"GitHub Actions gave no OIDC token from {runner.url}.") from None
