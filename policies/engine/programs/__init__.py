"""What is known about programs: how each reads its arguments, and what it does with them."""

import re
from collections.abc import Sequence

from policies.engine.effects import UNKNOWN, Command, How
from policies.engine.programs import (
    builtins,
    containers,
    copying,
    files,
    git,
    interpreters,
    listing,
    network,
    packages,
    tasks,
    text,
    tooling,
    unknown_wrappers,
    wrappers,
)
from policies.engine.programs.budget import STEP
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import Program, Run, Shell
from policies.engine.programs.scope import Scope
from policies.engine.programs.syntax import Syntax, parse, program_name

_TABLES = (
    *(builtins, containers, copying, files, listing),
    *(git, interpreters, network, text, wrappers),
)
_PROGRAMS: dict[str, Program] = {
    name: row
    for table in _TABLES
    for names, row in table.PROGRAMS.items()
    for name in names.split()
}
# Homebrew installs the GNU tools under these names.
_PROGRAMS |= {
    f"g{name}": _PROGRAMS[name]
    for name in ("rm", "cp", "mv", "sed", "tar", "find", "xargs", "timeout", "grep", "cat", "dd")
}
_TOOLING = {name: row for names, row in tooling.SYNTAX.items() for name in names.split()}
#: Programs of which it is known whether they start a command.
_FOLLOWED = _TOOLING.keys() | unknown_wrappers.RUNS_SCRIPTS
_VERSIONED = re.compile(r"(python|pypy|perl|ruby|php|node|lua)[\d.]+")
_OTHER = Program(Run.passed_on, Syntax("--env-file="))


def _find(word: str) -> tuple[Program, Syntax, str]:
    """The row for a command's first word, the syntax that rules see, and the program's name."""
    program = program_name(word)
    versioned = _VERSIONED.fullmatch(program)
    row = _PROGRAMS.get(program) or (_PROGRAMS[versioned[1]] if versioned else _OTHER)
    return row, _TOOLING.get(program) or row.syntax, program


_KNOWN = {name: _find(name) for name in (*_PROGRAMS, *_TOOLING)}


def knows_flags(program: str) -> bool:
    """Whether the program has a row in the tables."""
    return program in _PROGRAMS or program in _TOOLING


def parse_command(words: Sequence[str]) -> Command:
    """The command with its flags read as its program reads them, in their canonical spelling."""
    _, syntax, program = _KNOWN.get(words[0]) or _find(words[0])
    return parse(program, words, syntax)


def run_program(shell: Shell, words: Sequence[str], scope: Scope, stdin: str) -> str:
    """Records one command and all that it does, and gives its output."""
    ledger, (row, syntax, program) = shell.ledger, _KNOWN.get(words[0]) or _find(words[0])
    command = parse(program, words, syntax)
    ledger.budget.spend(STEP + len(command.text))
    command.env, command.cwd, command.via = scope.env, scope.place.cwd, scope.via
    command.remote, command.background = scope.remote, scope.background
    command.origin, command.stdin = ledger.origin, stdin
    if scope.variables:
        command.other_folders = scope.other_folders
    command.conditional = ledger.doubts > 0
    ledger.effects.commands.append(command)
    run = Run(shell, scope, command, stdin)
    if row is not _OTHER and command.program in _TOOLING:
        # Rules see the tooling row's flags; what the program starts or sends needs this row's.
        parsed = parse(command.program, words, row.syntax)
        run.args, run.flags = parsed.args, parsed.flags
    for path in run.flags.get("--env-file", ()):
        run.read(path, How.LOAD)
    if command.program in network.INSTALLERS:
        network.reach_addresses(run)
    if program in packages.INSTALLERS:
        packages.record(run, packages.INSTALLERS[program])
    if ledger.history.git_aliases and (printed := _through_alias(run, program)) is not None:
        return printed
    if program in tasks.RUNNERS and (printed := tasks.follow(run, program)) is not None:
        return printed
    if program in ("java", "dotnet") and ledger.knows_files:
        interpreters.run_compiled(run)
    output = _indirectly(run) if row is _OTHER or "/" in words[0] or ledger.files else None
    if (
        row is _OTHER
        and output is None
        and (program not in _FOLLOWED or program in ledger.wrappers)
    ):
        output = unknown_wrappers.follow(run, program)
    elif program in unknown_wrappers.RUNS_SCRIPTS:
        unknown_wrappers.follow_script(run, program)
    if output is None and row is _OTHER and not command.wrapper and ledger.knows_files:
        interpreters.run_sql_files(run)
    output = row.act(run) if output is None else output
    ledger.budget.spend(len(output) // 4)
    return output


def _indirectly(run: Run) -> str | None:
    """Follows a first word that is not a program's name: a fresh file, an alias, a variable."""
    first, rest = run.words[0], run.words[1:]
    if (output := interpreters.run_known_file(run)) is not None:
        return output
    if first[:1] == UNKNOWN and plain(first).strip(UNKNOWN) == "":
        run.ledger.mark_executed(first)
        # It may be empty or a wrapper, as `$SUDO` is.
        known = next((at for at, word in enumerate(rest) if word[:1] != UNKNOWN), 0)
        if rest and knows_flags(rest[known]):
            return run.start(rest[known:], run.child())
    if alias := run.scope.variables.get(builtins.ALIAS + first):
        scope = run.child()
        del scope.variables[builtins.ALIAS + first]
        scope.variables["@"] = rest
        return run.script("bash", f'{alias[0]} "$@"', scope)
    earlier = run.ledger.history.git_aliases.get(builtins.ALIAS + first)
    if earlier and not run.scope.remote and first.lower() not in run.scope.via:
        scope = run.child()
        scope.variables["@"] = rest
        return run.script("bash", f'{earlier} "$@"', scope)
    return None


def _through_alias(run: Run, program: str) -> str | None:
    alias = run.ledger.history.git_aliases.get(" ".join((program, *run.words[1:2])))
    if not alias or not run.words[1:] or program in run.scope.via:
        return None
    scope = run.child(wrapper=True)
    scope.variables["@"] = run.words[2:]
    return run.script("bash", alias[1:] if alias[0] == "!" else f'{program} {alias} "$@"', scope)
