import pytest
from django.core.management import call_command
from django.test import override_settings

from tests.support.providers import running_provider
from tests.support.worlds import World


@pytest.fixture(scope="module")
def stored_world(django_db_setup, django_db_blocker, tmp_path_factory):
    with running_provider() as provider, override_settings(HOOKGATE_OUTBOUND_ALLOW="127.0.0.1/32"):
        try:
            with django_db_blocker.unblock():
                world = World(tmp_path_factory.mktemp("world"), provider)
            yield world
        finally:
            with django_db_blocker.unblock():
                call_command("flush", interactive=False)


@pytest.fixture
def world(stored_world, db):
    """Made once for each file. What a test changes in it is rolled back."""
    return stored_world
