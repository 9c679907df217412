from importlib.resources import files

import pytest

from policies.engine.calls import Asker, Call, SessionView
from policies.engine.rules import (
    Layer,
    TeamSettings,
    check_policy_set,
    compile_policy,
    evaluate,
    load_policy_set,
)
from policies.engine.rules.times import read_moment
from policies.models import StoredSet
from policies.packs import builtin_sets
from policies.sets import library
from policies.sets.library import starters, to_fill_in


def test_every_file_is_offered():
    names = {file.name for file in files(library).iterdir() if file.name.endswith(".yaml")}
    assert names == {f"{key}.yaml" for key in starters()}


@pytest.mark.parametrize("key", starters())
def test_a_set_passes_its_tests_and_says_what_to_fill_in(key):
    loaded = load_policy_set(starters()[key].source)
    check_policy_set(loaded, builtin_sets())
    for rule in loaded.rules:
        assert {test.expect for test in rule.tests} == {rule.effect, "pass"}
    assert to_fill_in(starters()[key].source)


@pytest.mark.parametrize(
    "command",
    [
        "git status && git diff && git pull",
        "git switch -c fix && git commit -am fix",
        "npm test && npm run build && rm -rf dist",
        "python -m pytest -q > out.txt",
        "docker compose up -d",
        "gh pr view 12",
    ],
)
def test_together_they_leave_everyday_work_alone(command):
    layers = [Layer(load_policy_set(one.source)) for one in starters().values()]
    asker = Asker("", ("contractors",), now=read_moment("2026-12-26 12:00"))
    call = Call("Bash", {"command": command}, "/home/dev/project", asker=asker)
    verdict = evaluate(compile_policy(builtin_sets(), layers, TeamSettings()), call, SessionView())
    assert not verdict.outcome.stops


@pytest.mark.parametrize("key", starters())
def test_an_admin_starts_a_draft_from_one(key, owner, client):
    client.force_login(owner.user)
    form = {"name": "ours: #1", "start_from": key}
    page = client.post("/orgs/acme/policies", form, follow=True)
    stored = StoredSet.objects.get()
    assert (stored.name, stored.current) == ("ours: #1", None)
    assert stored.draft.split("\n")[1:] == starters()[key].source.split("\n")[1:]
    assert "cannot be published" not in page.text and "Fill these in" in page.text
    assert "No problems" in page.text or "Nobody is in the group" in page.text
    assert "Fill these in" in client.get(f"/orgs/acme/policies/{stored.id}/publish").text


def test_an_unknown_starter_makes_no_set(owner, client):
    client.force_login(owner.user)
    page = client.post("/orgs/acme/policies", {"name": "ours", "start_from": "../packs/git"})
    assert "valid choice" in page.text and not StoredSet.objects.exists()
