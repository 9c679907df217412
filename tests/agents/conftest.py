"""Real agents run only where loopback is the one network. `e2e/test_agents.py` takes them there."""

import json
import tempfile

import pytest

from tests.support import drive_claude
from tests.support.programs import find_agent


@pytest.fixture(scope="session", autouse=True)
def loopback_up():
    assert drive_claude.loopback_only(), "run tests/e2e/test_agents.py instead"
    drive_claude.isolate()


@pytest.fixture
def claude():
    """Plays tool calls through Claude Code, set up by `connect` alone, in one lasting project."""
    binary = find_agent("@anthropic-ai/claude-code-linux-x64/claude")
    with tempfile.TemporaryDirectory(prefix="hookgate-agent-") as root:

        def play(account, calls):
            service = account.service
            arguments = ["connect", "claude", "--url", service.url, "--print"]
            printed = service.command(*arguments, HOOKGATE_TOKEN=account.hook_token).stdout
            report = drive_claude.run(binary, json.loads(printed), calls, root, "bypassPermissions")
            assert report["exit"] == 0, report["stderr"]
            return report

        yield play
