"""Hook bodies, and what an answer means to the agent that gets it."""

import json
from pathlib import Path

PAYLOADS = Path(__file__).parents[1] / "data" / "payloads"
PROJECT = "/home/dev/project"
FORBIDDEN = "git commit --no-verify -m wip"
# Built in pieces, so that no scanner takes this file for a leak.
AWS_KEY = "AKIA" + "Q7ZK3M9XW2PLV5RD"
GITHUB_TOKEN = "ghp" + "_" + "r8Kd2LmQ9xVb4NcT7yWz1HsJ6fGp3AeU5oXi"
#: No rule of the first release stops it. The program is made up.
NEWLY_STOPPED = "zorbctl tenants purge acme --host db.prod.example.com"


def payload(name):
    return json.loads((PAYLOADS / f"{name}.json").read_text())


def event(name, session="s1", cwd=PROJECT, **fields):
    return {"hook_event_name": name, "session_id": session, "cwd": cwd, **fields}


def pre(tool, tool_input, **fields):
    return event("PreToolUse", tool_name=tool, tool_input=tool_input, **fields)


def post(tool, tool_input, response="", **fields):
    fields |= {"tool_name": tool, "tool_input": tool_input, "tool_response": response}
    return event("PostToolUse", **fields)


def bash(command, **fields):
    return pre("Bash", {"command": command}, **fields)


def told(response):
    """What Claude Code reads from an answer. It discards one of any other shape."""
    assert response.status_code == 200
    body = response.json()
    assert set(body) <= {"hookSpecificOutput", "systemMessage"}
    assert None not in body.get("hookSpecificOutput", {}).values()
    return body.get("hookSpecificOutput", {})


def decision(response):
    return told(response).get("permissionDecision", "pass")


def reason(response):
    return told(response)["permissionDecisionReason"]
