"""Python in a file: only the functions that are called, and the branches that may be taken."""

import ast
import sys
import textwrap
from collections.abc import Sequence

from msgspec.structs import replace

from policies.engine.effects import How, Trouble
from policies.engine.languages import conditions as known
from policies.engine.languages import python_arguments as cli
from policies.engine.languages import sdks
from policies.engine.languages.libraries import PYTHON
from policies.engine.languages.one_liners import read_loosely
from policies.engine.languages.python import Reader, parse
from policies.engine.languages.python_arguments import Function, Parser
from policies.engine.languages.python_entries import entry_points
from policies.engine.languages.python_triage import may_reach_out
from policies.engine.languages.values import (
    NOTHING,
    OPAQUE,
    Trace,
    Value,
    derived,
    listed,
    names_in,
)
from policies.engine.steps import Source, Step

_MOST_ROUNDS = 12
_MOST_NESTED = 12
_SIGNS: dict[type, str] = {ast.Eq: "==", ast.NotEq: "!=", ast.Is: "==", ast.IsNot: "!="}
_SIGNS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.In: "in", ast.NotIn: "in"}
_EXITS = {"sys.exit", "exit", "quit", "os._exit"}
_PRINTS = {"print", "pprint.pprint", "sys.stdout.write", "sys.stderr.write"}
_SHOWS = {"isinstance", "callable", "help", "repr"}
_ITERATES = {"enumerate", "list", "sorted", "reversed", "iter", "tqdm.tqdm", "itertools.islice"}
_REACHING = {"sqlite3", "urllib"}
#: The tables' coarser view of these gives way to `sdks`.
_CLIENTS = ("connect", "Redis", "from_url", "create_engine", "MongoClient")
#: The names of the values that are the script's own classes and objects.
_CLASS, _OBJECT = "class", "self"


def read_python_file(text: str, source: Source) -> list[Step]:
    if not may_reach_out(text, source):
        return []
    trace = Trace(text, source)
    trace.reads = How.LOAD
    tree = parse(textwrap.dedent(text) if source.partial else text)
    if tree is None and not source.partial:
        return read_loosely("python", text, source)
    if tree is None:
        trace.unreadable(Trouble.UNPARSABLE)
        return trace.steps
    return trace.follow(lambda: _FileReader(trace, source).module(tree))


class _FileReader(Reader):
    def __init__(self, trace: Trace, source: Source) -> None:
        super().__init__(trace)
        self.source = source
        self.args = known.arguments(source.args)
        self.argv = known.arguments(None if source.args is None else (source.path, *source.args))
        self.parser = Parser(self.args)
        self.defined: dict[str, Function] = {}
        #: The file and the variables that each function was defined among.
        self.homes: dict[Function, tuple[str, dict[str, Value]]] = {}
        self.modules: dict[str, Value] = {}
        self.folder = f"{source.path}/.."
        self.commands: list[Function] = []
        self.calls: dict[Function, int] = {}
        #: The functions being run, each with what it may return.
        self.running: dict[Function, list[Value]] = {}
        #: For each of them, the values that its own variables hide.
        self.hidden: list[dict[str, Value | None]] = []
        self.globals: set[str] = set()
        #: How many branches that may not be taken the current statement is in.
        self.arms = 0
        self.leaving: type | None = None
        trace.variables["__file__"] = known.text(source.path)
        trace.variables["__name__"] = known.text("__main__")

    def module(self, tree: ast.Module) -> None:
        self._block(tree.body)
        for function, args in entry_points(self.source, list(self.defined.values())):
            self.leaving = None
            self._run(function, args, {})
        for function in self.commands:
            named = not cli.command_names(function).isdisjoint(self.args.texts)
            if named or len(self.commands) == 1 or not self.args.exact:
                self.leaving = None
                self._run(function, [], cli.command_options(function, self.args, self.value))

    def _block(self, statements: Sequence[ast.AST]) -> None:
        for statement in statements:
            if self.leaving:
                break
            self.value(statement)

    def _maybe(self, statements: Sequence[ast.AST]) -> None:
        self.arms += 1
        self._block(statements)
        self.arms -= 1
        self.leaving = None

    def value(self, node: ast.AST) -> Value:
        read = getattr(self, f"_read_{type(node).__name__.lower()}", None)
        if read is None:
            return super().value(node)
        self.trace.count()
        result: Value | None = read(node)
        return result or OPAQUE

    def _read_constant(self, node: ast.Constant) -> Value:
        if isinstance(node.value, int) and abs(node.value) < 1 << 30:
            return known.number(int(node.value))
        if node.value is None:
            return known.FALSE
        return replace(super().value(node), exact=isinstance(node.value, str))

    def _read_list(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        with self.trace:
            items = [self.value(item) for item in node.elts]
        # An empty one is there to be filled.
        exact = bool(items) and all(item.exact for item in items)
        nested = len(items) <= _MOST_ROUNDS and any(item.is_list or item.fields for item in items)
        return replace(listed(items), exact=exact, items=tuple(items) if nested else ())

    _read_tuple = _read_set = _read_list

    def _read_unaryop(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.USub) and (number := known.integer(operand)) is not None:
            return known.number(-number)
        return known.negated(operand) if isinstance(node.op, ast.Not) else OPAQUE

    def _read_boolop(self, node: ast.BoolOp) -> Value:
        either, result = isinstance(node.op, ast.Or), self.value(node.values[0])
        for operand in node.values[1:]:
            if known.truth(result) is either:
                break
            result = known.joined(result, either, self.value(operand))
            self.leaving = None
        return result

    def _read_compare(self, node: ast.Compare) -> Value:
        left, right, *more = map(self.value, (node.left, *node.comparators))
        result = OPAQUE if more else known.compared(left, _SIGNS[type(node.ops[0])], right)
        return known.negated(result) if isinstance(node.ops[0], ast.NotIn) else result

    def _read_ifexp(self, node: ast.IfExp) -> Value:
        holds = known.truth(self.value(node.test))
        arms = [node.orelse, node.body] if holds is None else [node.body if holds else node.orelse]
        result = known.one_of([self.value(arm) for arm in arms])
        self.leaving = None
        return result

    def _read_subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.value(node.value), node.slice
        if isinstance(index, ast.Slice) and owner.is_list and not (index.upper or index.step):
            start = known.integer(self.value(index.lower)) if index.lower else 0
            return derived([owner]) if start is None else replace(owner, texts=owner.texts[start:])
        key = self.value(index)
        if owner.name == "parents" and (up := known.integer(key)) is not None:
            return Value((owner.text + "/.." * min(up + 1, 20),), name="path")
        if owner.library:
            return replace(owner, names=names_in([owner, key]))
        return known.item(owner, key) or self._entry(owner, key) or self._item(owner, key)

    def _entry(self, owner: Value, key: Value) -> Value | None:
        if owner.fields and not key.exact:
            self._call_back(list(owner.fields.values()))
            return known.one_of([OPAQUE, *owner.fields.values()])
        return owner.fields.get(key.text)

    def _read_if(self, node: ast.If) -> None:
        holds = known.truth(self.value(node.test))
        if holds is None:
            self._maybe(node.body)
            self._maybe(node.orelse)
        else:
            self._block(node.body if holds else node.orelse)

    def _read_match(self, node: ast.Match) -> None:
        subject = self.value(node.subject)
        for case in node.cases:
            holds, pattern = None, case.pattern
            if isinstance(pattern, ast.MatchValue) and not case.guard:
                holds = known.truth(known.compared(subject, "==", self.value(pattern.value)))
            if holds is not False:
                self._maybe(case.body)
            if holds:
                break

    def _read_for(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        variables = self.trace.variables
        for inner in ast.walk(node):
            self.trace.spend(1)
            if type(inner) is ast.Name and type(inner.ctx) is ast.Store and inner.id in variables:
                variables[inner.id] = replace(variables[inner.id], exact=False)
        if isinstance(node, ast.While):
            self.value(node.test)
        else:
            picks = any(isinstance(statement, ast.If) for statement in node.body)
            source = self._loop_over(node.target, self.value(node.iter), picks)
            for item in source.items:
                self._bind(node.target, item)
                self._maybe(node.body)
            if source.items:
                return
        self._maybe(node.body)
        self._maybe(node.orelse)

    _read_asyncfor = _read_while = _read_for

    def _read_with(self, node: ast.With | ast.AsyncWith) -> None:
        self._block([*node.items, *node.body])
        if self.leaving is ast.Raise:
            self.leaving = None

    _read_asyncwith = _read_with

    def _read_try(self, node: ast.Try) -> None:
        self._block([*node.body, *node.orelse])
        leaving, self.leaving = None if node.handlers else self.leaving, None
        for handler in node.handlers:
            self._maybe(handler.body)
        self._block(node.finalbody)
        self.leaving = self.leaving or leaving

    def _read_return(self, node: ast.Return) -> None:
        result = self.value(node.value) if node.value else known.FALSE
        if self.running:
            next(reversed(self.running.values())).append(result)
            self.leaving = self.leaving or ast.Return

    def _read_yield(self, node: ast.Yield) -> None:
        if node.value and self.running:
            result = replace(self.value(node.value), exact=False)
            next(reversed(self.running.values())).append(result)

    def _read_raise(self, node: ast.Raise | ast.Break | ast.Continue) -> None:
        super().value(node)
        self.leaving = type(node)

    _read_break = _read_continue = _read_raise

    def _read_global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.globals.update(node.names)

    _read_nonlocal = _read_global

    def _read_functiondef(self, node: Function) -> None:
        if "command" in cli.decorators(node):
            self.commands += [] if self.trace.module else [node]
        else:
            self._set(node.name, self._define(node))

    _read_asyncfunctiondef = _read_functiondef

    def _define(self, function: Function) -> Value:
        name = f"function {len(self.defined)}"
        self.defined[name] = function
        self.homes[function] = self.trace.module, self.trace.variables
        return Value(name=name)

    def _read_classdef(self, node: ast.ClassDef) -> None:
        members: dict[str, Value] = {}
        bases = [self.value(base) for base in node.bases]
        for base in bases:
            members |= base.fields
        for statement in node.body:
            match statement:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    members[statement.name] = self._define(statement)
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=source)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as source)
                ):
                    members[name] = replace(self.value(source), exact=False)
        library = next((base.library for base in bases if base.library), "")
        self._set(node.name, Value(name=_CLASS, fields=members, library=library))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        super()._import(node)
        variables = self.trace.variables
        for alias in node.names:
            module = (node.module or "." if isinstance(node, ast.ImportFrom) else alias.name) or ""
            top = module.partition(".")[0] or "."
            library = "" if top in sys.stdlib_module_names - _REACHING else sdks.imported(top)
            library = "" if top == "boto3" and "mock_aws" in self.trace.source else library
            if own := self._own(node, alias):
                variables.update(
                    own.fields if alias.name == "*" else {alias.asname or alias.name: own}
                )
            elif isinstance(node, ast.Import) and not alias.asname:
                variables[top] = Value(name=top, library=library)
            elif (name := alias.asname or alias.name) in variables:
                value = replace(variables[name], library=library)
                # A constant's name may say what it holds, as `PROD_URL` does.
                value.names = (name,) if name.isupper() else ()
                variables[name] = self.argv if value.name == "sys.argv" else value

    def _own(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Value | None:
        """What an import gives, if it is of a known file."""
        if isinstance(node, ast.Import):
            return self._load(alias.name, 0) if alias.asname or "." not in alias.name else None
        module = self._load(node.module, node.level) if node.module else None
        if module and alias.name == "*":
            return module
        found = module.fields.get(alias.name) if module else None
        return found or self._load(f"{node.module or ''}.{alias.name}".lstrip("."), node.level)

    def _load(self, name: str, level: int) -> Value | None:
        trace, key = self.trace, "." * level + name
        if key in self.modules or len(self.modules) >= known.MOST_MODULES:
            return self.modules.get(key)
        if not level and name.partition(".")[0] in sys.stdlib_module_names:
            return None
        here = f"{trace.module}/.." if trace.module else self.folder
        roots = [here + "/.." * (level - 1)] if level else [self.folder, ".", "src"]
        found = trace.find(f"{root}/{name.replace('.', '/')}.py" for root in roots)
        if not (found and (tree := parse(found[1]))):
            return None
        variables = {"__file__": known.text(found[0]), "__name__": known.text(name)}
        self.modules[key] = Value(name=name, fields=variables, library=name)
        outer = trace.module, trace.variables, self.hidden
        trace.module, trace.variables, self.hidden = found[0], variables, []
        self._block(tree.body)
        trace.module, trace.variables, self.hidden = outer
        self.leaving = None
        return self.modules[key]

    def _set(self, name: str, value: Value) -> None:
        variables = self.trace.variables
        if self.hidden and name not in self.globals and name not in self.hidden[-1]:
            self.hidden[-1][name] = variables.pop(name, None)
        if self.arms and name in variables:
            value = known.one_of([replace(variables[name], names=(), library=""), value])
        variables[name] = value

    def _loop(self, target: ast.expr, source: ast.expr, picks: bool) -> None:
        self._loop_over(target, self.value(source), picks)

    def _loop_over(self, target: ast.expr, items: Value, picks: bool) -> Value:
        filtered = items.filtered or (picks and items.text.endswith("*"))
        self._bind(target, replace(items, is_list=False, exact=False, filtered=filtered))
        return items

    def _bind(self, target: ast.expr, value: Value) -> Value:
        if isinstance(target, ast.Name):
            self._set(target.id, value)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            if owner.name in (_OBJECT, "mapping") and isinstance(owner.fields, dict):
                owner.fields[target.attr] = replace(value, exact=value.exact and not self.arms)
            elif owner.library:
                self.trace.configure(names_in([value]))
        elif isinstance(target, ast.Tuple) and value.library:
            for item in target.elts:
                self._bind(item, value)
        else:
            super()._bind(target, value)
            if isinstance(target, ast.Subscript):
                self._store(self.value(target.value), self.value(target.slice), value)
        return value

    def _store(self, owner: Value, key: Value, value: Value) -> None:
        if owner.name == "os.environ":
            self.trace.configure(names_in([value]))
        elif owner.name == "mapping" and isinstance(owner.fields, dict):
            owner.fields[key.text] = replace(value, exact=False)

    def _attribute(self, owner: Value, name: str) -> Value:
        if name in owner.fields:
            return owner.fields[name]
        if owner.name == "sys" and name == "argv":
            return self.argv
        if owner.name == "path" and name == "parents":
            return replace(owner, name="parents")
        if owner.library:
            return replace(owner, name=f"{owner.name}.{name}"[-100:], fields={})
        return super()._attribute(owner, name)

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
        trace.at(node.func.end_lineno or node.lineno)
        if method and (method in owner.fields or owner.library):
            function = self._attribute(owner, method)
        if function.name in self.defined:
            target = self.defined[function.name]
            takes_owner = owner.name in (_OBJECT, _CLASS) and method
            bound = takes_owner and "staticmethod" not in cli.decorators(target)
            return self._run(target, [owner, *args] if bound else args, options)
        if function.name == _CLASS:
            return self._construct(function, args, options)
        if Parser.owns(owner):
            return self.parser.call(owner, method, args, options)
        if result := self._builtin(name, owner, method, args):
            return result
        if name in _PRINTS:
            trace.show(args)
        elif name not in _SHOWS:
            self._call_back([*args, *options.values()])
        if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name):
            self._change(node.func.value.id, owner, method, args)
        trace.at(node.func.end_lineno or node.lineno)
        tabled = name in PYTHON and not name.endswith(_CLIENTS)
        if function.library or (method and not tabled and not owner.name):
            function = replace(function, name=function.name if function.library else method)
            result = sdks.called(trace, function, args, options)
            if function.library and not tabled:
                return result
        result = super()._apply(node, owner, method, Value(name=name), args, options)
        if result.name == "requests":
            return replace(result, library="requests", names=names_in([*options.values()]))
        return result

    def _change(self, name: str, owner: Value, method: str, args: list[Value]) -> None:
        if owner.is_list and method in ("append", "extend"):
            self.trace.variables[name] = self.trace.use(listed([owner, *args]))
        elif owner.is_list and method in ("pop", "remove", "insert", "add", "clear"):
            self.trace.variables[name] = replace(owner, exact=False)

    def _builtin(self, name: str, owner: Value, method: str, args: list[Value]) -> Value | None:
        first = args[0] if args else NOTHING
        if name in _EXITS:
            self.leaving = ast.Raise
            return OPAQUE
        if name == "argparse.ArgumentParser":
            return Value(name=cli.PARSER)
        if name in ("os.getenv", "os.environ.get") and args:
            return self.trace.environment(first.text, args[1] if args[1:] else None)
        if name in _ITERATES and first.library:
            return first
        if name == "len" and first.is_list and first.exact:
            return known.number(len(first.texts))
        if method == "get" and owner.fields and args:
            return self._entry(owner, first)
        if method in ("lower", "upper") and owner.exact:
            return known.text(getattr(owner.text, method)())
        return None

    def _call_back(self, values: list[Value]) -> None:
        """A function that is handed to other code is taken to be called."""
        for at, value in enumerate(values):
            if value.name in self.defined:
                self.arms += 1
                given = [replace(each, is_list=False, exact=False) for each in values[at + 1 :]]
                self._run(self.defined[value.name], given, {}, defaults=False)
                self.arms -= 1
                self.leaving = None

    def _construct(self, kind: Value, args: list[Value], options: dict[str, Value]) -> Value:
        made = Value(name=_OBJECT, fields={**kind.fields, **options}, library=kind.library)
        if (start := kind.fields.get("__init__")) and start.name in self.defined:
            self._run(self.defined[start.name], [made, *args], options)
        return made

    def _run(
        self,
        function: Function,
        args: list[Value],
        options: dict[str, Value],
        defaults: bool = True,
    ) -> Value:
        self.calls[function] = count = self.calls.get(function, 0) + 1
        most = known.most_calls(args)
        if function in self.running or count > most or len(self.running) > _MOST_NESTED:
            return derived([*args, *options.values()])
        trace = self.trace
        outer = trace.module, trace.variables
        trace.module, trace.variables = self.homes.get(function, outer)
        spec, variables = function.args, trace.variables
        names = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
        given = dict.fromkeys([*names, *(arg.arg for arg in spec.kwonlyargs)], OPAQUE)
        preset = [*zip(reversed(names), reversed(spec.defaults), strict=False)]
        preset += [(a.arg, d) for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d]
        if defaults and "" not in options:
            given |= {name: self.value(default) for name, default in preset}
        given |= dict(zip(names, args, strict=False)) | options
        if spec.vararg:
            given[spec.vararg.arg] = listed(args[len(names) :])
        self.trace.count(len(given))
        self.hidden.append({name: variables.get(name) for name in given})
        variables.update(given)
        returned = self.running[function] = list[Value]()
        self._block(function.body)
        del self.running[function]
        if self.leaving is not ast.Return:
            returned.append(known.FALSE if returned else OPAQUE)
        # An earlier `return` may have come before the `raise`.
        if self.leaving is not ast.Raise or len(returned) > 1:
            self.leaving = None
        for name, value in self.hidden.pop().items():
            if value is None:
                variables.pop(name, None)
            else:
                variables[name] = value
        trace.module, trace.variables = outer
        return known.one_of(returned)
