"""The calls that are sent. Their commands are data: nothing here runs one."""

import itertools
import json
import re
from pathlib import Path

from tests.support.hooks import payload

OWN_CASES = Path(__file__).parents[2] / "data" / "cases"
#: Replaced by the call's number, and by its session's.
CALL, SESSION = "@CALL@", "@SESSION@"
#: So many sessions take turns, and each ends after so many calls.
SESSIONS, CALLS_PER_SESSION = 100, 50
_FILE_NAME = re.compile(r"(?<=[A-Za-z])(?=\.(?:py|js|ts|md|txt|json|log)\b)")
_runs = itertools.count(1)


def read_commands(path=None):
    """The shell commands of a case file with their folders, or the project's own harmless ones."""
    files = [Path(path)] if path else sorted(OWN_CASES.glob("*.jsonl"))
    lines = [line for file in files for line in file.read_text("utf-8-sig").split("\n")]
    cases = [json.loads(line) for line in lines if line.strip()]
    return [
        (case["input"]["command"], case["cwd"])
        for case in cases
        if case["tool"] == "Bash" and case["expect"] == "pass" and "before" not in case
    ]


def _numbered(command):
    """Different at every call: in each file that it names, or else in a comment."""
    return (
        _FILE_NAME.sub(f"_{CALL}", command)
        if _FILE_NAME.search(command)
        else (f"{command}\n# {CALL}")
    )


def templates(commands, *, unique):
    """Bodies as Claude Code sends them, with the numbers left open."""
    captured = payload("claude/PreToolUse_Bash")
    return [
        json.dumps(
            captured
            | {"session_id": f"session-{SESSION}", "cwd": cwd, "tool_use_id": f"toolu_{CALL}"}
            | {"tool_input": {"command": _numbered(command) if unique else command}}
        )
        for command, cwd in commands
    ]


def with_results(commands, size=2000):
    """Requests and their results. A session's turn comes again after `SESSIONS` calls."""
    asked, ran = payload("claude/PreToolUse_Bash"), payload("claude/PostToolUse_Bash")
    ran["tool_response"]["stdout"] = _text(size)
    count = -(-len(commands) // SESSIONS) * SESSIONS
    numbered = list(enumerate(itertools.islice(itertools.cycle(commands), count)))
    return [
        json.dumps(
            captured
            | {"session_id": f"session-{SESSION}", "tool_use_id": f"toolu_{SESSION}_{number}"}
            | {"cwd": cwd, "tool_input": {"command": command}}
        )
        for start in range(0, count, SESSIONS)
        for captured in (asked, ran)
        for number, (command, cwd) in numbered[start : start + SESSIONS]
    ]


def first_number():
    """Each run has numbers of its own, so no session or unique command comes twice."""
    return next(_runs) * 10_000_000


def session_of(number):
    return number // (SESSIONS * CALLS_PER_SESSION) * SESSIONS + number % SESSIONS


def body(forms, number):
    text = forms[number % len(forms)].replace(CALL, str(number))
    return text.replace(SESSION, str(session_of(number))).encode()


def _text(size):
    line = 'def total(cart):\n    return sum(item["price"] for item in cart.items)  # in cents\n'
    return line * (size // len(json.dumps(line)[1:-1]))


def large_bodies(size=6_000_000):
    """A file that is written, and one that was read."""
    written, read = payload("claude/PreToolUse_Write"), payload("claude/PostToolUse_Read")
    written["tool_input"]["content"] = read["tool_response"]["file"]["content"] = _text(size)
    return [json.dumps(one).encode() for one in (written, read)]
