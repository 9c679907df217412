"""A real agent reads a file with a token, and the scripted model never receives it."""

import pytest

from tests.support.drive_clients import clients_with
from tests.support.hooks import GITHUB_TOKEN
from tests.support.programs import eventually

MASKING = [client for client in clients_with("masking") if client not in ("grok", "qwen")]
TEXT = f"before: é\ndeploy: {GITHUB_TOKEN}\nafter: 1\n"


def own_tools(laptop):
    """The agent's tools for reading and searching. Codex has only its shell."""
    path, folder = str(laptop.project / "notes.yaml"), str(laptop.project)
    search = {"pattern": "before|deploy|after"}
    return {
        "claude": [("Read", {"file_path": path})],
        "copilot": [("view", {"path": path}), ("grep", search | {"output_mode": "content"})],
        "opencode": [("read", {"filePath": path})],  # its grep would download ripgrep
        "gemini": [
            ("read_file", {"file_path": path}),
            ("grep_search", search | {"dir_path": folder}),
        ],
    }.get(laptop.client, [])


def received(laptop):
    return b"".join(laptop.model.received).decode()


@pytest.mark.parametrize(
    ("client", "options"), [*((client, ()) for client in MASKING), ("claude", ("--relay",))]
)
def test_the_model_never_receives_the_token(service, new_account, new_laptop, client, options):
    account = new_account(service)
    laptop = new_laptop(client, account).connect(*options)
    laptop.put("project/notes.yaml", TEXT)
    calls = [laptop.shell("cat notes.yaml"), laptop.call_mcp("show", "notes.yaml")]
    calls += own_tools(laptop)
    turns = laptop.play(*calls, laptop.shell("cat notes.yaml; seq 30000; cat notes.yaml"))

    assert GITHUB_TOKEN not in received(laptop)
    for call, turn in zip(calls, turns[1:], strict=False):
        for words in ("before: é", "deploy: [masked:github-token:", "after: 1", "secrets.mask"):
            assert words in turn.told, (call, turn.told)
    assert (laptop.project / "notes.yaml").read_text() == TEXT

    def said():
        rows = account.listed("decisions", rule="secrets.mask")
        payloads = (account.api(f"decisions/{row['id']}").json()["payload"] for row in rows)
        return [payload["masking"]["model_saw"] for payload in payloads]

    # An agent may cut the long output before its hook is sent any of the token.
    eventually(lambda: len(said()) >= len(calls))
    assert not any(said())


def test_claude_code_shows_the_model_a_failed_commands_secret(service, new_account, new_laptop):
    account = new_account(service)
    laptop = new_laptop("claude", account).connect()
    laptop.put("project/notes.yaml", TEXT)
    assert GITHUB_TOKEN in laptop.play(laptop.shell("cat notes.yaml; exit 3"))[1].told
    (row,) = eventually(lambda: account.listed("decisions", rule="secrets.mask"))
    said = account.api(f"decisions/{row['id']}").json()["payload"]["masking"]
    assert (said["model_saw"], said["cause"]) == (True, "failed-call")


def test_claude_code_edits_around_a_mask_and_cannot_write_it(service, new_account, new_laptop):
    account = new_account(service)
    laptop = new_laptop("claude", account).connect()
    laptop.put("project/notes.yaml", TEXT)
    path = {"file_path": str(laptop.project / "notes.yaml")}
    read, edit = (
        ("Read", path),
        ("Edit", path | {"old_string": "after: 1", "new_string": "after: 2"}),
    )
    retyped = laptop.write("notes.yaml", "deploy: [masked:github-token]")
    # The fact gate stops a file's first edit once.
    turns = laptop.play(read, retyped, edit, edit, read, laptop.shell("true"))
    assert "blocked this call (rule secrets.mask)" in turns[2].told
    assert (laptop.project / "notes.yaml").read_text() == TEXT.replace("1\n", "2\n")
    assert GITHUB_TOKEN not in received(laptop)
