"""Which parts of a script run.

In the call's own text every branch is taken. A file serves many purposes, so there a branch is
left out where the known arguments and variables rule it out.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from policies.engine.effects import UNKNOWN
from policies.engine.programs.budget import STEP
from policies.engine.programs.builtins import fire_traps
from policies.engine.programs.scope import Scope
from policies.engine.shell import nodes
from policies.engine.shell.conditions import DOUBT, Doubt, Tester, doubt_of, mark, negated

if TYPE_CHECKING:
    from policies.engine.shell.interpreter import Interpreter

#: Prefixes the name under which a variable's other possible values are kept.
OTHER = "|"
_MOST_OTHERS = 8
_MOST_ROUNDS = 40
_LEAVES = ("exit", "return", "break", "continue")
_NAME = re.compile(r"[A-Za-z_]\w*")


class Flow:
    def __init__(self, shell: "Interpreter") -> None:
        self.shell, self.ledger, self.budget = shell, shell.ledger, shell.budget
        #: Whether the last command succeeded. It is known only in a file.
        self.status: bool | None = None
        #: The one of `_LEAVES` that is under way.
        self.leaving = ""
        #: How many branches the current command is in.
        self.arms = 0
        #: How often a branch that may not be taken has left a function or a loop.
        self.escapes = 0
        #: How often a branch has been left out.
        self.skips = 0
        #: The variables that files have set, in order.
        self.assigned: list[str] = []

    def follow(self, node: nodes.Simple, words: list[str], scope: Scope) -> None:
        """Notes how a command of a file ends, unless it is a function's call."""
        program = words[0]
        if program == "getopts":
            self.status = None if DOUBT + "@" in scope.variables else _found_option(words, scope)
        elif program in _LEAVES:
            code = "".join(words[1:2])
            self.status = not int(code) if code.isdecimal() and len(code) < 4 else None
            self.leaving = program
        else:
            self.status = Tester(self.ledger, scope).status(node.words)
        if program in ("let", "read", "mapfile", "readarray", "getopts", "printf", "eval"):
            self._note_unsure(words, scope)

    def _note_unsure(self, words: list[str], scope: Scope) -> None:
        if words[0] == "getopts" and self.status is not None:
            names, doubt = [*words[2:3], "OPTARG"], None
        elif words[0] == "printf":
            names, doubt = words[2:3] if words[1:2] == ["-v"] else [], Doubt.OPEN
        else:
            names, doubt = _NAME.findall(" ".join(words[1:])[:1000]), Doubt.OPEN
        for name in names:
            if name in scope.variables:
                mark(scope, name, doubt)

    @contextmanager
    def body(self, scope: Scope, *ends: str) -> Iterator[None]:
        """Round a function or a loop's body, which these ways of leaving end."""
        escapes, first = self.escapes, len(self.assigned)
        yield
        if self.leaving in ends:
            self.leaving = ""
        if self.escapes != escapes:
            # It may have been left before any of this happened.
            self.status, self.leaving = None, ""
            self.budget.spend(len(self.assigned) - first)
            for name in self.assigned[first:]:
                mark(scope, name, Doubt.OPEN)
            if "return" in ends:
                self.escapes = escapes

    def apart(self, node: nodes.Node, scope: Scope, stdin: str) -> str:
        """Runs what has a process of its own, so that its `exit` ends nothing else."""
        escapes = self.escapes
        output = self.shell.run(node, scope, stdin)
        self.status, self.leaving, self.escapes = None, "", escapes
        return output

    def series(self, items: Sequence[nodes.Node], scope: Scope, stdin: str) -> str:
        outputs = []
        for item in items:
            outputs.append(self.shell.run(item, scope, stdin))
            if self.leaving:
                break
        return "".join(outputs)

    def chain(self, node: nodes.Chain, scope: Scope, stdin: str) -> str:
        outputs = []
        for joint, item in node.links:
            wanted, before = joint != "||", self.status
            plain = wanted and (not node.in_file or (before is None and _moves(item)))
            if joint not in ("&&", "||") or before is wanted or plain:
                outputs.append(self.shell.run(item, scope, stdin))
            elif before is None:
                outputs.append(self.maybe([item], scope, stdin))
            else:
                self.skips += 1
            if self.leaving:
                break
        return "".join(outputs)

    def choose(self, node: nodes.If, scope: Scope, stdin: str) -> str:
        outputs: list[str] = []
        arms: list[nodes.Node] = []
        for condition, body in node.clauses:
            self.status = True
            if condition:
                run = self.apart if arms and self.ledger.origin is None else self.shell.run
                outputs.append(run(condition, scope, stdin))
                self.leaving = ""
            if self.status is not False:
                arms.append(body)
            if self.status:
                break
        sure = self.status is True
        self.skips += len(arms) < len(node.clauses)
        return "".join(outputs) + self._one_of(arms, sure, scope, stdin)

    def select(self, node: nodes.Case, scope: Scope, stdin: str) -> str:
        tester, expander = Tester(self.ledger, scope), self.shell.expander(scope, stdin)
        expander.fields([node.subject])
        subject = tester.value(node.subject, filled=True) if node.decidable else None
        arms, sure = [], False
        for patterns, body in node.arms:
            self.budget.spend(STEP // 4)
            expander.fields(patterns)
            found = [None] if subject is None else [tester.matches(subject, p) for p in patterns]
            if True in found or None in found:
                arms.append(body)
            if sure := True in found:
                break
        self.skips += len(arms) < len(node.arms)
        return self._one_of(arms, sure, scope, stdin)

    def _one_of(self, arms: list[nodes.Node], sure: bool, scope: Scope, stdin: str) -> str:
        self.status = None
        if sure and len(arms) == 1:
            return self.shell.run(arms[0], scope, stdin)
        return self.maybe(arms, scope, stdin) if arms else ""

    def each(self, node: nodes.For, scope: Scope, stdin: str) -> str:
        expander = self.shell.expander(scope, stdin)
        values, outputs = dict.fromkeys(expander.fields(node.words)), []
        doubt = doubt_of(expander) if node.in_file else None
        sure = node.in_file and not doubt and not any(UNKNOWN in v or "*" in v for v in values)
        with self.body(scope, "break"):
            for value in values if sure else values or [UNKNOWN]:
                self.budget.spend(STEP // 4)
                scope.variables[node.name] = (value,)
                if not node.in_file:
                    outputs.append(self.shell.run(node.body, scope, stdin))
                    continue
                mark(scope, node.name, doubt)
                outputs.append((self._round if sure else self._rounds)(node.body, scope, stdin))
                if self.leaving:
                    break
        self.status = None
        return "".join(outputs)

    def repeat(self, node: nodes.While, scope: Scope, stdin: str) -> str:
        self.budget.spend(len(stdin) // 4)
        lines = stdin.replace("\0", "\n").splitlines() if _reads(node.condition) else []
        inputs, outputs = dict.fromkeys(lines or [stdin]), []
        if not node.in_file:
            return "".join([self.series([node.condition, node.body], scope, s) for s in inputs])
        with self.body(scope, "break"):
            for text in inputs:
                # A loop is followed round by round for as long as it works through the arguments.
                for left in range(_MOST_ROUNDS, -1, -1):
                    before = _progress(scope)
                    outputs.append(self.shell.run(node.condition, scope, text))
                    holds = negated(self.status) if node.until else self.status
                    if holds is False or self.leaving:
                        break
                    if holds and left:
                        outputs.append(self._round(node.body, scope, text))
                    if self.leaving:
                        break
                    if not (holds and left) or _progress(scope) == before:
                        outputs.append(self._rounds(node.body, scope, text))
                        break
                if self.leaving:
                    break
        self.status = None
        return "".join(outputs)

    def _round(self, body: nodes.Node, scope: Scope, stdin: str) -> str:
        with self.body(scope, "continue"):
            return self.shell.run(body, scope, stdin)

    def _rounds(self, body: nodes.Node, scope: Scope, stdin: str) -> str:
        """Any number of rounds. What the first one sets may open a branch to the next."""
        skips, marks = self.skips, len(scope.variables)
        output = self.maybe([body], scope, stdin)
        if self.skips != skips and len(scope.variables) != marks:
            self.maybe([body], scope, stdin)
        return output

    def maybe(self, arms: Sequence[nodes.Node], scope: Scope, stdin: str) -> str:
        """Each arm starts from the same state. Afterwards a variable keeps its possible values."""
        outputs, start = [], self.shell.fork(scope)
        ends = [start] if len(arms) == 1 else []
        for arm in arms:
            self.arms += 1
            self.ledger.doubts += 1
            inner = self.shell.fork(start)
            outputs.append(self.shell.run(arm, inner, stdin))
            self.arms -= 1
            self.ledger.doubts -= 1
            leaving, self.leaving, self.status = self.leaving, "", None
            if leaving == "exit" or _exits(arm):
                if self.ledger.traps:
                    fire_traps(self.shell, inner)
            else:
                self.escapes += bool(leaving)
                self._merge(start, inner, scope)
                ends.append(inner)
        if scope.place is not start.place:
            scope.may_be_in(each for end in ends for each in (end.place.cwd, *end.other_folders))
        return "".join(outputs)

    def _merge(self, start: Scope, inner: Scope, scope: Scope) -> None:
        if inner.place is not start.place:
            scope.place, scope.folders = inner.place, inner.folders
        if inner.env is not start.env:
            self.budget.spend(len(inner.env) // 4)
            scope.env = {**scope.env, **inner.env}
        self.budget.spend(len(inner.variables))
        changed = []
        for name, values in inner.variables.items():
            if values is not start.variables.get(name):
                before = scope.variables.get(name, scope.settled.get(name, ()))
                if len(before) == 1 and before[0] and before != values and name[:1] != OTHER:
                    others = scope.variables.get(OTHER + name, ())
                    scope.variables[OTHER + name] = (*others[-_MOST_OTHERS:], *before)
                scope.variables[name] = values
                changed.append(name)
        if self.ledger.effects.scripts:
            for name in changed if "@" in inner.variables else [*changed, "@"]:
                if name == "@" or name.isidentifier():
                    mark(scope, name, Doubt.OPEN)


def _progress(scope: Scope) -> object:
    return [scope.variables.get(name) for name in ("@", "OPTIND", "OPTIND ")]


def _found_option(words: list[str], scope: Scope) -> bool | None:
    """Runs `getopts`. `OPTIND ` holds how far into a group such as `-nv` it is."""
    variables = scope.variables
    given = tuple(words[3:]) or variables.get("@")
    index = "".join(scope.lookup("OPTIND") or "1")
    if len(words) < 3 or given is None or UNKNOWN in "".join(given) or not index.isdecimal():
        variables |= dict.fromkeys([*words[2:3], "OPTARG", "OPTIND"], (UNKNOWN,))
        return None
    at, inside = int(index[:9]), len(variables.pop("OPTIND ", ()))
    word = "".join(given[at - 1 : at])
    if word[:1] != "-" or word in ("-", "--") or len(word) < 2 + inside:
        variables["OPTIND"] = (str(at + (word == "--")),)
        return False
    letter, rest, argument = word[1 + inside], word[2 + inside :], ""
    if letter + ":" in words[1]:
        argument = rest or "".join(given[at : at + 1])
        at += 1 if rest else 2
    elif rest:
        variables["OPTIND "] = ("",) * (inside + 1)
    else:
        at += 1
    variables[words[2]] = (letter if letter in words[1] else "?",)
    variables["OPTARG"], variables["OPTIND"] = (argument,), (str(at),)
    return True


def _reads(condition: nodes.Node) -> bool:
    """Whether a loop's condition starts with `read`."""
    while True:
        if isinstance(condition, nodes.Series) and condition.items:
            condition = condition.items[0]
        elif isinstance(condition, nodes.Chain) and condition.links:
            condition = condition.links[0][1]
        else:
            return isinstance(condition, nodes.Simple) and condition.words[:1] == [("read",)]


def _moves(node: nodes.Node) -> bool:
    """Whether it is a `cd`, which after `mkdir x &&` is taken to happen."""
    return isinstance(node, nodes.Simple) and node.words[:1] in ([("cd",)], [("pushd",)])


def _exits(arm: nodes.Node) -> bool:
    """Whether a branch ends in `exit`, so that nothing after it sees what it set."""
    while True:
        if isinstance(arm, nodes.Compound) and not arm.subshell:
            arm = arm.body
        elif isinstance(arm, nodes.Series) and arm.items:
            arm = arm.items[-1]
        elif isinstance(arm, nodes.Chain) and arm.links and not arm.in_file:
            if arm.links[-1][0] == "||":
                return False
            arm = arm.links[-1][1]
        else:
            return isinstance(arm, nodes.Simple) and arm.words[:1] == [("exit",)]
