"""The relay in Python, for Windows."""

from __future__ import annotations

import argparse
import json
import os
import socket
import sys
from pathlib import Path
from urllib.parse import quote

from . import ConnectError, addresses, outage, relay, service, transport, usage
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
    given = vars(parser.parse_args(arguments))
    agent, event, variable = AGENTS[given.pop("agent")], given.pop("event"), given.pop("variable")
    to = Connection(**given)

    body = sys.stdin.buffer.read()
    for name, (sign, lenders) in relay.BORROWERS.items():
        connected = to.folder and Path(to.folder).with_name(name).is_dir()
        if agent.name in lenders and os.environ.get(sign) and connected:
            print("{}")
            return 0
    if transport.sends_usage(agent, event, to):
        body = usage.added_to(body, agent.name)
    seconds = to.patience(agent, event)
    try:
        token = Path(to.folder, "token").read_text() if to.folder else os.environ.get(variable, "")
        headers = {
            "Authorization": f"Bearer {quote(token.strip())}",
            "Hookgate-Timeout": str(seconds),
            "Hookgate-Host": quote(socket.gethostname()),
            "Hookgate-Workspace": quote(os.environ.get(agent.project_variable, "")),
        }
        print(json.dumps(service.send(to, "POST", agent.route, body, headers, seconds)))
    except (ConnectError, OSError):
        code, stdout, stderr = outage.exit_for(agent, event, to)
        print(stderr or stdout, file=sys.stderr if stderr else sys.stdout)
        return code
    return 0
