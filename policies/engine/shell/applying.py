"""Applies the steps that another language's reader found, through the same tables as Bash."""

from collections.abc import Iterable

from policies.engine import steps
from policies.engine.effects import UNKNOWN, Access, How, LibraryCall, Origin, Statement, Unreadable
from policies.engine.programs import packages
from policies.engine.programs.budget import STEP
from policies.engine.programs.run import Run
from policies.engine.programs.scope import Scope
from policies.engine.shell.files import shown


def apply_steps(found: Iterable[steps.Step], run: Run, source: str) -> str:
    """Records the steps of the script `source`, and gives what it may output."""
    ledger, scope, by = run.ledger, run.scope, run.command
    effects = ledger.effects
    outputs = [run.stdin, source]
    start = ledger.origin
    for step in found:
        if isinstance(step, steps.Line):
            first = Origin(shown(step.path, scope)) if step.path else start
            ledger.origin = first and first.down(step.number - 1)
            continue
        ledger.budget.spend(STEP)
        run.command = getattr(step, "command", None) or by
        match step:
            case steps.Launch():
                outputs.append(_launch(step, run))
            case steps.Script():
                outputs.append(_script(step, step.text, scope.fork(), run))
            case steps.Include():
                outputs.append(_include(step, run))
            case LibraryCall():
                step.command, step.origin = run.command, ledger.origin
                effects.library_calls.append(step)
            case steps.Builtin():
                command = step.command
                command.cwd, command.remote = scope.place.cwd, scope.remote
                command.origin = ledger.origin
                command.via = scope.via + command.via
                command.env = {**scope.env, **command.env}
                effects.commands.append(command)
                if command.program in packages.CMDLETS:
                    packages.record_cmdlet(run, command)
            case steps.FileStep(access=Access.READ, filtered=False):
                outputs.append(run.read(step.path, step.how, step.recursive))
            case steps.FileStep() if step.link_to:
                if (link := run.touch(Access.WRITE, step.path)) and not scope.remote:
                    ledger.link(link, run.resolve(step.link_to))
            case steps.FileStep() if step.copy_of:
                copied = run.written(step.copy_of) or ledger.contents_of(run.resolve(step.copy_of))
                run.touch(Access.WRITE, step.path, step.how, step.recursive, content=copied)
            case steps.FileStep():
                run.touch(
                    step.access,
                    step.path,
                    step.how,
                    step.recursive,
                    filtered=step.filtered,
                    content=step.content or None,
                )
            case steps.Request():
                outputs.append(_request(step, run))
            case steps.ChangeFolder():
                scope.place = scope.place.at(step.path)
            case steps.Export():
                scope.env = {**scope.env, **step.env}
            case Statement():
                step.command, step.origin = run.command, ledger.origin
                effects.statements.append(step)
            case Unreadable():
                effects.unreadable.append(step)
    ledger.origin = start
    return ledger.derived("".join(outputs))


def _script(step: steps.Script | steps.Include, text: str, scope: Scope, run: Run) -> str:
    statements = run.ledger.effects.statements
    first = len(statements)
    output = run.script(step.language, text, scope, "")
    for statement in statements[first:] if step.names else ():
        statement.names = step.names
    return output


def _include(step: steps.Include, run: Run) -> str:
    scope, own = run.scope.fork(), run.scope.variables.get("0")
    path = f"{own[0]}/../{step.path}" if own and step.beside and step.path[:1] != "/" else step.path
    text = run.read(path, How.LOAD)
    scope.variables["0"] = (run.resolve(path),)
    return _script(step, text, scope, run) if run.worth_reading(text) else ""


def _contents(path: str, run: Run) -> str:
    """A file's contents, where the reader has already given the read as a step of its own."""
    return (run.written(path) or "") + run.ledger.contents_of(run.resolve(path))


def _launch(step: steps.Launch, run: Run) -> str:
    scope = run.scope.fork()
    if step.env:
        scope.env = {**scope.env, **step.env}
    fed = "".join(
        [*(_contents(path, run) for path in step.fed_files), *map(run.reach, step.fed_urls)]
    )
    if not fed:
        return run.start(step.words, scope, step.stdin or "")
    words = [word.replace(UNKNOWN, run.ledger.derived(fed), 1) for word in step.words]
    return run.start(words, scope, (step.stdin or "").replace(UNKNOWN, "") + fed)


def _request(step: steps.Request, run: Run) -> str:
    sent = "".join(_contents(path, run) for path in step.uploads)
    response = run.reach(step.url, sent or (UNKNOWN if step.sends else ""))
    if step.executed:
        run.ledger.mark_executed(response)
    if step.saved_to:
        run.write(step.saved_to, response, How.PLAIN)
    return response
