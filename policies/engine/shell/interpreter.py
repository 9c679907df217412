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
from policies.engine.shell import nodes
from policies.engine.shell.applying import apply_steps
from policies.engine.shell.capturing import (
    TERMINAL,
    mark_captured,
    mark_consumed,
    mark_shown,
    settle_captured_reads,
)
from policies.engine.shell.expansion import Expander
from policies.engine.shell.grammar import parse
from policies.engine.shell.shortcut import STATEMENTS, split_literals

_UNKNOWN_LINE = re.compile(f"^[ \t]*{UNKNOWN}[\U000f0000-\U0010fffe]+", re.M)
#: Prefixes the name under which a variable's other possible values are kept.
_OTHER = "|"
_MOST_OTHERS = 8
_MOST_TRAPS = 16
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
        #: How many branches the current command is in.
        self.arms = 0

    def read(self, language: str, text: str, scope: Scope) -> None:
        output = self.script(language, text, scope, "", None)
        if self.ledger.tagged:
            settle_captured_reads(self.ledger, text, output)
        # A later call to the same shell could run these.
        self.ledger.doubts += 1
        while self.uncalled:
            function, defined_in = self.uncalled.popitem()
            self._call(function, None, defined_in, "")

    def script(
        self,
        language: str,
        text: str,
        scope: Scope,
        stdin: str,
        by: Command | None,
        origin: Origin | None = None,
    ) -> str:
        outer = self.ledger.origin
        if origin:
            shown = origin.path.removeprefix(scope.place.workspace.rstrip("/") + "/")
            self.ledger.origin = Origin(shown, origin.line)
        output = self._text(language, text, scope, stdin, by)
        self.ledger.origin = outer
        return output

    def _text(self, language: str, text: str, scope: Scope, stdin: str, by: Command | None) -> str:
        self.budget.spend(4 * len(text))
        if scope.inherited and "$" in text:
            scope.doubt_inherited(text)
        if language != "bash":
            if UNKNOWN in text:
                self.ledger.mark_executed("".join(_UNKNOWN_LINE.findall(text)))
            run = Run(self, scope, by, stdin)
            return apply_steps(read_steps(language, plain(text), scope.inherited), run, text)
        if STATEMENTS.fullmatch(text):
            output = self._literals(split_literals(text), scope, stdin)
            if self.ledger.traps:
                fire_traps(self, scope)
            return output
        # Bash drops NUL bytes from a script.
        node, in_doubt = parse(text.replace("\0", ""), self.budget)
        if in_doubt:
            self.ledger.effects.unreadable.append(Unreadable(Trouble.UNPARSABLE, plain(text)))
        return self._to_the_end(node, scope, stdin)

    def _to_the_end(self, node: nodes.Node, scope: Scope, stdin: str) -> str:
        """Runs all that a shell or subshell has to run, and then its traps."""
        output = self._run(node, scope, stdin)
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
                flowing = self._dispatch(words, self._fork(scope), flowing)
                if words is not stages[0]:
                    mark_consumed(self.ledger.effects.commands, first)
            self.forks -= 1
            outputs.append(flowing)
        return "".join(outputs)

    def _run(self, node: nodes.Node, scope: Scope, stdin: str) -> str:
        match node:
            case nodes.Simple():
                return self._simple(node, scope, stdin)
            case nodes.Literals():
                return self._literals(node, scope, stdin)
            case nodes.Series():
                return "".join([self._run(item, scope, stdin) for item in node.items])
            case nodes.Pipeline():
                self.forks += 1
                first = len(self.ledger.effects.commands)
                for stage in node.stages:
                    stdin = self._run(stage, self._fork(scope), stdin)
                    if stage is not node.stages[0] and isinstance(
                        stage, nodes.Simple | nodes.Literals
                    ):
                        mark_consumed(self.ledger.effects.commands, first)
                self.forks -= 1
                return stdin
            case nodes.Background():
                scope = self._fork(scope)
                scope.background = True
                self.forks += 1
                output = self._run(node.body, scope, stdin)
                self.forks -= 1
                return output
            case nodes.Compound():
                self.budget.spend(STEP // 4)
                inner = self._fork(scope) if node.subshell else scope
                run = self._to_the_end if node.subshell else self._run
                with self.budget:
                    return self._redirected(
                        node.redirects, scope, stdin, lambda text: run(node.body, inner, text)
                    )
            case nodes.Branches():
                return self._branches(node, scope, stdin)
            case nodes.For():
                outputs = []
                for value in dict.fromkeys(
                    self._expander(scope, stdin).fields(node.words) or [UNKNOWN]
                ):
                    self.budget.spend(STEP // 4)
                    scope.variables[node.name] = (value,)
                    outputs.append(self._run(node.body, scope, stdin))
                return "".join(outputs)
            case nodes.While():
                self.budget.spend(len(stdin) // 4)
                lines = stdin.replace("\0", "\n").splitlines() if _reads(node.condition) else []
                rounds = nodes.Series([node.condition, node.body])
                return "".join(
                    [self._run(rounds, scope, s) for s in dict.fromkeys(lines or [stdin])]
                )
            case nodes.Function():
                self.functions[node.name] = node
                self.uncalled[node] = scope
                return ""

    def _fork(self, scope: Scope) -> Scope:
        # What a branch has set is found by comparing its variables, so they stay where they are.
        if len(scope.variables) > _MANY_VARIABLES and not self.arms:
            scope.settle(self.budget)
        self.budget.spend(len(scope.variables) // 4)
        return scope.fork()

    def _expander(self, scope: Scope, stdin: str) -> Expander:
        return Expander(self.ledger, scope, lambda part: self._substitute(part, scope, stdin))

    def _substitute(self, part: nodes.Substitution, scope: Scope, stdin: str) -> str:
        def run(text: str) -> str:
            with self.budget:
                return self._run(part.body, self._fork(scope), text)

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

    def _branches(self, node: nodes.Branches, scope: Scope, stdin: str) -> str:
        """Each arm starts from the same state. Afterwards a variable keeps its possible values."""
        outputs, start = [], self._fork(scope)
        ends = [start] if len(node.arms) == 1 else []
        for arm in node.arms:
            self.arms += 1
            self.ledger.doubts += 1
            inner = self._fork(start)
            outputs.append(self._run(arm, inner, stdin))
            self.arms -= 1
            self.ledger.doubts -= 1
            if _leaves(arm):
                if self.ledger.traps:
                    fire_traps(self, inner)
                continue
            ends.append(inner)
            if inner.place is not start.place:
                scope.place, scope.folders = inner.place, inner.folders
            if inner.env is not start.env:
                self.budget.spend(len(inner.env) // 4)
                scope.env = {**scope.env, **inner.env}
            self.budget.spend(len(inner.variables))
            for name, values in inner.variables.items():
                if values is not start.variables.get(name):
                    before = scope.variables.get(name, scope.settled.get(name, ()))
                    if len(before) == 1 and before[0] and before != values and name[:1] != _OTHER:
                        others = scope.variables.get(_OTHER + name, ())
                        scope.variables[_OTHER + name] = (*others[-_MOST_OTHERS:], *before)
                    scope.variables[name] = values
        if scope.place is not start.place:
            scope.may_be_in(each for end in ends for each in (end.place.cwd, *end.other_folders))
        return "".join(outputs)

    def _simple(self, node: nodes.Simple, scope: Scope, stdin: str) -> str:
        self.budget.spend(len(node.words) + STEP // 4)
        expander = self._expander(scope, stdin)
        commands = self.ledger.effects.commands
        first_path, first_command = len(self.ledger.effects.paths), len(commands)
        words = expander.fields(node.words)
        if words and words[0] not in ("echo", "printf", "cat"):
            mark_captured(commands[first_command:])
        if not words or words[0] in DECLARING:
            for assignment in node.assignments:
                # A trap can fire on any failure, so also with a value that is later replaced.
                if 0 < len(self.ledger.traps) < _MOST_TRAPS and assignment.name in scope.variables:
                    fire_traps(self, scope)
                _assign(assignment, expander, words)
                scope.variables.pop(_OTHER + assignment.name, None)
            mark_captured(commands[first_command:])
            if not words:
                # Alone in a substitution, `<file` gives the file's contents.
                shows = any(redirect.operator == "<" for redirect in node.redirects)
                return self._redirected(node.redirects, scope, stdin, lambda s: s if shows else "")
        for name in dict.fromkeys(expander.used):
            for value in scope.variables.get(_OTHER + name, ()):
                self.budget.spend(len(scope.variables))
                other = scope.fork()
                other.variables = {n: v for n, v in other.variables.items() if n[:1] != _OTHER}
                other.variables[name] = (value,)
                self._simple(node, other, stdin)
        if words[0] == "export" or (words[0] == "env" and len(node.words) > 2):
            # `export $(cat .env)` loads the file and shows nothing.
            for effect in self.ledger.effects.paths[first_path:]:
                if (
                    effect.access is Access.READ
                    and effect.how is How.PLAIN
                    and not node.assignments
                ):
                    effect.how = How.LOAD
        if not node.assignments and not node.redirects:
            return self._dispatch(words, scope, stdin)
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
                return self._dispatch(words, scope, text)
            hidden = {name: scope.variables.pop(name) for name in added if name in scope.variables}
            scope.env = {**env, **added}
            output = self._dispatch(words, scope, text)
            scope.env = env
            scope.variables |= hidden
            return output

        return self._redirected(node.redirects, scope, stdin, run, owned=True)

    def _dispatch(self, words: list[str], scope: Scope, stdin: str) -> str:
        function = self.functions.get(words[0])
        if not function:
            return self.launch(words, scope, stdin)
        # The definition may sit in a branch that is not taken, so it cannot hide a program.
        if words[0] not in self.calls and knows_flags(words[0]):
            self.launch(words, scope, stdin)
        return self._call(function, tuple(words[1:]), scope, stdin)

    def _call(
        self, function: nodes.Function, args: tuple[str, ...] | None, scope: Scope, stdin: str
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
        outer = scope.variables.pop("@", None)
        if args is not None:
            scope.variables["@"] = args
        self.calls[name], self.forked_calls[function] = self.forks, 0
        output = self._run(function.body, scope, stdin)
        del self.calls[name]
        scope.variables.pop("@", None)
        if outer is not None:
            scope.variables["@"] = outer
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
        effects, expander = self.ledger.effects, self._expander(scope, stdin)
        # Targets are opened before the body runs, so a `cd` in it does not move them.
        run = Run(self, Scope(scope.place, remote=scope.remote, mounts=scope.mounts), None, stdin)
        sources: list[tuple[str, bool]] = []
        targets: list[tuple[str, How, bool]] = []
        shown = False
        for redirect in redirects:
            operator, descriptor = redirect.operator, redirect.descriptor
            if operator in ("<<", "<<<"):
                stdin = expander.text(redirect.target) + ("\n" if operator == "<<<" else "")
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


def _reads(condition: nodes.Node) -> bool:
    """Whether a loop's condition starts with `read`."""
    while isinstance(condition, nodes.Series) and condition.items:
        condition = condition.items[0]
    return isinstance(condition, nodes.Simple) and condition.words[:1] == [("read",)]


def _depends_on_branch(words: Sequence[str]) -> bool:
    return words[0] == "git" and not {"checkout", "switch", "push"}.isdisjoint(words[:6])


def _leaves(arm: nodes.Node) -> bool:
    """Whether a branch ends in `exit`, so that nothing after it sees what it set."""
    while True:
        if isinstance(arm, nodes.Compound) and not arm.subshell:
            arm = arm.body
        elif isinstance(arm, nodes.Series) and arm.items:
            arm = arm.items[-1]
        else:
            return isinstance(arm, nodes.Simple) and arm.words[:1] == [("exit",)]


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
