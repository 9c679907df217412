import json

import pytest

from approvals.connect import codex, service
from approvals.connect.agents import AGENTS
from approvals.connect.connection import Connection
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
    "address: It is connected to http://127": lambda m: setattr(m, "url", "http://localhost"),
    "denial: The hook did not deny": lambda m: setattr(m.server, "answer", (200, "{}")),
}


@pytest.mark.parametrize("named", TROUBLES)
def test_it_names_what_is_wrong(machine, named):
    machine.connect("claude")
    machine.connect("doctor", "claude")
    TROUBLES[named](machine)
    with pytest.raises(SystemExit, match=named):
        machine.connect("doctor", "claude")


def test_it_names_a_switch_in_the_projects_settings(machine, monkeypatch):
    machine.connect("claude")
    (machine.home / "app/.claude").mkdir(parents=True)
    (machine.home / "app/.claude/settings.local.json").write_text('{"disableAllHooks": true}')
    machine.connect("doctor", "claude")
    monkeypatch.chdir("app")
    with pytest.raises(SystemExit, match=r"disableAllHooks in .*app/\.claude/settings\.local"):
        machine.connect("doctor", "claude")


def test_it_checks_the_token_of_a_machine_with_managed_settings(machine, monkeypatch):
    monkeypatch.setenv("HOOKGATE_TOKEN", "hgh_old")
    with pytest.raises(SystemExit, match="token: Revoked"):
        machine.connect("doctor", "claude")


def test_an_authority_that_is_gone_is_a_fault_of_tls(machine):
    to = Connection(machine.url.replace("http", "https"), ca="gone.pem")
    with pytest.raises(service.TlsError, match=r"gone\.pem is gone"):
        service.ask(to, "GET", service.CONNECTION_API)


@pytest.mark.parametrize(
    ("config", "off"),
    [
        ("\ufeff[ features ] # mine\r\nhooks = false\r\n", True),
        ("features.codex_hooks=false", True),
        ("features = { apps = true, hooks = false }", True),
        ("[features]\n# hooks = false\n[other]\nhooks = false\n[broken", False),
    ],
)
def test_it_sees_codexs_switch_however_it_is_written(machine, capsys, config, off):
    machine.put("codex", "").with_name("config.toml").write_text(config)
    machine.connect("codex")
    assert ("turns every hook off" in capsys.readouterr().out) == off


def test_it_names_an_address_at_which_nothing_answers(machine, capsys):
    machine.url = f"http://127.0.0.1:{free_port()}"
    machine.connect("gemini")
    assert f"NOT GUARDED YET: {machine.url} cannot be reached" in capsys.readouterr().out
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


def test_it_notes_an_old_script_which_still_guards(machine, capsys):
    machine.connect("claude")
    machine.connect("doctor", "claude")
    assert "out of date" not in capsys.readouterr().out
    machine.server.script_version = "00000000"
    machine.connect("doctor", "claude")
    assert "note: Its script is out of date" in capsys.readouterr().out
