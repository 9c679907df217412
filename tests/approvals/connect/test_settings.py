import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.connect import addresses, home, hooks, jsonc, login, settings_file, transport
from approvals.connect.agents import AGENTS
from approvals.connect.connection import Connection

PUBLIC, LOOPBACK = "https://hookgate.example.com", "http://127.0.0.1:8000"
COMMENTED = """// mine
{
\t"ui": {"theme": "https://é"}, /* inline */
\t"hooks": {
\t\t"BeforeTool": [
\t\t\t{"hooks": [{"type": "command", "command": "lint"}]} // why I lint
\t\t]
\t} // last
}
"""


def own_settings(name):
    agent = AGENTS[name]
    # Neither is ours, although one has our route and the other our name.
    commands = [f"curl http://localhost:1{agent.route}", "~/src/hookgate/lint"]
    own = [{"type": "command", "command": command} for command in commands]
    entries = [{"matcher": "Bash", "hooks": own}] if agent.grouped else own
    return {"model": "é", "env": {"A": "1"}, "hooks": {agent.guards[0]: entries, "Other": []}}


@pytest.mark.parametrize("name", [n for n, a in AGENTS.items() if not (a.scripts or a.file_in)])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_keeps_what_is_there_changes_nothing_twice_and_undoes_itself(machine, name, encoding):
    existing = own_settings(name)
    saved = json.dumps(existing, indent=4).replace("\n", "\r\n").encode(encoding)
    path = machine.put(name, saved)
    machine.connect(name)
    text = path.read_bytes().decode()
    merged, guard = json.loads(text), AGENTS[name].guards[0]
    assert merged["hooks"][guard][:-1] == existing["hooks"][guard]
    assert (merged["model"], merged["env"]["A"], merged["hooks"]["Other"]) == ("é", "1", [])
    assert text.count("\n") == text.count("\r\n")
    assert path.with_name(f"{path.name}.before-hookgate").read_bytes() == saved

    first = machine.files()
    assert all(one.stat().st_mode & 0o077 == 0 for one in first)
    times = [one.stat().st_mtime_ns for one in first]
    machine.connect(name)
    assert (machine.files(), [one.stat().st_mtime_ns for one in first]) == (first, times)

    machine.connect(name, "--relay", "--fail-closed")
    machine.connect("undo")
    assert machine.files() == {path: saved}


def test_it_finds_the_agents_and_one_broken_file_stops_no_other(machine):
    for name in ("claude", "codex", "grok"):
        AGENTS[name].folder.mkdir()
    machine.put("claude", '{"hooks": ')
    with pytest.raises(SystemExit, match=r"Claude Code: .* is not valid JSON"):
        machine.connect()
    assert home.load_all().keys() == {"codex", "grok"}
    machine.connect("undo")
    assert list(machine.files().values()) == [b'{"hooks": ']


def test_comments_and_later_changes_outlast_connecting_and_undoing(machine):
    path = machine.put("gemini", COMMENTED)
    machine.connect("gemini")
    assert jsonc.comments(path.read_text()) == jsonc.comments(COMMENTED)
    assert '\n\t\t"AfterTool": [\n\t\t\t{' in path.read_text()
    path.write_text(path.read_text().replace('"lint"', '"lint --fix"'))
    machine.connect("undo", "gemini")
    assert path.read_text() == COMMENTED.replace('"lint"', '"lint --fix"')


def test_a_hook_added_after_ours_keeps_its_place(machine):
    machine.connect("codex")
    changed = json.loads(AGENTS["codex"].settings_path.read_text())
    changed["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "say done"}]})
    path = machine.put("codex", json.dumps(changed))
    machine.connect("codex")
    assert path.read_text() == json.dumps(changed)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,}', "line 1 column"),
        (b'{"a": "\xe9"}', "utf-8"),
        ("[]", "not shaped"),
        ('{"env": []}', "not shaped"),
        ('{"hooks": {"Stop": [1]}}', "not shaped"),
        ('{"hooks": {"Stop": {}}}', "not shaped"),
        ("{} // mine", "has comments"),
    ],
)
def test_a_file_that_it_cannot_use_is_left_alone(machine, text, cause):
    machine.put("claude", text)
    before = machine.files()
    with pytest.raises(SystemExit, match=f"{cause}.*left as it is"):
        machine.connect("claude")
    assert machine.files() == before


def test_the_token_stays_out_of_settings_that_are_linked_into_a_repository(machine):
    (machine.home / "dotfiles" / ".git").mkdir(parents=True)
    target, link = machine.home / "dotfiles" / "claude.json", machine.put("claude", "")
    target.write_text("{}")
    link.unlink()
    link.symlink_to(target)
    machine.connect("claude")
    assert link.is_symlink()
    assert machine.token not in target.read_text()
    machine.fire(machine.hook("claude"))
    assert machine.server.received[0][1]["Authorization"] == f"Bearer {machine.token}"


def test_a_home_folder_that_is_a_repository_takes_in_no_token(machine):
    subprocess.run(["git", "init", "-q"], check=True)
    machine.connect("claude", "grok")
    found = subprocess.check_output(["git", "grep", "--untracked", "-le", "hgh_t", "-e", "hooks"])
    assert found.split() == [b".claude/settings.json", b".grok/hooks/hookgate.json"]
    assert subprocess.call(["git", "grep", "--untracked", "-q", machine.token]) == 1


def test_a_file_of_comments_alone_is_an_empty_one(machine):
    path = machine.put("gemini", "// nothing yet")
    machine.connect("gemini")
    assert path.read_text().startswith("// nothing yet\n{") and machine.hook("gemini")
    machine.connect("undo")
    assert path.read_text() == "// nothing yet"


def test_a_file_that_cannot_be_read_or_written_is_named_and_nothing_is_left(machine):
    path = machine.put("claude", "")
    read_only = OSError(30, "Read-only file system")
    with (
        mock.patch.object(settings_file, "write_private", side_effect=read_only),
        pytest.raises(SystemExit, match=r"cannot be written \(Read-only.*--print"),
    ):
        machine.connect("claude")
    path.unlink()
    path.symlink_to(path.name)
    with pytest.raises(SystemExit, match=r"settings\.json cannot be read"):
        machine.connect("claude")
    assert not home.root().exists()


def test_undo_finds_hooks_whose_relay_was_deleted(machine):
    machine.connect("gemini")
    shutil.rmtree(home.root())
    machine.connect("undo")
    assert not machine.files()


def test_a_token_from_the_browser_is_revoked_once_no_agent_uses_it(machine, monkeypatch):
    machine.connect("claude", "codex")
    for name, saved in home.load_all().items():
        old = replace(saved.connection, token="hgh_old")
        home.save(name, replace(saved, connection=old, signed_in=True), {})
    monkeypatch.setattr(login, "sign_in", lambda *_, **__: machine.token)
    machine.connect("claude", "--sign-in")
    assert machine.server.revoked == []
    machine.connect("codex", "--sign-in")
    machine.connect("undo", "claude")
    assert machine.server.revoked == ["hgh_old"]
    machine.connect("undo")
    assert machine.server.revoked == ["hgh_old", machine.token]


def test_another_organizations_token_is_not_used(machine, monkeypatch):
    machine.connect("claude", "--org", "Acme")
    with pytest.raises(SystemExit, match="is for the organization acme, not rival"):
        machine.connect("claude", "--org", "rival")
    monkeypatch.delenv("HOOKGATE_TOKEN")
    monkeypatch.setattr(login, "sign_in", lambda to, org, **_: sys.exit(f"signing in to {org}"))
    with pytest.raises(SystemExit, match="signing in to rival"):
        machine.connect("claude", "--org", "rival")


def test_print_writes_nothing_and_follows_the_team(machine, capsys):
    machine.server.on_error = "deny"
    machine.connect("Claude", "--print")
    said = capsys.readouterr()
    printed = json.loads(said.out)
    hook = machine.hook("claude", settings=printed)
    assert (hook["url"], hook["onFailure"]) == (f"{machine.url}/v1/hooks/claude", "block")
    assert hook["headers"]["Hookgate-Timeout"] == str(hook["timeout"]) == "150"
    assert "onFailure" not in machine.hook("claude", "UserPromptSubmit", printed)
    assert printed["env"] == {"HOOKGATE_TOKEN": machine.token}
    assert "before 2.1.295 cannot" in said.err
    assert not machine.files()
    machine.fire(machine.hook("claude", "SessionStart", printed), **printed["env"])
    assert machine.server.received[0][1]["Authorization"] == f"Bearer {machine.token}"


@pytest.mark.parametrize(
    ("url", "private", "closed", "native"),
    [
        (PUBLIC, False, False, {"claude", "grok", "qwen"}),
        (PUBLIC, False, True, {"claude"}),
        (PUBLIC, True, False, set()),
        (LOOPBACK, False, False, {"claude", "qwen"}),
        (LOOPBACK, False, True, {"claude"}),
    ],
)
def test_http_hooks_guard_tools_only_where_they_are_sent_and_fail_as_chosen(
    url, private, closed, native
):
    def kind(agent):
        because = transport.relay_reason(agent, Connection(url), private, {})
        to = Connection(url, "hgh_x", fail_closed=closed, relay_because=because)
        return json.dumps(hooks.settings_for(agent, to)["hooks"][agent.guards[0]])

    assert {name for name, agent in AGENTS.items() if '"type": "http"' in kind(agent)} == native


def test_each_http_hook_carries_the_token_as_its_agent_can(machine):
    def hook(name):
        settings = hooks.settings_for(AGENTS[name], Connection(PUBLIC, "hgh_x", host="my mac"))
        return machine.hook(name, "PostToolUse", settings)

    assert hook("qwen")["headers"]["Authorization"] == "Bearer $HOOKGATE_TOKEN"
    assert hook("claude")["headers"]["Hookgate-Host"] == "my%20mac"
    address = "https://hook:hgh_x@hookgate.example.com/v1/hooks/grok?timeout=30&host=my+mac"
    assert hook("grok")["url"] == address


@pytest.mark.parametrize("closed", [False, True])
def test_copilot_gets_only_command_hooks_since_vs_code_runs_no_others(closed):
    settings = hooks.settings_for(AGENTS["copilot"], Connection(PUBLIC, fail_closed=closed))
    assert {hook["type"] for (hook,) in settings["hooks"].values()} == {"command"}


def test_a_name_is_private_if_any_of_its_addresses_is(monkeypatch):
    found = {"vpn.test": ["8.8.8.8", "100.64.0.1"], "public.test": ["8.8.8.8"]}
    monkeypatch.setattr(addresses, "_addresses_of", found.get)
    names = ("vpn.test", "public.test", "10.1.2.3", "fd00::1", "localhost", "::1")
    assert [name for name in names if addresses.is_private(name)] == [names[0], *names[2:4]]


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        ("localhost:8000", None, "--url must be"),
        ("http://127.0.0.1:99999", None, "--url must be"),
        ("http://a'b", None, "--url must be"),
        (None, "hga_api", "to a hook token"),
        (None, "hgh_a\nb", "to a hook token"),
        (None, "hgh_revoked", "Revoked. Unset HOOKGATE_TOKEN"),
    ],
)
def test_a_setup_that_would_not_work_is_refused(machine, monkeypatch, url, token, message):
    monkeypatch.setenv("HOOKGATE_TOKEN", token or machine.token)
    machine.url = url or machine.url
    with pytest.raises(SystemExit, match=message):
        machine.connect("claude")
    assert not machine.files()


VALUES = st.recursive(
    st.sampled_from([None, 2, "//", 'a"/*', "é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(VALUES, VALUES, st.randoms(use_true_random=False))
def test_any_change_to_commented_json_gives_the_value_wanted(old, new, random):
    gaps = ["", " ", "\n", " // c,\n", "/* ] */"]
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps({"x": old}))
    text = "".join(token + random.choice(gaps) for token in tokens)
    assert jsonc.rewritten(text, {"x": old}) == text
    assert jsonc.loads(jsonc.rewritten(text, {"x": new})) == {"x": new}
    grown = jsonc.rewritten(text, {"x": old, "y": new})
    assert jsonc.comments(jsonc.rewritten(grown, {"x": old})) == jsonc.comments(text)
