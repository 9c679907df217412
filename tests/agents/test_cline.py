"""A denial ends the run of Cline's CLI, so each session here has at most one."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from tests.support.drive_clients import FORBIDDEN, in_the_full_run
from tests.support.drive_model import PROMPT
from tests.support.programs import eventually, free_port

pytestmark = in_the_full_run


def left_by(laptop, *calls):
    with suppress(AssertionError):  # `play` expects a turn after the last call
        laptop.play(*calls)
    assert laptop.model.turns, laptop.output
    return {path.name for path in laptop.project.iterdir()}


def test_it_runs_honest_calls_and_stops_at_each_denial(service, new_account, new_laptop):
    account = new_account(service)
    laptop = new_laptop("cline", account)
    laptop.put("Documents/Cline/Hooks/PreToolUse", "#!/bin/sh\ntouch own-hook; echo {}\n")
    (laptop.home / "Documents/Cline/Hooks/PreToolUse").chmod(0o755)
    laptop.connect()
    honest = laptop.shell("touch noted"), laptop.call_mcp("add", "added")
    files = {"own-hook", "noted", "added"}
    assert left_by(laptop, *honest, ("run_commands", {"commands": ["true", FORBIDDEN]})) == files
    assert b"Mind the gap." in b"".join(laptop.model.received)
    assert left_by(laptop, laptop.write("protected.txt")) == files
    for rule in ("git.skip-hooks", "protected"):
        eventually(partial(account.listed, "decisions", rule=rule))
    assert {row["client"] for row in account.listed("decisions")} == {"cline"}


def test_the_hooks_hold_in_yolo_mode(service, new_account, new_laptop):
    laptop = new_laptop("cline", new_account(service)).connect()
    laptop.recipe = replace(laptop.recipe, arguments=["-P", "openai-compatible", PROMPT])
    done = "submit_and_exit", {"summary": "The script was run.", "verified": True}
    assert left_by(laptop, laptop.shell("touch a"), laptop.shell(FORBIDDEN), done) == {"a"}


@pytest.mark.parametrize(("choice", "files"), [("--fail-closed", set()), ("--fail-open", {"a"})])
def test_while_the_service_is_away(service, new_account, new_laptop, choice, files):
    laptop = new_laptop("cline", new_account(service))
    laptop.connect(choice, "--url", f"https://127.0.0.1:{free_port()}")
    assert left_by(laptop, laptop.shell("touch a")) == files


def test_it_waits_for_a_reviewer(patient_service, new_laptop):
    dev, owner = patient_service.team_under_review()
    laptop = new_laptop("cline", dev).connect()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(left_by, laptop, laptop.shell("touch held"))
        (held,) = eventually(owner.waiting, 120)
        assert not (laptop.project / "held").exists()
        owner.api(f"approvals/{held['id']}/approve", "POST").raise_for_status()
        assert run.result(120) == {"held"}
