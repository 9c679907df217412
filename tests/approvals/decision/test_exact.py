"""Each stopped call in the case files passes under its own exception, and no neighbour does."""

import random
from pathlib import Path
from uuid import UUID

import msgspec
import pytest
from msgspec.structs import replace

from approvals.clients import CLIENTS
from approvals.clients.events import POST_TOOL, PRE_TOOL, Event
from approvals.decision.decide import decide
from approvals.decision.inputs import Hook, State
from approvals.decision.lookups import state_keys
from approvals.decision.overrides import Grant, Overrides
from approvals.simulation.sessions import caller_under
from policies.engine.calls import Exemption
from policies.engine.rules import TeamSettings
from policies.sets.compiled import PolicySource
from tests.support.score import load, result_of

FILES = sorted((Path(__file__).parents[2] / "data" / "cases").glob("*.jsonl"))
NOW = 1_800_000_000 * 10**6
SOURCE = PolicySource(TeamSettings(disabled=("facts.*",)))


def hook_of(name, step, cwd, **more):
    event = Event(name, "s", cwd, tool=step["tool"], input=step["input"], **more)
    return Hook(event, CLIENTS["claude"], UUID(int=1))


def session_before(caller, case):
    reads = [{"tool": "Read", "input": {"file_path": path}} for path in case.get("seen", ())]
    stored = {}
    for step in (*reads, *case.get("before", ())):
        if step.get("ran", True):
            hook = hook_of(POST_TOOL, step, case["cwd"], output=result_of(step))
            changes = decide(caller, hook, State(state_keys(caller, hook), stored), NOW).changes
            stored |= {key: new for key, (_, new) in changes.items()}
    return stored


def ask(caller, case, stored):
    hook = hook_of(PRE_TOOL, case, case["cwd"])
    decision = decide(caller, hook, State(state_keys(caller, hook), stored), NOW)
    assert not decision.errors
    return decision


def stopped(decision):
    return decision.answer.outcome.stops


def neighbours(case, others, chance):
    """The call in another folder, with one character more or less, and two other calls."""
    yield case | {"cwd": case["cwd"] + "2"}
    given = case["input"]
    for name, text in given.items():
        if isinstance(text, str) and text and name not in ("description", "prompt"):
            at = chance.randrange(len(text))
            for changed in (text + "x", text[:at] + text[at + 1 :]):
                yield case | {"input": given | {name: changed}}
    yield from (one for one in chance.sample(others, 2) if one["input"] != given)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_call_passes_under_its_own_exception_and_its_neighbours_do_not(file):
    caller, cases, chance = caller_under(SOURCE), load(file), random.Random(16)
    tried = held_back = 0
    for case in cases:
        stored = session_before(caller, case)
        if not stopped(denial := ask(caller, case, stored)):
            continue
        exact = msgspec.json.decode(denial.record.payload)["exact"]
        terms = exact["key"], tuple(exact["rules"]), True
        grant = Grant(Exemption("e", denial.record.rule), UUID(int=0), None, NOW, False, *terms)
        excepted = replace(caller, overrides=Overrides(exceptions=(grant,)))

        again = case
        if case["tool"] in ("Bash", "PowerShell"):
            again = case | {"input": case["input"] | {"description": "Once more", "timeout": 5}}
        retry = ask(excepted, again, stored)
        assert not stopped(retry) and retry.exceptions == ["e"], case
        for other in neighbours(case, cases, chance):
            verdict = ask(excepted, other, stored)
            assert not verdict.verdict.exempted, (case, other)
            held_back += stopped(verdict)
        tried += 1
    assert held_back > tried >= sum(case["expect"] == "stop" for case in cases) / 2
