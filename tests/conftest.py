import contextlib
import functools
from pathlib import Path

import pytest
from django.conf import settings
from playwright.sync_api import sync_playwright
from rest_framework.test import APIClient

from approvals.sessions.stores import LocalStore, RedisStore
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token
from tests.support.browsers import DESKTOP, THRIFTY
from tests.support.gates import GateRig
from tests.support.programs import Postgres, Redis, find_program, on_the_real_clock
from tests.support.services import INSTALLED, Service

PRODUCTION = settings.BACKEND == "postgres"
TESTS = Path(__file__).parent
SLOW_FOLDERS = ("agents", "e2e", "faults", "releases")
SLOW_FIXTURES = {"new_service", "new_page"}
#: Their tests are the same on both backends, but for those that ask for the database.
PURE_FOLDERS = ("approvals/connect", "audit/redaction", "fuzz", "policies/engine", "policies/packs")
#: These use the database, but only as the tests of other folders do too.
ALIKE_ON_BOTH = (
    *("approvals/clients", "approvals/decision", "frontend/editor"),
    *(f"frontend/routes/test_{name}.py" for name in ("access", "scopes", "stale", "twice")),
    *(f"frontend/routes/test_{name}.py" for name in ("parameters", "who_may", "zones")),
)
#: Of these, only the slow tests.
THOROUGH = (
    *(
        f"agents/test_{name}.py"
        for name in ("failures", "managed", "prompts", "sessions", "setups")
    ),
    *(f"frontend/routes/test_{name}.py" for name in ("dead_ends", "odd_text")),
    "approvals/decision/test_one_decision.py",
)


def _is_in(item, *folders):
    return any(item.path.is_relative_to(TESTS / folder) for folder in folders)


def _uses_the_backend(item):
    fixtures = {"db", "transactional_db", "new_service"}
    return item.get_closest_marker("django_db") or fixtures & set(item.fixturenames)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses among the tests
def pytest_collection_modifyitems(items):
    for item in items:
        if _is_in(item, "faults"):
            item.add_marker("fault")
        heavy = _is_in(item, *SLOW_FOLDERS) or SLOW_FIXTURES & set(item.fixturenames)
        if heavy and not item.get_closest_marker("smoke"):
            item.add_marker("slow")
        pure = _is_in(item, *PURE_FOLDERS) and not _uses_the_backend(item)
        if pure or _is_in(item, *ALIKE_ON_BOTH):
            item.add_marker("any_backend")
        if _is_in(item, *THOROUGH) and item.get_closest_marker("slow"):
            item.add_marker("thorough")


@pytest.fixture(scope="session")
def program():
    return find_program


@pytest.fixture(scope="session")
def postgres():
    with Postgres(settings.POSTGRES_PORT) as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if PRODUCTION:
        request.getfixturevalue("postgres")


@pytest.fixture
def owner(db):
    return enrol("acme", "web", "owner@example.com")


@pytest.fixture
def api_as():
    def client_for(member):
        secret = issue_token(member, "api", "test", actor=None)[1]
        return APIClient(headers={"Authorization": f"Bearer {secret}"})

    return client_for


@pytest.fixture
def unnoted_tokens(monkeypatch):
    """A token's use is written once a minute, which would upset a count of queries."""
    monkeypatch.setattr("policies.tenants.last_use._store", lambda token_id, at: None)


@pytest.fixture
def start_gate(request, transactional_db, owner, tmp_path):
    """Starts gates that `owner` has a token for, on the run's kind of session store."""
    token = issue_token(owner, "hook", "test", actor=None)[1]
    with contextlib.ExitStack() as stack:

        def start(store=None, **options):
            if store is None:
                store = (
                    RedisStore(request.getfixturevalue("redis").url) if PRODUCTION else LocalStore()
                )
            return stack.enter_context(GateRig(tmp_path, store, token, **options))

        yield start


@pytest.fixture
def gate(start_gate):
    return start_gate()


@pytest.fixture(scope="session")
def new_service(request, tmp_path_factory):
    """Gives services, to be entered, on the run's backend with a database and broker each."""

    @contextlib.contextmanager
    def new(*arguments, **variables):
        with contextlib.ExitStack() as stack:
            if PRODUCTION:
                variables["HOOKGATE_DATABASE_URL"] = request.getfixturevalue(
                    "postgres"
                ).new_database()
                variables["HOOKGATE_REDIS_URL"] = stack.enter_context(Redis()).url
            folder = tmp_path_factory.mktemp("service")
            service = stack.enter_context(Service(folder, *arguments, **variables))
            yield service
        if INSTALLED:  # a process that lacks a package may crash where no test looks
            assert not service.logged_an_error, service.output

    return new


@pytest.fixture(scope="module")
def service(new_service):
    with new_service() as running:
        yield running


@pytest.fixture
def new_page():
    """Gives pages in a real Chromium, each with cookies of its own."""
    chromium = find_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=THRIFTY, env=on_the_real_clock()
        )
        yield functools.partial(browser.new_page, viewport=DESKTOP)
        browser.close()
