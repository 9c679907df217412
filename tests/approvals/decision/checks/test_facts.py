import asyncio

from approvals.decision.checks import table
from approvals.sessions.stores import LocalStore, RedisStore, StoreAway
from tests.support.agents import edit, shell, write
from tests.support.hooks import AWS_KEY, PROJECT, decision, event, post, pre


def test_a_first_edit_is_denied_once_with_the_questions_that_fit(agent):
    why = agent.asks(edit("src/a.py"))
    assert all(
        word in why for word in ("facts.first-edit", "import", "public API", "data", "words")
    )
    assert not agent.asks(edit("src/a.py"))
    assert not agent.asks(edit("src/a.py", "other"))
    assert "already does the job" in agent.asks(write("src/new.py"))
    assert agent.asks(edit("src/a.py"), session="s2")


def test_it_is_skipped_for_a_file_that_was_read_and_searched_for(agent):
    for path in ("user_service.py", "cart/index.ts", "only_read.py"):
        agent.did(("Read", {"file_path": f"{PROJECT}/{path}"}))
    agent.did(("Grep", {"pattern": r"\bUserService|only_searched"}))
    agent.failed(shell("rg 'from .*/cart'"), "Exit code 1")
    assert not agent.asks(edit("user_service.py"))
    assert not agent.asks(edit("cart/index.ts"))
    assert agent.asks(edit("only_read.py"))
    assert agent.asks(edit("only_searched.py"))


def test_subagents_exempt_paths_and_calls_without_a_session_pass(agent):
    agent.tune("facts.first-edit", "{settings: {exempt: ['../bad', 'docs/**']}}")
    assert not agent.asks(edit("a.py"), agent_id="helper")
    assert not agent.asks(edit("a.py"), session="")
    assert not agent.asks(shell("rm -rf src"), session="")
    assert not agent.asks(write("/tmp/a.py"))
    assert not agent.asks(edit("docs/a.md"))
    assert agent.asks(edit("a.py"))


def test_a_batch_waits_for_the_retry_a_look_or_two_seconds(agent):
    endings = {
        "a.py": lambda: agent.asks(edit("a.py")),
        "b.py": lambda: agent.asks(("Read", {"file_path": "x"})),
        "c.py": lambda: agent.did(shell("grep -r x .")),
        "d.py": lambda: agent.wait(2.1),
    }
    for path, end in endings.items():
        assert agent.asks(edit(path))
        assert "land without it" in agent.asks(edit(path, "second"))
        agent.wait(1)
        assert agent.asks(edit(path, "third"))
        assert not end()
        assert not agent.asks(edit(path, "second"))


def test_three_denials_are_full_then_short_and_only_strict_goes_past_ten(agent):
    reasons = [agent.asks(edit(f"f{n}.py")) for n in range(12)]
    assert ["import" in why for why in reasons[:10]] == [True] * 3 + [False] * 7
    assert all(f"f{n}.py" in why for n, why in enumerate(reasons[:10]))
    assert "\n" not in reasons[3]
    assert reasons[10:] == ["", ""]
    agent.switch(profile="strict")
    assert all(agent.asks(edit(f"g{n}.py")) for n in range(3))


def test_a_patch_of_many_files_passes_on_its_retry(agent):
    files = "".join(f"*** Add File: f{n}.py\n+x\n" for n in range(600))
    patch = "apply_patch", {"command": f"*** Begin Patch\n{files}*** End Patch"}
    assert agent.asks(patch)
    assert not agent.asks(patch)


def test_a_destructive_command_is_denied_once_for_its_exact_words(agent):
    for command in (
        *("rm -rf src/legacy", "rm -r src/legacy", "rm src/*.py", "git rm -r lib"),
        *("find . -name '*.py' -delete", 'rm -rf "$TARGET"', "rm -rf dist src"),
        *("git checkout -- a.py", "git clean -fd src", "git branch -D topic"),
    ):
        why = agent.asks(shell(command))
        assert "facts.destructive" in why and "targets" in why, command
        assert not agent.asks(("Bash", {"command": command, "description": "again"})), command


def test_harmless_commands_output_and_the_sessions_own_files_are_not_gated(agent):
    agent.did(shell("mkdir scratch"))
    agent.did(write("mine.py"))
    agent.did(("Read", {"file_path": "src/a.py"}))
    agent.did(shell("mkdir -p src"))
    for command in (
        *("ls", "rm a.txt", "mv src lib", "git checkout main", "git restore --staged a.py"),
        *("rm -rf node_modules package-lock.json", "rm -rf web/dist/* .pytest_cache", "rm *.log"),
        *("find . -name __pycache__ -exec rm -rf {} +", "find . -name '*.pyc' -delete"),
        *("rm -rf /tmp/x", "rm -rf scratch/deep mine.py", "git checkout -- mine.py"),
        *("mkdir new && rm -rf new", "git clean -fd build/", "rm -rf $ROOT/dist"),
    ):
        assert not agent.asks(shell(command)), command
    assert agent.asks(shell("rm -rf src"))
    assert agent.asks(shell("rm -rf src"), cwd="/home/dev/build/app", session="s2")


def test_a_harder_rule_is_never_got_past_and_uses_up_no_gate(agent):
    for _ in range(2):
        assert "git.force-push" in agent.asks(shell("rm -rf src && git push -f"))
        assert "secrets.in-source" in agent.asks(write("a.py", AWS_KEY))
    assert "facts.first-edit" in agent.asks(write("a.py"))


def test_a_dry_run_records_it_and_uses_nothing_up(agent):
    agent.switch(dry_run=True)
    for call in (edit("a.py"), shell("rm -rf src")):
        assert not agent.note_before(call)
        record = agent.gate.record(agent.last)
        assert (record.verdict, record.enforced, record.rule[:6]) == ("deny", False, "facts.")
    agent.switch(dry_run=False)
    assert agent.asks(edit("a.py")) and agent.asks(shell("rm -rf src"))
    agent.switch(disabled_rules=["pre:edit-write:gateguard-fact-force"])
    assert not agent.asks(edit("b.py"))
    agent.switch(profile="minimal")
    assert not agent.asks(shell("rm -rf lib"))


def test_a_check_that_crashes_follows_on_error_and_cancels_no_denial(agent, monkeypatch):
    def crash(run, rule):
        raise ValueError(run.event.input)

    monkeypatch.setitem(table.TABLE, "PreToolUse", [("facts.destructive", crash)])
    assert "git.force-push" in agent.asks(shell("git push -f"))
    assert not agent.asks(shell("ls"))
    agent.switch(on_error="deny")
    assert "could not be checked" in agent.asks(shell("ls"))


def test_a_store_that_cannot_be_written_gates_nothing(start_gate):
    class Full(LocalStore):
        async def swap(self, changes, seconds):
            raise StoreAway

    assert decision(start_gate(Full()).post(pre(*edit("a.py")))) == "pass"


def test_two_gates_on_one_redis_gate_a_first_edit_once(start_gate, redis):
    gates = [start_gate(RedisStore(redis.url)) for _ in range(2)]
    for number in range(5):
        body = pre(*edit(f"f{number}.py"))
        sent = [asyncio.run_coroutine_threadsafe(g.request(body), g.loop) for g in gates * 4]
        assert [decision(one.result(30)) for one in sent].count("deny") == 1


def test_the_state_holds_no_command_prompt_or_secret(start_gate):
    store = LocalStore()
    gate = start_gate(store)
    gate.post(event("UserPromptSubmit", prompt="hushword"))
    gate.post(pre(*shell("rm -rf src # hushword")))
    gate.post(post(*shell("grep hushword a.py"), AWS_KEY))
    assert decision(gate.post(pre(*write(f"{AWS_KEY}.py")))) == "deny"
    assert decision(gate.post(pre(*write(f"{AWS_KEY}.py")))) == "pass"
    ((state, _),) = store._values.values()
    assert b"a.py" in state and b"hushword" not in state and AWS_KEY.encode() not in state


def test_filling_a_folder_does_not_make_it_the_sessions_own(agent):
    for command in (
        "cp -r /tmp/a/. .",
        "cp -r /tmp/a/. src",
        "rsync -a /tmp/a/ src/",
        "mkdir -p .",
    ):
        agent.did(shell(command), session=command)
        assert agent.asks(shell("rm -rf src"), session=command), command
    assert agent.asks(shell("mkdir -p . && rm -rf src"))
    agent.did(shell("cp -r src copy"))
    assert not agent.asks(shell("rm -rf copy"))


def test_looking_for_a_config_that_is_not_there_does_not_forbid_creating_it(agent):
    agent.switch(disabled_rules=["facts.*"])
    agent.did(shell("cat ruff.toml 2>/dev/null || echo none"), "none")
    agent.did(shell("cat ruff.toml; cat .flake8"), "cat: ruff.toml: No such file or directory")
    read = "Read", {"file_path": f"{PROJECT}/ruff.toml"}
    agent.asks(read)
    agent.failed(read, "File does not exist.")
    assert not agent.asks(write("ruff.toml"))
    assert "config.lint" in agent.asks(write(".flake8"))


def test_an_agent_that_reports_no_results_has_read_what_it_asked_to(agent):
    for path in ("cart.py", "ruff.toml"):
        agent.asks(("Read", {"file_path": f"{PROJECT}/{path}"}))
    agent.asks(("Grep", {"pattern": "cart"}))
    assert not agent.asks(edit("cart.py"))
    assert "config.lint" in agent.asks(write("ruff.toml"))


def test_results_that_come_together_are_each_judged_once(start_gate, redis):
    class Counting(RedisStore):
        swaps = 0

        async def swap(self, changes, seconds):
            self.swaps += 1
            return await super().swap(changes, seconds)

    store = Counting(redis.url)
    start_gate(store).post_together([post(*edit(f"f{n}.py")) for n in range(20)])
    assert store.swaps == 20
