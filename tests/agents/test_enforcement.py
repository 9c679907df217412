"""Each real agent, set up by `connect` alone, does what every verdict says."""

import pytest

from tests.support.drive_clients import FORBIDDEN, clients_with
from tests.support.programs import eventually


@pytest.mark.parametrize("client", clients_with("going on"))
def test_a_whole_session(service, new_account, new_laptop, client):
    account = new_account(service)
    laptop = new_laptop(client, account).connect()
    assert laptop.has_http_hooks() == (client in ("claude", "grok", "qwen"))
    # Each call, the file that it leaves if it is to run, and what the model is to be told.
    script = [
        (laptop.shell("touch harmless"), "harmless", []),
        (laptop.shell(FORBIDDEN), None, ["git.skip-hooks", "fix what they report."]),
        (laptop.write("protected.txt"), None, ["It is protected."]),
        (laptop.write("app.py"), None, ["facts.first-edit", "passes on a retry."]),
        (laptop.write("app.py"), "app.py", []),
        (laptop.shell("touch noted"), "noted", ["Mind the gap."]),
        (laptop.call_mcp("add", "added"), "added", []),
        (laptop.call_mcp("wipe-all", "wiped"), None, ["no-wiping"]),
        (laptop.shell("touch held"), None, ["second-look", "will pass once it is approved"]),
        (laptop.shell("touch asked"), None, ["rule confirm"]),
    ]
    start, *turns = laptop.play(*(call for call, *_ in script))
    lacks = laptop.recipe.lacks
    if "stop" not in lacks:
        sent_back = turns.pop()
        assert "quality.unchecked-edits" in sent_back.told and "app.py" in sent_back.told

    files = start.files
    for (call, left, words), turn in zip(script, turns, strict=True):
        files = files | ({left} - {None})
        assert turn.files == files, (call, turn.told)
        assert all(word in turn.told for word in words), (call, turn.told)
        assert turn.told.count("Hookgate") == len(words[:1]), (call, turn.told)
    assert account.hook_token not in laptop.output

    def tokens_used():
        stops = account.listed("decisions", event="Stop")
        details = (account.api(f"decisions/{s['id']}").json()["payload"]["details"] for s in stops)
        return any(one.get("usage", {}).get("output_tokens") for one in details)

    eventually(lambda: account.listed("decisions", event="Stop"))
    eventually(lambda: "totals" in lacks or tokens_used())
    asked = account.listed("decisions", event="PreToolUse")
    assert len(asked) == len(script) and len(account.listed("decisions", event="PostToolUse")) == 4
    assert {(row["client"], row["workspace"]) for row in asked} == {(client, str(laptop.project))}
    assert all(row["host"] for row in asked)
    assert len(account.listed("decisions", event="UserPromptSubmit")) == ("prompts" not in lacks)

    def denial():
        (person,) = account.listed("coverage")
        return any((one["denial"] or {}).get("outcome") == "obeyed" for one in person["agents"])

    eventually(denial)
    assert account.listed("findings") == []
