import base64
import json
import re

import pytest

from approvals.decision import decide
from approvals.decision.checks import mask_results
from approvals.gate import app
from audit.models import TrailSettings
from audit.redaction.masks import Masker
from policies.engine.rules import Meter
from tests.support.agents import edit, shell, write
from tests.support.hooks import AWS_KEY, GITHUB_TOKEN, PROJECT, payload, post, told

MASK = re.compile(r"\[masked:[\w-]+:[0-9a-f]{10}\]")
TEXT = f"é\tone\r\nGITHUB_TOKEN={GITHUB_TOKEN}\r\n\u2028last "
CAT = shell("cat deploy.conf")


@pytest.fixture
def agent(agent):
    agent.switch(disabled_rules=["facts.*", "docs.*"])
    return agent


def result(text):
    return {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}


def shown(agent, text=TEXT, call=CAT):
    agent.did(call, result(text))
    return told(agent.last).get("updatedToolOutput", result(text))["stdout"]


def said(agent):
    return agent.gate.record(agent.last).content["masking"]


def unmasked(value):
    return json.loads(MASK.sub(GITHUB_TOKEN, json.dumps(value)))


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        ("Bash", result(TEXT) | {"stderr": TEXT}),
        ("Read", {"type": "text", "file": {"filePath": "/a", "content": TEXT, "numLines": 3}}),
        ("Grep", {"mode": "content", "filenames": [], "content": TEXT, "numFiles": 0}),
        ("WebFetch", {"code": 200, "result": TEXT, "url": "https://example.com"}),
        ("mcp__notes__show", [{"type": "text", "text": json.dumps({"note": TEXT})}]),
        ("mcp__notes__show", {GITHUB_TOKEN: None, "n": 1.5}),
    ],
)
def test_claude_code_gets_the_same_shape_and_all_other_bytes(agent, tool, output):
    note = agent.did((tool, {"file_path": "/a"}), output)
    assert GITHUB_TOKEN not in agent.last.text
    assert unmasked(told(agent.last)["updatedToolOutput"]) == output
    assert "secrets.mask" in note and "github-token" in note
    record = agent.gate.record(agent.last)
    masked = [record.secrets[0]["fingerprint"]]
    assert record.content["masking"] == {"model_saw": False, "masked": masked, "seen": []}


BLOCKS = {"content": [{"type": "text", "text": TEXT}]}
COPILOT = {"modifiedResult": {"resultType": "success", "textResultForLlm": TEXT}}


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        (
            "codex/post_tool_use.bash",
            {"tool_response": TEXT},
            {"decision": "block", "reason": TEXT},
        ),
        ("codex/post_tool_use.mcp", {"tool_response": BLOCKS}, {"reason": TEXT}),
        ("copilot/post_tool_use.read", {"tool_result": {"text_result_for_llm": TEXT}}, COPILOT),
        ("copilot-camel/post_tool_use.view", {"toolResult": {"textResultForLlm": TEXT}}, COPILOT),
        (
            "cursor/composed.post_tool_use.shell",
            {"tool_name": "MCP:show", "tool_output": json.dumps(BLOCKS)},
            {"updated_mcp_tool_output": BLOCKS},
        ),
    ],
)
def test_other_agents_get_their_own_answer(agent, name, fields, expected):
    agent.last = agent.gate.post(payload(name) | fields, re.match("[a-z]+", name)[0])
    assert GITHUB_TOKEN not in agent.last.text and "github-token." in agent.last.text
    assert unmasked(agent.last.json()).items() >= expected.items()
    assert not said(agent)["model_saw"]


@pytest.mark.parametrize("content", [TEXT, [{"text": TEXT}]])
def test_gemini_is_told_after_the_text(agent, content):
    body = payload("gemini/after_tool.read_file") | {"tool_response": {"llmContent": content}}
    answer = agent.gate.post(body, "gemini").json()
    assert answer["decision"] == "deny" and GITHUB_TOKEN not in answer["reason"]
    assert unmasked(answer["reason"]).startswith(f"{TEXT}\n\nA note from Hookgate")


def test_another_harness_says_that_it_can_mask(agent):
    answer = agent.gate.post(post(*CAT, TEXT, can_mask=True), "generic").json()
    assert answer["tool_response"] != TEXT == unmasked(answer["tool_response"])
    assert "tool_response" not in agent.gate.post(post(*CAT, TEXT), "generic").json()


@pytest.mark.parametrize(
    ("name", "field", "cause"),
    [
        ("claude/PostToolUseFailure_Bash", "error", "failed-call"),
        ("qwen/post_tool_use.read_file", "tool_response", "client"),
        ("grok/post_tool_use.read_file", "toolResult", "client"),
        ("cursor/composed.post_tool_use.shell", "tool_output", "client"),
    ],
)
def test_the_record_says_where_an_agent_cannot_mask(agent, name, field, cause):
    agent.last = agent.gate.post(payload(name) | {field: TEXT}, name.partition("/")[0])
    assert agent.last.json() == {}
    assert said(agent).items() >= {"model_saw": True, "masked": [], "cause": cause}.items()


@pytest.mark.parametrize(
    ("switches", "cause"),
    [
        ({"dry_run": True}, "dry-run"),
        ({"disabled_rules": ["secrets.mask", "facts.*"]}, "rule-off"),
        ({"profile": "minimal"}, "rule-off"),
    ],
)
def test_nothing_changes_unless_the_rule_is_enforced(agent, switches, cause):
    masked = shown(agent)
    agent.switch(**switches)
    assert shown(agent) == TEXT and agent.last.json() == {}
    assert said(agent)["cause"] == cause
    assert not agent.asks(write("deploy.conf", masked))


def test_the_record_tells_seen_from_masked(agent):
    assert "changeme" in shown(agent, f"TOKEN={GITHUB_TOKEN},x\nDB_PASSWORD=changeme")
    assert (len(said(agent)["seen"]), said(agent)["cause"]) == (1, "unsure")
    shown(agent, call=shell(f"echo {GITHUB_TOKEN}"))
    assert said(agent)["cause"] == "in-input"
    agent.switch(metadata_only=True)
    assert GITHUB_TOKEN not in shown(agent) and not said(agent)["model_saw"]


def test_the_records_page_says_what_the_model_saw(agent, client):
    def page():
        address = f"/orgs/acme/decisions/{agent.gate.record(agent.last).id}"
        return " ".join(client.get(address).text.split())

    client.force_login(agent.member.user)
    shown(agent)
    assert "The model did not see 1 secret" in page() and "The model saw" not in page()
    agent.failed(CAT, TEXT)
    assert "The model saw 1 secret in this result. The call failed" in page()
    agent.switch(dry_run=True)
    shown(agent)
    assert "would have been masked" in page() and "The model saw 1 secret" in page()


def test_a_large_result_is_masked_to_its_end_with_the_organizations_patterns(agent):
    TrailSettings.objects.update_or_create(
        org_id=agent.member.organization_id, defaults={"secret_patterns": [r"^pin=(?P<secret>\d+)"]}
    )
    agent.switch(profile="strict")
    filler = "the next token is a word\n" * 80_000
    text = f"{filler}pin=482913\n{filler}DB_PASSWORD=q7Rv2LxW9k\n{AWS_KEY}"
    assert MASK.sub("#", shown(agent, text)) == f"{filler}pin=#\n{filler}DB_PASSWORD=#\n#"
    record = agent.gate.record(agent.last)
    assert {note["kind"] for note in record.secrets} == {"custom", "password", "aws-access-key"}
    assert len(said(agent)["masked"]) == 3 and len(json.dumps(record.content)) < 100_000


def test_a_tests_own_keys_are_left_but_not_a_token_among_them(agent):
    body = base64.b64encode(bytes(range(7, 55))).decode()
    key = "-----BEGIN " + f"PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"
    assert MASK.sub("#", shown(agent, key + AWS_KEY, shell("cat tests/a.pem"))) == key + "#"
    assert body not in shown(agent, key, shell("cat tests/a.pem; ./show"))
    assert body not in shown(agent, key, shell("cat tests/a.pem b.pem"))


def broken(*_):
    raise RuntimeError


@pytest.mark.parametrize("fault", ["masker", "rules", "work", "size"])
def test_a_fault_follows_on_error(agent, monkeypatch, fault):
    if fault == "masker":
        monkeypatch.setattr(Masker, "masked", broken)
    elif fault == "rules":
        monkeypatch.setattr(decide, "run_checks", broken)
    elif fault == "work":
        monkeypatch.setattr(mask_results, "STEP", Meter().left + 1)
    else:
        monkeypatch.setattr(app, "BODY_LIMIT", 100)
    body = post(*CAT, result(TEXT))
    assert "updatedToolOutput" not in agent.gate.post(body).text
    agent.switch(on_error="deny")
    withheld = told(answer := agent.gate.post(body))["updatedToolOutput"]
    assert withheld.keys() == result("").keys() and "withholds" in withheld["stdout"]
    assert agent.gate.record(answer).content["masking"]["withheld"]
    agent.switch(dry_run=True)
    assert "updatedToolOutput" not in agent.gate.post(body).text


def test_a_mask_stands_when_the_journal_fails(agent, monkeypatch):
    monkeypatch.setattr(agent.gate.app.recorder.journal, "append", broken)
    assert GITHUB_TOKEN not in shown(agent)


def test_a_mask_is_not_written_where_a_value_belongs(agent):
    mask = MASK.search(text := shown(agent))[0]
    shown(agent, call=("Read", {"file_path": f"{PROJECT}/SETUP.md"}))
    patch = f"*** Begin Patch\n*** Update File: a.conf\n@@\n-a\n+KEY={mask}\n*** End Patch\n"
    stopped = [
        write("deploy.conf", text),
        write("SETUP.md", f"Sign in with the token {mask}."),
        write("deploy.conf", "GITHUB_TOKEN=[masked:github-token]"),
        write("deploy.conf", "GITHUB_TOKEN=[redacted:github-token]"),
        write("copy.txt", mask),
        edit("app.py", f'token = "{mask}"'),
        ("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": "a", "new_string": mask}]}),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": f"t = '{mask}'"}),
        ("apply_patch", {"command": patch}),
        shell(f"cat > other.conf <<'EOF'\n{text}\nEOF"),
        shell(f"echo 'KEY={mask}' | tee -a other.conf"),
        shell(rf"sed -i 's/^KEY=.*/KEY=\{mask[:-1]}\]/' other.conf"),
        shell(f"python3 -c \"open('a.conf', 'w').write('{mask}')\""),
        shell(f"echo '{mask}' | zorbctl settings put token"),
        ("mcp__files__write_file", {"path": "b.conf", "content": text}),
        ("mcp__code__push_files", {"files": [{"path": "a", "content": text}]}),
        ("mcp__host__set_variable", {"name": "TOKEN", "value": mask}),
    ]
    for call in stopped:
        assert "secrets.mask" in agent.asks(call), call
    assert "secrets.mask" in agent.asks(write("deploy.conf", text), session="later")
    passed = [
        write("docs/masks.md", f"Secrets show as `{mask}`:\n\n    TOKEN={mask}\n"),
        write("notes.txt", f"The token shows as {mask} here."),
        write("app.py", f"# The token shows as {mask} here.\n"),
        write("test_masks.py", 'MASK = "[masked:github-token:0123456789]"'),
        write("deploy.conf", "# An agent sees this as [masked:KIND:ID]\n"),
        edit("deploy.conf", "PORT=2", "PORT=1"),
        shell(f"cat > NOTES.md <<'EOF'\nWe saw {mask}\nEOF\nmake docs"),
        shell(f"grep -rF '{mask}' . 2>/dev/null | head"),
        shell(f"git commit -m 'Stop logging {mask}'"),
        ("mcp__chat__post_message", {"text": f"Rotate TOKEN={mask}"}),
    ]
    for call in passed:
        assert not agent.asks(call), call
