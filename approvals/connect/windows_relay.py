"""The relay in Python, for Windows."""

from __future__ import annotations

import argparse
import codecs
import json
import os
import socket
import sys
from pathlib import Path
from urllib.parse import quote

from . import (
    ConnectError,
    addresses,
    bundle,
    context,
    home,
    relay,
    service,
    stamp,
    transport,
    usage,
)
from .agents import AGENTS
from .connection import TOKEN_VARIABLE, Connection


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="hookgate connect relay")
    parser.add_argument("agent", choices=AGENTS)
    parser.add_argument("event")
    parser.add_argument("--url", required=True, type=addresses.service_url)
    parser.add_argument("--hold", required=True, type=float, dest="hold_seconds")
    parser.add_argument("--folder", default="")
    parser.add_argument("--variable", default=TOKEN_VARIABLE)
    parser.add_argument("--ca", default="")
    parser.add_argument("--fail-closed", action="store_true")
    given = vars(parser.parse_args([one for one in arguments if one not in relay.KEEP_EXIT_CODE]))
    agent, event, variable = AGENTS[given.pop("agent")], given.pop("event"), given.pop("variable")
    to = Connection(**given, windows=True)

    body = sys.stdin.buffer.read().lstrip(codecs.BOM_UTF8)  # each of PowerShell's pipes may add one
    for other in agent.borrowers:  # their own hooks send the call, which must not be judged twice
        connected = to.folder and Path(to.folder).with_name(other.name).is_dir()
        if os.environ.get(other.borrower_variable) and connected:
            print("{}")
            return 0
    if transport.sends_usage(agent, event, to):
        body = usage.added_to(body, agent.transcript)
    seconds = to.relay_timeout(agent, event)
    try:
        if agent.project_variable == "PWD":  # only `sh` sets it
            os.environ["PWD"] = str(Path.cwd())
        token = Path(to.folder, "token").read_text() if to.folder else os.environ.get(variable, "")
        headers = {
            "Authorization": f"Bearer {quote(token.strip())}",
            "Hookgate-Timeout": str(seconds),
            "Hookgate-Host": quote(socket.gethostname()),
            "Hookgate-Workspace": quote(os.environ.get(agent.project_variable, "")),
        }
        if event in agent.context_events:
            headers["Hookgate-Context"] = context.header_for(body)
            headers[stamp.HEADER] = _setup(agent.name, to)
        answer = service.send(to, "POST", agent.route, body, headers, seconds)
        if agent.plain_answers:
            return _as_plain_text(answer)
        print(json.dumps(answer))
    except (ConnectError, OSError, ValueError):
        code, message = relay.outage_exit(agent, event, to)
        print(message, file=sys.stderr if code else sys.stdout)
        return code
    return 0


def _as_plain_text(answer: dict[str, str]) -> int:
    denied = answer.get("decision") == "deny"
    text = answer.get("reason" if denied else "context", "")
    (sys.stderr if denied else sys.stdout).buffer.write(text.encode())
    return 2 if denied else 0


def _setup(name: str, to: Connection) -> str:
    if not to.folder:
        return f"script={bundle.version()},{stamp.handed_out(to)}"
    saved = home.load(name)
    return stamp.installed(to, saved.chose_closed if saved else None)
