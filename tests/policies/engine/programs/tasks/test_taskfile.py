import pytest

from tests.support.sessions import PROJECT
from tests.support.tasks import as_saved, said, steps

FILES = {
    "Taskfile.yml": """\
version: '3'
includes:
  db: {taskfile: ./db, dir: db}
vars:
  STAGE: dev
  APP: 'shop-{{.STAGE}}'
  WHO: {sh: echo sam}
env:
  REGION: eu
tasks:
  default: step default
  build: [step one, step two]
  deploy:
    aliases: [d]
    deps: [default]
    dir: web
    env: {ZONE: '{{.STAGE}}'}
    cmds:
      - step {{.APP}} $REGION $ZONE $PWD {{.CLI_ARGS}}
      - task: tell
        vars: {NAME: '{{.WHO}}'}
      - defer: step last
  tell:
    cmd: step {{.NAME | default "nobody"}} {{now}}
  each:
    cmds:
      - for: [a, b]
        cmd: step {{.ITEM}}
      - task: each
""",
    "db/Taskfile.yml": "tasks:\n  drop:\n    - step drop {{.APP}} $PWD\n    - task: :tell\n",
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("task", "default"),
        ("task build tell", "one, two, nobody ?"),
        ("task d", f"default, shop-dev eu dev {PROJECT}/web, sam ?, last"),
        ("task d STAGE=qa -- -f", f"default, shop-qa eu qa {PROJECT}/web -f, sam ?, last"),
        ("task each", "a, b"),
        ("task db:drop", f"drop shop-dev {PROJECT}/db, nobody ?"),
        ("task -d db drop", f"drop ? {PROJECT}/db"),
        ("task --dry deploy", ""),
        ("task --list", ""),
    ],
)
def test_what_task_runs(command, expected):
    for files in as_saved(FILES):
        assert said(command, files) == expected


def test_commands_carry_their_line():
    assert [each.origin.line for each in steps("task d", FILES)] == [11, 19, 24, 22]


def test_a_piece_among_the_tasks():
    files = {"Taskfile.yml": "  wipe:\n    cmds:\n      - step wipe\n"}
    assert said("task wipe", files, partial=True) == "wipe"
