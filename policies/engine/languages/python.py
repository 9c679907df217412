"""Python: literal file operations, launched commands, requests, and what flows between them.

Every statement is read once, in order, whether or not it would run. A function is read
again for each call that gives it known text. SQL does not count on a SQLite database that the
script itself sets up: throwaway scripts drop their own tables all the time.
"""

import ast
import re
import threading
import warnings

from msgspec.structs import replace

from policies.engine.effects import UNKNOWN, Statement
from policies.engine.languages import actions as do
from policies.engine.languages.actions import Use
from policies.engine.languages.libraries import PYTHON, PYTHON_PATH_METHODS
from policies.engine.languages.one_liners import read_loosely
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
from policies.engine.steps import Step

_FILENAME = "<agent>"
# `ast.parse` takes quadratic time on some long lines, and 3.11's is not safe across threads.
_LONGEST_PARSE = 1 << 16
_MOST_CALLS = 16
_PARSING = threading.Lock()
# Without one of these words a script reaches nothing in the table, and most have none.
_WORTH_READING = re.compile(
    r"\b(?:open|exec|eval|os|io|shutil|pathlib|subprocess|pty|requests|httpx|urllib\w*|dotenv"
    r"|psycopg\w*|pymysql|MySQLdb|mysql|asyncpg|sqlalchemy|sqlite3|redis|pymongo"
    r"|__import__|importlib)\b"
)
_PLACEHOLDER = re.compile(r"\{\w*\}|%[sdr]")
_KEEPS_TEXT = {"strip", "rstrip", "lstrip", "encode", "decode", "copy"}
_MONGO_VERBS = {"drop_database", "drop", "delete_many", "update_many"}


def read_python(text: str) -> list[Step]:
    if text.isascii() and not _WORTH_READING.search(text):
        return []
    tree = parse(text)
    if tree is None:
        # Another version of Python may accept it, so it still has to be read.
        return read_loosely("python", text)
    trace = Trace(text)
    return trace.follow(lambda: Reader(trace).value(tree))


def parse(text: str) -> ast.Module | None:
    if len(text) > _LONGEST_PARSE:
        return None
    with _PARSING:
        warnings.filterwarnings("ignore", module=_FILENAME)
        try:
            return ast.parse(text, _FILENAME)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


class Reader:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.star_imports: list[str] = []
        self.functions: dict[str, ast.FunctionDef] = {}
        self.calls_left = _MOST_CALLS

    def value(self, node: ast.AST) -> Value:
        trace = self.trace
        trace.count()
        # Each case of a `match` is slow to pass, so the commonest kinds of node go before it.
        if type(node) is ast.Name:
            known = trace.variables.get(node.id)
            return trace.use(known) if known else Value(name=self._imported(node.id))
        if type(node) is ast.Constant:
            value = node.value
            if isinstance(value, str) and not value.isascii():  # `\ud800` could not be recorded
                value = value.encode(errors="replace")
            value = value.decode(errors="replace") if isinstance(value, bytes) else value
            return literal(value if isinstance(value, str) else "1" if value else "0")
        if type(node) is ast.Call:
            return self._call(node)
        if type(node) is ast.Attribute:
            return self._attribute(self.value(node.value), node.attr)
        if type(node) is ast.Expr:
            return derived([self.value(node.value)])
        match node:
            case ast.Assign():
                result = self.value(node.value)
                for target in node.targets:
                    self._bind(target, result)
            case ast.Subscript():
                return self._item(self.value(node.value), self.value(node.slice))
            case ast.JoinedStr():
                return trace.concat([self.value(part) for part in node.values])
            case ast.FormattedValue() | ast.Starred() | ast.Await():
                return self.value(node.value)
            case ast.BinOp():
                return self._operation(node.op, self.value(node.left), self.value(node.right))
            case ast.List() | ast.Tuple() | ast.Set():
                with trace:
                    return listed([self.value(item) for item in node.elts])
            case ast.Dict():
                with trace:
                    keys = [self.value(key).text if key else UNKNOWN for key in node.keys]
                    return mapping(dict(zip(keys, map(self.value, node.values), strict=True)))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                for loop in node.generators:
                    self._loop(loop.target, loop.iter, picks=bool(loop.ifs))
                    for test in loop.ifs:
                        self.value(test)
                return listed([self.value(node.elt)])
            case ast.For() | ast.AsyncFor():
                picks = any(isinstance(statement, ast.If) for statement in node.body)
                self._loop(node.target, node.iter, picks)
                for statement in node.body + node.orelse:
                    self.value(statement)
            case (
                ast.AnnAssign(target=target, value=ast.expr() as source)
                | ast.NamedExpr(target=target, value=source)
                | ast.withitem(optional_vars=ast.expr() as target, context_expr=source)
            ):
                return self._bind(target, self.value(source))
            case ast.AugAssign():
                before, change = self.value(node.target), self.value(node.value)
                self._bind(node.target, self._operation(node.op, before, change))
            case ast.FunctionDef():
                self._enter(node, [])
                self.functions[node.name] = node
            case ast.arg():
                trace.variables[node.arg] = OPAQUE
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case _:
                return derived([self.value(child) for child in ast.iter_child_nodes(node)])
        return OPAQUE

    def _enter(self, function: ast.FunctionDef, args: list[Value]) -> None:
        variables, spec = self.trace.variables, function.args
        names = [arg.arg for arg in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)]
        self.trace.count(len(names))
        outer = {name: variables[name] for name in names if name in variables}
        for node in (*function.decorator_list, *spec.defaults):
            self.value(node)
        variables.update(dict.fromkeys(names, OPAQUE) | dict(zip(names, args, strict=False)))
        for statement in function.body:
            self.value(statement)
        variables.update(outer)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            if alias.name == "*":
                self.star_imports = [module, *self.star_imports[:7]]
            else:
                self.trace.variables[alias.asname or alias.name] = Value(name=module + alias.name)

    def _imported(self, name: str) -> str:
        for module in self.star_imports:
            if module + name in PYTHON:
                return module + name
        return name

    def _loop(self, target: ast.expr, source: ast.expr, picks: bool) -> None:
        items = self.value(source)
        if picks and items.text.endswith("*"):
            items = replace(items, filtered=True)
        self._bind(target, replace(items, is_list=False))

    def _bind(self, target: ast.expr, value: Value) -> Value:
        match target:
            case ast.Name():
                self.trace.variables[target.id] = value
            case ast.Tuple() | ast.List():
                paired = value.is_list and len(value.texts) == len(target.elts)
                for at, item in enumerate(target.elts):
                    texts = (value.texts[at] if paired else UNKNOWN,)
                    self._bind(item, self.trace.use(derived([value], texts)))
            case ast.Subscript() if self.value(target.value).name == "os.environ":
                self.trace.env[self.value(target.slice).text] = value.text
        return value

    def _attribute(self, owner: Value, name: str) -> Value:
        if owner.name == "path":
            return do.parent(Use(self.trace, "python", [owner])) if name == "parent" else OPAQUE
        if owner.name in ("database", "mongo"):
            return owner
        if (owner.name, name) == ("os", "environ"):
            return Value(name="os.environ", files=ENVIRON)
        if owner.name:
            return Value(name=f"{owner.name}.{name}"[-100:], responses=owner.responses)
        return derived([owner])

    def _item(self, owner: Value, key: Value) -> Value:
        if owner.name == "os.environ":
            return self.trace.environment(key.text)
        return owner if owner.name == "mongo" else owner.fields.get(key.text) or derived([owner])

    def _operation(self, operator: ast.operator, left: Value, right: Value) -> Value:
        if isinstance(operator, ast.Add):
            both = [left, right]
            return listed(both) if left.is_list or right.is_list else self.trace.concat(both)
        if isinstance(operator, ast.Div) and "path" in (left.name, right.name):
            return do.resolve(Use(self.trace, "python", [left, right]))
        if isinstance(operator, ast.Mod):
            return self._format(
                left,
                [derived([right], (t,)) for t in right.texts] if right.is_list else [right],
                {},
            )
        return derived([left, right])

    def _format(self, template: Value, args: list[Value], names: dict[str, Value]) -> Value:
        text, parts, end = template.text, [], 0
        for at, hole in enumerate(_PLACEHOLDER.finditer(text)):
            filling = names.get(hole[0][1:-1]) or (args[at] if at < len(args) else OPAQUE)
            parts += [literal(text[end : hole.start()]), filling]
            end = hole.end()
        return self.trace.concat([*parts, derived([template], (text[end:],))])

    def _call(self, node: ast.Call) -> Value:
        trace = self.trace
        if isinstance(node.func, ast.Attribute):
            owner, method = self.value(node.func.value), node.func.attr
            function = Value(name=f"{owner.name}.{method}", names=owner.names)
        else:
            owner, method = OPAQUE, ""
            function = self.value(node.func)
        with trace:
            args = [self.value(arg) for arg in node.args]
            options = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        return self._apply(node, owner, method, function, args, options)

    def _apply(
        self,
        node: ast.Call,
        owner: Value,
        method: str,
        function: Value,
        args: list[Value],
        options: dict[str, Value],
    ) -> Value:
        trace, name = self.trace, function.name
        if action := PYTHON.get(name):
            return do.perform(action, Use(trace, "python", args, options))
        if name in self.functions and self.calls_left and any(a.text.strip(UNKNOWN) for a in args):
            self.calls_left -= 1
            own = self.functions.pop(name)  # so that it cannot call itself
            self._enter(own, args)
            self.functions[name] = own
        use = Use(trace, "python", [owner, *args], options)
        if owner.name == "path" and (action := PYTHON_PATH_METHODS.get(method)):
            return do.perform(action, use)
        if owner.name in ("database", "mongo"):
            self._query(owner.name, method, args)
            return owner
        if sink := next((value.sink for value in use.everything if value.sink), None):
            for value in args:
                if not value.sink:
                    trace.fill(sink, value)
        return self._text_method(owner, method, args, options) or derived(use.everything)

    def _text_method(
        self, owner: Value, method: str, args: list[Value], options: dict[str, Value]
    ) -> Value | None:
        if method in _KEEPS_TEXT:
            return owner
        if method == "format":
            return self._format(owner, args, options)
        if method == "split" and (not args or args[0].text == " "):
            return replace(owner, texts=tuple(owner.text.split()), is_list=True, name="")
        if method == "join" and len(args) == 1:
            self.trace.spend(len(owner.text) * len(args[0].texts))
            return derived(args, (owner.text.join(args[0].texts),))
        return None

    def _query(self, kind: str, method: str, args: list[Value]) -> None:
        if kind == "database" and method in ("execute", "exec_driver_sql") and args:
            self.trace.run("sql", args[0])
        elif kind == "database" and method in ("flushall", "flushdb"):
            self.trace.steps.append(Statement("redis", method, True, f"{method}()"))
        elif kind == "mongo" and method in _MONGO_VERBS:
            unbounded = bool(args) and args[0].name == "mapping" and not args[0].fields
            verb = method.replace("_", "")
            self.trace.steps.append(Statement("mongo", verb, unbounded, f"{method}()"))
