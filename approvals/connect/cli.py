"""The entry point of `hookgate connect`, and of the script that the service serves."""

from __future__ import annotations

import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from . import ConnectError, doctor, home, hook_scripts, hooks, install, usage, windows_relay
from .agents import AGENTS, Agent
from .connection import TOKEN_VARIABLE
from .options import asked_for, connection_for, parse


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["usage"]:  # hooks run `usage` and `relay`; people do not
        layout = AGENTS[arguments[-1]].transcript
        sys.stdout.buffer.write(usage.added_to(sys.stdin.buffer.read(), layout))
        return
    if arguments[:1] == ["relay"]:
        sys.exit(windows_relay.main(arguments[1:]))
    options = parse(arguments)
    try:
        _ACTIONS[options.action](options)
    except (ConnectError, OSError) as error:
        sys.exit(f"hookgate connect: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _install(options: Namespace) -> None:
    agents = options.agents or [agent for agent in AGENTS.values() if agent.is_installed()]
    if not agents:
        raise ConnectError(f"No agent was found here. Name one of: {', '.join(AGENTS)}.")
    saved, problem = connection_for(options)

    def connect(agent: Agent) -> Iterator[str]:
        earlier = home.load(agent.name) or saved
        # An earlier --fail-closed or --relay is kept, but --fail-open must be given each time.
        closed = (earlier.chose_closed or None) if options.closed is None else options.closed
        relay = options.relay or earlier.chose_relay
        yield from install.install(agent, replace(saved, chose_closed=closed, chose_relay=relay))
        if problem:
            yield f"NOT GUARDED YET: {problem}"

    with _revoking_unused_tokens(saved):
        if options.enrol:
            _pass_on(saved, done=[agent.name for agent in agents])
        _each(agents, connect)
    script = shlex.quote(str(home.script()))
    print(f"\nStart a new session in each agent. To check them: python3 {script} doctor")


def _print(options: Namespace) -> None:
    (agent,) = options.agents
    saved, _ = connection_for(options)
    saved = replace(saved, chose_closed=options.closed, chose_relay=options.relay)
    to = install.connection_here(agent, saved)
    settings = hooks.settings_for(agent, to)
    text = json.dumps(settings, indent=2)
    if agent.scripts:
        for name, script in hook_scripts.texts(agent, settings["hooks"], to.windows).items():
            print(f"Save as {agent.folder / name}, executable:", file=sys.stderr, flush=True)
            print(script, flush=True)
    else:
        print(json.dumps(settings["hooks"], indent=2) if agent.file == agent.bare_file else text)
    print(install.describe_failure_mode(agent, to), file=sys.stderr)
    if TOKEN_VARIABLE in text and "env" not in settings:
        print(f"Start {agent.title} with {TOKEN_VARIABLE} set.", file=sys.stderr)


def _token(options: Namespace) -> None:
    saved, _ = connection_for(options)
    with _revoking_unused_tokens(saved):
        home.save(home.TOKEN_ONLY, saved, {})
        if options.enrol:
            _pass_on(saved, done=[home.TOKEN_ONLY])
    print(saved.connection.token)


def _pass_on(new: home.Saved, done: list[str]) -> None:
    """Enrolling revoked the machine's token, so whatever else uses it needs the new one."""
    for name, earlier in home.load_all().items():
        if name in done or not earlier.signed_in or earlier.connection.url != new.connection.url:
            continue
        renewed = replace(earlier, connection=new.connection)
        try:
            if name in AGENTS:
                list(install.install(AGENTS[name], renewed))
            else:
                home.save(name, renewed, {})
            print(f"The new token was also saved for {name}.", file=sys.stderr)
        except (ConnectError, OSError) as error:
            print(f"Warning: {name} did not get the new token. {error}", file=sys.stderr)


def _undo(options: Namespace) -> None:
    agents = options.agents or list(filter(install.is_connected, AGENTS.values()))
    if not (agents or home.load_all()):
        print("No agent is connected.")
    if not options.agents:
        for line in install.sign_out(home.TOKEN_ONLY):
            print(line)
    _each(agents, install.undo)


def _doctor(options: Namespace) -> None:
    asked = None
    if options.url:
        asked = asked_for(options).connection
    else:
        with suppress(ConnectError):  # nothing names a service
            asked = asked_for(options).connection

    def examine(agent: Agent) -> Iterator[str]:
        found = list(doctor.examine(agent, asked, insist=bool(options.url)))
        lines = [f"{step}: {text}" for step, text in found]
        if any(step != doctor.NOTE for step, _ in found):
            raise ConnectError("\n  ".join(["needs attention.", *lines]))
        yield f"ok. Address, token and settings are right, and `{doctor.COMMAND}` was denied."
        yield from lines

    connected = home.load_all()
    found = [agent for agent in AGENTS.values() if agent.name in connected or agent.is_installed()]
    if not (options.agents or found):
        raise ConnectError("No agent is connected. Run connect with --url.")
    _each(options.agents or found, examine)
    print(f"\nTo see that an agent obeys, ask it to run `{doctor.COMMAND}`. It should be blocked.")


@contextmanager
def _revoking_unused_tokens(new: home.Saved) -> Iterator[None]:
    earlier = home.load_all().values()
    try:
        yield
    finally:
        for line in install.revoke_unused(earlier, [new, *home.load_all().values()]):
            print(line, file=sys.stderr)


def _each(agents: list[Agent], work: Callable[[Agent], Iterable[str]]) -> None:
    """Runs `work` for every agent, even if it fails for some."""
    failed = []
    for agent in agents:
        try:
            print(f"{agent.title}: " + "\n  ".join(work(agent)), flush=True)
        except (ConnectError, OSError) as error:
            failed.append(f"\n{agent.title}: {error}")
    if failed:
        sys.exit("".join(failed).lstrip())


_ACTIONS = {"install": _install, "print": _print, "token": _token, "undo": _undo, "doctor": _doctor}
