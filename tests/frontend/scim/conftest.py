import pytest

from tests.support.directories import Directory


@pytest.fixture
def scim(owner):
    return Directory(owner)
