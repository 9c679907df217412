import json

import pytest

from approvals.connect import codex
from approvals.connect.agents import AGENTS
from tests.support.programs import free_port


def changed(machine, name, **more):
    path = AGENTS[name].settings_path
    path.write_text(json.dumps(json.loads(path.read_text()) | more))


TROUBLES = {
    "token: Revoked": lambda m: (m.home / ".hookgate/claude/token").write_text("hgh_old"),
    "token: Other users can read": lambda m: AGENTS["claude"].settings_path.chmod(0o644),
    "team: The team now fails closed": lambda m: setattr(m.server, "on_error", "deny"),
    "settings: The hooks are gone": lambda m: m.put("claude", "{}"),
    "settings: .* not valid JSON": lambda m: m.put("claude", "{"),
    "settings: .* not as connect wrote": lambda m: changed(m, "claude", env={}),
    "settings: disableAllHooks": lambda m: changed(m, "claude", disableAllHooks=True),
    "settings: allowedHttpHookUrls": lambda m: changed(m, "claude", allowedHttpHookUrls=[]),
    "settings: The sandbox": lambda m: changed(m, "claude", sandbox={"enabled": True}),
    "denial: The hook did not deny": lambda m: setattr(m.server, "answer", (200, "{}")),
}


@pytest.mark.parametrize("named", TROUBLES)
def test_it_names_what_is_wrong(machine, named):
    machine.connect("claude")
    machine.connect("doctor", "claude")
    TROUBLES[named](machine)
    with pytest.raises(SystemExit, match=named):
        machine.connect("doctor", "claude")


def test_it_names_an_address_at_which_nothing_answers(machine):
    machine.url = f"http://127.0.0.1:{free_port()}"
    machine.connect("gemini")
    with pytest.raises(SystemExit, match=r"address: .* cannot be reached"):
        machine.connect("doctor", "gemini")


def test_it_names_an_agent_that_is_there_and_not_connected(machine):
    machine.connect("gemini")
    AGENTS["qwen"].folder.mkdir()
    with pytest.raises(SystemExit, match=r"Qwen Code: .*\n  settings: It is not connected"):
        machine.connect("doctor")


def test_codex_is_not_guarded_until_each_hook_is_trusted(machine, capsys):
    machine.connect("codex")
    assert "NOT GUARDED YET" in capsys.readouterr().out
    config = AGENTS["codex"].folder / "config.toml"
    tables = [
        f'[hooks.state."{event}"]\ntrusted_hash = "{digest}"\n'
        for event in AGENTS["codex"].events
        for digest in [codex.digest(event, machine.hook("codex", event))]
    ]
    config.write_text("".join(tables))
    machine.connect("doctor", "codex")
    config.write_text("".join([tables[0], "enabled = false\n", *tables[1:]]))
    with pytest.raises(SystemExit, match="trust: Codex skips PreToolUse as untrusted"):
        machine.connect("doctor", "codex")
