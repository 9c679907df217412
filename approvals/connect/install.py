"""Connects one agent on this machine, or undoes that."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from . import ConnectError, bundle, home, hooks, managed, relay, service, transport
from .agents import Agent
from .connection import Connection
from .hook_scripts import hooks_at
from .setup_problems import setup_problems


def connection_here(agent: Agent, saved: home.Saved) -> Connection:
    to = saved.connection
    because = transport.relay_reason_here(agent, to) or "--relay asks for it" * saved.chose_relay
    closed = to.fail_closed if saved.chose_closed is None else saved.chose_closed
    return replace(to, relay_because=because, fail_closed=closed)


def install(agent: Agent, saved: home.Saved) -> Iterator[str]:
    """Yields lines that say what was done, and then what the user should know."""
    file = hooks_at(agent, agent.settings_path)
    file.check_comments()
    earlier = settings_path(agent)
    saved = replace(
        saved, connection=connection_here(agent, saved), settings_path=str(agent.settings_path)
    )
    to = home.as_saved(agent.name, saved.connection)
    relays_tools = transport.is_relayed(agent, agent.guards[0], to)
    program = "python" if to.windows else "curl"
    if relays_tools and not shutil.which(program):
        raise ConnectError(f"Its hooks need {program}, which is not on the PATH.")

    programs = {"connect.py": bundle.script(), "context.py": bundle.source(".context")}
    programs["relay"] = relay.script(agent, to, saved.chose_closed)
    changed = home.save(agent.name, saved, programs)
    had_backup = file.backup.exists()
    try:
        changed |= file.install(hooks.settings_for(agent, to))
    except ConnectError:
        if not file.hooks:
            home.forget(agent.name)  # or other agents' relays would step aside for this one
        raise
    yield f"connected in {file.path}." if changed else "already connected, so nothing changed."
    if file.backup.exists() and not had_backup:
        yield f"The earlier file is kept as {file.backup.name}."
    if agent.file_in and earlier != agent.settings_path and earlier.is_relative_to(agent.folder):
        hooks_at(agent, earlier).undo()  # or a later undo would leave hooks there, with no relay
    yield from agent.activate(agent.settings_path, True)
    if changed and to.relay_because:
        yield f"Its hooks go through {program}, as {to.relay_because}."
    elif changed and to.ca and not relays_tools:
        yield f"Always start it with {agent.trust_variables[0]} set, or else connect with --relay."
    if not shutil.which(program):
        yield f"Without {program} on the PATH, its prompts, starts and stops are not sent."
    yield describe_failure_mode(agent, to)
    policy = managed.read(agent)
    if policy.hooks:
        yield f"Hookgate's hooks are also in {policy.name}, so these are not needed. Run undo."
    for problem in setup_problems(hooks_at(agent, agent.settings_path), to, policy):
        yield f"NOT GUARDED YET: {problem}"


def describe_failure_mode(agent: Agent, to: Connection) -> str:
    if not to.fail_closed:
        return "It fails open: while the service is away, tools run unchecked."
    if gap := transport.gap(agent, to):
        return f"It fails closed. But {gap}, unless connected with --relay."
    return "It fails closed: while the service is away, tools are blocked."


def is_connected(agent: Agent) -> bool:
    """True even if `~/.hookgate` was deleted, which leaves hooks that fail on every call."""
    try:
        return bool(home.load(agent.name) or hooks_at(agent, agent.settings_path).hooks)
    except ConnectError:
        return False


def undo(agent: Agent) -> Iterator[str]:
    file = hooks_at(agent, settings_path(agent))
    removed = file.undo()
    yield f"took the hooks out of {file.path}." if removed else "was not connected."
    if removed and file.backup.exists():
        yield f"Your later changes are kept, and so is {file.backup.name}."
    yield from agent.activate(settings_path(agent), False)
    yield from sign_out(agent.name)


def sign_out(name: str) -> Iterator[str]:
    others = home.load_all()
    if saved := others.pop(name, None):
        yield from revoke_unused([saved], others.values())
    home.forget(name)


def revoke_unused(earlier: Iterable[home.Saved], now: Iterable[home.Saved]) -> Iterator[str]:
    """A token that the browser gave is revoked along with the last agent to use it."""
    given = {one.connection.token: one.connection for one in earlier if one.signed_in}
    for token in given.keys() - {one.connection.token for one in now}:
        try:
            service.ask(given[token], "DELETE", service.CONNECTION_API)
            yield "This machine's earlier token is revoked."
        except ConnectError as error:
            if not service.is_bad_token(error):
                yield f"This machine's earlier token could not be revoked: see Tokens. {error}"


def settings_path(agent: Agent) -> Path:
    """Where the hooks were put, even if a variable that moved the folder is not set now."""
    saved = home.load(agent.name)
    return Path(saved.settings_path) if saved else agent.settings_path
