"""Checks each step from an agent's settings to a denial, and names the one that is wrong."""

from __future__ import annotations

import base64
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import (
    ConnectError,
    addresses,
    bundle,
    home,
    hooks,
    managed,
    merge,
    relay,
    service,
    transport,
)
from .agents import PROBE, Agent
from .connection import TOKEN_VARIABLE, Connection
from .files import is_exposed
from .hook_scripts import hooks_at
from .install import settings_path
from .settings_file import SettingsFile
from .setup_problems import http_problems, setup_problems, switches

COMMAND = PROBE
RULE = "gate.doctor"
#: The prefix of the doctor's own session ids, so that coverage can leave its calls out.
SESSION = "hookgate-doctor-"
#: The step of what is worth knowing, and is no fault.
NOTE = "note"
_AGAIN = "Run connect again."
_REINSTALL = "An admin needs to install them again from the Connect page."

#: The name of the step that failed, and what is wrong with it.
Problem = tuple[str, str]


def examine(agent: Agent, asked: Connection | None, *, insist: bool) -> Iterator[Problem]:
    """`asked` is the service that the user has in mind. With `insist` it must be the agent's."""
    saved, policy = home.load(agent.name), managed.read(agent)
    yield from _sources(policy)
    if policy.hooks:
        if saved and not policy.lock:
            yield "settings", f"It has hooks from connect as well. Run: undo {agent.name}"
        yield from _managed(policy, asked, insist)
        return
    if saved is None:
        if asked:
            yield from _service(home.Saved(asked, chose_closed=False))
        yield "settings", "It is not connected. Run connect with --url."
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
    yield from _settings(file, to, policy)
    guard = file.hooks.get(agent.guards[0])
    if guard and all(step in ("team", NOTE) for step, _ in unreachable):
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


def _sources(policy: managed.Policy) -> Iterator[Problem]:
    for fault in policy.faults:
        yield "managed", fault
    if policy.used:
        yield NOTE, f"Its managed settings come from {policy.name}."
    for source in policy.ignored:
        if policy.hooks or not policy.hooks_in(source.settings):
            yield NOTE, f"It ignores {source.name}."
        else:
            fix = 'Put them there, or set "managedSourcesBehavior": "merge" there.'
            yield "managed", f"The hooks in {source.name} are ignored for {policy.name}. {fix}"
    if policy.settings.get("policyHelper"):
        yield NOTE, "Its policyHelper can replace these settings, and doctor does not run it."


def _managed(policy: managed.Policy, asked: Connection | None, insist: bool) -> Iterator[Problem]:
    agent, own = policy.agent, managed.Source("", {})
    if missing := [event for event in agent.guards if event not in policy.hooks]:
        yield "managed", f"The hooks lack {', '.join(missing)}. {_REINSTALL}"
        return
    with suppress(ConnectError):
        file = hooks_at(agent, agent.settings_path)
        own = managed.Source(str(file.path), file.settings)
    hook = policy.hooks[agent.guards[0]][0]
    variables = managed.combined(own.settings, policy.settings).get("env")
    given = isinstance(variables, dict) and agent.sets_variables and variables.get(TOKEN_VARIABLE)
    token = str(given or os.environ.get(TOKEN_VARIABLE, "")).strip()
    to = _connection_in(agent, hook, token, asked)
    if to is None:
        yield "managed", f"The hooks name no address. {_REINSTALL}"
        return
    if insist and asked and asked.url != to.url:
        yield "address", f"Its managed hooks go to {to.url}, not {asked.url}."
    for problem in switches(managed.Source(policy.name, policy.settings)):
        yield "managed", problem
    if "url" in hook and not agent.has_http_hooks:
        yield "managed", f"They are http hooks, which it cannot be trusted to obey. {_REINSTALL}"
    elif "url" in hook:
        for problem in http_problems(own, to, policy):
            yield "managed", problem
        if addresses.is_private(to.hostname):
            yield "managed", f"It sends no http hook to a private address. {_REINSTALL}"
    if agent.strips_variables and "env" not in hook:
        yield NOTE, f"In GitHub Actions or with redaction on, its hooks get no token. {_REINSTALL}"
    if not re.fullmatch(r"hgh_[\w-]+", token, re.ASCII):
        yield "token", f"{TOKEN_VARIABLE} holds no hook token here, so every call is denied."
        return
    # Hooks that fail closed may serve teams that did not ask for it.
    found = list(_service(home.Saved(to, chose_closed=to.fail_closed or None), is_managed=True))
    yield from found
    if all(step == "team" for step, _ in found):
        yield from _denial(agent, hook, to)


def _connection_in(
    agent: Agent, hook: dict[str, Any], token: str, asked: Connection | None
) -> Connection | None:
    """What a managed hook was made from."""
    text = " ".join(map(str, hook.values()))
    address = re.search(rf"(https?://)(?:[^\s/@]*@)?([^\s'\"]+?){agent.route}", text)
    if not address:
        return None
    url, named = address[1] + address[2], re.search(r"--ca(?:cert)? \"?([^\s'\"]+)", text)
    closed = any(hook.get(name) == value for name, value in agent.fail_closed_fields.items())
    closed = closed or relay.BLOCKED in text or "--fail-closed" in text
    ca = named[1] if named else asked.ca if asked and asked.url == url else ""
    return Connection(url, token, ca, closed)


def _service(saved: home.Saved, *, is_managed: bool = False) -> Iterator[Problem]:
    to = saved.connection
    try:
        team = service.ask(to, "GET", service.CONNECTION_API)
    except service.TlsError as error:
        yield "TLS", str(error)
    except service.Unreachable as error:
        yield "address", str(error)
    except service.Refused as error:
        fix = f"Check {TOKEN_VARIABLE}." if is_managed else _AGAIN
        yield "token" if service.is_bad_token(error) else "address", f"{error} {fix}"
    else:
        closed = team.get("on_error") == "deny"
        if saved.chose_closed is None and closed != to.fail_closed:
            fix = f"The hooks do not. {_REINSTALL}" if is_managed else _AGAIN
            yield "team", f"The team now fails {'closed' if closed else 'open'}. {fix}"
        if to.folder and (served := team.get("script_version")):
            with suppress(OSError):
                if bundle.version_of(Path(to.folder, "connect.py").read_bytes()) != served:
                    yield NOTE, "Its script is out of date. Run the Connect page's command again."


def _settings(file: SettingsFile, to: Connection, policy: managed.Policy) -> Iterator[Problem]:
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
    for problem in setup_problems(file, to, policy):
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
    parts = urlsplit(hook["url"].replace(f"${{{TOKEN_VARIABLE}}}", to.token))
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
    variables = os.environ | ({} if to.folder else {TOKEN_VARIABLE: to.token})
    done = subprocess.run(
        command, shell=True, input=body, capture_output=True, timeout=30, env=variables
    )
    printed, errors = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    return errors if done.returncode == 2 else printed, errors
