"""Real agents run only where loopback is the one network. `e2e/test_agents.py` takes them there."""

import contextlib
import itertools
from pathlib import Path

import pytest

from tests.support.drive_laptop import Laptop, loopback_only, raise_loopback

RULES = str(Path(__file__).parents[1] / "data" / "agents.yaml")
_numbers = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def loopback_up():
    assert loopback_only(), "run tests/e2e/test_agents.py instead"
    raise_loopback()


@pytest.fixture(scope="session")
def service(new_service):
    with new_service("--tls-local", HOOKGATE_HOLD_SECONDS="1") as running:
        yield running


@pytest.fixture(scope="session")
def patient_service(new_service):
    """Holds a call for as long as usual, and speaks plain http."""
    with new_service() as running:
        yield running


@pytest.fixture
def new_account():
    """Gives the owner of an organization that is new, and follows `agents.yaml`."""

    def new(service):
        account = service.bootstrap(org := f"org{next(_numbers)}")
        service.command("policy", "apply", RULES, "--org", org, "--team", "web")
        return account

    return new


@pytest.fixture
def new_laptop():
    with contextlib.ExitStack() as stack:
        yield lambda client, account: stack.enter_context(Laptop(client, account))
