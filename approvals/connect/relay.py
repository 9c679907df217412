"""The command hook that hands an event to curl, and prints the answer.

The token reaches curl through a pipe, so that no process list shows it. A relay that stands alone
in settings has no `$` either: Gemini would expand the variable, and print it in its errors.
"""

from __future__ import annotations

from shlex import quote

from . import addresses, outage, transport
from .agents import AGENTS, Agent
from .connection import TOKEN_VARIABLE, Connection

#: Where device management puts the script, since Windows has no `sh` for a relay to stand alone in.
WINDOWS_SCRIPT = "C:/ProgramData/Hookgate/connect.py"
#: Agents that also run others' command hooks: a variable that only their hooks get, and whose.
BORROWERS = {
    "grok": ("GROK_HOOK_EVENT", ("claude", "cursor")),
    "cursor": ("CURSOR_PROJECT_DIR", ("claude",)),
}


def command(agent: Agent, event: str, to: Connection) -> str:
    if to.windows:
        return _windows_command(agent, event, to)
    if to.folder:
        return f"{quote(f'{to.folder}/relay')} {event}"
    line = f"{_send(agent, to, str(to.patience(agent, event)))} || {_give_up(agent, event, to)}"
    return f"sh -c {quote(line)}"  # the user's own shell may be fish


def script(agent: Agent, to: Connection) -> str:
    """What an installed relay's command runs."""
    lines = ["#!/bin/sh", f"# Relays {agent.title}'s hooks. `hookgate connect` rewrites this file."]
    for name, (variable, lenders) in BORROWERS.items():
        if agent.name in lenders:
            lines += [
                f"# {AGENTS[name].title} runs this too, and would have each call judged twice.",
                f'[ -n "${variable}" ] && [ -d {quote(f"{to.folder}/../{name}")} ] &&',
                "  { cat >/dev/null; echo '{}'; exit 0; }",
            ]
    lines += ["send() {", "  " + _send(agent, to, '"$1"'), "}", 'case "$1" in']
    for event in agent.events:
        if transport.is_relayed(agent, event, to):
            send = f"send {to.patience(agent, event)}"
            if transport.sends_usage(agent, event, to):
                # Should Python be gone, nothing has read the body yet, and it goes on as it is.
                usage = f"python3 -IS {quote(f'{to.folder}/connect.py')} usage {agent.name}"
                send = f"{{ {usage} 2>/dev/null || cat; }} | {send}"
            lines.append(f"  {event}) {send} || {_give_up(agent, event, to)} ;;")
    return "\n".join([*lines, "esac", ""])


def _send(agent: Agent, to: Connection, seconds: str) -> str:
    # The body waits on descriptor 4 while the headers come down the pipe, to descriptor 3.
    send = f"{{ {_headers(agent, to)} | {_curl(agent, to, seconds)} 3<&0 <&4; }} 4<&0"
    # A proxy's sign-in page or a redirect is no answer, although curl is content with it.
    return f'{send} | grep -ax "{{.*}}"'


def _give_up(agent: Agent, event: str, to: Connection) -> str:
    code, stdout, stderr = outage.exit_for(agent, event, to)
    says = f"echo {quote(stderr)} >&2" if stderr else f"echo {quote(stdout)}"
    return f"{{ {says}; exit {code}; }}"


def _headers(agent: Agent, to: Connection) -> str:
    token = f"cat {quote(f'{to.folder}/token')}" if to.folder else f"printenv {TOKEN_VARIABLE}"
    values = {"Authorization: Bearer": token, "Hookgate-Host:": "uname -n"}
    if agent.project_variable:
        values["Hookgate-Workspace:"] = f"printenv {agent.project_variable}"
    lines = (f'{value} | sed "s/%/%25/g;s/^/{name} /;q"; ' for name, value in values.items())
    return f"{{ {''.join(lines)}}}"


def _curl(agent: Agent, to: Connection, seconds: str) -> str:
    words = [
        f"curl -qgsSf --connect-timeout 5 --max-time {seconds} -H Hookgate-Timeout:{seconds}",
        "-H Content-Type:application/json -H Expect: -H @/dev/fd/3 --data-binary @-",
    ]
    if to.ca:
        words.append(f"--cacert {quote(to.ca)}")
    if addresses.is_loopback(to.hostname):
        words.append('--noproxy "*"')
    return " ".join([*words, quote(to.url + agent.route)])


def _windows_command(agent: Agent, event: str, to: Connection) -> str:
    """In words that cmd, PowerShell and Git Bash all read alike."""
    path = f"{to.folder}/connect.py" if to.folder else WINDOWS_SCRIPT
    words = [f'python -IS "{path}" relay {agent.name} {event} --url {to.url}{agent.route}']
    words.append(f"--hold {to.hold_seconds:g}")
    words.append(f'--folder "{to.folder}"' if to.folder else f"--variable {TOKEN_VARIABLE}")
    if to.ca:
        words.append(f'--ca "{to.ca}"')
    if to.fail_closed:
        words.append("--fail-closed")
    return " ".join(words)
