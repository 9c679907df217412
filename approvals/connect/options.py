"""The command line, and the connection that it asks for."""

from __future__ import annotations

import argparse
import os
import re
import socket
import ssl
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from . import ConnectError, addresses, bundle, enrolment, home, login, service
from .agents import AGENTS
from .connection import TOKEN_VARIABLE, Connection

ACTIONS = ("doctor", "undo", "token")
USAGE = """%(prog)s [AGENT ...] --url URL [options]
       %(prog)s doctor [AGENT ...]    check that a forbidden call would be stopped
       %(prog)s undo [AGENT ...]      take the hooks out again
       %(prog)s token --url URL       print your token, for managed settings"""


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="hookgate connect",
        usage=USAGE,
        description=f"Point coding agents' hooks at Hookgate. With {TOKEN_VARIABLE} set, it needs"
        " no sign-in.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="AGENT", help=f"{', '.join(AGENTS)} (default: all it finds)")
    add("--url", help="the service (default: HOOKGATE_URL, or as last time)")
    add("--org", default="", type=str.lower, help="sign in to this organization and no other")
    add("--ca", metavar="FILE", help="trust this authority, for a local or company certificate")
    add("--print", action="store_true", help="print one agent's settings, and write nothing")
    add("--relay", action="store_true", help="use curl even where http hooks would work")
    way = parser.add_mutually_exclusive_group().add_argument
    way("--sign-in", action="store_true", help="sign in afresh, although a token is saved")
    way("--enrol", metavar="EMAIL", help=f"get this person's token with {enrolment.KEY_VARIABLE}")
    way("--ci", action="store_true", help="trade this CI job's OIDC token for a hook token")
    add("--key-file", metavar="FILE", help="with --enrol: read the key here (-: standard input)")
    add("--machine", metavar="NAME", help="with --enrol: a lasting name (default: the host's)")
    add("--audience", help="with --ci: what to ask GitHub for (default: the service's address)")
    add("--version", action="version", version=bundle.version())
    add("--no-browser", action="store_true", help="only print the sign-in link")
    add("--undo", action="store_true", help=argparse.SUPPRESS)
    failing = parser.add_mutually_exclusive_group().add_argument
    closed: dict[str, Any] = {"dest": "closed", "action": "store_const"}
    failing("--fail-closed", **closed, const=True, help="block tools while the service is away")
    failing("--fail-open", **closed, const=False, help="let them run (default: as the team chose)")

    options = parser.parse_intermixed_args(arguments)
    names = list(dict.fromkeys(name.lower() for name in options.names))
    actions = [name for name in names if name in ACTIONS] + ["undo"] * options.undo
    names = [name for name in names if name not in (*ACTIONS, "all")]
    if unknown := [name for name in names if name not in AGENTS]:
        parser.error(f"{unknown[0]!r} is not an agent. They are: {', '.join(AGENTS)}.")
    if len(set(actions)) + options.print > 1:
        parser.error("choose one of doctor, undo, token and --print")
    if options.print and len(names) != 1:
        parser.error("--print needs one agent")
    options.action = actions[0] if actions else "print" if options.print else "install"
    options.agents = [AGENTS[name] for name in names]
    _check_unattended(parser, options)
    return options


def _check_unattended(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    if options.enrol is not None and "@" not in options.enrol:
        parser.error("--enrol takes the person's email address")
    if not options.enrol and (options.key_file or options.machine):
        parser.error("--key-file and --machine go with --enrol")
    if options.audience and not options.ci:
        parser.error("--audience goes with --ci")
    if options.ci and not options.org:
        parser.error("--ci needs --org")
    if options.enrol and options.action not in ("install", "token"):
        parser.error("--enrol replaces this machine's token, so it goes with connecting or token")
    if options.ci and options.action not in ("install", "token", "print"):
        parser.error("--ci goes with connecting, token or --print")


def asked_for(options: argparse.Namespace) -> home.Saved:
    """The command line and the environment, filled in from the last run for that address."""
    earlier = list(home.load_all().values())
    typed = options.url or os.environ.get("HOOKGATE_URL") or (earlier and earlier[0].connection.url)
    if not typed:
        raise ConnectError("Give the service's address with --url.")
    url = addresses.service_url(typed)
    last = next((one for one in earlier if one.connection.url == url), home.Saved(Connection(url)))
    to = Connection(
        url,
        token=""
        if options.sign_in or options.enrol or options.ci
        else _given_token() or last.connection.token,
        ca=last.connection.ca if options.ca is None else options.ca and _checked_ca(options.ca),
        fail_closed=last.connection.fail_closed,
        hold_seconds=last.connection.hold_seconds,
        host=socket.gethostname(),
        windows=os.name == "nt",
    )
    return home.Saved(to, signed_in=last.signed_in and to.token == last.connection.token)


def connection_for(options: argparse.Namespace) -> tuple[home.Saved, str]:
    """Signs in if needed and fetches the team's settings. Also returns why, if that failed."""
    saved = asked_for(options)
    to = saved.connection
    if options.enrol or options.ci:
        to = replace(to, token=enrolment.token_for(to, options))
        ours = not options.ci  # a job's token is left to expire
        try:
            return home.Saved(_with_team_settings(to, options), signed_in=ours), ""
        except service.Unreachable as error:  # the earlier token is gone, so this one must be kept
            warn(f"{error} Going on without the team's choice of failing open or closed.")
            return home.Saved(to, signed_in=ours), str(error)
    if to.url.startswith("http:") and not addresses.is_loopback(to.hostname):
        warn(f"{to.url} is not https, so the token and every call cross the network in the clear.")
    if to.token:
        try:
            return replace(saved, connection=_with_team_settings(to, options)), ""
        except ConnectError as error:
            refused = service.is_bad_token(error) and not options.print
            if not (refused or isinstance(error, _WrongOrganization)):
                warn(f"{error} Going on without the team's choice of failing open or closed.")
                return saved, str(error)
            if _given_token():
                raise ConnectError(f"{error} Unset {TOKEN_VARIABLE} to sign in.") from error
    to = replace(to, token="")
    to = replace(to, token=login.sign_in(to, options.org, open_browser=not options.no_browser))
    return home.Saved(_with_team_settings(to, options), signed_in=True), ""


def warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)


class _WrongOrganization(ConnectError):
    """The token is good, but not for the organization that was named."""


def _with_team_settings(to: Connection, options: argparse.Namespace) -> Connection:
    org, headers = options.org, {"Authorization": f"Bearer {to.token}"}
    if options.action in ("install", "token"):  # these leave a copy of this script
        headers["Hookgate-Script"] = bundle.version()
        headers["Hookgate-Host"] = quote(to.host, errors="replace")
    told = service.send(to, "GET", service.CONNECTION_API, None, headers)
    if not told.keys() >= {"person", "org", "team", "on_error", "hold_seconds"}:
        raise service.Unreachable(f"{to.url} did not answer as Hookgate does. Check the address.")
    if org not in ("", told["org"]):
        raise _WrongOrganization(f"The token is for the organization {told['org']}, not {org}.")
    print("Signed in as {person}, in {org}'s team {team}.".format(**told), file=sys.stderr)
    return replace(to, fail_closed=told["on_error"] == "deny", hold_seconds=told["hold_seconds"])


def _given_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not re.fullmatch(r"hgh_[\w-]+", token, re.ASCII):
        raise ConnectError(
            f"Set {TOKEN_VARIABLE} to a hook token (hgh_...), or unset it to sign in."
        )
    return token


def _checked_ca(typed: str) -> str:
    path = Path(typed).expanduser().absolute()
    try:
        ssl.create_default_context(cafile=path)
    except ssl.SSLError as error:
        raise ConnectError(f"--ca: {path} is not a PEM certificate.") from error
    except OSError as error:
        raise ConnectError(f"--ca: {path} cannot be read: {error.strerror}.") from error
    return path.as_posix()
