"""What is known about programs: how each reads its arguments, and what it does with them."""

from collections.abc import Sequence

from policies.engine.effects import Command
from policies.engine.programs import tooling
from policies.engine.programs.container_syntax import COMPOSE, DOCKER, KUBECTL
from policies.engine.programs.git_syntax import GIT
from policies.engine.programs.syntax import Syntax, parse, program_name

_DEFAULT = Syntax()
_ROWS = {
    **tooling.SYNTAX,
    "git": GIT,
    "docker podman": DOCKER,
    "docker-compose": COMPOSE,
    "kubectl oc": KUBECTL,
}
_SYNTAX = {name: row for names, row in _ROWS.items() for name in names.split()}


def parse_command(words: Sequence[str]) -> Command:
    program = program_name(words[0])
    return parse(program, words, _SYNTAX.get(program, _DEFAULT))
