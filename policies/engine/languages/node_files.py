"""JavaScript and TypeScript in a file.

It adds functions, `if`, `switch` and operators to the reader of one-liners, so that only what may
run is read.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from policies.engine.effects import How, Trouble
from policies.engine.languages import conditions as known
from policies.engine.languages import sdks
from policies.engine.languages.one_liners import CLOSERS, END, Reader
from policies.engine.languages.tokens import Token
from policies.engine.languages.values import OPAQUE, Trace, Value, derived, listed, names_in
from policies.engine.steps import Source, Step

_MOST_NESTED = 6
_ENDINGS = ("", ".js", ".ts", ".mjs", ".cjs", "/index.js", "/index.ts")
_LONGEST_TYPE = 40
_SIGNS = {"===": "==", "==": "==", "!==": "!=", "!=": "!=", "<": "<", ">": ">", "<=": "<="}
_SIGNS |= {">=": ">="}
_CONSTANTS = {"true": known.TRUE, **dict.fromkeys(("false", "null", "undefined"), known.FALSE)}
_LEAVES = ("return", "throw", "break", "continue")
_ARGV = {"process.argv": 0, "Bun.argv": 0, "Deno.args": 2}
#: Their callbacks wait for a request, which running the file does not make.
_ROUTES = ("get", "post", "put", "patch", "delete", "all", "use")
_LOOPS = ("forEach", "map")


@dataclass(slots=True, eq=False)
class _Function:
    reader: "_FileReader"
    parameters: list[str]
    #: Where its body starts and ends among the tokens.
    start: int
    end: int
    calls: int = 0


def read_node_file(text: str, source: Source) -> list[Step]:
    trace = Trace(text, source)
    trace.reads = How.LOAD
    return trace.follow(lambda: _FileReader(trace, text, source).module())


class _FileReader(Reader):
    def __init__(
        self, trace: Trace, text: str, source: Source, by: "_FileReader | None" = None
    ) -> None:
        """`by` is the file that imports this one."""
        super().__init__(trace, "node", text, numbered=True)
        self.source = source
        self.home = trace.module, trace.variables
        self.modules: dict[str, Value] = by.modules if by else {}
        #: Where each bracket is closed.
        self.closed: dict[int, int] = {}
        self.functions: dict[str, _Function] = by.functions if by else {}
        #: The functions being run, each with what it may return.
        self.running: dict[_Function, list[Value]] = by.running if by else {}
        self.arms = 0
        self.leaving = ""

    def module(self) -> None:
        if not self._pair_brackets() and self.source.partial:
            self.trace.unreadable(Trouble.UNPARSABLE)
            return
        path = known.text(self.source.path)
        self.trace.variables |= {"__filename": path, "__dirname": known.text(f"{path.text}/..")}
        for at, token in enumerate(self.tokens[:-2]):
            if token == ("name", "function") and self.tokens[at + 1].kind == "name":
                self.at = at + 2
                self.trace.variables[self.tokens[at + 1].text] = self._function() or OPAQUE
        self.at = 0
        self._statements(len(self.tokens) - 2)

    def _pair_brackets(self) -> bool:
        opened: list[int] = []
        paired = True
        for at, (kind, text) in enumerate(self.tokens):
            if kind == "sign" and text in CLOSERS:
                opened.append(at)
            elif kind == "sign" and text in ")]}":
                if opened and CLOSERS[self.tokens[opened[-1]].text] == text:
                    self.closed[opened.pop()] = at
                else:
                    paired = False
        return paired and not opened

    def _is(self, *texts: str) -> bool:
        return self.next.text in texts and self.next.kind in ("sign", "name")

    def _skip_lines(self) -> None:
        while self.next == ("end", "\n"):
            self.at += 1

    def _end_of(self, at: int, stops: str = "") -> int:
        """Where the block, statement or expression that starts here ends."""
        if self.tokens[at] == ("sign", "{") and at in self.closed:
            return self.closed[at] + 1
        while (token := self.tokens[at]) is not END:
            self.trace.spend(1)
            goes_on = token.text == "\n" and self.tokens[at + 1] == ("sign", ".")
            if (token.kind == "end" and not goes_on) or (
                token.kind == "sign" and token.text in ")]}" + stops
            ):
                break
            at = self.closed.get(at, at) + 1
        return at

    def _statements(self, end: int) -> None:
        while self.at < end and not self.leaving:
            start = self.at
            self._statement()
            self.at += self.at == start
        self.at = end

    def _body(self, holds: bool | None) -> None:
        self._skip_lines()
        end = self._end_of(self.at)
        if holds is not False:
            self.at += self._is("{")
            self.arms += holds is None
            self._statements(end)
            self.arms -= holds is None
            self.leaving = self.leaving if holds else ""
        self.at = end

    def _test(self) -> Value:
        end = self.closed.get(self.at)
        if end is None:
            return OPAQUE
        self.at += 1
        self._skip_lines()
        value = self.expression() or OPAQUE
        self._skip_lines()
        whole = self.at == end
        self._statements(end)
        self.at = end + 1
        return value if whole else OPAQUE

    def _statement(self) -> None:
        self.trace.count()
        if self.take("if"):
            self._if()
        elif self.take("switch"):
            self._switch()
        elif self.take("for", "while", "catch"):
            self.take("await")
            self._loop()
        elif self.take("try", "finally", "do"):
            self._body(True)
            self.leaving = ""
        elif self._is(*_LEAVES):
            word = self.next.text
            self.at += 1
            result = self.expression() or OPAQUE
            if word == "return" and self.running:
                next(reversed(self.running.values())).append(result)
            self.leaving = self.leaving or word
        else:
            self.expression()

    def _if(self) -> None:
        reached: bool | None = True
        holds: bool | None
        while True:
            if reached is False:
                self.at, holds = self.closed.get(self.at, self.at - 1) + 1, False
            else:
                holds = known.truth(self._test())
            self._body(False if holds is False else holds and reached)
            reached = False if holds or reached is False else None if holds is None else reached
            after = self.at
            while self.next.kind == "end" and self.next is not END:
                self.at += 1
            if not self.take("else"):
                self.at = after
                return
            if not self.take("if"):
                self._body(reached)
                return

    def _switch(self) -> None:
        subject = self._test()
        self._skip_lines()
        if (end := self.closed.get(self.at)) is None:
            return
        labels, at = [], self.at + 1
        while at < end:
            labels += [at] if self.tokens[at] in (("name", "case"), ("name", "default")) else []
            at = self.closed.get(at, at) + 1
        falls = found = False
        for start, stop in zip(labels, [*labels[1:], end], strict=False):
            self.at = start + 1
            label = None if self._is(":") else self.term() or OPAQUE
            holds = known.truth(known.compared(subject, "==", label)) if label else not found
            found |= bool(holds and label)
            if falls or holds is not False:
                self.take(":")
                self._skip_lines()
                self.take("{")
                self.arms += 1
                self._statements(stop)
                self.arms -= 1
                falls, self.leaving = not self.leaving, ""
        self.at = end + 1

    def _loop(self) -> None:
        head = self.closed.get(self.at, self.at - 1) + 1
        variables = self.trace.variables
        for at in range(self.at, self._end_of(head)):
            self.trace.spend(1)
            name = self.tokens[at].text
            if name in variables and self.tokens[at + 1].text in ("=", "+=", "+", "-"):
                variables[name] = replace(variables[name], exact=False)
        self.arms += 1
        self._test()
        self.arms -= 1
        self._body(None)

    def sequence(self, closer: str) -> tuple[list[Value], dict[str, Value]]:
        found = super().sequence(closer)
        self.leaving = ""
        return found

    def expression(self) -> Value | None:
        value = self._either()
        if value is None or not self._continues("?"):
            return value
        holds = known.truth(value)
        arms = [self._operand(holds is not False, ":")]
        if self._continues(":"):
            arms.insert(0, self._operand(holds is not True, ","))
        return known.one_of([arm for arm in arms if arm] or [OPAQUE])

    def _operand(self, runs: bool, stops: str) -> Value | None:
        if not runs:
            self.at = self._end_of(self.at, stops)
            return None
        with self.trace:
            value = self.expression()
        self.leaving = ""
        return value

    def _continues(self, *signs: str) -> bool:
        """Takes an operator, which may stand at either side of a line break."""
        start = self.at
        self._skip_lines()
        if not self.take(*signs):
            self.at = start
            return False
        self._skip_lines()
        return True

    def _either(self, either: bool = True) -> Value | None:
        value = self._either(False) if either else self._comparison()
        while value and self._continues(*(("||", "??") if either else ("&&",))):
            steps, settled = len(self.trace.steps), known.truth(value) is either
            right = (self._either(False) if either else self._comparison()) or OPAQUE
            self.leaving = ""
            if settled:
                self.trace.forget(steps)
            elif either and value.name == "variable" and known.truth(right):
                value = replace(right, names=names_in([value]))
            else:
                value = known.joined(value, either, right)
        return value

    def _comparison(self) -> Value | None:
        left = self._sum()
        if left and self._is(*_SIGNS):
            sign = _SIGNS[self.next.text]
            self.at += 1
            right = self._sum() or OPAQUE
            if {left.name, right.name} == {"require.main", "module"}:
                return known.flag((sign == "==") != bool(self.trace.module))
            return known.compared(left, sign, right)
        return left

    def _sum(self) -> Value | None:
        parts = [self.term()]
        while parts[-1] and self._continues("+"):
            parts.append(self.term())
        if parts[0] and self._is("-", "*", "/", "%"):
            parts.append(OPAQUE)
        values = [part for part in parts if part]
        return self.trace.concat(values) if values else None

    def term(self) -> Value | None:
        if self.take("!"):
            with self.trace:
                return known.negated(self.term() or OPAQUE)
        while self.take("export", "default", "async", "await", "void", "new"):
            pass
        if self.take("const", "let", "var") and self.next.kind == "name":
            return self._declare()
        if self.take("function"):
            self.at += self.next.kind == "name"
            return self._function()
        if self.take("class"):
            return self._class()
        if self._is("if", "for", "while", "switch", "try"):
            with self.trace:
                self._statement()
            return OPAQUE
        if self._is("(") and (function := self._function(arrow=True)):
            return function
        token = self.next
        if token.kind == "text" or (token.kind == "name" and token.text in _CONSTANTS):
            self.at += 1
            constant = known.text(token.text) if token.kind == "text" else _CONSTANTS[token.text]
            return self._postfix(constant)
        if token.kind == "name" and token.text.isdecimal() and len(token.text) < 10:
            self.at += 1
            return known.number(int(token.text))
        return super().term()

    def _class(self) -> Value:
        """All of a file's classes and their objects share one set of members."""
        variables = self.trace.variables
        variables[self.next.text] = Value(name="this")
        end = self._end_of(self.at)
        self.at = next((at for at in range(self.at, end) if self.tokens[at] == ("sign", "{")), end)
        end = self.closed.get(self.at, end)
        while self.at < end:
            name = self.next
            self.at += 1
            if name.kind == "name" and self.take("="):
                variables[f"this.{name.text}"] = replace(self._assigned(), exact=False)
            elif name.kind == "name" and self._is("(") and (method := self._function()):
                variables[f"this.{name.text}"] = method
        return OPAQUE

    def _declare(self) -> Value | None:
        name = self.next.text
        self.trace.variables.pop(name, None)
        if self.tokens[self.at + 1] == ("sign", ":"):
            ahead = self.tokens[self.at : self._end_of(self.at)][:_LONGEST_TYPE]
            if ("sign", "=") in ahead:
                self.at += ahead.index(Token("sign", "="))
                return self._name(name)
        return super().term()

    def _assigned(self) -> Value:
        self._skip_lines()
        return super()._assigned()

    def _name(self, name: str) -> Value:
        variables = self.trace.variables
        if self._is("=>"):
            self.at += 1
            return self._define([name])
        if name == "import" and self._is("."):
            return self._postfix(Value(name="import"))
        changes, before = self._is("=", "of", "in"), variables.get(name)
        loops = self._is("of", "in")
        value = super()._name(name)
        if loops:
            variables[name] = replace(variables[name], exact=False)
        elif changes and before and self.arms:
            variables[name] = known.one_of([before, value])
        return value

    def _import(self) -> Value:
        # A list of names may run over several lines.
        self.take("type")
        start = self.at
        clause = self.tokens[start : self._end_of(start - 1)]
        quoted = next((at for at, token in enumerate(clause) if token.kind == "text"), None)
        if quoted is None:
            return OPAQUE
        self.at = start + quoted + 1
        module = self._required(clause[quoted].text)
        brace = next((at for at, token in enumerate(clause) if token.text == "{"), quoted)
        for token in clause[:brace]:
            if token.kind == "name" and token.text not in ("as", "from"):
                self.trace.variables[token.text] = module.fields.get(token.text, module)
        return self._unpack(start + brace, module) if brace < quoted else module

    def _own(self, name: str) -> Value | None:
        """A known file, with all of its variables taken to be exported."""
        trace, stem = self.trace, f"{self.source.path}/../{name.removesuffix('.js')}"
        if len(self.modules) >= known.MOST_MODULES:
            return None
        if not (found := trace.find(stem + ending for ending in _ENDINGS)):
            return None
        path, text = found
        if path not in self.modules:
            trace.module, trace.variables = path, {}
            self.modules[path] = Value(name="module", fields=trace.variables, library=name)
            _FileReader(trace, text, replace(self.source, path=path), self).module()
            trace.module, trace.variables = self.home
        return self.modules[path]

    def _required(self, name: str) -> Value:
        if name.startswith(".") and (own := self._own(name)):
            return own
        module = super()._required(name)
        return replace(module, library=sdks.imported(module.name))

    def _unpack(self, start: int, source: Value) -> Value:
        if self.tokens[start].text != "[":
            return super()._unpack(start, source)
        at = 0
        for token in self.tokens[start : min(self.closed.get(start, start), start + 64)]:
            at += token.text == ","
            if token.kind == "name":
                found = known.item(source, known.number(at))
                missing = found is None or found is known.FALSE
                self.trace.variables[token.text] = derived([source]) if missing else found or OPAQUE
        return source

    def _function(self, arrow: bool = False) -> Value | None:
        """Takes a function from its list of parameters on, if one starts here."""
        start, close = self.at, self.closed.get(self.at)
        if close is None:
            return None
        after = [token.text for token in self.tokens[close + 1 : close + 1 + _LONGEST_TYPE]]
        sign = "=>" if arrow else "{"
        if sign not in after or (after[0] != sign and after[0] != ":"):
            return None
        if {"\n", ";", ")", "("} & set(after[: after.index(sign)]):
            return None
        parameters, at = [], start + 1
        while at < close:
            while self.tokens[at].kind == "end":
                at += 1
            parameters.append(self.tokens[at].text)
            while at < close and self.tokens[at] != ("sign", ","):
                at = self.closed.get(at, at) + 1
            at += 1
        self.at = close + 1 + after.index(sign) + arrow
        return self._define(parameters)

    def _define(self, parameters: list[str]) -> Value:
        self._skip_lines()
        name = f"function {len(self.functions)}"
        self.functions[name] = _Function(self, parameters, self.at, self._end_of(self.at, ","))
        self.at = self.functions[name].end
        return Value(name=name)

    def _run(self, value: Value, args: list[Value]) -> Value:
        function = self.functions[value.name]
        function.calls += 1
        most = known.most_calls(args)
        too_many = function.calls > most or len(self.running) > _MOST_NESTED
        if function in self.running or too_many:
            return derived(args)
        self.trace.module, self.trace.variables = function.reader.home
        result = function.reader.enter(function, args)
        self.trace.module, self.trace.variables = self.home
        return result

    def enter(self, function: _Function, args: list[Value]) -> Value:
        variables, at = self.trace.variables, self.at
        hidden = {name: variables[name] for name in function.parameters if name in variables}
        variables |= dict.fromkeys(function.parameters, OPAQUE)
        variables |= zip(function.parameters, args, strict=False)
        self.running[function] = returned = []
        self.at = function.start
        if self.take("{"):
            self._statements(function.end)
            returned += [] if self.leaving == "return" else [OPAQUE]
        else:
            returned.append(self.expression() or OPAQUE)
        del self.running[function]
        variables |= hidden
        self.at = at
        self.leaving = "exit" if self.leaving == "exit" and len(returned) == 1 else ""
        return known.one_of(returned)

    def _template(self, text: str) -> Value:
        value = super()._template(text)
        return replace(value, exact="${" not in text)

    def _member(self, owner: Value, name: str) -> Value:
        path, args = f"{owner.name}.{name}", self.source.args
        if path in _ARGV:
            given = None if args is None else ("node", self.source.path, *args)[_ARGV[path] :]
            return known.arguments(given)
        if owner.name == "import.meta" and name in ("url", "filename", "dirname", "dir"):
            return Value((self.source.path + "/.." * name.startswith("dir"),))
        if owner.is_list and name == "length" and owner.exact:
            return known.number(len(owner.texts))
        if name.isdecimal() and (found := known.item(owner, known.text(name))):
            return found
        if self._is("=") and owner.name not in ("process.env", ""):
            return self._store(owner, name)
        if (stored := self.trace.variables.get(path)) and owner.name == "this":
            return stored
        member = super()._member(owner, name)
        if owner.library and name not in owner.fields:
            return replace(member, library=owner.library, names=owner.names)
        return member

    def _store(self, owner: Value, name: str) -> Value:
        self.at += 1
        value = replace(self._assigned(), exact=False)
        if owner.name == "this":
            self.trace.variables[f"this.{name}"] = value
        elif owner.name == "mapping" and isinstance(owner.fields, dict):
            owner.fields[name] = value
        elif owner.library:
            self.trace.configure(names_in([value]))
        return OPAQUE

    def _postfix(self, value: Value) -> Value:
        value = super()._postfix(value)
        if self.next.kind == "template" and value.name:
            # A tagged template, as in sql`…`, or zx's $`…`.
            self.trace.at(self.line)
            self.at += 1
            text = self._template(self.tokens[self.at - 1].text)
            if value.name.rpartition(".")[2] == "$":
                return self._postfix(self.trace.run("bash", text))
            return self._postfix(sdks.called(self.trace, replace(value, name="sql"), [text], {}))
        if self._is("!") or (self._is("as") and self.tokens[self.at + 1].kind == "name"):
            self.at += 1 if self._is("!") else 2
            return self._postfix(value)
        return value

    def _call(
        self, function: Value, owner: Value, method: str, args: list[Value], named: dict[str, Value]
    ) -> Value:
        name, line = function.name, self.trace.line
        if name in self.functions:
            return self._run(function, args)
        if name == "this":
            if (
                start := self.trace.variables.get("this.constructor")
            ) and start.name in self.functions:
                self._run(start, args)
            return function
        if name.startswith(("console.", "process.stdout.")):
            self.trace.show(args)
        if name in ("require", "import") and args:
            return self._required(args[0].text)
        if result := self._builtin(name, owner, method, args):
            return result
        is_route = method in _ROUTES and args and args[0].text[:1] == "/"
        commands = [each for each in owner.names if each.startswith("command ")]
        unchosen = commands and self.source.args and commands[-1][8:] not in self.source.args
        for arg in args if not (is_route or unchosen) else ():
            if arg.name in self.functions:
                self.arms += 1
                item = replace(owner, is_list=False, exact=False)
                self._run(arg, [item if method in _LOOPS or owner.library else derived([owner])])
                self.arms -= 1
                self.leaving = ""
        self.trace.at(line)
        if method == "command" and args and not owner.library:
            return Value(names=(f"command {args[0].text.partition(' ')[0]}",))
        if function.library or name == "fetch" or (method and name not in self.table):
            options = {key: value for arg in args for key, value in arg.fields.items()}
            result = sdks.called(self.trace, function, args, options)
            if function.library and name not in self.table:
                return result
        return super()._call(function, owner, method, args, named)

    def _builtin(self, name: str, owner: Value, method: str, args: list[Value]) -> Value | None:
        if name in ("process.exit", "Deno.exit"):
            self.leaving = "exit"
            return OPAQUE
        if name in ("url.fileURLToPath", "fileURLToPath") and args:
            return args[0]
        if method in ("includes", "has") and args and owner.exact:
            return known.compared(args[0], "in", owner)
        if method == "slice" and owner.is_list and len(args) == 1:
            start = known.integer(args[0])
            return None if start is None else replace(owner, texts=owner.texts[start:])
        if method == "join" and owner.is_list and len(args) == 1:
            self.trace.spend(len(args[0].text) * len(owner.texts))
            return derived([owner], (args[0].text.join(owner.texts),))
        if name == "Set" and args:
            return listed(args) if not args[0].exact else args[0]
        return None
