"""Walks a parsed script as Bash would run it, taking every branch and recording the effects."""

import re
from collections.abc import Callable, Sequence

from policies.engine.effects import (
    UNKNOWN,
    Access,
    Command,
    HostEffect,
    How,
    Origin,
    PathEffect,
    ScriptFile,
    Trouble,
    Unreadable,
)
from policies.engine.languages import read_steps
from policies.engine.programs import knows_flags, run_program
from policies.engine.programs.budget import STEP
from policies.engine.programs.builtins import DECLARING, export, fire_traps
from policies.engine.programs.builtins import PROGRAMS as BUILTINS
from policies.engine.programs.ledger import Ledger, plain
from policies.engine.programs.run import Run
from policies.engine.programs.scope import Scope
from policies.engine.shell import files, nodes
from policies.engine.shell.applying import apply_steps
from policies.engine.shell.capturing import (
    TERMINAL,
    mark_captured,
    mark_consumed,
    mark_shown,
    settle_captured_reads,
)
from policies.engine.shell.conditions import DOUBT, Doubt, doubt_of, mark, negated
from policies.engine.shell.expansion import Expander
from policies.engine.shell.flow import OTHER, Flow
from policies.engine.shell.grammar import parse, parse_file
from policies.engine.shell.shortcut import STATEMENTS, split_literals

_UNKNOWN_LINE = re.compile(f"^[ \t]*{UNKNOWN}[\U000f0000-\U0010fffe]+", re.M)
_MOST_TRAPS = 16
#: These run text in the shell that calls them.
_SAME_SHELL = (("source",), (".",), ("eval",))
_MANY_COMMANDS = 1000
_MANY_VARIABLES = 48
_STATEFUL = {"printf", "mktemp", *" ".join(BUILTINS).split()}


class Interpreter:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.budget = ledger.budget
        self.functions: dict[str, nodes.Function] = {}
        self.uncalled: dict[nodes.Function, Scope] = {}
        #: The functions being run, each with the number of forks that it was called under.
        self.calls: dict[str, int] = {}
        self.forks = 0
        self.forked_calls: dict[nodes.Function, int] = {}
        #: The paths that `exec 3>path` has left open.
        self.descriptors: dict[str, str] = {}
        self.pipes = 0
        #: The output of each command of a long script, with the state that it ran in.
        self.repeats: dict[tuple[object, ...], tuple[tuple[int, ...], str]] = {}
        self.flow = Flow(self)
        #: For each function of a file that is being run, the variables that its own ones hide.
        self.hidden: list[dict[str, tuple[str, ...] | None]] = []
        #: The lines that have run, by file.
        self.ran: dict[str, set[int]] = {}
        #: The files being run, each with its arguments.
        self.running: set[object] = set()
        #: The shell scripts that have been read, each with the lines on which its commands start.
        self.shell_files: list[tuple[ScriptFile, set[int]]] = []

    def read(self, language: str, text: str, scope: Scope) -> None:
        output = self.script(language, text, scope, "", None)
        if self.ledger.tagged:
            settle_captured_reads(self.ledger, text, output)
        # A later call to the same shell could run these.
        self.ledger.doubts += 1
        while self.uncalled:
            function, defined_in = self.uncalled.popitem()
            self._call(function, None, defined_in, "")
        for file, starts in self.shell_files:
            ran = self.ran.get(file.origin.path, set())
            file.text = files.lines_that_ran(file.text, file.origin.line, starts, ran)

    def script(
        self,
        language: str,
        text: str,
        scope: Scope,
        stdin: str,
        by: Command | None,
        origin: Origin | None = None,
    ) -> str:
        origin = origin or self.ledger.origin_of(text)
        if not origin:
            output = self._text(language, text, scope, stdin, by, None)
            self.flow.leaving = ""
            return output
        key, output = (origin, text, scope.variables.get("@")), UNKNOWN
        if key in self.running:
            return output
        flow = self.flow
        outer = self.functions, self.calls, self.hidden, self.forks, flow.arms, flow.escapes
        self.calls, self.hidden = dict(self.calls), []
        if scope.via[-1:] not in _SAME_SHELL:
            self.functions, self.calls = dict(self.functions), {}
        self.running.add(key)
        try:
            with files.reading(self.ledger, scope, origin, language, text) as file:
                file.command = by
                output = self._text(language, text, scope, stdin, by, file)
        finally:
            self.running.discard(key)
            self.functions, self.calls, self.hidden, self.forks, flow.arms, flow.escapes = outer
            flow.leaving = ""
        return output

    def _text(
        self,
        language: str,
        text: str,
        scope: Scope,
        stdin: str,
        by: Command | None,
        file: ScriptFile | None,
    ) -> str:
        if file:
            text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self.budget.spend(4 * len(text))
        if scope.inherited and "$" in text:
            scope.doubt_inherited(text)
        if language != "bash":
            if UNKNOWN in text:
                self.ledger.mark_executed("".join(_UNKNOWN_LINE.findall(text)))
            run = Run(self, scope, by, stdin)
            source = files.source_of(file, run) if file else None
            found = read_steps(language, plain(text), scope.inherited, source)
            return apply_steps(found, run, text)
        if file and not file.partial:
            node, in_doubt, starts = parse_file(text.replace("\0", ""), self.budget, file.origin)
            self.shell_files.append((file, starts))
            if in_doubt:
                self.ledger.effects.unreadable.append(Unreadable(Trouble.UNPARSABLE, plain(text)))
            return self._to_the_end(node, scope, stdin)
        if file:
            # The fragments may stand in a function, whose arguments are not the script's.
            scope.variables.pop("@", None)
        if STATEMENTS.fullmatch(text):
            output = self._literals(split_literals(text), scope, stdin)
            if self.ledger.traps:
                fire_traps(self, scope)
            return output
        # Bash drops NUL bytes from a script.
        node, in_doubt = parse(text.replace("\0", ""), self.budget)
        if in_doubt:
            self.ledger.effects.unreadable.append(Unreadable(Trouble.UNPARSABLE, plain(text)))
        return UNKNOWN if in_doubt and file else self._to_the_end(node, scope, stdin)

    def _to_the_end(self, node: nodes.Node, scope: Scope, stdin: str) -> str:
        """Runs all that a shell or subshell has to run, and then its traps."""
        output = self.flow.apart(node, scope, stdin)
        if self.ledger.traps:
            fire_traps(self, scope)
        return output

    def launch(self, words: Sequence[str], scope: Scope, stdin: str) -> str:
        """Run a program. In a long script, a repeat in the same state is recorded only once."""
        commands = self.ledger.effects.commands
        before = len(commands)
        if before < _MANY_COMMANDS or words[0] in _STATEFUL or _depends_on_branch(words):
            return run_program(self, words, scope, stdin)
        key = (*words, stdin, scope.place.cwd, scope.via, scope.remote, scope.background)
        # The recorded command keeps its environment alive, so the id stays its own.
        state = id(scope.env), len(scope.variables), self.ledger.changes
        if (known := self.repeats.get(key)) and known[0] == state:
            self.budget.spend(len(words) + len(known[1]) // 4)
            return known[1]
        output = run_program(self, words, scope, stdin)
        if len(commands) == before + 1 and scope.mounts is None and not self.budget.depth:
            self.repeats[key] = state, output
        return output

    def _literals(self, node: nodes.Literals, scope: Scope, stdin: str) -> str:
        outputs = []
        for stages in node.pipelines:
            if len(stages) == 1:
                outputs.append(self._dispatch(stages[0], scope, stdin))
                continue
            self.forks += 1
            flowing, first = stdin, len(self.ledger.effects.commands)
            for words in stages:
                flowing = self._dispatch(words, self.fork(scope), flowing)
                if words is not stages[0]:
                    mark_consumed(self.ledger.effects.commands, first)
            self.forks -= 1
            outputs.append(flowing)
        self.flow.status = None
        return "".join(outputs)

    def run(self, node: nodes.Node, scope: Scope, stdin: str) -> str:
        match node:
            case nodes.Simple():
                return (self._in_file if node.origin else self._simple)(node, scope, stdin)
            case nodes.Literals():
                return self._literals(node, scope, stdin)
            case nodes.Series():
                return self.flow.series(node.items, scope, stdin)
            case nodes.Pipeline():
                self.forks += 1
                first = len(self.ledger.effects.commands)
                for stage in node.stages:
                    stdin = self.flow.apart(stage, self.fork(scope), stdin)
                    if stage is not node.stages[0] and isinstance(
                        stage, nodes.Simple | nodes.Literals
                    ):
                        mark_consumed(self.ledger.effects.commands, first)
                self.forks -= 1
                return stdin
            case nodes.Background():
                scope = self.fork(scope)
                scope.background = True
                self.forks += 1
                output = self.flow.apart(node.body, scope, stdin)
                self.forks -= 1
                return output
            case nodes.Compound():
                self.budget.spend(STEP // 4)
                inner = self.fork(scope) if node.subshell else scope
                run = self._to_the_end if node.subshell else self.run
                with self.budget:
                    return self._redirected(
                        node.redirects, scope, stdin, lambda text: run(node.body, inner, text)
                    )
            case nodes.Chain():
                return self.flow.chain(node, scope, stdin)
            case nodes.If():
                return self.flow.choose(node, scope, stdin)
            case nodes.Case():
                return self.flow.select(node, scope, stdin)
            case nodes.For():
                return self.flow.each(node, scope, stdin)
            case nodes.While():
                return self.flow.repeat(node, scope, stdin)
            case nodes.Not():
                output = self.run(node.body, scope, stdin)
                self.flow.status = negated(self.flow.status)
                return output
            case nodes.Unnested():
                return "".join([self.flow.maybe([item], scope, stdin) for item in node.items])
            case nodes.Function():
                self.functions[node.name] = node
                self.flow.status = None
                if not self.ledger.origin:
                    self.uncalled[node] = scope
                return ""

    def fork(self, scope: Scope) -> Scope:
        # What a branch has set is found by comparing its variables, so they stay where they are.
        if len(scope.variables) > _MANY_VARIABLES and not self.flow.arms:
            scope.settle(self.budget)
        self.budget.spend(len(scope.variables) // 4)
        return scope.fork()

    def expander(self, scope: Scope, stdin: str) -> Expander:
        return Expander(self.ledger, scope, lambda part: self._substitute(part, scope, stdin))

    def _substitute(self, part: nodes.Substitution, scope: Scope, stdin: str) -> str:
        def run(text: str) -> str:
            with self.budget:
                return self.flow.apart(part.body, self.fork(scope), text)

        if part.sign == "$":
            return run(stdin).rstrip("\n")
        self.pipes += 1
        path = f"/dev/fd/{62 + self.pipes}"
        if part.sign == "<":
            self.ledger.put(scope.remote, path, run(stdin))
        else:
            run(UNKNOWN)
            self.ledger.sinks[path] = run
        return path

    def _in_file(self, node: nodes.Simple, scope: Scope, stdin: str) -> str:
        assert node.origin
        outer, self.ledger.origin = self.ledger.origin, node.origin
        self.ran.setdefault(node.origin.path, set()).add(node.origin.line)
        output = self._simple(node, scope, stdin)
        self.ledger.origin = outer
        return output

    def _simple(self, node: nodes.Simple, scope: Scope, stdin: str) -> str:
        self.budget.spend(len(node.words) + STEP // 4)
        expander = self.expander(scope, stdin)
        commands = self.ledger.effects.commands
        first_path, first_command = len(self.ledger.effects.paths), len(commands)
        words = expander.fields(node.words)
        doubt = doubt_of(expander) if node.origin else None
        self.flow.status = None
        if node.origin and self.hidden and words[:1] in (["local"], ["declare"], ["typeset"]):
            self._hide([*words[1:], *(each.name for each in node.assignments)], words, scope)
        if words and words[0] not in ("echo", "printf", "cat"):
            mark_captured(commands[first_command:])
        if not words or words[0] in DECLARING:
            for assignment in node.assignments:
                # A trap can fire on any failure, so also with a value that is later replaced.
                if 0 < len(self.ledger.traps) < _MOST_TRAPS and assignment.name in scope.variables:
                    fire_traps(self, scope)
                _assign(assignment, expander, words)
                if node.origin:
                    self.flow.assigned.append(assignment.name)
                    kept = assignment.append and DOUBT + assignment.name in scope.variables
                    mark(scope, assignment.name, Doubt.OPEN if kept else doubt_of(expander))
                scope.variables.pop(OTHER + assignment.name, None)
            mark_captured(commands[first_command:])
            if not words and not expander.fails:
                # Alone in a substitution, `<file` gives the file's contents.
                shows = any(redirect.operator == "<" for redirect in node.redirects)
                return self._redirected(node.redirects, scope, stdin, lambda s: s if shows else "")
        if expander.fails and DOUBT + "@" not in scope.variables:
            self.flow.leaving = "exit"
            return ""
        if not words:
            return ""
        for name in dict.fromkeys(expander.used):
            for value in scope.variables.get(OTHER + name, ()):
                self.budget.spend(len(scope.variables))
                other = scope.fork()
                other.variables = {n: v for n, v in other.variables.items() if n[:1] != OTHER}
                other.variables[name] = (value,)
                self.flow.apart(node, other, stdin)
        if words[0] == "export" or (words[0] == "env" and len(node.words) > 2):
            # `export $(cat .env)` loads the file and shows nothing.
            for effect in self.ledger.effects.paths[first_path:]:
                if (
                    effect.access is Access.READ
                    and effect.how is How.PLAIN
                    and not node.assignments
                ):
                    effect.how = How.LOAD

        def dispatch(text: str) -> str:
            output = self._dispatch(words, scope, text, doubt)
            if not node.origin:
                # Nothing in a file can keep the call's own commands from being read.
                self.flow.status, self.flow.leaving = None, ""
            elif words[0] not in self.functions:
                self.flow.follow(node, words, scope)
            return output

        if not node.assignments and not node.redirects:
            return dispatch(stdin)
        env = scope.env
        if words[0] in DECLARING or not node.assignments:
            added = {}
        else:
            added = {a.name: " ".join(map(expander.text, a.values)) for a in node.assignments}
            self.budget.spend(len(env))
            mark_captured(commands[first_command:])
        if words == ["exec"]:
            self._keep_open(node.redirects, expander)

        def run(text: str) -> str:
            if not added:
                return dispatch(text)
            hidden = {name: scope.variables.pop(name) for name in added if name in scope.variables}
            scope.env = {**env, **added}
            output = dispatch(text)
            scope.env = env
            scope.variables |= hidden
            return output

        return self._redirected(node.redirects, scope, stdin, run, owned=True)

    def _hide(self, names: list[str], words: list[str], scope: Scope) -> None:
        """Keeps the values that a function's own variables hide, until it returns."""
        for name in names if "-g" not in words else ():
            if name.isidentifier() and name not in self.hidden[-1]:
                self.hidden[-1][name] = scope.variables.get(name, scope.settled.get(name))
                for key in (OTHER + name, DOUBT + name):
                    self.hidden[-1][key] = scope.variables.get(key)

    def _dispatch(
        self, words: list[str], scope: Scope, stdin: str, doubt: Doubt | None = None
    ) -> str:
        function = self.functions.get(words[0])
        if not function:
            return self.launch(words, scope, stdin)
        # The definition may sit in a branch that is not taken, so it cannot hide a program.
        if words[0] not in self.calls and knows_flags(words[0]):
            self.launch(words, scope, stdin)
        return self._call(function, tuple(words[1:]), scope, stdin, doubt)

    def _call(
        self,
        function: nodes.Function,
        args: tuple[str, ...] | None,
        scope: Scope,
        stdin: str,
        doubt: Doubt | None = None,
    ) -> str:
        name = function.name
        self.budget.spend(STEP)
        self.uncalled.pop(function, None)
        if name in self.calls:
            forked = self.forks > self.calls[name] and not args
            self.forked_calls[function] = self.forked_calls.get(function, 0) + forked
            if forked and (scope.background or self.forked_calls[function] > 1):
                text = plain(f"{name}() {{ {name} | {name} & }}")
                bomb = Command(
                    "fork-bomb", text=text, cwd=scope.place.cwd, via=scope.via, remote=scope.remote
                )
                self.ledger.effects.commands.append(bomb)
            return UNKNOWN
        self.hidden.append({key: scope.variables.pop(key, None) for key in ("@", DOUBT + "@")})
        if args is not None:
            scope.variables["@"] = args
            mark(scope, "@", doubt)
        self.calls[name], self.forked_calls[function] = self.forks, 0
        with self.flow.body(scope, "return"):
            output = self.run(function.body, scope, stdin)
        del self.calls[name]
        if not self.ledger.origin:
            self.flow.leaving = ""
        for key, values in self.hidden.pop().items():
            if values is None:
                scope.variables.pop(key, None)
            else:
                scope.variables[key] = values
        return output

    def _keep_open(self, redirects: list[nodes.Redirect], expander: Expander) -> None:
        for redirect in redirects:
            opens = redirect.operator in ("<", ">", ">>", "<>")
            if opens and redirect.descriptor not in ("", "1", "2"):
                self.descriptors[redirect.descriptor] = expander.text(redirect.target)

    def _redirected(
        self,
        redirects: list[nodes.Redirect],
        scope: Scope,
        stdin: str,
        body: Callable[[str], str],
        owned: bool = False,
    ) -> str:
        """Runs `body` on its input, and gives what is left of its output."""
        if not redirects:
            return body(stdin)
        effects, expander = self.ledger.effects, self.expander(scope, stdin)
        # Targets are opened before the body runs, so a `cd` in it does not move them.
        run = Run(self, Scope(scope.place, remote=scope.remote, mounts=scope.mounts), None, stdin)
        sources: list[tuple[str, bool]] = []
        targets: list[tuple[str, How, bool]] = []
        shown = False
        for redirect in redirects:
            operator, descriptor = redirect.operator, redirect.descriptor
            if operator in ("<<", "<<<"):
                stdin = expander.text(redirect.target) + ("\n" if operator == "<<<" else "")
                if redirect.origin:
                    self.ledger.note_holder(redirect.origin.path, stdin, redirect.origin.line)
                continue
            for word in expander.fields([redirect.target]):
                if operator[0] == ">" and descriptor in ("", "1"):
                    shown = word in TERMINAL or (operator, word) == (">&", "2")
                if operator in (">&", "<&") and (word.isdigit() or word == "-"):
                    if (descriptor == "0" or operator == "<&") and targets:
                        # `0>&1` turns a socket that is written into the input too.
                        sources += [(t[0], True) for t in targets[-1:] if t[0].startswith("/dev/")]
                    if word not in self.descriptors:
                        continue
                    word = self.descriptors[word]
                if operator[0] == "<":
                    sources.append((word, descriptor in ("", "0")))
                if ">" in operator:
                    adds = operator.endswith(">>") or operator == "<>"
                    targets.append(
                        (word, How.APPEND if adds else How.PLAIN, descriptor in ("", "1"))
                    )
        first_path, first_host = len(effects.paths), len(effects.hosts)
        for word, is_input in sources:
            contents = run.read(word)
            stdin = contents if is_input else stdin
        opened: list[PathEffect | HostEffect] = [
            *effects.paths[first_path:],
            *effects.hosts[first_host:],
        ]
        first_command = len(effects.commands)
        output = body(stdin)
        if shown:
            mark_shown(effects.commands[first_command:])
        if owned and len(effects.commands) > first_command:
            run.command = effects.commands[first_command]
            for effect in opened:
                effect.command = run.command
        for word, how, is_output in targets:
            run.write(word, output if is_output else UNKNOWN, how)
        captured = any(is_output and word != "/dev/stdout" for word, _, is_output in targets)
        return "" if captured else output


def _depends_on_branch(words: Sequence[str]) -> bool:
    return words[0] == "git" and not {"checkout", "switch", "push"}.isdisjoint(words[:6])


def _assign(assignment: nodes.Assignment, expander: Expander, words: list[str]) -> None:
    """Sets a variable. `words` is the declaration that holds the assignment, if any."""
    scope, name = expander.scope, assignment.name
    before = (scope.lookup(name) or ()) if assignment.append else ()
    if assignment.array:
        values = (*before, *expander.fields(assignment.values))
    else:
        values = ("".join(before[:1]) + expander.text(assignment.values[0]),)
    expander.ledger.budget.spend(len(values) // 8 + len("".join(values[:1])) // 64)
    scope.variables[name] = values
    exported = name in scope.env or name in scope.inherited
    if exported or words[:1] == ["export"] or "-x" in words or "-a" in scope.variables:
        export(scope, name, expander.ledger.budget)
