import pytest

from tests.support.sessions import PROJECT
from tests.support.tasks import as_saved, effects_of, said, steps

FILES = {
    "justfile": """\
set shell := ["bash", "-c"]
import 'more.just'
mod db
stage := env_var_or_default("STAGE", "dev")
host := if stage == "prod" { "db.example.com" } else { "localhost" }
export URL := "https://" + host / "v1"
who := `echo sam`
alias d := deploy

first:
    @step first

# Ships it
[group('ops')]
deploy target="qa" *flags: build (tell "a" target) && (tell "b" who)
    -step deploy {{ target }} {{flags}} \\
        {{host}} $URL

@build:
    step build

tell what $whom:
    step {{what}} $whom

script:
    #!/usr/bin/env bash
    X=1
    step $X {{{{ {{uuid()}}

tidy:
    #!/usr/bin/env python3
    import shutil
    shutil.rmtree("/srv/data")

[no-cd]
here:
    step $PWD
""",
    "more.just": "there:\n  step $PWD\n",
    "db/mod.just": "drop name:\n  step drop {{name}}\n",
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("just", "first"),
        ("just d", "build, a qa, deploy qa localhost https://localhost/v1, b sam"),
        (
            "just --no-deps stage=prod d x -f",
            "deploy x -f db.example.com https://db.example.com/v1",
        ),
        ("just --set host h --no-deps d", "deploy qa h https://h/v1"),
        ("STAGE=prod just --no-deps d", "deploy qa db.example.com https://db.example.com/v1"),
        ("just tell a b build build", "a b, build"),
        ("just script", "1 {{ ?"),
        ("cd src && just here there", f"{PROJECT}/src, {PROJECT}"),
        ("just -f more.just", PROJECT),
        ("just db drop users", "drop users"),
        ("just db::drop users", "drop users"),
        ("just --dry-run deploy", ""),
        ("just --show deploy", ""),
        ("just --list", ""),
        ("just missing", ""),
    ],
)
def test_what_just_runs(command, expected):
    for files in as_saved(FILES):
        assert said(command, files) == expected


def test_commands_carry_their_line():
    assert [each.origin.line for each in steps("just d", FILES)] == [20, 23, 16, 23]


def test_a_recipe_is_read_in_the_language_that_it_names():
    assert [path.path for path in effects_of("just tidy", FILES).paths] == ["/srv/data"]
