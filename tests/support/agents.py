"""An agent's session against a gate in the test's process, with the worker run by hand."""

import time

from approvals.analysis import tasks
from approvals.gate import app
from approvals.gate.request import Request
from audit.ingest.entries import now_us
from policies.sets import publishing
from policies.teams.switches import set_switches
from tests.support.hooks import PROJECT, decision, event, post, pre, told


def edit(path, new="b", old="a"):
    return "Edit", {"file_path": f"{PROJECT}/{path}", "old_string": old, "new_string": new}


def write(path, content="x"):
    return "Write", {
        "file_path": path if path[0] in "/~" else f"{PROJECT}/{path}",
        "content": content,
    }


def shell(command):
    return "Bash", {"command": command}


class Agent:
    def __init__(self, gate, member, monkeypatch):
        self.gate, self.member, self.skipped = gate, member, 0

        def arriving(*arguments):
            return Request(*arguments, at=now_us() + int(self.skipped * 1e6))

        monkeypatch.setattr(app, "Request", arriving)

    def wait(self, seconds):
        """Moves the gate's clock."""
        self.skipped += seconds

    def switch(self, **changes):
        set_switches(self.member.team, changes, actor=self.member)
        self.gate.catch_up()

    def apply(self, source):
        stored = publishing.save_draft(self.member.organization, source, actor=self.member)
        publishing.publish(stored, actor=self.member)
        publishing.assign(stored, self.member.team, actor=self.member)
        self.gate.catch_up()

    def tune(self, rule, tuning):
        self.apply(f"name: t{time.monotonic_ns()}\ntune:\n  {rule}: {tuning}")

    def asks(self, call, token=None, **fields):
        """The reason if the call is stopped, else nothing."""
        self.last = self.gate.post(pre(*call, **fields), token=token)
        stopped = decision(self.last) in ("deny", "ask")
        return told(self.last)["permissionDecisionReason"] if stopped else ""

    def note_before(self, call, **fields):
        assert not self.asks(call, **fields)
        return told(self.last).get("additionalContext", "")

    def did(self, call, output="", **fields):
        self.last = self.gate.post(post(*call, output, **fields))
        return told(self.last).get("additionalContext", "")

    def failed(self, call, error, **fields):
        fields |= {"tool_name": call[0], "tool_input": call[1], "error": error}
        return self.sends("PostToolUseFailure", **fields)

    def sends(self, name, token=None, **fields):
        self.last = self.gate.post(event(name, **fields), token=token)
        body = self.last.json()
        if name == "Stop" and body:
            assert body["decision"] == "block"
            return body["reason"]
        return told(self.last).get("additionalContext", "")

    def work(self):
        """What the shipper and the worker would do, and the gate then hear of."""
        self.gate.ship()
        tasks.analyze(str(self.member.organization_id))
        self.gate.app.results.poll()
