"""The command hook that hands an event to curl, and prints the answer.

The token reaches curl through a pipe, so that no process list shows it. A relay written inline in
the settings has no `$` either: Gemini would expand the variable, and print it in its errors.
"""

from __future__ import annotations

import json
from shlex import quote

from . import addresses, stamp, transport
from .agents import Agent
from .connection import TOKEN_VARIABLE, Connection

#: Where device management puts the script. Windows has no `sh` to run an inline relay.
WINDOWS_SCRIPT = "C:/ProgramData/Hookgate/connect.py"
#: Makes PowerShell pass on the exit code. Git Bash does the same, and cmd hands the words to us.
KEEP_EXIT_CODE = (";", "exit", "$LASTEXITCODE")
BLOCKED = (
    "Hookgate blocked this call: the service did not answer, and this machine is set to fail"
    " closed. Try again, and tell the developer if it goes on."
)
UNCHECKED = "Hookgate did not answer, so this call was not checked."

#: For an agent that reads no JSON. The answer ends in a `reason` or a `context`, or is empty.
_AS_PLAIN_TEXT = (
    r"""text=$(printf %s "$answer" | sed -nE 's/"}$//;s/.*"(reason|context)": *"//p' """
    r"""| sed 's/\\"/"/g'); """
    r"""case $answer in *'"decision":'*'"deny"'*) printf '%b\n' "$text" >&2; exit 2;; esac; """
    r'printf %b "$text"'
)


def command(agent: Agent, event: str, to: Connection) -> str:
    if to.windows:
        return _windows_command(agent, event, to)
    if to.folder:
        return f"{quote(f'{to.folder}/relay')} {event}"
    send = _send(agent, to, str(to.relay_timeout(agent, event)))
    line = _answered(send, agent, event, to)
    return f"sh -c {quote(line)}"  # the user's own shell may be fish


def script(agent: Agent, to: Connection, chose_closed: bool | None = None) -> str:
    """The shell script that is installed as the agent's relay."""
    lines = ["#!/bin/sh", f"# Relays {agent.title}'s hooks. `hookgate connect` rewrites this file."]
    for other in agent.borrowers:
        connected = f"-d {quote(f'{to.folder}/../{other.name}')}"
        lines += [
            f"# {other.title} runs this too, and would have each call judged twice.",
            f'[ -n "${other.borrower_variable}" ] && [ {connected} ] &&',
            "  { cat >/dev/null; echo '{}'; exit 0; }",
        ]
    reader = f"python3 -IS {quote(f'{to.folder}/context.py')}"
    lines += [
        "context=",
        f"setup={stamp.installed(to, chose_closed)}",
        "send() {",
        "  " + _send(agent, to, '"$1"'),
        "}",
        "send_with_context() {",
        "  unset body; body=$(cat)",  # an exported one would go into each program's environment
        f'  context=$({{ printf %s "$body" | {reader}; }} 2>/dev/null) || context=',
        '  printf %s "$body" | send "$1"',
        "}",
        'case "$1" in',
    ]
    for event in agent.events:
        if transport.is_relayed(agent, event, to):
            sender = "send_with_context" if transport.sends_context(agent, event, to) else "send"
            send = f"{sender} {to.relay_timeout(agent, event)}"
            if transport.sends_usage(agent, event, to):
                # Should Python be gone, nothing has read the body yet, and it goes on as it is.
                usage = f"python3 -IS {quote(f'{to.folder}/connect.py')} usage {agent.name}"
                send = f"{{ {usage} 2>/dev/null || cat; }} | {send}"
            lines.append(f"  {event}) {_answered(send, agent, event, to)} ;;")
    return "\n".join([*lines, "esac", ""])


def outage_exit(agent: Agent, event: str, to: Connection) -> tuple[int, str]:
    """The exit code and message when the service does not answer. With 2 it goes to stderr.

    Only 0 and 2 are used, since Gemini and Copilot take other codes for a denial. And 2 is
    used only before a tool: elsewhere 2 drops the prompt, or sends the agent back to work.
    On Windows `pwsh -Command` would turn 2 into 1, which lets the tool run.
    """
    if event in agent.guards and to.fail_closed:
        printed = agent.ignores_exit_code or (to.windows and not agent.plain_answers)
        return (0, json.dumps(agent.denial(BLOCKED))) if printed else (2, BLOCKED)
    if agent.plain_answers:
        return 0, ""
    if event not in agent.guards:
        return 0, agent.pass_answers.get(event, "{}")
    return 0, agent.pass_answers.get(event) or json.dumps({"systemMessage": UNCHECKED})


def _answered(send: str, agent: Agent, event: str, to: Connection) -> str:
    outage = _on_outage(agent, event, to)
    if agent.plain_answers:
        return f"answer=$({send}) || {outage}; {_AS_PLAIN_TEXT}"
    return f"{send} || {outage}"


def _send(agent: Agent, to: Connection, seconds: str) -> str:
    # The body waits on descriptor 4 while the headers come down the pipe, to descriptor 3.
    send = f"{{ {_headers(agent, to)} | {_curl(agent, to, seconds)} 3<&0 <&4; }} 4<&0"
    # A proxy's sign-in page or a redirect is no answer, although curl is content with it.
    return f'{send} | grep -ax "{{.*}}"'


def _on_outage(agent: Agent, event: str, to: Connection) -> str:
    code, message = outage_exit(agent, event, to)
    return f"{{ echo {quote(message)}{' >&2' if code else ''}; exit {code}; }}"


def _headers(agent: Agent, to: Connection) -> str:
    token = f"cat {quote(f'{to.folder}/token')}" if to.folder else f"printenv {TOKEN_VARIABLE}"
    values = {"Authorization: Bearer": token, "Hookgate-Host:": "uname -n"}
    if agent.project_variable:
        values["Hookgate-Workspace:"] = f"printenv {agent.project_variable}"
    lines = [f'{value} | sed "s/%/%25/g;s/^/{name} /;q"; ' for name, value in values.items()]
    if to.folder:  # curl sends no header that has no value
        lines.append('echo "Hookgate-Context:${context:+ $context}"; ')
        lines.append(f'echo "{stamp.HEADER}: $setup"; ')
    return f"{{ {''.join(lines)}}}"


def _curl(agent: Agent, to: Connection, seconds: str) -> str:
    words = [
        f"curl -qgsSf --connect-timeout 5 --max-time {seconds} -H Hookgate-Timeout:{seconds}",
        "-H Content-Type:application/json -H Expect: -H @/dev/fd/3 --data-binary @-",
    ]
    if setup := stamp.handed_out(to):
        words.append(f"-H {stamp.HEADER}:{setup}")
    if to.ca:
        words.append(f"--cacert {quote(to.ca)}")
    if addresses.is_loopback(to.hostname):
        words.append('--noproxy "*"')
    return " ".join([*words, quote(to.url + agent.route)])


def _windows_command(agent: Agent, event: str, to: Connection) -> str:
    """A command line that cmd, PowerShell and Git Bash all read alike."""
    path = f"{to.folder}/connect.py" if to.folder else WINDOWS_SCRIPT
    words = [f'python -IS "{path}" relay {agent.name} {event} --url {to.url}{agent.route}']
    words.append(f"--hold {to.hold_seconds:g}")
    words.append(f'--folder "{to.folder}"' if to.folder else f"--variable {TOKEN_VARIABLE}")
    if to.ca:
        words.append(f'--ca "{to.ca}"')
    if to.fail_closed:
        words.append("--fail-closed")
    if agent.plain_answers and event in agent.guards:
        words += KEEP_EXIT_CODE
    return " ".join(words)
