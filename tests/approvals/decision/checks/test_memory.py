from datetime import timedelta

from django.utils import timezone

from approvals.analysis import expiry
from approvals.analysis.models import SessionLog, WorkerResultRow
from audit.models import Cursor, Finding, Payload
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token
from tests.support.agents import edit, shell
from tests.support.hooks import AWS_KEY, FORBIDDEN, event, payload, told


def first_prompt(agent, session="next", **fields):
    return agent.sends("UserPromptSubmit", prompt="hello", session=session, **fields)


def had_session(agent, prompt="Fix the cart", ending="Stop"):
    agent.sends("UserPromptSubmit", prompt=prompt)
    agent.sends(ending)
    agent.work()


def test_the_next_session_gets_a_bounded_redacted_summary_once(agent):
    for n in range(12):
        agent.sends("UserPromptSubmit", prompt=f"ask-{n:02} {AWS_KEY} {'x' * 300}")
    for n in range(35):
        agent.did(edit(f"file{n:02}.py"))
    agent.asks(shell(FORBIDDEN))
    agent.failed(shell("pytest -q"), "Exit code 1")
    agent.sends("SessionEnd")
    agent.work()
    note = first_prompt(agent)
    assert "history" in note and "not work to redo" in note and len(note) <= 8000
    assert [len(line) for line in note.split("\n") if "ask-" in line] == [202] * 10
    assert "ask-02" in note and "file34.py" in note and note.count(".py") == 30
    assert all(text in note for text in ("Edit, Bash", "git.skip-hooks", "pytest -q (failed)"))
    assert AWS_KEY not in note
    assert not first_prompt(agent)
    agent.tune("memory.restore", "{settings: {max_characters: 500}}")
    assert len(first_prompt(agent, "third")) == 500


def test_it_crosses_no_person_workspace_or_week_and_survives_a_restart(agent, owner, start_gate):
    assert not first_prompt(agent, "beside")
    had_session(agent)
    tokens = [
        issue_token(enrol(org, "web", email), "hook", "test", actor=None)[1]
        for org, email in (("acme", "other@example.com"), ("rival", owner.email))
    ]
    tokens.append(issue_token(owner, "hook", "ci", service_team=owner.team, actor=owner)[1])
    assert not any(first_prompt(agent, f"t{n}", token=token) for n, token in enumerate(tokens))
    assert not first_prompt(agent, cwd="/home/dev/other")
    assert not first_prompt(agent, "s1") and not first_prompt(agent, "beside")
    restarted = start_gate().post(event("SessionStart", session="new"))
    assert "Fix the cart" in told(restarted)["additionalContext"]
    agent.wait(7 * 86400 + 1)
    assert not first_prompt(agent, "late")


def test_it_waits_for_the_worker_and_for_an_event_that_can_carry_it(agent):
    agent.sends("UserPromptSubmit", prompt="Fix the cart")
    agent.sends("Stop")
    assert not first_prompt(agent)
    agent.work()
    assert not agent.note_before(shell("ls"), session="next", agent_id="helper")
    assert agent.asks(shell(FORBIDDEN), session="next")
    assert "Fix the cart" in agent.note_before(shell("ls"), session="next")

    prompt, call = payload("grok/user_prompt_submit"), payload("grok/pre_tool_use.grep")
    assert agent.gate.post(prompt, "grok").json() == {}
    answer = agent.gate.post(call | {"sessionId": prompt["sessionId"]}, "grok")
    assert "Fix the cart" in told(answer)["additionalContext"]


def test_it_comes_back_after_each_compaction(agent):
    for prompt in ("Fix the cart", "Now the tax"):
        agent.sends("UserPromptSubmit", prompt=prompt)
        assert not agent.sends("PreCompact") and not agent.sends("PostCompact")
        assert not agent.note_before(shell("ls"))
        agent.work()
        assert prompt in agent.note_before(shell("ls"))
        assert not agent.note_before(shell("ls"))


def test_a_team_can_keep_prompts_out_or_try_it_dry(agent):
    agent.tune("memory.save", "{settings: {store_prompts: false}}")
    agent.did(edit("a.md"))
    had_session(agent, "hushword")
    note = first_prompt(agent)
    assert "a.md" in note and "hushword" not in note
    assert not Payload.objects.filter(body__contains="hushword").exists()
    agent.switch(dry_run=True)
    assert not first_prompt(agent, "dry")
    assert agent.gate.record(agent.last).rule == "memory.restore"


def test_a_team_that_stores_metadata_only_keeps_no_prompt(agent):
    agent.switch(metadata_only=True)
    agent.asks(shell(FORBIDDEN))
    had_session(agent, "hushword")
    note = first_prompt(agent)
    assert "git.skip-hooks" in note and "hushword" not in note and "no-verify" not in note


def test_the_review_totals_and_closes_and_a_long_session_lists_what_repeats(agent):
    for _ in range(2):
        agent.asks(shell(FORBIDDEN))
        agent.failed(shell("cd web && npm ci"), "Exit code 1")
    for n in range(9):
        agent.sends("UserPromptSubmit", prompt=str(n))
    agent.sends("Stop", usage={"input_tokens": 7, "output_tokens": "many"})
    agent.work()
    log = SessionLog.objects.get()
    totals = {"prompts": 9, "calls": 2, "denials": 2, "failures": 2, "files": 0, "input_tokens": 7}
    assert log.totals == totals | {"seconds": log.totals["seconds"]}
    assert (log.candidates, log.closed_at) == ([], None)

    had_session(agent, ending="SessionEnd")
    Cursor.objects.update(seq=0)
    agent.work()
    log.refresh_from_db()
    assert log.closed_at and log.totals["prompts"] == 10
    assert [(one["name"], one["times"]) for one in log.candidates] == [
        ("git.skip-hooks", 2),
        ("npm", 2),
    ]
    assert Finding.objects.filter(rule="session.review").count() == 1


def test_old_text_is_forgotten_and_the_review_stays(agent):
    had_session(agent)
    past = timezone.now() - timedelta(days=8)
    SessionLog.objects.update(last_at=past)
    WorkerResultRow.objects.update(expires_at=past)
    expiry.expire()
    log = SessionLog.objects.get()
    assert (bytes(log.tally), log.closed_at, log.totals["prompts"]) == (b"", past, 1)
    assert not WorkerResultRow.objects.exists()


def test_a_service_token_reaches_nothing_by_its_makers_session_id(agent, owner):
    service = issue_token(owner, "hook", "ci", service_team=owner.team, actor=owner)[1]
    agent.sends("UserPromptSubmit", prompt="hushword")
    assert agent.asks(edit("a.py")) and agent.asks(edit("a.py"), token=service)
    agent.sends("UserPromptSubmit", prompt="its own", token=service)
    agent.sends("PreCompact", token=service)
    agent.work()
    note = first_prompt(agent, "s1", token=service)
    assert "its own" in note and "hushword" not in note


def test_a_summary_that_is_saved_twice_is_given_once(agent):
    had_session(agent)
    agent.sends("SessionEnd")
    assert first_prompt(agent)
    agent.work()
    assert not first_prompt(agent)

    agent.sends("PreCompact", session="next")
    agent.work()
    assert agent.sends("SessionStart", source="compact", session="next")
    agent.sends("PostCompact", session="next")
    agent.work()
    assert not first_prompt(agent)
    agent.sends("PostCompact", session="next")
    agent.work()
    assert first_prompt(agent)


def test_a_gate_lets_go_of_a_summary_that_has_expired(agent):
    had_session(agent)
    results = agent.gate.app.results
    results.forget_expired(timezone.now().timestamp() + 6 * 86400)
    assert first_prompt(agent)
    results.forget_expired(timezone.now().timestamp() + 8 * 86400)
    assert not first_prompt(agent, "third")
