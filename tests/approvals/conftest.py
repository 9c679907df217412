import pytest

from tests.support.agents import Agent


@pytest.fixture
def agent(gate, owner, monkeypatch):
    return Agent(gate, owner, monkeypatch)
