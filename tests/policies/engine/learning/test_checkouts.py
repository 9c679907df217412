"""What a session shows of its checkouts. The commands are data and are never run."""

import pytest

from approvals.sessions.histories import seal, unseal
from policies.engine.checkouts import standing
from policies.engine.history import Context
from policies.engine.learning import take_context
from policies.engine.rules import Layer, TeamSettings, compile_policy, load_policy_set
from policies.packs import builtin_sets
from tests.support.sessions import PROJECT, Played

RULES = """
name: own
rules:
  - {id: no-main, effect: deny, match: {command: git push, branch: main}}
  - {id: ours, effect: deny, match: {command: git fetch}, unless: {repo: github.com/acme/*}}
"""
OWN = compile_policy([], [Layer(load_policy_set(RULES))], TeamSettings())
BUILT_IN = compile_policy(builtin_sets(), [], TeamSettings())
ORIGIN = {"origin": "git@github.com:acme/app.git"}
SIBLING = "/home/dev/project-fix"
LISTED = f"{PROJECT}      1a2b3c4 [main]\n{SIBLING}  5d6e7f8 [fix]\n"


def branches(played, folder=PROJECT):
    return standing(played.history, folder).branches


@pytest.mark.parametrize(
    ("commands", "wanted"),
    [
        (["git checkout fix"], ("fix",)),
        (["git switch -c fix", "git switch -"], ("main",)),
        (["cd src && git checkout -b fix"], ("fix",)),
        (["git checkout -t origin/release/1.2"], ("release/1.2",)),
        (["git branch -m trunk"], ("trunk",)),
        (["git branch -m old new"], ("main",)),
        (["gh pr checkout 12"], ()),
        (["git checkout 1a2b3c4"], ()),
        (["git checkout -- fix", "git checkout app.py", "git checkout --help fix"], ("main",)),
        (["git -C ../other checkout fix", "ssh web1 git checkout fix"], ("main",)),
        (["git config --global alias.co checkout", "git co fix"], ("fix",)),
        (["git config alias.co checkout", "git config --unset alias.co", "git co x"], ("main",)),
    ],
)
def test_what_ran_switches_the_branch(commands, wanted):
    played = Played(OWN, branch="main")
    for command in commands:
        played.ran(command)
    assert branches(played) == wanted
    assert unseal(seal(played.history)) == played.history


def test_a_call_that_failed_or_was_only_asked_about_switches_nothing():
    played = Played(OWN, branch="main")
    played.ask("git checkout fix")
    played.ran("git checkout fix", failed=True)
    played.ran("git checkout fix; ls", "error: pathspec 'fix' did not match any file(s)")
    assert branches(played) == ("main",)


def test_a_switch_counts_although_a_later_part_of_its_call_went_wrong():
    played = Played(OWN, branch="fix").ran("git checkout -q main; git pull; ls", "fatal: no route")
    assert played.stops("git push")
    played = Played(OWN, branch="fix")
    played.ran("git checkout main && make", "Switched to branch 'main'", failed=True)
    assert played.stops("git push")


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git status", "On branch main\r\nnothing to commit"),
        ("git status -sb", "## main...origin/main [ahead 2]\n M a.py"),
        ("git status --porcelain=v2 --branch", "# branch.oid 1a2b\n# branch.head main"),
        ("git branch", "  fix\n* \x1b[32mmain\x1b[m\n"),
        ("git branch -vv | head", "* main  1a2b3c4 [origin/main] Fix"),
        ("git branch --show-current", "main\n"),
        ("cd src && git rev-parse --abbrev-ref HEAD && git log -1", "main\ncommit 1a2b3c4"),
        ("git add -A && git commit -m x", "[main 1a2b3c4] x\n 1 file changed"),
        ("git checkout -", "Switched to branch 'main'"),
        ("gh pr checkout 12", "Switched to branch 'main'"),
        ("git worktree list", LISTED),
    ],
)
def test_output_states_the_branch_only_from_the_command_that_prints_it(command, output):
    assert Played(OWN).ran(command, output).stops("git push")
    assert not Played(OWN).ran("cat notes.txt && git log", output).stops("git push")
    assert not Played(OWN).ran(command, output.replace("main", "fix")).stops("git push")


def test_output_from_before_a_switch_is_not_the_branch():
    played = Played(OWN).ran("git status && git switch -qc fix", "On branch main")
    assert branches(played) == ("fix",)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git status", "On branch fix"),
        ("git branch --show-current", "fix"),
        ("git worktree list", f"{PROJECT}  1a2b3c4 [fix]\n{PROJECT}/src  1a2b3c4 [fix]"),
    ],
)
def test_output_never_frees_a_push(command, output):
    for played in (Played(OWN, branch="main"), Played(OWN).ran("git checkout main")):
        played.ran(command, output)
        assert played.stops("git push")
        assert played.stops("git -C src push")
        assert played.stops('git push origin "$(git branch --show-current)"')


def test_a_new_header_replaces_what_calls_have_shown():
    played = Played(OWN, branch="main", remotes=ORIGIN).ran("git switch -c fix")
    take_context(played.history, Context(kube_context="dev"), PROJECT)
    assert branches(played) == ("fix",)
    played.ran("git status", "On branch other")
    take_context(played.history, Context(branch="main"), PROJECT)
    assert branches(played) == ("main",)
    assert not played.stops("git fetch")


def test_a_bare_push_follows_the_upstream_that_was_set():
    assert Played(OWN, branch="fix").ran("git push -u origin HEAD:main").stops("git push")
    assert Played(OWN, branch="fix").ran("git branch -u origin/main").stops("git push")
    assert not Played(OWN, branch="fix").ran("git push -u origin HEAD").stops("git push")


def test_remotes_follow_calls_and_output():
    ours, other = "origin\tgit@github.com:acme/a (push)", "origin\thttps://example.net/a/b (push)"
    assert not Played(OWN).ran("git remote -v", ours).stops("git fetch")
    assert Played(OWN, remotes=ORIGIN).ran("git remote -v", other).stops("git fetch")
    played = Played(OWN, remotes=ORIGIN).ran("git remote set-url origin https://example.net/a/b")
    assert played.ran("git remote -v", ours).stops("git fetch")
    played.ran("git clone https://github.com/acme/two.git ../two")
    assert not played.stops("git -C ../two fetch")


def test_no_credential_is_kept():
    token = "ghp_" + "a1B2" * 9
    played = Played(OWN, branch="main")
    for command in (
        f"git remote add a https://me:{token}@github.com/acme/a",
        "git remote add b https://me:hunter2@github.com/acme/a?key=hunter2",
        "git push -u https://me:hunter2@github.com/acme/a HEAD",
        f"git config alias.p 'push https://{token}@github.com/acme/a'",
        f"git switch -c {token}",
    ):
        played.ran(command)
    assert token.lower() not in repr(played.history).lower()
    assert "hunter2" not in repr(played.history)


def test_many_checkouts_do_not_crowd_out_the_projects():
    played = Played(OWN, branch="main")
    for number in range(40):
        played.ran(f"git worktree add ../w{number} -b b{number}")
    assert len(played.history.checkouts) <= 20
    assert played.stops("git push")


@pytest.mark.parametrize(
    ("branch", "stops"), [("main", True), ("release/2", True), ("fix", False), ("", False)]
)
def test_a_bare_push_with_a_lease_stops_on_a_shared_branch(branch, stops):
    played = Played(BUILT_IN, branch=branch)
    assert played.stops("git push --force-with-lease") is stops
    assert played.stops("git push -f")


def test_a_branch_that_the_session_created_is_its_own_to_rewrite():
    played = Played(BUILT_IN, branch="main").ran("git switch -c spike")
    for command in ("git push -f", "git push --force origin spike", "git push origin +HEAD"):
        assert not played.stops(command)
    for command in (
        "git push -f origin main",
        "git push -f origin spike other",
        "git push -f origin HEAD:other",
        "git push -f --all",
        "git push -f --tags",
        "git push -f origin spike refs/tags/v1",
        "git switch - && git push -f",
        "git -C ../other push -f origin spike",
    ):
        assert played.stops(command), command
    played.ran("git fetch", "   1a2b3c4..5d6e7f8  spike      -> origin/spike")
    assert played.stops("git push -f")


@pytest.mark.parametrize(
    "command",
    [
        "git switch -c main",
        "git switch -c release/2",
        "git checkout -b theirs origin/theirs",
        "git checkout -B theirs",
        "git checkout theirs || git checkout -b theirs",
        "git checkout -b theirs || git checkout theirs",
    ],
)
def test_a_shared_branch_is_never_the_sessions_own(command):
    assert Played(BUILT_IN, branch="fix").ran(command).stops("git push -f")


def test_it_may_delete_a_branch_that_it_created():
    for command in ("git push origin --delete release/try", "git branch -D develop"):
        assert Played(BUILT_IN).stops(command)
        assert not Played(BUILT_IN).ran("git branch release/try; git branch develop").stops(command)


def test_a_reset_of_its_own_branch_passes_while_nothing_is_uncommitted():
    def committed():
        return Played(BUILT_IN).ran("git switch -c spike").ran("git status -sb", "## spike")

    reset = "git reset --hard HEAD~3"
    assert not committed().stops(reset)
    assert not committed().wrote("a.py", "x").ran("git commit -am x").stops(reset)
    assert committed().wrote("a.py", "x").stops(reset)
    assert committed().ran("npm run format").stops(reset)
    assert committed().ran("git status -sb", "## spike\n M a.py").stops(reset)
    assert committed().stops(f"git stash pop && {reset}")
    assert Played(BUILT_IN, branch="main").ran("git status -sb", "## main").stops(reset)


DISCARDS = [
    f"git -C {SIBLING} reset --hard",
    f"cd {SIBLING} && git clean -fdx",
    f"git -C {SIBLING} restore .",
    f"git worktree remove --force {SIBLING}",
]
ENTERED = {"worktreePath": SIBLING, "worktreeBranch": "fix", "message": "Created worktree"}


@pytest.mark.parametrize("command", DISCARDS)
def test_only_a_worktree_that_it_made_is_its_own(command):
    def stops(played):
        return played.ran("git worktree list", LISTED).stops(command)

    add = f"git worktree add {SIBLING}"
    assert not stops(Played(BUILT_IN).ran(add))
    assert not stops(Played(BUILT_IN).ran({"name": "fix"}, tool="EnterWorktree", result=ENTERED))
    assert stops(Played(BUILT_IN))
    assert stops(Played(BUILT_IN).ran(add, failed=True))
    assert stops(Played(BUILT_IN).ran(f"{add}; ls", f"fatal: '{SIBLING}' already exists"))
    assert stops(Played(BUILT_IN).ran(f"{add} 2>/dev/null || true"))
    assert stops(Played(BUILT_IN).ran(add).ran(f"git worktree remove {SIBLING}"))
    assert stops(Played(BUILT_IN).ran({"path": SIBLING}, tool="EnterWorktree", result=ENTERED))


def test_its_worktree_excuses_nothing_in_the_main_checkout():
    played = Played(BUILT_IN).ran("git worktree add .claude/worktrees/fix")
    assert not played.stops("git -C .claude/worktrees/fix reset --hard")
    assert played.stops("git reset --hard")
    assert played.stops("git -C .claude/worktrees/other reset --hard")
    assert played.stops("git -C .claude/worktrees/fix filter-repo --path a")


def test_an_entered_worktree_has_its_own_branch_and_ends_with_its_removal():
    played = Played(OWN, branch="main", remotes=ORIGIN)
    played.ran({}, f"Created worktree at {SIBLING} on branch fix", tool="EnterWorktree")
    played.cwd = SIBLING
    assert branches(played, SIBLING) == ("fix",)
    assert not played.stops("git fetch && git push")
    played.cwd = PROJECT
    played.ran({"action": "remove"}, tool="ExitWorktree")
    assert played.stops("git push")
    assert not played.history.made


@pytest.mark.parametrize("given", [{"name": "fix"}, {"path": SIBLING}])
def test_an_entered_worktree_is_the_project(given):
    rules = load_policy_set("name: t\nrules: [{id: ci, effect: deny, match: {writes: ci/**}}]")
    played = Played(compile_policy(builtin_sets(), [Layer(rules)], TeamSettings()))
    played.ran(given, tool="EnterWorktree", result=ENTERED).cwd = SIBLING
    for command in ("rm -rf node_modules", "rm -rf src/old", "find src -name '*.bak' -delete"):
        assert not played.stops(command)
    for command in ("echo x > ci/build.yml", "rm -rf ../other", f"rm -rf {PROJECT}"):
        assert played.stops(command)
    assert played.stops(f"rm -rf {SIBLING}") is ("path" in given)
    played.ran({"action": "keep"}, tool="ExitWorktree").cwd = PROJECT
    assert played.stops(f"rm -rf {SIBLING}/src") is ("path" in given)


@pytest.mark.parametrize("folder", ["/", "/home/dev", "/home", PROJECT])
def test_no_result_makes_a_worktree_of_what_holds_the_project(folder):
    played = Played(BUILT_IN).ran({}, tool="EnterWorktree", result={"worktreePath": folder})
    assert not played.history.made


@pytest.mark.parametrize(
    "command",
    [
        "git clone https://example.net/a/b ../b",
        "cd .. && gh repo clone a/b",
        "mkdir ../b && git init ../b",
    ],
)
def test_a_repository_that_it_made_is_its_own(command):
    played = Played(BUILT_IN).ran(command)
    assert not played.stops("git -C ../b reset --hard && rm -rf ../b")
    assert played.stops("git -C ../c reset --hard")


def test_a_checkout_that_restored_files_switches_nothing():
    played = Played(OWN, branch="main").ran("git checkout vendor", "Updated 2 paths from the index")
    assert branches(played) == ("main",)
