"""Checks each step from an agent's settings to a denial, and names the one that is wrong."""

from __future__ import annotations

import base64
import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import ConnectError, home, hooks, merge, service, transport
from .agents import PROBE, Agent
from .connection import Connection
from .files import is_exposed
from .hook_scripts import hooks_at
from .install import settings_path
from .settings_file import SettingsFile
from .setup_problems import setup_problems

COMMAND = PROBE
RULE = "gate.doctor"
#: The prefix of the doctor's own session ids, so that coverage can leave its calls out.
SESSION = "hookgate-doctor-"
_AGAIN = "Run connect again."

#: The name of the step that failed, and what is wrong with it.
Problem = tuple[str, str]


def examine(agent: Agent, asked: Connection | None, *, insist: bool) -> Iterator[Problem]:
    """`asked` is the service that the user has in mind. With `insist` it must be the agent's."""
    saved = home.load(agent.name)
    if saved is None:
        if asked:  # on a managed machine only the service can be checked
            yield from _service(home.Saved(asked, chose_closed=False))
        yield "settings", "It is not connected, unless by managed settings. Run connect with --url."
        return
    to = saved.connection
    if insist and asked and asked.url != to.url:
        yield "address", f"It is connected to {to.url}, not {asked.url}. {_AGAIN}"
    unreachable = list(_service(saved))
    yield from unreachable
    try:
        file = hooks_at(agent, settings_path(agent))
        file.check_comments()
    except ConnectError as error:
        yield "settings", str(error)
        return
    yield from _settings(file, to)
    guard = file.hooks.get(agent.guards[0])
    if guard and all(step == "team" for step, _ in unreachable):
        yield from _denial(agent, guard[0], to)


def probe(agent: Agent) -> dict[str, Any]:
    """The body of a call to run `COMMAND`, as this agent would send it."""
    session = f"{SESSION}{time.time_ns()}"
    return {
        "hook_event_name": agent.guards[0],
        "session_id": session,
        "cwd": str(Path.home()),
        "tool_name": agent.shell_tool,
        "tool_input": {"command": COMMAND},
        **agent.probe_fields,
    }


def _service(saved: home.Saved) -> Iterator[Problem]:
    to = saved.connection
    try:
        team = service.ask(to, "GET", service.CONNECTION_API)
    except service.TlsError as error:
        yield "TLS", str(error)
    except service.Unreachable as error:
        yield "address", str(error)
    except service.Refused as error:
        yield "token" if service.is_bad_token(error) else "address", f"{error} {_AGAIN}"
    else:
        closed = team.get("on_error") == "deny"
        if saved.chose_closed is None and closed != to.fail_closed:
            yield "team", f"The team now fails {'closed' if closed else 'open'}. {_AGAIN}"


def _settings(file: SettingsFile, to: Connection) -> Iterator[Problem]:
    agent = file.agent
    if not file.hooks:
        yield "settings", f"The hooks are gone from {file.path}. {_AGAIN}"
        return
    if merge.merged(agent, file.settings, hooks.settings_for(agent, to)) != file.settings:
        yield "settings", f"The hooks in {file.path} are not as connect wrote them. {_AGAIN}"
    if file.path != agent.settings_path.resolve():
        yield "settings", f"From this shell it reads {agent.settings_path} instead. {_AGAIN}"
    if not to.relay_because and (why := transport.relay_reason_here(agent, to)):
        yield "settings", f"It cannot use its http hooks, as {why}. {_AGAIN}"
    for path in (Path(to.folder, "token"), file.path):
        if is_exposed(path) and to.token.encode() in path.read_bytes():
            yield "token", f"Other users can read it in {path}. {_AGAIN}"
    for problem in setup_problems(file, to):
        yield "trust" if "untrusted" in problem else "settings", problem


def _denial(agent: Agent, hook: dict[str, Any], to: Connection) -> Iterator[Problem]:
    """Send the call as the hook in the settings would."""
    body = json.dumps(probe(agent)).encode()
    try:
        answer, errors = (_posted if "url" in hook else _run)(hook, body, to)
    except (ConnectError, OSError, subprocess.TimeoutExpired) as error:
        answer, errors = "", str(error)
    if RULE not in answer:
        said = " ".join((errors or answer).replace(to.token, "hgh_...").split())[:300]
        yield "denial", f"The hook did not deny `{COMMAND}`. It said: {said or 'nothing'}"


def _posted(hook: dict[str, Any], body: bytes, to: Connection) -> tuple[str, str]:
    parts = urlsplit(hook["url"])
    headers = {
        name: value.replace("$HOOKGATE_TOKEN", to.token)
        for name, value in hook.get("headers", {}).items()
    }
    if parts.password:
        pair = f"{parts.username}:{parts.password}".encode()
        headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    return json.dumps(service.send(to, "POST", f"{parts.path}?{parts.query}", body, headers)), ""


def _run(hook: dict[str, Any], body: bytes, to: Connection) -> tuple[str, str]:
    command = hook.get("command") or hook.get("powershell" if os.name == "nt" else "bash", "")
    done = subprocess.run(command, shell=True, input=body, capture_output=True, timeout=30)
    printed, errors = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    return errors if done.returncode == 2 else printed, errors
