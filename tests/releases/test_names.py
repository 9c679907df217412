"""A release's commands, settings, tasks, Python names and migrations are still there."""

import json

import pytest

from tests.releases.stored import ROOT, run_surface

pytestmark = pytest.mark.fault


@pytest.fixture(scope="module")
def old(release):
    return json.loads((release / "surface.json").read_text())


@pytest.fixture(scope="module")
def new(release, tmp_path_factory):
    return json.loads(run_surface(ROOT, tmp_path_factory.mktemp("data"), release / "surface.json"))


def takes_every_call(old, new):
    """Whether parameters, as `surface.parameters` lists them, fit each call that the old did."""
    if old is None or new is None:
        return old is None
    placed_before, placed_now = (
        [name for name, kind, _ in side if kind.startswith("POSITIONAL")] for side in (old, new)
    )
    return (
        placed_now[: len(placed_before)] == placed_before
        and {name for name, _, _ in old} <= {name for name, _, _ in new}
        and {name for name, _, must in new if must} <= {name for name, _, must in old if must}
    )


def broken(old, new):
    assert old
    return [name for name in old if name not in new or not takes_every_call(old[name], new[name])]


@pytest.mark.parametrize("kind", ["variables", "settings"])
def test_settings_are_still_read(old, new, kind):
    assert old[kind]
    assert not set(old[kind]) - set(new[kind])


def test_commands_take_their_flags_and_demand_no_more(old, new):
    assert "audit verify" in old["commands"]
    for name, before in old["commands"].items():
        now = new["commands"][name]
        assert not set(before["accepts"]) - set(now["accepts"]), name
        assert not set(now["demands"]) - set(before["demands"]), name


def test_queued_messages_find_their_tasks(old, new):
    assert not broken(old["tasks"], new["tasks"])


def test_exported_names_take_the_calls_that_they_took(old, new):
    before, now = (
        {f"{module}.{name}": one for module, names in side.items() for name, one in names.items()}
        for side in (old["names"], new["names"])
    )
    assert not broken(before, now)


def test_migrations_are_unchanged(old, new):
    assert old["migrations"]
    assert not old["migrations"].items() - new["migrations"].items()
