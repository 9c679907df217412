import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.drive_clients import CLIENTS, RECIPES
from tests.support.programs import CLOCK, find_agent, find_program, missing


@pytest.mark.installed
@pytest.mark.skipif(bool(CLOCK), reason="agents keep the real clock, and would refuse certificates")
def test_real_agents_in_a_network_with_only_loopback(pytestconfig):
    for client in CLIENTS:
        find_agent(RECIPES[client].program)
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    unshare = [find_program("unshare"), "--net", *as_user]
    if subprocess.run([*unshare, "true"]).returncode:
        missing("this user cannot make a network namespace")
    tests = Path(__file__).parents[1] / "agents"
    command = [sys.executable, "-m", "pytest", tests, "-m", pytestconfig.getoption("markexpr")]
    assert subprocess.run([*unshare, *command]).returncode == 0
