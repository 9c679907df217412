import json

import pytest

from approvals import connect

TOKEN = "hgh_" + "t" * 43
ARGUMENTS = ["claude", "--url", "http://127.0.0.1:8000/"]


@pytest.fixture(autouse=True)
def settings_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("HOOKGATE_TOKEN", TOKEN)
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    (tmp_path / ".claude").mkdir()
    return tmp_path / ".claude" / "settings.json"


def test_print_writes_nothing(settings_file, capsys):
    connect.main([*ARGUMENTS, "--print", "--fail-closed"])
    printed = json.loads(capsys.readouterr().out)
    (hook,) = printed["hooks"]["PreToolUse"][0]["hooks"]
    assert (hook["type"], hook["url"]) == ("http", "http://127.0.0.1:8000/v1/hooks/claude")
    assert hook["onFailure"] == "block"
    assert "onFailure" not in json.dumps(printed["hooks"]["UserPromptSubmit"])
    assert printed["env"] == {"HOOKGATE_TOKEN": TOKEN}
    assert not settings_file.exists()


def test_it_keeps_what_is_there_and_replaces_only_its_own_hooks(settings_file):
    own = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
    existing = {"model": "é", "env": {"A": "1"}, "hooks": {"PreToolUse": [own]}}
    saved = b"\xef\xbb\xbf" + json.dumps(existing, indent=1).replace("\n", "\r\n").encode()
    settings_file.write_bytes(saved)

    connect.main(ARGUMENTS)
    first = settings_file.read_bytes()
    connect.main(ARGUMENTS)
    assert settings_file.read_bytes() == first

    connect.main(["claude", "--url", "https://hookgate.example.com"])
    merged = json.loads(settings_file.read_text())
    kept, ours = merged["hooks"]["PreToolUse"]
    assert kept == own
    assert ours["hooks"][0]["url"] == "https://hookgate.example.com/v1/hooks/claude"
    assert (merged["model"], merged["env"]) == ("é", {"A": "1", "HOOKGATE_TOKEN": TOKEN})
    assert settings_file.stat().st_mode & 0o777 == 0o600
    assert settings_file.with_name("settings.json.before-hookgate").read_bytes() == saved


@pytest.mark.parametrize("text", ['{"hooks": ', "[]", '{"hooks": {"Stop": [1]}}'])
def test_a_file_that_it_cannot_read_is_left_alone(settings_file, text):
    settings_file.write_text(text)
    with pytest.raises(SystemExit, match="left as it is"):
        connect.main(ARGUMENTS)
    assert settings_file.read_text() == text


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        ("localhost:8000", TOKEN, "--url must be"),
        ("http://10.1.2.3", TOKEN, "private address"),
        ("http://127.0.0.1:8000", "", "Set HOOKGATE_TOKEN"),
        ("http://127.0.0.1:8000", "hga_api", "to a hook token"),
    ],
)
def test_a_setup_that_would_guard_nothing_is_refused(monkeypatch, url, token, message):
    monkeypatch.setenv("HOOKGATE_TOKEN", token)
    with pytest.raises(SystemExit, match=message):
        connect.main(["claude", "--url", url])
