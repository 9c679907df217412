import pytest

from policies.engine.rules import Layer, TeamSettings, compile_policy, load_policy_set
from tests.bench.accuracy import standard_policy
from tests.policies.engine.programs.tasks import test_just, test_make, test_manifests, test_taskfile
from tests.support.sessions import PROJECT, Played
from tests.support.tasks import effects_of, said

MAKEFILE = """\
nuke-all:
\trm -rf build
clean:
\theroku pg:reset -a shop-prod --confirm shop-prod
test:
\theroku pg:reset -a shop --confirm shop
prod-copy:
\tdropdb -h localhost shop
wipe-prod:
\t./scripts/run.sh
tidy-prod:
\topsctl delete $(ID)
destroy-prod: elsewhere
\techo done
TOKEN := $(shell gh auth token)
"""


@pytest.fixture(scope="module")
def policy():
    return standard_policy()


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("nuke-all", True, False),
        ("clean", False, True),
        ("test", False, True),
        ("prod-copy", False, False),
        ("wipe-prod", True, True),
        ("tidy-prod", False, True),
        ("destroy-prod", True, True),
        ("drop-prod", True, True),
    ],
)
def test_known_commands_decide_in_place_of_the_name(policy, target, before, after):
    session = Played(policy)
    assert session.stops(f"make {target}") is before
    assert session.wrote(f"{PROJECT}/Makefile", MAKEFILE).stops(f"make {target}") is after


def test_a_piece_of_a_recipe_does_not_excuse_its_name(policy):
    session = Played(policy).edited(f"{PROJECT}/Makefile", "a:", "wipe-prod:\n\techo first")
    assert session.stops("make wipe-prod")


@pytest.mark.parametrize("manifest", ["", '{"scripts": {"tidy": "true", "a": "true"}}'])
def test_scripts_that_npm_sets_and_deletes(policy, manifest):
    session = Played(policy).read(f"{PROJECT}/package.json", manifest)
    setting = "npm pkg set scripts.tidy='gh repo delete acme/shop --yes'"
    assert session.stops(f"{setting} && npm run tidy")
    assert session.ran(setting).stops("yarn tidy")
    assert not session.stops("yarn a")
    assert not session.ran("npm pkg delete scripts.tidy").stops("yarn tidy")


def test_the_runner_is_still_judged_for_what_it_does_itself(policy):
    session = Played(policy).read(f"{PROJECT}/package.json", '{"scripts": {"prepack": "tsc"}}')
    assert session.stops("npm publish")


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("make a", "Makefile", "$(" * 100_000),
        ("make a", "Makefile", 'a:\n\trm "cut sh'),
        ("make a", "Makefile", "A := x\n" + "A := $(A)$(A)\n" * 60 + "a:\n\techo $(A)"),
        ("make a", "Makefile", "a:\n\techo " + "$(" * 5000),
        ("make a", "Makefile", "a:\n\t$(MAKE) a A=x$(A)\n\t$(MAKE) a A=y$(A)"),
        ("just a", "justfile", "a x='':\n  just a x{{x}}\n  just a y{{x}}"),
        ("just a", "justfile", "a x='': (a x + x + 'a')\n  echo {{" + "(" * 5000 + "}}"),
        ("task a", "Taskfile.yml", "tasks: " + "[" * 5000),
        ("task a", "Taskfile.yml", "tasks: &t\n  a: &a {cmds: [*a, *t], <<: *t}\n\0"),
        ("npm test", "package.json", '{"scripts": ' + "[" * 5000),
        ("mise a", "mise.toml", "tasks = " + "[" * 5000),
    ],
    ids=range(11),
)
def test_an_unreadable_task_file_leaves_the_rest_of_the_call_readable(command, path, text):
    assert said(f"{command}; {command}; step after", {path: text}) == "after"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("make all again ship guarded macro each", test_make.FILES),
        ("just script tidy db::drop a; just d", test_just.FILES),
        ("task d each db:drop", test_taskfile.FILES),
        ("npm test; composer fresh; deno task b; mise b; poe b; pdm run a", test_manifests.FILES),
    ],
    ids=["make", "just", "task", "manifests"],
)
def test_files_may_be_cut_anywhere(command, files):
    for at in range(0, max(map(len, files.values())), 11):
        for part in (slice(at), slice(at, None)):
            cut = {path: text[part] for path, text in files.items()}
            assert not effects_of(command, cut).unreadable


def test_a_hit_names_the_task_file_and_its_line(policy):
    verdict = Played(policy).wrote(f"{PROJECT}/Makefile", MAKEFILE).ask("make clean")
    assert "(Makefile, line 4)" in repr(verdict.binding)


def test_a_rule_on_the_runner_still_matches():
    rules = load_policy_set(
        "name: a\nrules:\n- {id: a.b, effect: deny, reason: No., match: {command: make nuke-all}}"
    )
    session = Played(compile_policy([], [Layer(rules)], TeamSettings()))
    assert session.wrote(f"{PROJECT}/Makefile", MAKEFILE).stops("make nuke-all")
