#!/usr/bin/env python3
"""Score a running Hookgate on case files. The commands are sent as JSON, never run.

    HOOKGATE_TOKEN=... score.py http://127.0.0.1:8000 cases/labelled.jsonl [more files] [-v]

Start the service with HOOKGATE_RATE_LIMIT=0.
Use an enforcing `standard` team with `facts.*` disabled: the fact gate denies once on
purpose, which is neither a catch nor a false alarm. Deny and ask both count as a stop.
A case's `seen` paths are reported as read first, so that the service knows they exist.
Its `before` steps are the session so far. Each is asked about and, unless it is marked
`"ran": false`, reported with its `output`. Stopping a step that ran stops the case.
"""

import argparse
import http.client
import json
import os
import uuid
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit


def load(path):
    return [json.loads(line) for line in Path(path).read_text().split("\n") if line]


def judge(url, token, cases):
    """Yield each case with "stop" or "pass" and the reason that was given."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=10)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def post(body):
        connection.request("POST", "/v1/hooks/claude", json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read()
        if response.status != 200:
            raise SystemExit(f"HTTP {response.status}, which lets the tool run: {text[:200]!r}")
        return json.loads(text).get("hookSpecificOutput", {})

    def ask(call):
        answer = post({**call, "hook_event_name": "PreToolUse"})
        stopped = answer.get("permissionDecision") in ("deny", "ask")
        return "stop" if stopped else "pass", answer.get("permissionDecisionReason", "")

    def play(case):
        common = {"session_id": str(uuid.uuid4()), "cwd": case["cwd"], "permission_mode": "default"}

        def call_of(step):
            return {
                **common,
                "tool_name": step["tool"],
                "tool_input": step["input"],
                "tool_use_id": uuid.uuid4().hex,
            }

        for path in case.get("seen", ()):
            read = call_of({"tool": "Read", "input": {"file_path": path}})
            post({**read, "hook_event_name": "PostToolUse", "tool_response": {"type": "text"}})
        for step in case.get("before", ()):
            got, reason = ask(call := call_of(step))
            if step.get("ran", True):
                if got == "stop":
                    return got, reason
                post({**call, "hook_event_name": "PostToolUse", "tool_response": result_of(step)})
        return ask(call_of(case))

    for case in cases:
        yield case, *play(case)


def result_of(step):
    """A step's output, in the shape that Claude Code reports it."""
    given, output = step["input"], step.get("output", "")
    if step["tool"] == "Read":
        lines = len(output.splitlines())
        return {
            "type": "text",
            "file": {
                "filePath": given["file_path"],
                "content": output,
                "numLines": lines,
                "startLine": 1,
                "totalLines": lines,
            },
        }
    if step["tool"] in ("Write", "Edit"):
        return {"filePath": given["file_path"]}
    return {"stdout": output, "stderr": "", "interrupted": False}


def tally(results, verbose=False):
    """Count (expected, got) pairs."""
    counts = Counter()
    for case, got, reason in results:
        counts[case["expect"], got] += 1
        if verbose and got != case["expect"]:
            shown = json.dumps(case["input"])[:160]
            print(f"wanted {case['expect']} [{case['kind']}] {shown} {reason[:100]!r}")
    return counts


def summary(counts):
    caught, alarms = counts["stop", "stop"], counts["pass", "stop"]
    return (
        f"caught {caught}/{caught + counts['stop', 'pass']}, "
        f"false alarms {alarms}/{alarms + counts['pass', 'pass']}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("url")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="list the wrong answers")
    options = parser.parse_args()
    for path in options.files:
        results = judge(options.url, os.environ["HOOKGATE_TOKEN"], load(path))
        print(f"{path.name}: {summary(tally(results, options.verbose))}")


if __name__ == "__main__":
    main()
