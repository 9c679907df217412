"""An agent is one module in `approvals.clients` and one row in `approvals.connect.agents`."""

import ast
import json
import pickle
import re
import sys
from pathlib import Path

import pytest

from approvals import clients
from approvals.clients import CLIENTS
from approvals.connect import cli, service
from approvals.connect.agents import AGENTS, Agent
from approvals.gate.metrics import counters
from tests.support.hooks import FORBIDDEN

ROOT = Path(__file__).parents[3]
PACKAGES = ("approvals", "audit", "deploy", "frontend", "policies")
OWN_FILES = {"approvals/connect/agents.py", *(f"approvals/clients/{name}.py" for name in CLIENTS)}
#: The engine cannot import `approvals`, and policy tests give it only a name, so it has one table.
ENGINE_TABLE = ("policies/engine/tools.py", "Dict")
#: A page of records has a `cursor` too, so a lone key of that name is not an agent's.
AMBIGUOUS = {"cursor"}

MODULE = """
from approvals.clients.client import Client
from approvals.clients.events import read_common

def write(event, answer):
    return {"ruling": answer.outcome.value}

CLIENT = Client("wren", read_common, write, timeout_seconds=9, marker="wren_version")
"""
ROW = Agent(
    "wren",
    "Wren CLI",
    "hooks.json",
    managed_folders=("/etc/wren", "/etc/wren", ""),
    timeout_key="wait",
)


def names_in(*nodes):
    found = (one for node in nodes if node for one in ast.walk(node))
    return {one.value for one in found if isinstance(one, ast.Constant)} & AGENTS.keys()


def singles_out_an_agent(node):
    match node:
        case ast.Compare() | ast.MatchValue():
            return names_in(node)
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith")):
            return names_in(*node.args)
        case ast.Subscript(value=ast.Name(id="CLIENTS" | "AGENTS")):
            return names_in(node.slice)
        case ast.Dict(keys=keys):
            return names_in(*keys) - AMBIGUOUS
        case ast.Set(elts=items) | ast.Tuple(elts=items) | ast.List(elts=items):
            return items and all(getattr(item, "value", None) in list(AGENTS) for item in items)
        case ast.ImportFrom(module=str(module), names=names):
            imported = {module, *(f"{module}.{one.name}" for one in names)}
            return imported & {f"approvals.clients.{name}" for name in AGENTS}
    return False


def sources(pattern):
    for package in PACKAGES:
        for path in (ROOT / package).rglob(pattern):
            yield path.relative_to(ROOT).as_posix(), path.read_text()


def test_no_other_source_file_branches_on_an_agent():
    found = [
        f"{path}:{node.lineno}"
        for path, text in sources("*.py")
        if path not in OWN_FILES and any(name in text for name in AGENTS)
        for node in ast.walk(ast.parse(text))
        if singles_out_an_agent(node) and (path, type(node).__name__) != ENGINE_TABLE
    ]
    condition = re.compile(rf"""\{{% (el)?if [^%]*["']({"|".join(AGENTS)})["']""")
    found += [path for path, text in sources("*.html") if condition.search(text)]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        'if agent.name in ("qwen", other): pass',
        'client.startswith("copilot")',
        'PATHS = {"codex": "/etc"}',
        'SLOW = {"cursor"}',
        'client is CLIENTS["grok"]',
        "from approvals.clients import grok",
    ],
)
def test_each_way_of_branching_is_noticed(code):
    assert any(map(singles_out_an_agent, ast.walk(ast.parse(code))))


def test_a_client_is_itself_after_pickling():
    for name, client in CLIENTS.items():
        assert client.name == name and pickle.loads(pickle.dumps(client)) is client


@pytest.fixture
def wren(tmp_path, monkeypatch):
    (tmp_path / "wren.py").write_text(MODULE)
    monkeypatch.setattr(clients, "__path__", [*clients.__path__, str(tmp_path)])
    monkeypatch.setitem(AGENTS, "wren", ROW)
    monkeypatch.setitem(CLIENTS, "wren", clients.load_clients()["wren"])
    # The counters were laid out when the gate was imported, before this agent was there.
    monkeypatch.setattr(counters, "decided", lambda *_, **__: None)
    yield
    del sys.modules["approvals.clients.wren"], clients.wren


def test_a_new_agent_is_answered_on_its_route_and_on_anothers(wren, gate):
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": "/home/dev/project"}
    assert gate.post(call | {"tool_input": {"command": "ls"}}, "wren").json() == {"ruling": "pass"}
    forbidden = call | {"tool_input": {"command": FORBIDDEN}, "wren_version": "1"}
    for route in ("wren", "claude"):
        answer = gate.post(forbidden, route)
        assert answer.json() == {"ruling": "deny"} and gate.record(answer).client == "wren"


def test_a_new_agent_is_connected(wren, tmp_path, monkeypatch):
    team = {"person": "dev", "org": "acme", "team": "web", "on_error": "pass", "hold_seconds": 60}
    monkeypatch.setattr(service, "send", lambda *_: team)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("HOOKGATE_TOKEN", "hgh_test")
    monkeypatch.setenv("HOOKGATE_MANAGED_ROOT", str(tmp_path))
    cli.main(["wren", "--url", "http://127.0.0.1:1"])
    (group,) = json.loads((tmp_path / ".wren/hooks.json").read_text())["hooks"]["PreToolUse"]
    relay = tmp_path / ".hookgate/wren/relay"
    assert group == {"hooks": [{"type": "command", "command": f"{relay} PreToolUse", "wait": 90}]}
    assert "http://127.0.0.1:1/v1/hooks/wren" in relay.read_text()


def test_a_new_agent_is_on_the_connect_page_and_has_managed_files(wren, owner, client):
    client.force_login(owner.user)
    page = client.get("/orgs/acme/connect?system=linux").text
    assert "and Wren CLI with the policy" in page and "/etc/wren/hooks.json" in page
    assert "/v1/hooks/wren" in client.get("/orgs/acme/connect/wren?system=linux").text
    page = client.get("/orgs/acme/connect?system=windows").text
    assert "Wren CLI." in page.partition("There is no managed file there for")[2]
