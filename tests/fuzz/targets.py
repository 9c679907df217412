"""What is fuzzed. A target takes any bytes, and raises only if the product has a fault."""

import json
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from approvals.clients import CLIENTS
from approvals.clients.events import Malformed
from approvals.decision import parsing
from approvals.decision.decide import decide
from approvals.decision.inputs import Hook, State
from approvals.gate.http import refusals
from approvals.simulation.sessions import caller_under
from audit.ingest.entries import Entry, new_id, now_us
from audit.integrity import chain
from policies.engine import rules
from policies.engine.calls import Call, SessionView
from policies.packs import builtin_sets
from policies.sets.compiled import PolicySource

ROOT = Path(__file__).parents[2]
CWD = "/home/dev/project"


class Hooks:
    """The first line names the route, and the rest is the body."""

    def __init__(self, folder):
        self.caller = caller_under(PolicySource(rules.TeamSettings()))

    @staticmethod
    def seeds():
        for path in sorted((ROOT / "tests/data/payloads").glob("*/*.json")):
            for route in (path.parent.name.partition("-")[0], "generic"):
                yield f"{route}\n{json.dumps(json.loads(path.read_text()))}".encode()

    def __call__(self, data):
        route, _, body = data.partition(b"\n")
        client = CLIENTS.get(route.decode(errors="replace"), CLIENTS["claude"])
        msgspec.json.encode(refusals.BAD_TOKEN.response(client, body).data)
        try:
            event, client = parsing.read_event(client, body)
        except Malformed:
            return
        decision = decide(
            self.caller, Hook(event, client, new_id()), State(("session", "health")), now_us()
        )
        assert not decision.errors, decision.errors
        _nothing_failed(decision.verdict)
        entry = decision.record
        msgspec.json.encode(client.write(event.name, decision.answer))
        chain.payload_of(msgspec.json.decode(msgspec.json.encode(entry), type=Entry))


class Shell:
    """A leading `>` makes it PowerShell."""

    def __init__(self, folder):
        settings = rules.TeamSettings(profile=rules.Profile.STRICT)
        self.policy = rules.compile_policy(builtin_sets(), [], settings)

    @staticmethod
    def seeds():
        for name in ("labelled", "variations", "reported"):
            for line in (ROOT / f"tests/data/cases/{name}.jsonl").read_text().splitlines():
                case = json.loads(line)
                if isinstance(command := case["input"].get("command"), str):
                    yield (">" * (case["tool"] == "PowerShell") + command).encode(errors="replace")

    def __call__(self, data):
        text = data.decode(errors="replace")
        tool = "PowerShell" if text.startswith(">") else "Bash"
        call = Call(tool, {"command": text.removeprefix(">")}, CWD)
        verdict = rules.evaluate(self.policy, call, SessionView())
        _nothing_failed(verdict)
        msgspec.json.encode(rules.trace(verdict))


class Policies:
    def __init__(self, folder):
        pass

    @staticmethod
    def seeds():
        for text in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/policies.md").read_text(), re.S):
            yield (text if "name:" in text else f"name: a\n{text}").encode()
        for path in sorted((ROOT / "policies/packs").glob("*.yaml")):
            for rule in path.read_text().split("\n  - id: ")[1:]:
                yield f"name: a\nrules:\n  - id: my{rule.replace('.', '-', 1)}".encode()

    def __call__(self, data):
        with suppress(rules.PolicyError):
            loaded = rules.load_policy_set(data.decode(errors="replace"))
            rules.check_policy_set(loaded, builtin_sets())
            msgspec.json.encode([(rule.reason, rule.instead) for rule in loaded.rules])


def _nothing_failed(verdict):
    """The engine turns a rule's exception into a note."""
    failed = [note.text for note in verdict.notes if "Failed" in note.text] if verdict else []
    assert not failed, failed


TARGETS = {"hooks": Hooks, "shell": Shell, "policies": Policies}
