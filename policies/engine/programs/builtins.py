"""Bash's built-in commands that change the shell's own state, or run text in it."""

import re

from policies.engine.effects import UNKNOWN, How
from policies.engine.programs.budget import Budget
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import Program, Run, Shell
from policies.engine.programs.scope import Scope
from policies.engine.programs.syntax import Syntax

DECLARING = frozenset({"declare", "typeset", "local", "export", "readonly"})
#: Prefixes the name under which an alias is kept among the variables.
ALIAS = "alias "
#: Prefixes the signal under which a trap's text is kept among the variables.
_TRAP = "trap "
_MANY_EXPORTS = 200
_BLANKS = re.compile(r"[ \t]+")


def export(scope: Scope, name: str, budget: Budget) -> None:
    name, value = plain(name), "".join((scope.lookup(name) or (UNKNOWN,))[:1])
    if len(scope.env) > _MANY_EXPORTS:
        # A copy for each would take quadratic time. Earlier commands then see a new name too.
        scope.env.setdefault(name, value)
    if scope.env.get(name) != value:
        budget.spend(len(scope.env))
        scope.env = {**scope.env, name: value}


def _declare(run: Run) -> str:
    for arg in run.args:
        name, equals, value = arg.partition("=")
        if equals:
            run.scope.variables[name] = (value,)
        if run.words[0] == "export" or run.has("-x"):
            export(run.scope, name, run.ledger.budget)
    return run.environment() if run.has("-p") else ""


def _unset(run: Run) -> str:
    scope, names = run.scope, set(run.args)
    run.ledger.budget.spend(len(scope.env))
    scope.variables |= dict.fromkeys(names, ())
    scope.env = {name: value for name, value in scope.env.items() if name not in names}
    return ""


def _set(run: Run) -> str:
    if (run.args and run.args[0][:1] != "+") or "--" in run.words:
        run.scope.variables["@"] = run.args
    if run.has("-a") or "allexport" in run.values("-o"):
        run.scope.variables["-a"] = ()
    if run.has("-u") or "nounset" in run.values("-o"):
        run.scope.variables["-u"] = ()
    if any(word[:1] == "+" and "u" in word for word in run.words):
        run.scope.variables.pop("-u", None)
    return "" if run.words[1:] else run.environment()


def _shift(run: Run) -> str:
    variables, count = run.scope.variables, "".join(run.args[:1]) or "1"
    values = variables.pop("@", None)
    if values is not None and count.isdecimal() and len(count) < 9:
        run.ledger.budget.spend(len(values) // 8)
        variables["@"] = values[int(count) :]
    return ""


def _cd(run: Run) -> str:
    scope = run.scope
    folder = run.args[0] if run.args else "~"
    if folder == "-":
        folder = (scope.lookup("OLDPWD") or (UNKNOWN,))[0]
    if run.words[0] == "pushd":
        run.ledger.budget.spend(len(scope.folders) // 8)
        scope.folders += (scope.place,)
    scope.variables["OLDPWD"] = (scope.place.cwd,)
    others = [scope.place.at(other).resolve(plain(folder) or ".") for other in scope.other_folders]
    scope.place = scope.place.at(plain(folder) or ".")
    if others:
        scope.may_be_in(others)
    run.ledger.budget.spend(len(scope.place.cwd) * (1 + len(others)))
    return ""


def _popd(run: Run) -> str:
    scope = run.scope
    if scope.folders:
        scope.place, scope.folders = scope.folders[-1], scope.folders[:-1]
    return ""


def _read(run: Run) -> str:
    run.ledger.budget.spend(len(run.stdin) // 16)
    whole = run.has("-d")
    line = (run.stdin if whole else run.stdin.partition("\n")[0]).strip() or UNKNOWN
    variables = run.scope.variables
    if name := run.value("-a"):
        variables[name] = tuple(line.split())
        return ""
    names = run.args or ("REPLY",)
    separator = run.scope.env.get("IFS", "")[:1].strip()
    count = len(names) - 1
    values = line.split(separator, count) if separator else _BLANKS.split(line, count or -1)
    rest = run.ledger.derived(line) if UNKNOWN in line else ""
    for at, name in enumerate(names):
        variables[name] = (values[at] if at < len(values) else rest,)
    return ""


def _mapfile(run: Run) -> str:
    run.ledger.budget.spend(len(run.stdin))
    name = run.args[0] if run.args else "MAPFILE"
    run.scope.variables[name] = tuple(run.stdin.splitlines()) or (UNKNOWN,)
    return ""


def _in_this_shell(run: Run, text: str) -> str:
    scope, via = run.scope, run.scope.via
    scope.via += (run.words[0],)
    output = run.script("bash", text, scope)
    scope.via = via
    return output


def _eval(run: Run) -> str:
    if run.command:
        run.command.wrapper = True
    return _in_this_shell(run, " ".join(run.args))


def _source(run: Run) -> str:
    text = run.read(run.args[0], How.LOAD) if run.args else ""
    if run.worth_reading(text):
        variables = run.scope.variables
        own = {"BASH_SOURCE": (run.resolve(run.args[0]),), "0": variables.get("0", ("bash",))}
        own |= {"@": run.args[1:]} if run.args[1:] or not run.ledger.origin else {}
        outer = {name: variables[name] for name in own if name in variables}
        variables |= own
        output = _in_this_shell(run, text)
        for name in own:
            variables.pop(name, None)
        variables |= outer
        return output
    run.ledger.sourced += map(run.resolve, run.args[:1])
    return ""


def _trap(run: Run) -> str:
    text, *signals = run.args or ("",)
    for signal in signals:
        run.scope.variables[_TRAP + signal] = () if text == "-" else (text,)
    if signals and text != "-":
        run.ledger.traps.add(_trap_state(text, run.scope))
        run.script("bash", text, run.child(wrapper=True))
    return ""


def _trap_state(text: str, scope: Scope) -> object:
    return text, scope.place.cwd, tuple(scope.variables.items())


def fire_traps(shell: Shell, scope: Scope) -> None:
    """Reads each trap again: its text is expanded when it fires, and not when it is set."""
    ledger = shell.ledger
    ledger.budget.spend(len(scope.variables))
    traps = [texts[0] for name, texts in scope.variables.items() if name[:5] == _TRAP and texts]
    for text in traps:
        ledger.budget.spend(len(scope.variables))
        if (state := _trap_state(text, scope)) not in ledger.traps:
            ledger.traps.add(state)
            inner = scope.fork()
            inner.variables = {n: v for n, v in inner.variables.items() if n[:5] != _TRAP}
            inner.via += ("trap",)
            Run(shell, scope, None, "").script("bash", text, inner)


def _alias(run: Run) -> str:
    for arg in run.args:
        name, equals, text = arg.partition("=")
        if equals:
            run.scope.variables[ALIAS + name] = (text,)
    return ""


def _command(run: Run) -> str:
    if run.has("-v", "-V"):
        return "".join(f"{name}\n" for name in run.args)
    if run.command:
        run.command.wrapper = True
    scope, via = run.scope, run.scope.via
    scope.via += (run.words[0],)
    output = run.start(run.args, scope)
    scope.via = via
    return output


PROGRAMS = {
    " ".join(DECLARING): Program(_declare),
    "unset": Program(_unset),
    "set": Program(_set, Syntax("-o=", flags_end_at=1)),
    "shift": Program(_shift),
    "cd pushd chdir": Program(_cd),
    "popd": Program(_popd),
    "read": Program(_read, Syntax("-a= -d= -n= -N= -p= -t= -u= -i=")),
    "mapfile readarray": Program(_mapfile, Syntax("-d= -n= -O= -s= -u=")),
    "eval": Program(_eval, Syntax(flags_end_at=1)),
    "source .": Program(_source, Syntax(flags_end_at=1)),
    "trap": Program(_trap, Syntax(flags_end_at=1)),
    "alias": Program(_alias),
    "command builtin": Program(_command, Syntax(flags_end_at=1)),
}
