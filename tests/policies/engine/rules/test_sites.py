"""The keys `branch`, `repo` and `folder`. The commands are data and are never run."""

import pytest

from policies.engine.checkouts import repo_name
from policies.engine.rules import Layer, TeamSettings, compile_policy, load_policy_set
from tests.support.sessions import PROJECT, Played

REMOTES = {"origin": "git@github.com:Acme/App.git", "fork": "https://example.net/me/app"}
NO_MAIN = "match: {command: git push, branch: main}"
OURS = "match: {command: git push}, unless: {repo: github.com/acme/*}"
STAGING = "match: {command: terraform apply}, unless: {folder: infra/staging/**}"


def under(rule, **context):
    rules = load_policy_set(f"name: t\nrules: [{{id: own, effect: deny, {rule}}}]")
    return Played(compile_policy([], [Layer(rules)], TeamSettings()), **context)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/app",
        " HTTPS://user:pw@GitHub.com:443/Acme/App.GIT/ ",
        "git@github.com:acme/app.git",
        "github.com:/acme/app",
        "ssh://git@ssh.github.com:443/acme/app.git",
        "https://github.com/other/../acme/app?x=1",
    ],
)
def test_every_spelling_of_an_address_gives_one_name(url):
    assert repo_name(url) == "github.com/acme/app"


@pytest.mark.parametrize(
    "url", ["", "../app", "/srv/a:b", "C:\\app", "file:///srv/app", "https://u:p/w@host/a/b"]
)
def test_a_folder_or_a_broken_address_has_no_name(url):
    assert repo_name(url) == ""


@pytest.mark.parametrize(
    ("command", "on_main", "on_feature"),
    [
        ("git push", True, False),
        ("git push origin", True, False),
        ("git push -u origin HEAD", True, False),
        ("git push origin main", True, True),
        ("git push origin fix/main", False, False),
        ("git push origin main:backup", False, False),
        ("git push origin HEAD:main", True, True),
        ("git push origin a +b:refs/heads/main", True, True),
        ("git push origin :main", True, True),
        ("git push --delete origin main", True, True),
        ("git push --all", True, True),
        ("git push --mirror fork", True, True),
        ("git push origin 'refs/heads/*:refs/heads/*'", True, True),
        ("git push --tags", False, False),
        ("git push origin tag main", False, False),
        ("cd src && git push", True, False),
        ("git -C ../other push", False, False),
        ("git checkout main && git push", True, True),
        ("git push && git checkout main", True, False),
        ("git switch -c topic && git push -u origin HEAD", False, False),
        ("git checkout -b topic\ngit commit -m 'if a || b then'\ngit push", False, False),
        ("git checkout topic || git checkout -b topic; git push", False, False),
        ("git checkout main || git checkout master; git push", True, True),
        ("git checkout topic || true; git push", True, False),
        ("if false; then git checkout topic; fi; git push", True, False),
        ("git checkout topic && git checkout - && git push", True, False),
        ("git checkout fix/next.js && git push", False, False),
        ("git checkout README.md && git push", True, False),
        ("git checkout Makefile && git push", True, False),
        ("git checkout topic -- src && git push", True, False),
        ("git branch -M main && git push", True, True),
        ("git worktree add ../w -b topic && git -C ../w push", False, False),
        ("git worktree add ../w -b topic && git push", True, False),
        ("git clone -b main https://example.net/a/b && cd b && git push", True, True),
    ],
)
def test_branch_is_the_one_pushed_to(command, on_main, on_feature):
    assert under(NO_MAIN, branch="main").stops(command) is on_main
    assert under(NO_MAIN, branch="feature").stops(command) is on_feature


def test_padding_does_not_hide_a_switch():
    padding = "ls;" * 1000 + "git switch main; git switch a; git push; git switch main; git push"
    assert under(NO_MAIN).stops(padding)


def test_an_unknown_branch_or_repository_fits_nothing():
    assert not under(NO_MAIN).stops("git push")
    assert under("match: {command: git push}, unless: {branch: '*'}").stops("git push")
    assert under(OURS).stops("git push origin main")


def test_unless_needs_every_branch_to_fit():
    played = under("match: {command: git push}, unless: {branch: [fix/*, '!fix/all']}")
    assert not played.stops("git push origin fix/a fix/b")
    for rest in ("origin fix/a main", "--all", "origin fix/a $B", "origin fix/all"):
        assert played.stops(f"git push {rest}")


@pytest.mark.parametrize("match", ["tool: edit", "writes: '**'"])
def test_a_file_tool_works_on_the_branch_of_its_file(match):
    played = under(f"match: {{{match}, branch: main}}", branch="main", repository_root=PROJECT)
    edit = {"old_string": "a", "new_string": "b"}
    assert played.stops({"file_path": "src/a.py", **edit}, "Edit")
    assert not played.stops({"file_path": "/tmp/a.py", **edit}, "Edit")
    assert not played.stops({"file_path": ".claude/worktrees/x/a.py", **edit}, "Edit")


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("git push", False),
        ("git push origin main", False),
        ("git push https://github.com/acme/other.git", False),
        ("git push fork", True),
        ("git push --repo fork", True),
        ("git push nameless", True),
        ("git push git@github.com:acme-two/app.git", True),
        ("git push https://github.com.example.net/acme/app", True),
        ("git push && git push fork", True),
        ("git remote set-url origin https://example.net/a/b && git push", True),
        ("git config remote.origin.pushurl $URL && git push", True),
        ("git -c remote.origin.url=https://example.net/a/b push", True),
        ("git remote add two git@github.com:acme/two && git push two", False),
    ],
)
def test_repo_is_the_one_pushed_to(command, stops):
    assert under(OURS, branch="main", remotes=REMOTES).stops(command) is stops


@pytest.mark.parametrize(
    "pattern", ["github.com/acme/*", "acme/app", "git@github.com:Acme/app.git"]
)
def test_a_code_hosts_client_and_server_name_their_repository(pattern):
    played = under(f"match: {{tool: '*'}}, unless: {{repo: '{pattern}'}}", remotes=REMOTES)
    for command in ("gh pr list", "gh pr list -R acme/app", "gh api repos/{owner}/{repo}/pulls"):
        assert not played.stops(command)
    for command in (
        "gh pr list -R other/app",
        "GH_REPO=other/app gh pr list",
        "gh api repos/other/app/pulls",
        "gh repo view other/app",
        "gh pr merge https://github.com/other/app/pull/1",
    ):
        assert played.stops(command)
    assert not played.stops({"owner": "acme", "repo": "app"}, "mcp__github__create_issue")
    assert played.stops({"owner": "other", "repo": "app"}, "mcp__github__create_issue")


@pytest.mark.parametrize(
    ("start", "command", "stops"),
    [
        ("", "terraform apply", True),
        ("", "cd infra/staging && terraform apply", False),
        ("", "pushd infra/staging/eu; terraform apply", False),
        ("", "pushd infra/staging; popd; terraform apply", True),
        ("", "(cd infra/staging); terraform apply", True),
        ("", "terraform -chdir=infra/staging apply", False),
        ("", "if a; then cd infra/prod; else cd infra/staging; fi; terraform apply", True),
        ("/x", "if a; then cd ../infra; fi; cd staging; terraform apply", True),
        ("", "if a; then cd infra/staging; terraform apply; fi", False),
        ("", "if a; then cd infra/staging; else cd infra/staging/eu; fi; terraform apply", False),
        ("", "cd infra/staging || exit 1; terraform apply", False),
        ("", "env -C infra/staging terraform apply", False),
        ("", "cd infra/staging-two && terraform apply", True),
        ("", "cd .claude/worktrees/x/infra/staging && terraform apply", False),
        ("/infra/staging", "terraform apply", False),
        ("/infra/staging", "cd ../prod && terraform apply", True),
        ("/infra/staging", "terraform -chdir=../prod apply", True),
        ("/infra/staging", 'cd "$WHERE" && terraform apply', True),
        ("/infra/staging", "terraform apply && cd ../prod && terraform apply", True),
    ],
)
def test_folder_is_where_the_command_works(start, command, stops):
    played = under(STAGING)
    played.cwd += start
    assert played.stops(command) is stops


@pytest.mark.parametrize(
    "command",
    [
        "npm --prefix web ci",
        "yarn --cwd web",
        "make -C web",
        "git -C web commit -C HEAD",
        "cd web; ls",
    ],
)
def test_flags_that_move_a_program(command):
    assert under("match: {folder: web}").stops(command)
    assert not under("match: {folder: web}").stops(command.replace("web", "src/web"))


def test_conditions_get_the_same_values():
    when = "branch == 'a' && 'b' in branches && repo == 'example.net/me/app' && folder == 'src'"
    played = under(f'match: {{command: git push}}, when: "{when}"', remotes=REMOTES)
    assert played.stops("git -C src push fork a b")
    assert not played.stops("git push fork a b")
