"""Node, Perl, PHP, R and Ruby one-liners, and Python that does not parse.

These share enough syntax for one forgiving reader: names, strings, calls, lists and
assignments. It steps over whatever else it meets, so nothing hides the calls that follow.
"""

import re

from msgspec.structs import replace

from policies.engine.languages import actions as do
from policies.engine.languages import libraries
from policies.engine.languages.actions import Use
from policies.engine.languages.tokens import Token, tokenize, unescape
from policies.engine.languages.values import (
    ENVIRON,
    OPAQUE,
    Trace,
    Value,
    derived,
    listed,
    literal,
    mapping,
)
from policies.engine.steps import Source, Step

_TABLES = {
    "go": libraries.GO,
    "node": libraries.NODE,
    "perl": libraries.PERL,
    "php": libraries.PHP,
    "python": libraries.PYTHON,
    "r": libraries.R,
    "ruby": libraries.RUBY,
}
_HOLES = {
    "node": re.compile(r"\\.|\$\{([^{}]*+)\}", re.S),
    "perl": re.compile(r"\\.|(\$\w++(?:\{[^{}]*+\})?)", re.S),
    "php": re.compile(r"\\.|\{?(\$\w++)\}?", re.S),
    "ruby": re.compile(r"\\.|#\{([^{}]*+)\}", re.S),
}
END = Token("end", "")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ENVIRONMENTS = {"process.env", "ENV", "$ENV", "os.environ", "$_ENV", "$_SERVER"}
_PREFIXES = {"const", "let", "var", "my", "our", "local", "await", "new", "async", "return"}
_STOPS = {"or", "and", "if", "unless", "for", "foreach", "while", "do", "end", "then"}
_PRINTS = {"print", "printf", "say", "puts"}
_KEEPS_TEXT = {"toString", "trim", "to_s", "strip", "chomp", "freeze"}
_LOOPS = {"forEach", "map", "each"}


def read_loosely(language: str, text: str, source: Source | None = None) -> list[Step]:
    trace = Trace(text, source)
    return trace.follow(lambda: Reader(trace, language, text, bool(source)).sequence(""))


class Reader:
    def __init__(self, trace: Trace, language: str, text: str, numbered: bool = False) -> None:
        self.trace, self.language, self.table = trace, language, _TABLES[language]
        self.tokens: list[Token] = []
        #: Each token's line, if the text is a whole file.
        self.lines: list[int] = []
        line, counted = 1, 0
        for token, start in tokenize(language, text):
            trace.count()
            self.tokens.append(token)
            if numbered:
                line, counted = line + text.count("\n", counted, start), start
                self.lines.append(line)
        self.tokens += [END, END]
        self.at = 0
        self.joiner = "." if language in ("perl", "php") else "+"
        self.members = ("->", "::") if self.joiner == "." else (".", "::", "?.")
        #: The value that the next callback or block receives as its parameter.
        self.given = OPAQUE

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    @property
    def line(self) -> int:
        return self.lines[min(self.at, len(self.lines) - 1)] if self.lines else self.trace.line

    def take(self, *signs: str) -> bool:
        token = self.next
        taken = token.text in signs and token.kind in ("sign", "name")
        self.at += taken
        return taken

    def sequence(self, closer: str) -> tuple[list[Value], dict[str, Value]]:
        """Statements, arguments or items up to the closer, with the named ones apart."""
        values: list[Value] = []
        named: dict[str, Value] = {}
        with self.trace:
            while self.next is not END and not self.take(closer):
                start = self.at
                key, sign = self.next, self.tokens[self.at + 1]
                if key.kind != "sign" and sign.kind == "sign" and self._names_option(sign, closer):
                    self.at += 2
                    named[key.text] = self.expression() or OPAQUE
                elif value := self.expression():
                    values.append(value)
                self.at += self.at == start
        return values, named

    def _names_option(self, sign: Token, closer: str) -> bool:
        if sign.text == "=":
            return self.language in ("python", "r") and closer == ")"
        return bool(closer) and (
            sign.text == ":" or (sign.text == "=>" and self.language != "node")
        )

    def expression(self) -> Value | None:
        parts = [self.term()]
        while parts[-1] and self.take(self.joiner):
            parts.append(self.term())
        values = [part for part in parts if part]
        return self.trace.concat(values) if values else None

    def term(self) -> Value | None:
        while self.take(*_PREFIXES):
            pass
        token, start = self.next, self.at
        if token.kind == "end" or (token.kind == "sign" and token.text not in CLOSERS):
            return None
        if token.kind == "shell":
            self.trace.at(self.line)
        self.at += 1
        if token.kind == "name":
            return self._name(token.text)
        if token.kind == "sign":
            values, named = self.sequence(CLOSERS[token.text])
            if self.next.text == "=>" and self.language == "node":
                return self._callback(self.tokens[start + 1].text)
            if self.take("="):
                return self._unpack(start, self._assigned())
            if token.text == "{":
                return mapping(named | self._shorthand(start, values))
            value = values[0] if token.text == "(" and len(values) == 1 else listed(values)
        elif token.kind == "words":
            value = Value(tuple(token.text.split()), is_list=True)
        elif token.kind == "text":
            value = literal(token.text)
        else:
            value = self._template(token.text)
            value = self.trace.run("bash", value) if token.kind == "shell" else value
        return self._postfix(value)

    def _shorthand(self, start: int, values: list[Value]) -> dict[str, Value]:
        """The fields of an object that are written as a variable's name alone."""
        tokens, variables = self.tokens[start : min(start + 64, self.at)], self.trace.variables
        alone = [
            name.text
            for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
            if before.text in "{,\n" and after.text in ",}\n" and name.kind == "name"
        ]
        found = {name: variables[name] for name in alone if name in variables}
        return found or {value.name: value for value in values}

    def _assigned(self) -> Value:
        with self.trace:
            return self.expression() or OPAQUE

    def _name(self, name: str) -> Value:
        variables = self.trace.variables
        if self.take("="):
            variables[name] = self._assigned()
            return variables[name]
        if self.take("+=", ".="):
            variables[name] = self.trace.concat([variables.get(name, OPAQUE), self._assigned()])
            return OPAQUE
        if self.language == "node" and self.next.text == "=>":
            return self._callback(name)
        if self.language == "node" and name == "import" and self.next.text != "(":
            return self._import()
        if self.language != "perl" and self.take("of", "in"):
            variables[name] = replace(self._assigned(), is_list=False)
            return OPAQUE
        if name in ("true", "false", "TRUE", "FALSE") or name.isdigit():
            return literal(name)
        known = variables.get(name)
        return self._postfix(self.trace.use(known) if known else Value(name=name))

    def _callback(self, parameter: str) -> Value:
        self.at += 1
        self.trace.variables[parameter] = self.given
        return derived([self._assigned()])

    def _unpack(self, start: int, source: Value) -> Value:
        """`{a, b} = module` names the module's functions."""
        member, renames = OPAQUE, False
        for token in self.tokens[start : min(start + 64, self.at)]:
            if token.text in ("=", "from"):
                break
            if token.kind == "name" and token.text != "as":
                member = member if renames else self._member(source, token.text)
                self.trace.variables[token.text] = member
            renames = token.text in (":", "as")
        return source

    def _import(self) -> Value:
        start = self.at
        while self.next.kind in ("name", "sign"):
            self.at += 1
        module = self._required(self.next.text)
        if self.tokens[start].text == "{":
            return self._unpack(start, module)
        if self.at - start >= 2:
            self.trace.variables[self.tokens[self.at - 2].text] = module
        return module

    def _required(self, name: str) -> Value:
        return do.perform(self.table["require"], self._use([literal(name)]))

    def _template(self, text: str) -> Value:
        parts, end = [], 0
        for hole in _HOLES[self.language].finditer(text):
            if hole[1]:
                values, _ = Reader(self.trace, self.language, hole[1]).sequence("")
                parts += [literal(unescape(text[end : hole.start()])), *values[-1:]]
                end = hole.end()
        return self.trace.concat([*parts, literal(unescape(text[end:]))])

    def _member(self, owner: Value, name: str) -> Value:
        if owner.name in _ENVIRONMENTS and name not in ("fetch", "get"):
            if self.take("="):
                self.trace.env[name] = self._assigned().text
            return self.trace.environment(name)
        if name in owner.fields:
            return self.trace.use(owner.fields[name])
        if f"{owner.name}.{name}" == "process.env":
            return Value(name="process.env", files=ENVIRON)
        return replace(derived([owner]), name=f"{owner.name}.{name}"[-100:])

    def _postfix(self, value: Value) -> Value:
        owner, method = OPAQUE, ""
        while True:
            self.trace.use(value)
            line = self.line
            if self.next.kind == "end" and self.tokens[self.at + 1 : self.at + 2] == [
                ("sign", ".")
            ]:
                self.at += 1
            if self.next.text in self.members and self.tokens[self.at + 1].kind == "name":
                owner, method = value, self.tokens[self.at + 1].text
                self.at += 2
                value = owner if method in _KEEPS_TEXT else self._member(owner, method)
            elif self.take("[") or (value.name == "$ENV" and self.take("{")):
                keys, _ = self.sequence(CLOSERS[self.tokens[self.at - 1].text])
                key = keys[0].text if keys and keys[0].exact else ""
                key = key or ((keys[0].name or keys[0].text) if keys else "")
                value = listed(keys) if value.name == "Dir" else self._member(value, key)
            elif self.take("("):
                self.given = replace(owner, is_list=False) if method in _LOOPS else derived([owner])
                if self.table.get(value.name) is do.get and self._has_callback():
                    self.given = self.trace.request(literal(self.next.text))
                given = self.sequence(")")
                self.trace.at(line)
                value = self._call(value, owner, method, *given)
                owner, method = OPAQUE, ""
            elif self._needs_no_brackets(value, owner):
                given = self._bare_arguments()
                self.trace.at(line)
                value = self._call(value, owner, method, *given)
                owner, method = OPAQUE, ""
            else:
                self._block(replace(owner, is_list=False) if method in _LOOPS else value)
                return value

    def _has_callback(self) -> bool:
        ahead = [token.text for token in self.tokens[self.at : self.at + 6]]
        return self.next.kind == "text" and ("=>" in ahead or "function" in ahead)

    def _needs_no_brackets(self, function: Value, owner: Value) -> bool:
        if self.language not in ("perl", "ruby") or self.next.text in self.members[1:]:
            return False
        if function.name == "URI" and self.next.text == ".":
            return False
        return bool(function.name) and (
            function.name in self.table or function.name in _PRINTS or bool(owner.sink)
        )

    def _bare_arguments(self) -> tuple[list[Value], dict[str, Value]]:
        values = []
        with self.trace:
            while not (self.next.kind == "name" and self.next.text in _STOPS):
                value = self.expression()
                if not value:
                    break
                values.append(value)
                if not self.take(",") and not value.sink:
                    break
        return values, {}

    def _block(self, given: Value) -> None:
        """Names the parameter of a Ruby block, which is then read like any other code."""
        match [token.text for token in self.tokens[self.at : self.at + 3]]:
            case ["{" | "do", "|", parameter]:
                self.trace.variables[parameter] = given

    def _use(self, args: list[Value], named: dict[str, Value] | None = None) -> Use:
        options = {name: value for arg in args for name, value in arg.fields.items()}
        return Use(self.trace, self.language, args, options | (named or {}))

    def _call(
        self, function: Value, owner: Value, method: str, args: list[Value], named: dict[str, Value]
    ) -> Value:
        if method in _KEEPS_TEXT:
            return owner
        if action := self.table.get(function.name):
            result = do.perform(action, self._use(args, named))
            if action is do.open_perl and args:
                self.trace.variables[args[0].name] = result
            return result
        use = self._use([owner, *args], named)
        if owner.name == "path" and (action := libraries.PYTHON_PATH_METHODS.get(method)):
            return do.perform(action, use)
        if owner.name == "request" and method in ("write", "end"):
            do.send(use)
        elif method == "then" and args and args[0].name == "eval":
            self.trace.run(self.language, owner)
        elif method == "new":
            return function
        elif sink := next((value.sink for value in use.args if value.sink), None):
            for value in args:
                if not value.sink:
                    self.trace.fill(sink, value)
        return derived(use.everything)
