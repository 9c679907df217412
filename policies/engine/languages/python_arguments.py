"""What argparse, Click and Typer make of a script's arguments."""

import ast
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from policies.engine.languages import conditions as known
from policies.engine.languages.values import NOTHING, OPAQUE, Value, mapping

Function = ast.FunctionDef | ast.AsyncFunctionDef
PARSER = "parser"
#: The parser of a subcommand that was not chosen.
_UNUSED = "unused parser"
_SWITCHES = {"store_true": True, "store_false": False}


class Parser:
    """All of a script's argparse parsers, as one."""

    def __init__(self, args: Value) -> None:
        self.args = args
        self.fields: dict[str, Value] = {}
        self.operands: list[tuple[str, Value]] = []
        self.valued: set[str] = set()

    def call(
        self, owner: Value, method: str, args: Sequence[Value], options: Mapping[str, Value]
    ) -> Value:
        if owner.name == _UNUSED:
            return owner
        if method == "add_argument" and args:
            self._add([arg.text for arg in args], options)
        elif method == "add_subparsers":
            self.operands.append((options.get("dest", NOTHING).text, known.FALSE))
        elif method == "add_parser" and args and self.args.exact:
            names = (*args[0].texts, *options.get("aliases", NOTHING).texts)
            if args[0].exact and set(names).isdisjoint(self.args.texts):
                return Value(name=_UNUSED)
        elif method == "set_defaults":
            for name, value in options.items():
                both = [self.fields[name], value] if name in self.fields else [value]
                self.fields[name] = known.one_of(both)
        elif method in ("parse_args", "parse_known_args"):
            return self._parsed()
        return owner

    @staticmethod
    def owns(value: Value) -> bool:
        return value.name in (PARSER, _UNUSED)

    def _add(self, names: list[str], options: Mapping[str, Value]) -> None:
        long = next((name for name in names if name.startswith("--")), names[0])
        field = options.get("dest", NOTHING).text or long.lstrip("-").replace("-", "_")
        default, action = options.get("default"), options.get("action")
        if long[:1] != "-":
            many = options.get("nargs", known.text("?")).text != "?"
            self.operands.append((field, NOTHING if many else default or known.FALSE))
            return
        given = known.option(self.args.texts, names)
        if action and action.text in _SWITCHES:
            on = _SWITCHES[action.text]
            absent = default or self.fields.get(field) or known.flag(not on)
            value = known.flag(on) if given else absent
        elif action or "nargs" in options:
            value = replace(given, exact=False) if given else OPAQUE
        else:
            self.valued.update(names)
            value = given or default or known.FALSE
        self.fields[field] = value if self.args.exact or given else known.one_of([OPAQUE, value])

    def _parsed(self) -> Value:
        words = self.args.texts
        operands = [
            word
            for before, word in zip(("", *words), words, strict=False)
            if word[:1] != "-" and before not in self.valued
        ]
        fields = dict(self.fields)
        for at, (name, default) in enumerate(self.operands):
            if default is NOTHING:
                fields[name] = replace(known.arguments(operands[at:]), exact=False)
            elif at < len(operands):
                fields[name] = known.text(operands[at])
            else:
                fields[name] = default if self.args.exact else OPAQUE
        return mapping(fields)


def decorators(function: Function) -> dict[str, list[ast.Call]]:
    """The function's decorators by their last name, with the calls among them."""
    found: dict[str, list[ast.Call]] = {}
    for node in function.decorator_list:
        target = node.func if isinstance(node, ast.Call) else node
        name = getattr(target, "attr", "") or getattr(target, "id", "")
        found.setdefault(name, []).extend([node] if isinstance(node, ast.Call) else [])
    return found


def command_names(function: Function) -> set[str]:
    given = [
        str(node.value)
        for call in decorators(function).get("command", ())
        for node in (*call.args, *(keyword.value for keyword in call.keywords))
        if isinstance(node, ast.Constant)
    ]
    plain = function.name.removesuffix("_command").removesuffix("_cmd")
    return {*given, function.name, function.name.replace("_", "-"), plain.replace("_", "-")}


def command_options(
    function: Function, args: Value, value: Callable[[ast.AST], Value]
) -> dict[str, Value]:
    """The parameters of a Click or Typer command."""
    parser, spec = Parser(args), function.args
    for call in decorators(function).get("option", ()):
        options = {keyword.arg or "": value(keyword.value) for keyword in call.keywords}
        if "is_flag" in options:
            options["action"] = known.text("store_true")
        names = [value(arg) for arg in call.args]
        if not any("/" in name.text for name in names):
            parser.call(OPAQUE, "add_argument", names, options)
    for arg, node in zip(reversed(spec.args), reversed(spec.defaults), strict=False):
        default = value(node.args[0] if isinstance(node, ast.Call) and node.args else node)
        name = arg.arg.replace("_", "-")
        is_switch = getattr(arg.annotation, "id", "") == "bool"
        options = {"default": default} | ({"action": known.text("store_true")} if is_switch else {})
        parser.call(OPAQUE, "add_argument", [known.text(f"--{name}")], options)
        # A flag that is spelled otherwise may be this parameter's.
        if is_switch and f"--{name}" not in args.texts and "-" in [w[:1] for w in args.texts]:
            parser.fields[arg.arg] = OPAQUE
    return parser.fields
