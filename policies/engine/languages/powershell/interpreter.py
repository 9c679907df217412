"""Follows PowerShell's values through statements, expressions and pipelines.

Every branch and block is read once, whether or not it would run.
"""

import re
import threading

import tree_sitter_powershell
from msgspec.structs import replace
from tree_sitter import Language, Node, Parser

from policies.engine.effects import UNKNOWN, Access, How, Trouble
from policies.engine.languages import actions as do
from policies.engine.languages.libraries import DOTNET
from policies.engine.languages.powershell.binding import Argument, bind, full_name, slashed
from policies.engine.languages.powershell.cmdlets import READ_ONLY, invoke, some_of
from policies.engine.languages.powershell.scanner import Code, Invocation, Scanner, Word
from policies.engine.languages.values import (
    NOTHING,
    OPAQUE,
    Trace,
    Value,
    derived,
    listed,
    literal,
    mapping,
)

_GRAMMAR = Language(tree_sitter_powershell.language())
_THREAD = threading.local()
_PLACEHOLDER = re.compile(r"c\d+")
_LONE_VARIABLE = re.compile(r"\$[\w:]+")
_TESTED = re.compile(r"\$(\w+)\.")
_HOLE = re.compile(r"\{(\d{1,3})\}")
_PRESET = {
    "home": literal("~"),
    "pwd": literal("."),
    "profile": literal("~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"),
    "true": literal("true"),
    "false": literal("false"),
    "null": NOTHING,
}
_SAME_TEXT = {"fullname", "path", "pspath", "providerpath", "tostring", "trim", "trimend", "source"}
_SAME_TEXT |= {"currentuserallhosts", "currentusercurrenthost", "allusersallhosts"}
_LISTS = {"array_literal_expression", "array_expression"}
_PUNCTUATION = {"empty_statement", "command_argument_sep"}


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace").strip()


def inner(node: Node) -> Node:
    """Unwrap a value. The grammar wraps each in a node for every level of precedence."""
    while node.child_count == 1 and node.type not in ("command", "variable"):
        node = node.children[0]
    return node


class Interpreter:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.scanner = Scanner(trace)
        self.piped: Value | None = None

    def run(self) -> None:
        self._script(self.trace.source)
        if self.scanner.broken:
            self.trace.unreadable(Trouble.UNPARSABLE)

    def _script(self, text: str) -> None:
        invocations = self.scanner.invocations
        self._outline(self.scanner.outline(text))
        for invocation in invocations:
            if not invocation.seen:
                self._invoke(invocation)

    def _outline(self, outline: str) -> Value:
        if not outline.strip():
            return NOTHING
        if _PLACEHOLDER.fullmatch(outline):
            return self._command(outline)
        if _LONE_VARIABLE.fullmatch(outline):
            return self._variable(outline)
        return self._value(self._parse(outline))

    def _parse(self, outline: str) -> Node:
        if not hasattr(_THREAD, "parser"):
            _THREAD.parser = Parser(_GRAMMAR)
        root: Node = _THREAD.parser.parse(outline.encode(errors="replace") + b"\n").root_node
        self.scanner.broken |= root.has_error
        return root

    def _value(self, node: Node) -> Value:
        node = inner(node)
        kind = node.type
        if kind in ("command", "command_name"):
            return self._command(text_of(node))
        if kind in ("variable", "braced_variable"):
            return self._variable(text_of(node))
        if kind == "verbatim_string_characters":
            number, strings = text_of(node).strip("'"), self.scanner.strings
            known = number.isdecimal() and int(number) < len(strings)
            return self._word(strings[int(number)]) if known else OPAQUE
        if kind == "decimal_integer_literal":
            return literal(text_of(node))
        if kind == "type_literal":
            return Value(name=text_of(node)[1:-1].lower().removeprefix("system."))
        parts = [part for part in node.named_children if part.type not in _PUNCTUATION]
        match kind, parts:
            case "pipeline_chain", _:
                return self._pipeline(parts)
            case "assignment_expression", [target, sign, source]:
                self._assign(target, text_of(sign), self._value(source))
                return NOTHING
            case "foreach_statement", [target, source, body]:
                self._assign(target, "=", replace(self._value(source), is_list=False))
                return self._value(body)
            case "hash_literal_expression", _:
                entries = [entry.named_children for body in parts for entry in body.named_children]
                pairs = [entry for entry in entries if len(entry) > 1]
                return mapping({self._value(k).text.lower(): self._value(v) for k, v, *_ in pairs})
            case "member_access", [owner, name]:
                return self._member(self._value(owner), text_of(name).lower())
            case "invokation_expression", [owner, name, arguments]:
                return self._method(self._value(owner), text_of(name).lower(), arguments)
            case "if_statement", [test, body, *others]:
                return self._branch(test, body, others)
            case "cast_expression", [_, source]:
                return self._value(source)
            case "array_expression", [lines] if lines.type == "statement_list":
                parts = [part for part in lines.named_children if part.type not in _PUNCTUATION]
        values = [self._value(part) for part in parts]
        if kind.startswith("additive") and values and node.children[1].type == "+":
            return self._add(values)
        if kind.startswith("format") and values:
            return self._format(values[0], values[-1])
        if kind in _LISTS:
            return listed(values)
        if kind.endswith(
            ("_block", "block_expression", "sub_expression", "parenthesized_expression")
        ):
            return values[0] if len(values) == 1 else derived(values)
        return derived(values)

    def _branch(self, test: Node, body: Node, others: list[Node]) -> Value:
        """Read an `if`. A test of an entry's property filters a listing, as `Where-Object` does."""
        variables, condition = self.trace.variables, text_of(test).lower()
        self.trace.spend(len(condition))
        tested = {name: variables[name] for name in _TESTED.findall(condition) if name in variables}
        self._value(test)
        variables.update({name: some_of(self.trace.use(value)) for name, value in tested.items()})
        result = self._value(body)
        variables.update(tested)
        return derived([result, *map(self._value, others)])

    def _add(self, values: list[Value]) -> Value:
        return self.trace.use(listed(values)) if values[0].is_list else self.trace.concat(values)

    def _format(self, template: Value, fillings: Value) -> Value:
        parts = _HOLE.split(template.text)
        for at in range(1, len(parts), 2):
            parts[at] = "".join(fillings.texts[int(parts[at]) :][:1]) or UNKNOWN
            self.trace.spend(len(parts[at]) + len(fillings.texts))
        return derived([template, fillings], ("".join(parts),))

    def _pipeline(self, stages: list[Node]) -> Value:
        output = None
        for stage in stages:
            self.piped = output
            output = self.trace.use(self._value(stage))
        self.piped = None
        return output or NOTHING

    def _variable(self, text: str) -> Value:
        scope, _, name = text.strip("${}").rpartition(":")
        if scope.lower() == "env":
            return self.trace.environment(name.upper())
        name = "_" if name.lower() == "psitem" else name.lower()
        return self.trace.use(self.trace.variables.get(name) or _PRESET.get(name, OPAQUE))

    def _assign(self, target: Node, sign: str, value: Value) -> None:
        target = inner(target)
        if target.type == "cast_expression":
            target = inner(target.children[-1])
        if target.type not in ("variable", "braced_variable"):
            return
        if sign == "+=":
            value = self._add([self._variable(text_of(target)), value])
        scope, _, name = text_of(target).strip("${}").rpartition(":")
        if scope.lower() == "env":
            self.trace.env[name.upper()] = value.text
        elif name.lower() not in READ_ONLY:
            self.trace.variables[name.lower()] = value

    def _member(self, owner: Value, name: str) -> Value:
        if name in _SAME_TEXT:
            return owner
        if name in ("parent", "directory", "directoryname"):
            return do.parent(do.Use(self.trace, "powershell", [owner]))
        return self.trace.use(owner.fields.get(name) or derived([owner]))

    def _method(self, owner: Value, name: str, arguments: Node) -> Value:
        if name in ("foreach", "where"):
            self.trace.variables["_"] = owner
        nodes = [node for group in arguments.named_children for node in group.named_children]
        args = [self._value(node) for node in nodes]
        if action := DOTNET.get(f"{owner.name}.{name}"):
            paths = [slashed(arg) for arg in args[:1]] if owner.name.startswith("io.") else args[:1]
            return do.perform(action, do.Use(self.trace, "powershell", paths + args[1:]))
        if name == "new":
            return owner
        if name == "delete" and owner.name in ("", "item", "tree"):
            recursive = bool(args) and args[0].true
            self.trace.touch(Access.DELETE, slashed(owner), recursive=recursive)
        return owner if name in _SAME_TEXT else derived([owner, *args])

    def _word(self, word: Word) -> Value:
        values = [
            self._outline(piece.outline) if isinstance(piece, Code) else self._literal(piece)
            for piece in word.pieces
        ]
        return self.trace.concat(values[1:] if len(values) == 2 and _is_quoted(word) else values)

    def _literal(self, text: str) -> Value:
        return literal(text)

    def _command(self, placeholder: str) -> Value:
        invocations = self.scanner.invocations
        if _PLACEHOLDER.fullmatch(placeholder) and int(placeholder[1:]) < len(invocations):
            return self._invoke(invocations[int(placeholder[1:])])
        return OPAQUE

    def _invoke(self, invocation: Invocation) -> Value:
        trace, piped = self.trace, self.piped
        invocation.seen, self.piped = True, None
        if piped:
            trace.variables["_"] = replace(piped, is_list=False)
        arguments: list[Argument] = []
        redirections: list[tuple[str, Value]] = []
        words = iter(invocation.words)
        for word in words:
            if word.kind != "redirection":
                arguments.append(self._argument(word))
            elif "&" not in (sign := str(word.pieces[0])):
                redirections.append((sign, slashed(self._word(next(words, Word())))))
        for sign, target in redirections:
            if sign == "<":
                piped = trace.read(target)
        output = NOTHING
        if arguments and invocation.words[0].pieces[:1] and _is_block(invocation.words[0]):
            output = arguments[0].value
        elif arguments:
            output = self._call(invocation, arguments, piped)
        for sign, target in redirections:
            if sign != "<" and target.text.lower() != "nul":
                trace.write(target, output, How.APPEND if sign.endswith(">>") else How.PLAIN)
        trace.command = None
        return output

    def _call(
        self, invocation: Invocation, arguments: list[Argument], piped: Value | None
    ) -> Value:
        return invoke(self.trace, bind(full_name(arguments), arguments, piped, invocation.text))

    def _argument(self, word: Word) -> Argument:
        if word.kind == "splat":
            name = str(word.pieces[0])
            known = self.trace.variables.get(name.lower())
            return (
                Argument("splat", self.trace.use(known))
                if known
                else Argument("value", literal(f"@{name}"))
            )
        return Argument("block" if _is_block(word) else word.kind, self._word(word))


def _is_block(word: Word) -> bool:
    first = word.pieces[0] if word.pieces else ""
    return isinstance(first, Code) and first.outline.startswith("{")


def _is_quoted(word: Word) -> bool:
    """Whether it is one string with nothing to expand."""
    return word.pieces[0] == "" and isinstance(word.pieces[1], str)
