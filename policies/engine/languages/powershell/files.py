"""PowerShell in a file: its parameters, the functions that it calls, the branches it may take."""

import re
from collections.abc import Sequence

from msgspec.structs import replace
from tree_sitter import Node

from policies.engine.effects import Trouble
from policies.engine.languages import conditions as known
from policies.engine.languages.powershell.binding import Argument, full_name, slashed
from policies.engine.languages.powershell.interpreter import Interpreter, inner, text_of
from policies.engine.languages.powershell.scanner import CASES, LEAVE, Function, Invocation
from policies.engine.languages.values import OPAQUE, Trace, Value, derived, literal
from policies.engine.steps import Source

_ATTRIBUTE = re.compile(r"\[[\w.]++\((?>[^()]|\([^()]*+\))*+\)\]|#[^\n]*+")
_PARAMETER = re.compile(
    r"""(?i)(\[switch\]\s*+)?\$(\w++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\([^\n]*\)|[^,\n)]++))?"""
)
_SURE_DEFAULT = re.compile(r"""(?i)'[^']*'|"[^"$]*"|\$true|\$false""")


class FileInterpreter(Interpreter):
    def __init__(self, trace: Trace, source: Source) -> None:
        super().__init__(trace)
        self.source = source
        self.calls: dict[Function, int] = {}
        self.sourced: set[str] = set()
        self.running: set[Function] = set()

    def run(self) -> None:
        trace, source, scanner = self.trace, self.source, self.scanner
        outline = scanner.outline(trace.source)
        scanner.numbered = False
        if not (scanner.broken and source.partial):
            trace.variables["psscriptroot"] = literal(source.path.rpartition("/")[0] or source.path)
            trace.variables["pscommandpath"] = literal(source.path)
            given = [
                Argument("parameter" if word[:1] == "-" else "value", known.text(word))
                for word in source.args or ()
            ]
            self._bind(scanner.script, given, sure=source.args is not None)
            self._body(outline)
        if scanner.broken:
            trace.unreadable(Trouble.UNPARSABLE)

    def _source(self, path: str) -> bool:
        """Reads a dot-sourced file here, so that its functions can be called."""
        trace, scanner = self.trace, self.scanner
        if len(self.sourced) >= known.MOST_MODULES or not (found := trace.find([path])):
            return False
        if found[0] not in self.sourced:
            self.sourced.add(found[0])
            trace.module, scanner.numbered, scanner.line, scanner.counted = found[0], True, 1, 0
            outline = scanner.outline(found[1])
            scanner.numbered = False
            self._body(outline)
        return True

    def _bind(self, function: Function, given: Sequence[Argument], sure: bool) -> None:
        declared = _PARAMETER.findall(_ATTRIBUTE.sub("", function.parameters[:4000]))
        switches = {name.lower(): bool(switch) for switch, name, _ in declared}
        values: dict[str, Value] = {}
        operands, waiting = [], ""
        for kind, value in given:
            written, colon, attached = value.text[1:].lower().partition(":")
            if kind == "parameter":
                fits = [name for name in switches if name.startswith(written)]
                name = written if written in switches or not fits else fits[0]
                values[name] = known.flag("false" not in attached)
                waiting = "" if attached or (switches.get(name) and not colon) else name
            elif waiting:
                values[waiting], waiting = value, ""
            else:
                operands.append(value)
                sure &= kind != "splat"
        for switch, written, default in declared:
            name = written.lower()
            if name not in values and operands and not switch:
                values[name] = operands.pop(0)
            elif name not in values and default:
                value = self._outline(self.scanner.outline(default))
                values[name] = replace(value, exact=sure and bool(_SURE_DEFAULT.fullmatch(default)))
            elif name not in values:
                values[name] = known.FALSE if switch and sure else OPAQUE
        self.trace.variables |= values

    def _body(self, outline: str) -> None:
        if outline.strip():
            self._statements(self._parse(outline))

    def _statements(self, node: Node) -> bool:
        """Reads a block that surely runs. True if it surely ends in `exit`, `return` or `throw`."""
        for statement in _statements_of(node):
            if text_of(statement) == LEAVE:
                return True
            if inner(statement).type != "if_statement":
                self._value(statement)
            elif self._choose(inner(statement).named_children):
                return True
        return False

    def _branch(self, test: Node, body: Node, others: list[Node]) -> Value:
        if self._truth(text_of(test).split()) is None and not _is_switch(body):
            return super()._branch(test, body, others)
        self._choose([test, body, *others])
        return OPAQUE

    def _choose(self, parts: list[Node]) -> bool:
        if len(parts) < 2:
            return False
        test, body, *others = parts
        if _is_switch(body):
            self._switch(self._value(test), _statements_of(body)[1:])
            return False
        holds = self._truth(text_of(test).split())
        if holds is None:
            super()._branch(test, body, others)
            return False
        if holds:
            return self._statements(body)
        if others and others[0].type == "elseif_clauses":
            others = [*others[0].named_children, *others[1:]]
        if others and others[0].type == "elseif_clause":
            with self.trace:
                return self._choose([*others[0].named_children, *others[1:]])
        return bool(others) and self._statements(others[0].named_children[-1])

    def _switch(self, subject: Value, statements: list[Node]) -> None:
        found, taken = False, True
        for statement in statements:
            text = text_of(statement)
            if text[:1] == "'":
                label = self._value(statement).text
                taken = not subject.exact or label.lower() == subject.text.lower()
                found |= taken
                continue
            if text[:1] == "c" and text[1:].isdecimal() and subject.exact:
                label = self.scanner.invocations[int(text[1:])].text.split()[0].lower()
                taken = label == subject.text.lower() or (label == "default" and not found)
                found |= taken
            if taken:
                self._value(statement)
            taken = True

    def _truth(self, words: list[str]) -> bool | None:
        if "(" in words or len(words) > 20:
            return None
        for joint, settles in (("-or", True), ("-and", False)):
            if joint in words:
                at = words.index(joint)
                sides = self._truth(words[:at]), self._truth(words[at + 1 :])
                return settles if settles in sides else None if None in sides else not settles
        match words:
            case ["-not" | "!", word]:
                return known.truth(known.negated(self._sure(word)))
            case [left, "-eq" | "-ne" as sign, right]:
                first, second = self._sure(left), self._sure(right)
                same = first.text.lower() == second.text.lower()
                comparable = first.exact and second.exact and first.name == second.name
                return same == (sign == "-eq") if comparable else None
            case [word]:
                return known.truth(self._sure(word))
        return None

    def _sure(self, word: str) -> Value:
        word = word.removesuffix(".IsPresent")
        is_plain = word[:1] in "$'" and word[1:].rstrip("'").isalnum()
        return self._outline(word) if is_plain else OPAQUE

    def _variable(self, text: str) -> Value:
        if text.lower() in ("$true", "$false"):
            return known.flag(text.lower() == "$true")
        return super()._variable(text)

    def _assign(self, target: Node, sign: str, value: Value) -> None:
        # A variable that is set more than once may be set in a branch or a loop.
        name = text_of(target).lower().rpartition("$")[2]
        first = name not in self.trace.variables and sign == "="
        self.trace.spend(len(self.trace.source) // 16)
        once = len(re.findall(rf"(?i)[$:]{re.escape(name)}\s*[-+]?[=+]", self.trace.source)) == 1
        super()._assign(target, sign, replace(value, exact=value.exact and first and once))

    def _literal(self, text: str) -> Value:
        return known.text(text)

    def _call(
        self, invocation: Invocation, arguments: list[Argument], piped: Value | None
    ) -> Value:
        trace = self.trace
        trace.module = invocation.module
        trace.at(invocation.line or trace.line)
        if invocation.text.startswith(". ") and self._source(slashed(arguments[0].value).text):
            return OPAQUE
        if full_name(arguments) and known.truth(trace.variables.get("whatif", OPAQUE)):
            return OPAQUE  # A script's own `-WhatIf` reaches the cmdlets in it.
        function = self.scanner.functions.get(arguments[0].value.text.lower())
        if not function:
            return super()._call(invocation, arguments, piped)
        self.calls[function] = self.calls.get(function, 0) + 1
        most = known.most_calls([each.value for each in arguments[1:]])
        if function not in self.running and self.calls[function] <= most:
            outer = dict(self.trace.variables)
            self.trace.spend(len(outer))
            self.running.add(function)
            self._bind(function, arguments[1:], sure=piped is None)
            with self.trace:
                self._body(function.body.removeprefix("{").removesuffix("}"))
            self.running.remove(function)
            self.trace.variables |= outer
        return derived([argument.value for argument in arguments])


def _statements_of(node: Node) -> list[Node]:
    while node.type != "statement_list":
        if len(node.named_children) != 1:
            return [part for part in node.named_children if part.type != "empty_statement"]
        node = node.named_children[0]
    return [part for part in node.named_children if part.type != "empty_statement"]


def _is_switch(body: Node) -> bool:
    return text_of(body).startswith(f"{{ {CASES}")
