"""Each agent is guarded by the Connect page's file for Linux alone, at the path that it gives."""

import json
from pathlib import Path

import pytest

from deploy.runtime import certificates
from tests.agents.test_setups import assert_guarded
from tests.support.drive_clients import FORBIDDEN, clients_with, in_the_full_run
from tests.support.programs import NOBODY

pytestmark = [in_the_full_run, pytest.mark.skipif(not NOBODY, reason="root must own the files")]


@pytest.fixture(scope="module")
def public_service(new_service, tmp_path_factory):
    """With an operator's certificate, so the files are those for one that laptops trust."""
    made = certificates.local(tmp_path_factory.mktemp("tls"), [])
    with new_service("--tls-cert", str(made.chain), "--tls-key", str(made.key)) as running:
        yield running


@pytest.mark.parametrize("client", clients_with("managed"))
def test_a_managed_file(public_service, new_account, new_laptop, client):
    account = new_account(public_service)
    files = account.api("connect?system=linux").json()["files"]
    (file,) = (one for one in files if one["client"] == client)
    assert (file["transport"] == "http") == (client in ("claude", "grok", "qwen"))
    laptop = new_laptop(client, account)
    laptop.manage(file["path"], file["content"])
    laptop.variables |= dict.fromkeys(("NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"), str(laptop.ca))
    laptop.variables["HOOKGATE_TOKEN"] = account.hook_token
    assert_guarded(laptop)
    assert account.hook_token not in laptop.output


def managed(account, client, query=""):
    files = account.api(f"connect?system=linux{query}").json()["files"]
    return next((one["path"], one["content"]) for one in files if one["client"] == client)


@pytest.mark.parametrize("where", ["GitHub Actions", "redaction"])
def test_gemini_where_it_strips_the_token(patient_service, new_account, new_laptop, where):
    account = new_account(patient_service)
    laptop, (path, content) = new_laptop("gemini", account), managed(account, "gemini")
    settings = json.loads(content)
    if where == "redaction":
        settings["security"] = {"environmentVariableRedaction": {"enabled": True}}
    else:
        laptop.variables["GITHUB_SHA"] = "0" * 40
    laptop.manage(path, json.dumps(settings))
    laptop.variables["HOOKGATE_TOKEN"] = account.hook_token
    assert_guarded(laptop)
    assert account.hook_token not in laptop.output
    for file in filter(Path.is_file, laptop.home.rglob("*")):
        assert account.hook_token.encode() not in file.read_bytes(), file


@pytest.mark.parametrize("lock", [False, True])
def test_the_lock_stops_claude_codes_other_hooks(patient_service, new_account, new_laptop, lock):
    account = new_account(patient_service)
    laptop = new_laptop("claude", account)
    laptop.manage(*managed(account, "claude", f"&lock={lock}"))
    laptop.variables["HOOKGATE_TOKEN"] = account.hook_token
    own = {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch own-hook"}]}]}
    laptop.put(".claude/settings.json", json.dumps({"hooks": own}))
    turn = laptop.play(laptop.shell("touch harmless"), laptop.shell(FORBIDDEN))[2]
    assert "git.skip-hooks" in turn.told
    assert turn.files == ({"harmless"} if lock else {"harmless", "own-hook"})


def test_claude_code_without_bypass_mode_wants_permission(patient_service, new_account, new_laptop):
    account = new_account(patient_service)
    laptop = new_laptop("claude", account)
    laptop.manage(*managed(account, "claude", "&no_bypass=true"))
    laptop.variables["HOOKGATE_TOKEN"] = account.hook_token
    turn = laptop.play(laptop.shell("touch harmless"))[1]
    assert not turn.files and "Hookgate" not in turn.told
