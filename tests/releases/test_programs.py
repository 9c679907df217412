"""A program written against a release keeps working: its API calls, hooks and connect script."""

import json
import os
import re
import subprocess
import sys

import jsonschema
import pytest

from tests.releases import tour
from tests.releases.stored import read, read_json
from tests.support import hooks
from tests.support.programs import eventually
from tests.support.providers import running_provider
from tests.support.receivers import Receiver

pytestmark = pytest.mark.fault
_UPPER_BOUNDS = ("maxLength", "maxItems", "maximum")
_LOWER_BOUNDS = ("minLength", "minItems", "minimum")


@pytest.fixture(scope="module")
def service(new_service):
    with new_service(**tour.SETTINGS) as running:
        yield running


@pytest.fixture(scope="module")
def account(service):
    return service.bootstrap("agents", email="agent@example.com")


def operations(schema):
    """By method and path, as plain JSON Schema: with no references, and no `nullable`."""

    def plain(node):
        if isinstance(node, list):
            return [plain(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            section, name = node["$ref"].split("/")[-2:]
            return plain(schema["components"][section][name])
        node = {key: plain(value) for key, value in node.items()}
        if node.get("nullable") is True:
            return {"anyOf": [node | {"nullable": False}, {"type": "null"}]}
        return node

    paths = plain(schema["paths"])
    return {(method, path): one for path in paths for method, one in paths[path].items()}


def input_of(operation):
    """Its parameters and its body, as the schema of one object."""
    parts = {one["name"]: one for one in operation.get("parameters", ())}
    body = operation.get("requestBody", {})
    if "content" in body:
        parts["(body)"] = body | body["content"]["application/json"]
    return {
        "properties": {name: part["schema"] for name, part in parts.items()},
        "required": [name for name, part in parts.items() if part.get("required")],
    }


def narrowings(old, new, where):
    """The ways in which `new` refuses an input that `old` took."""
    if "anyOf" in new and "anyOf" not in old:
        new = new["anyOf"][0]  # it may be null now
    for name in set(new.get("required", ())) - set(old.get("required", ())):
        yield f"{where} now demands {name}"
    if "type" in new and new["type"] != old.get("type"):
        yield f"{where} has another type"
    if "enum" in new and not ("enum" in old and set(old["enum"]) <= set(new["enum"])):
        yield f"{where} takes fewer values"
    for bound in (*_UPPER_BOUNDS, *_LOWER_BOUNDS):
        if bound in old and bound in new:
            growth = new[bound] - old[bound]
            if growth < 0 if bound in _UPPER_BOUNDS else growth > 0:
                yield f"{where} has a tighter {bound}"
    for name, field in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from narrowings(field, new["properties"][name], f"{where} {name}")
        else:
            yield f"{where} no longer takes {name}"
    if "items" in old:
        yield from narrowings(old["items"], new.get("items", {}), where)
    for key in ("allOf", "anyOf", "oneOf"):
        for before, after in zip(old.get(key, ()), new.get(key, ()), strict=False):
            yield from narrowings(before, after, where)


def test_every_operation_is_still_there_and_takes_what_it_took(release, service):
    old = operations(read_json(release / "openapi.json.gz"))
    new = operations(service.http.get("/api/v1/schema").json())
    assert not old.keys() - new.keys()
    for key in old:
        assert not list(narrowings(input_of(old[key]), input_of(new[key]), " ".join(key)))


def test_every_operation_answers_as_its_schema_said(release, service):
    old = operations(read_json(release / "openapi.json.gz"))
    with Receiver() as receiver, running_provider() as provider:
        people = tour.enrol(service, f"org-{release.name}")
        calls = tour.Tour(*people, receiver.url, provider).run().calls
    assert not old.keys() - {(method, path) for method, path, _ in calls}
    for method, path, answer in calls:
        if (method, path) in old:
            promised = old[method, path]["responses"][str(answer.status_code)]
            if described := promised.get("content", {}).get("application/json"):
                fits = jsonschema.Draft7Validator(described["schema"])
                assert not [one.message for one in fits.iter_errors(answer.json())], (method, path)


def without_sentences(answer):
    """An agent goes by an answer's keys and single words. The wording of a reason may improve."""
    if isinstance(answer, dict):
        return {key: without_sentences(value) for key, value in answer.items()}
    return "a sentence" if isinstance(answer, str) and " " in answer else answer


def test_every_hook_route_answers_as_it_did(release, account):
    exchanges = read_json(release / "hooks.json.gz")
    assert len({one["route"] for one in exchanges}) >= 8
    for one in exchanges:
        answer = account.hook(one["body"], one["route"])
        assert answer.status_code == 200
        assert without_sentences(answer.json()) == without_sentences(one["answer"]), one["route"]


def test_its_connect_script_connects_relays_and_passes_doctor(release, service, account, tmp_path):
    agents = ("claude", "copilot", "cursor", "gemini", "grok", "qwen")  # Codex waits to be trusted
    script = tmp_path / "connect.py"
    script.write_bytes(read(release / "connect.py.gz"))
    for name in agents:
        (tmp_path / f".{name}").mkdir()
    laptop = {
        "cwd": tmp_path,
        "env": {"HOME": str(tmp_path), "PATH": os.pathsep.join([os.defpath, os.environ["PATH"]])},
        "text": True,
    }

    def connect(*arguments):
        done = subprocess.run([sys.executable, script, *arguments], capture_output=True, **laptop)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    browser = service.http
    browser.get(service.bootstrap("agents", email="agent@example.com").login_url)
    options = ["--url", service.url, "--relay", "--no-browser"]
    with subprocess.Popen(
        [sys.executable, script, *options], stderr=subprocess.PIPE, **laptop
    ) as signing_in:
        link = signing_in.stderr.readline().split()[-1]
        form = dict(re.findall(r'name="(\w+)" value="(.*?)"', browser.get(link).text))
        browser.post("/device", data=form, headers={"Origin": service.url})
        assert signing_in.wait(60) == 0, signing_in.stderr.read()
    assert connect("doctor").count(": ok.") == len(agents)

    installed = json.loads((tmp_path / ".claude" / "settings.json").read_text())
    relay = installed["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    body = json.dumps(hooks.bash(hooks.FORBIDDEN, session="relayed"))
    answer = json.loads(subprocess.check_output(relay, shell=True, input=body, **laptop))
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    (record,) = eventually(lambda: account.listed("decisions", session="relayed"))
    assert record["rule"] == "git.skip-hooks"
    assert "token is revoked" in connect("undo")
