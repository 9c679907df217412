import io
import json
import re

import pytest
from django.core.management import CommandError, call_command

from audit.models import Record
from policies.teams.switches import set_switches

VARIABLES = ("ECC_HOOK_PROFILE", "ECC_DISABLED_HOOKS", "ECC_DRY_RUN", "ECC_GATEGUARD")


def group(command, **more):
    return {"matcher": "*", "hooks": [{"type": "command", "command": command}], **more}


EVENTS = {
    "PreToolUse": [
        group("node scripts/hooks/pre-bash-dispatcher.js"),
        group("node run-with-flags.js pre:config-protection config-protection.js standard,strict"),
        group("./mine.sh", id="PRE:Write:doc-file-warning"),
        group("curl -u me:hunter2 localhost"),
    ],
    "PostToolUse": [group("node scripts/hooks/posttooluse-dispatcher.js async")],
    "SessionStart": [group("node scripts/hooks/session-start-bootstrap.js")],
    "Stop": [group("node -e \"run('stop:desktop-notify')\"")],
}


@pytest.fixture
def imported(owner, tmp_path, monkeypatch):
    monkeypatch.setattr("deploy.management.base.migrate", lambda: None)

    def run(data, *more, **variables):
        for name in VARIABLES:
            monkeypatch.setenv(name, variables.get(name, ""))
        text = data if isinstance(data, str) else json.dumps(data, indent=1)
        path, out = tmp_path / "hooks.json", io.StringIO()
        path.write_text(text, "utf-8-sig", newline="\r\n")
        call_command("policy", "import-ecc", path, "--org=acme", "--team=web", *more, stdout=out)
        owner.team.refresh_from_db()
        return re.sub(" +", " ", out.getvalue())

    return run


@pytest.mark.parametrize("data", [{"hooks": EVENTS}, [g for gs in EVENTS.values() for g in gs]])
def test_each_hook_is_listed_as_mapped_or_as_staying_local(imported, data):
    said = imported(data)
    for line in (
        "pre:bash:block-no-verify mapped to git.skip-hooks (enforcing)",
        "pre:bash:tmux-reminder mapped to shell.long-running (off by profile)",
        "pre:config-protection mapped to config.lint",
        "pre:write:doc-file-warning mapped to docs.scratch-file",
        "session:start mapped to memory.restore",
        "post:quality-gate stays local: it runs a formatter",
        "post:bash:pr-created stays local",
        "stop:desktop-notify stays local: it shows a notification",
        "4 (*) stays local: no rule stands for it",
    ):
        assert line in said
    assert "hunter2" not in said


def test_cursors_file_is_read_too(imported):
    scripts = ("session-end", "before-shell-execution", "before-read-file")
    entries = [{"command": f"node .cursor/hooks/{name}.js"} for name in scripts]
    said = imported({"version": 1, "hooks": {"any": entries}})
    assert "session:end:marker mapped to session.review" in said
    assert "pre:bash:dev-server-block mapped to shell.dev-server" in said
    assert "any 3 (before-read-file) stays local" in said


def test_a_switch_that_does_nothing_in_ecc_does_nothing_here(imported, owner):
    said = imported({"hooks": EVENTS}, ECC_DISABLED_HOOKS="pre:bash:dispatcher")
    assert "'pre:bash:dispatcher', which turns no rule off" in said
    assert owner.team.disabled_rules == []


def test_a_settings_file_brings_its_own_variables(imported, owner):
    imported({"hooks": EVENTS, "env": {"GATEGUARD_DISABLED": 1}})
    assert owner.team.disabled_rules == ["facts.first-edit", "facts.destructive"]


def test_the_team_follows_the_variables_and_keeps_its_own_choices(imported, owner):
    team, data = owner.team, {"hooks": EVENTS}
    set_switches(team, {"disabled_rules": ["git.force-push", "session:start"]}, actor=owner)
    variables = {
        "ECC_HOOK_PROFILE": " Strict",
        "ECC_DISABLED_HOOKS": "Pre:Config-Protection, ,stop:desktop-notify,pre:typo",
        "ECC_DRY_RUN": "1",
        "ECC_GATEGUARD": "OFF",
    }
    assert "profile: strict (was standard)" in imported(data, "--preview", **variables)
    assert team.profile == "standard"
    said = imported(data, **variables)
    assert (team.profile, team.dry_run) == ("strict", True)
    facts = ["facts.first-edit", "facts.destructive"]
    assert team.disabled_rules == ["git.force-push", "config.lint", *facts]
    assert "'pre:typo', which turns no rule off" in said
    imported(data, **variables)
    assert Record.objects.filter(event="team.updated").count() == 2

    assert "only 1 starts a dry run" in imported(data, ECC_DRY_RUN="true")
    assert (team.profile, team.dry_run) == ("standard", False)
    assert team.disabled_rules == ["git.force-push"]


@pytest.mark.parametrize(
    ("data", "profile", "message"),
    [
        ('{"hooks": ', "strict", "not valid JSON"),
        ({"PreToolUse": []}, "strict", "must be an object with `hooks`"),
        ([{"hooks": ["ls"]}], "strict", "must be an object with `hooks`"),
        ([], "strict", "holds no hooks"),
        ({"hooks": EVENTS}, "lax", "minimal, standard, strict"),
    ],
)
def test_bad_input_changes_nothing(imported, data, profile, message):
    with pytest.raises(CommandError, match=message):
        imported(data, ECC_HOOK_PROFILE=profile, ECC_DRY_RUN="1")
    assert not Record.objects.filter(event="team.updated").exists()
