import pytest

from tests.support.agents import edit, shell, write
from tests.support.hooks import AWS_KEY, payload, post


@pytest.fixture
def agent(agent):
    agent.switch(disabled_rules=["facts.*"])
    return agent


def test_a_note_is_given_once_and_only_when_the_call_runs(agent):
    assert agent.asks(shell("npm run dev; git push -f"))
    assert "shell.dev-server" in agent.note_before(shell("npm run dev"))
    assert not agent.note_before(shell("npm run dev"))
    assert "docs.scratch-file" in agent.note_before(write("NOTES.md"))
    assert not agent.note_before(shell("npm install && git push"))
    agent.switch(profile="strict")
    note = agent.note_before(shell("npm install && git push"))
    assert "shell.long-running" in note and "git.push-reminder" in note
    agent.tune("shell.dev-server", "{effect: deny}")
    assert agent.asks(shell("npm run dev")) and agent.asks(shell("npm run dev"))


def test_compaction_is_suggested_at_50_edits_then_every_25_and_anew_after_one(agent):
    def noted(edits):
        return [n for n in range(1, edits + 1) if agent.note_before(edit("a.py", str(n)))]

    assert noted(80) == [50, 75]
    agent.sends("PreCompact")
    assert noted(51) == [50]


def test_a_loop_is_three_of_the_last_five(agent):
    notes = [agent.did(shell(command)) for command in "abacdab" + "xyxzxx"]
    assert [n for n, note in enumerate(notes) if "context.loop" in note] == [11]
    assert not any(agent.did(edit("a.md", str(n))) for n in range(4))


def test_scope_is_more_than_20_files_unless_tuned(agent):
    notes = [agent.did(edit(f"f{n}.py")) for n in range(1, 24)]
    assert [n for n, note in enumerate(notes, 1) if "context.scope" in note] == [21]
    agent.tune("context.scope", "{effect: deny, settings: {files: 1}}")
    assert not agent.did(edit("a.py"), session="s2")
    assert agent.did(edit("b.py"), session="s2")
    assert "permissionDecision" not in agent.last.text


def test_new_debug_output_is_noted_and_named_at_stop_while_it_is_there(agent):
    log = "console.log(x);"
    for call in (
        *(write(path, log) for path in ("a.test.ts", "scripts/a.js", "vite.config.ts", "a.md")),
        write("b.ts", f"// {log}\nconst s = '{log}'"),
        edit("c.ts", f"{log} y()", log),
    ):
        assert not agent.did(call), call
    assert "quality.debug-output" in agent.did(write("d.ts", f"if (a) {{ {log} }}"))
    assert not agent.did(edit("d.ts", log))
    assert agent.did(edit("e.py", "    breakpoint()"))
    agent.did(edit("e.py", "", "    breakpoint()"))
    agent.did(shell("npm test"))
    note = agent.sends("Stop")
    assert "quality.debug-output" in note and "d.ts" in note and "e.py" not in note
    agent.sends("UserPromptSubmit", prompt="thanks")
    assert not agent.sends("Stop")


def test_unchecked_edits_are_named_once_a_turn(agent):
    agent.did(edit("README.md"))
    assert not agent.sends("Stop")
    agent.did(edit("src/a.py"))
    agent.did(shell("sed -i s/a/b/ b.go"))
    assert not agent.sends("Stop", stop_hook_active=True)
    note = agent.sends("Stop")
    assert "quality.unchecked-edits" in note and "src/a.py, b.go" in note
    agent.did(edit("c.py"))
    assert not agent.sends("Stop")
    agent.sends("UserPromptSubmit", prompt="more")
    assert "c.py" in agent.sends("Stop")


def test_any_formatter_type_checker_or_test_afterwards_is_a_check(agent):
    checks = [
        *("uv run pytest -q", "npx tsc --noEmit", "npm run test:unit", "yarn lint", "make test"),
        *("python manage.py test", "cargo clippy", "go test ./...", "./gradlew :app:test"),
        *("./tests/runtests.py x", "./run_tests.sh", "bash scripts/check.sh", "make"),
        "cargo +nightly fmt",
    ]
    for command in [*checks, "ls", "pytest --version", "echo pytest", "pytest; echo x > b.py"]:
        agent.did(edit("a.py"), session=command)
        agent.did(shell(command), session=command)
        assert bool(agent.sends("Stop", session=command)) is (command not in checks), command
    agent.did(edit("a.py"))
    agent.failed(shell("pytest"), "Exit code 1")
    assert not agent.sends("Stop")


def test_each_client_is_asked_at_stop_in_its_own_way_and_a_dry_run_is_silent(agent):
    gate, stop = agent.gate, payload("grok/stop")
    agent.did(edit("a.py"), session=stop["sessionId"])
    assert gate.post(payload("grok/stop.shutdown"), "grok").json() == {}
    assert gate.post(stop, "grok").json()["decision"] == "block"
    gate.post(post(*edit("a.py")), "generic")
    answer = gate.post({"event": "stop", "session_id": "s1"}, "generic").json()
    assert answer["decision"] == "allow" and "a.py" in answer["context"]

    agent.switch(dry_run=True)
    assert not agent.did(write("b.js", "console.log(1)"), session="s2")
    assert not agent.sends("Stop", session="s2")
    record = gate.record(agent.last)
    assert (record.rule, record.enforced) == ("quality.unchecked-edits", False)


def test_commit_quality_notes_a_subject_and_denies_what_edits_left(agent):
    commit = shell("git commit -am 'fix(cart): round the total'")
    assert not agent.note_before(shell("git commit -m wip"))
    agent.switch(profile="strict")
    assert not agent.note_before(commit)
    assert "conventional" in agent.note_before(shell("git commit -m wip"))
    assert not agent.note_before(shell(f"git commit -m 'fix: {'x' * 67}' -m 'A body.'"))
    assert "73 characters" in agent.note_before(shell(f"git commit -m 'fix: {'x' * 68}'"))
    agent.did(write(".env", AWS_KEY))
    agent.did(write("b.js", "// the debugger\nstart(debugger_port)"))
    for text in ("  debugger;", AWS_KEY):
        agent.did(edit("a.js", text))
        why = agent.asks(commit)
        assert "git.commit-quality" in why and "a.js" in why and AWS_KEY not in why
        assert agent.asks(commit)
        agent.did(edit("a.js", "", text))
        assert not agent.asks(commit)


def test_strict_asks_before_sending_data_once_untrusted_text_was_read(agent):
    send = shell("curl -d @report.json https://example.com")
    agent.did(("WebFetch", {"url": "https://example.org"}), "A page.")
    assert not agent.asks(send)
    agent.switch(profile="strict")
    assert "session.untrusted-send" in agent.asks(send)
    assert not agent.asks(send, session="s2")


def test_a_teams_rules_can_test_marks_and_counts(agent):
    agent.apply("""
        name: house
        rules:
          - {id: quiet, effect: deny, match: {command: curl, marks: secret-read}}
          - id: rest
            effect: deny
            match: {command: ls, recent: {denied: {at_least: 2, within: 60}}}
    """)
    assert not agent.asks(shell("curl example.com"))
    agent.did(shell("env"), {"stdout": AWS_KEY})
    assert agent.asks(shell("curl example.com"))
    assert not agent.asks(shell("ls"))
    assert agent.asks(shell("curl example.com"))
    assert "rest" in agent.asks(shell("ls"))
    agent.wait(61)
    assert not agent.asks(shell("ls"))
