"""The Windows command prompt. A built-in is a command with lower-case switches, such as `/s`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from policies.engine.effects import UNKNOWN, Access, Command, How
from policies.engine.languages.values import NOTHING, SHOWN, Trace, Value, derived, literal
from policies.engine.steps import Builtin, ChangeFolder, Source, Step

_TOKEN = re.compile(
    r"""(?P<skip>(?:(?<=[\n&(])|\A)[ \t@]{0,32}+(?:rem\b|::)[^\n]*+|\d?>&\d)
    |(?P<sign>&&?|\|\|?|[\n()])|(?P<redirect>\d?>>?|<)
    |(?P<word>(?>"[^"\n]*+"?|\^.|\([^\s()&|<>"]*+\)|[^\s"&|<>()^])++)""",
    re.X | re.I | re.S,
)
_VARIABLE = re.compile(r"%([A-Za-z_][\w()]*+)%|!([A-Za-z_]\w*+)!|%%?(?:~[a-z]*?)?([A-Za-z]\b|\d)")
_QUOTING = re.compile(r'"([^"]*)"?|\^\n?(.?)', re.S)
_JUMPS = ("goto", "exit", "call")
_ARGUMENT_TEST = re.compile(r'"?%~?\d"?=="?[\w/?-]*"?')
_SWITCHES = re.compile(r"(?:/-?[A-Za-z?]{1,8}(?::[^/]*)?)+")
_ALIASES = {"rmdir": "rd", "erase": "del", "mkdir": "md", "chdir": "cd", "pushd": "cd"}
_ALIASES |= {"rename": "ren", "more": "type", "format.com": "format", "xcopy": "copy"}
_BUILTINS = {"rd", "del", "md", "cd", "ren", "type", "format", "copy", "move", "echo", "set"}
_BUILTINS |= {"dir", "robocopy", "findstr", "mklink"}


@dataclass(slots=True)
class _Line:
    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)
    pipes: bool = False
    number: int = 0
    #: How many brackets it is in, and whether it follows `&&` or `||`.
    depth: int = 0
    dependent: bool = False


def read_cmd(text: str, source: Source | None = None) -> list[Step]:
    trace = Trace(text, source)
    if source:
        given = (
            (source.path, *source.args, *[""] * 9) if source.args is not None else (source.path,)
        )
        trace.variables |= {str(at): literal(word) for at, word in enumerate(given[:10])}
    return trace.follow(lambda: _read(trace, text))


def _lines(trace: Trace, text: str) -> Iterator[_Line]:
    line, redirect, listing = _Line(), "", False
    number, counted, depth = 1, 0, 0
    for token in _TOKEN.finditer(text):
        trace.count(2)
        kind, value = token.lastgroup, token[0]
        if trace.file and not line.words:
            number, counted = number + text.count("\n", counted, token.start()), token.start()
            line.number = number
        first = line.words[0].lower().lstrip("@") if line.words else ""
        if kind == "redirect":
            redirect = value
        elif kind == "word" and redirect:
            line.redirections.append((redirect, value))
            redirect = ""
        elif kind == "word":
            line.words.append(value)
        elif value == "(" and (first == "echo" or (first and line.words[-1].lower() == "in")):
            listing = True
        elif value == ")" and listing:
            listing = False
        elif kind == "sign":
            line.pipes = value == "|"
            yield line
            depth = max(depth + (value == "(") - (value == ")"), 0)
            line, listing = _Line(depth=depth, dependent=value in ("&&", "||")), False
    yield line


def _reached(trace: Trace, lines: list[_Line]) -> Iterator[_Line]:
    """The lines of a batch file that its labels, jumps and known arguments leave open."""
    starts = ((at, "".join(line.words[:1]).lower()) for at, line in enumerate(lines))
    labels = {word[1:]: at for at, word in starts if word[:1] == ":"}
    waiting, seen = [0], set()
    while waiting:
        # `sure` is the depth down to which the brackets are surely entered.
        at, sure = waiting.pop(), 0
        holds: bool | None = None
        while at < len(lines) and at not in seen:
            seen.add(at)
            line, at = lines[at], at + 1
            words = [word.lower().lstrip("@") for word in line.words]
            sure = min(sure, line.depth)
            if not words or words[0][:1] == ":":
                continue
            certain = line.depth == sure and not line.dependent and "for" not in words[:1]
            if words[0] in ("if", "else"):
                was = None if holds is None or line.depth else not holds
                holds = _holds(trace, line.words) if words[0] == "if" else was
                if holds is False:
                    while at < len(lines) and lines[at].depth > line.depth:
                        at += 1
                    continue
                certain = certain and bool(holds) and "if" not in words[1:]
                sure += certain
            jump = next((n for n, word in enumerate(words[:6]) if word in _JUMPS), None)
            if jump is None or "echo" in words[:jump]:
                yield line
                continue
            label = "".join(_expand(trace, "".join(words[jump + 1 : jump + 2]))).lower()
            if words[jump] == "call" and label[:1] != ":":
                yield line
            elif words[jump] != "exit":
                wanted = labels if UNKNOWN in label else [label.lstrip(":")]
                waiting += [labels[name] for name in wanted if name in labels]
            if certain and words[jump] != "call":
                break


def _holds(trace: Trace, written: list[str]) -> bool | None:
    """Whether the test of an `if` holds, where it compares a known argument."""
    trace.spend(len(trace.source) // 16)
    words = [word for word in written[1:7] if word.lower() not in ("/i", "not")]
    test = "".join(words[:3]) if words[1:2] == ["=="] else "".join(words[:1])
    if not _ARGUMENT_TEST.fullmatch(test):
        return None
    left, _, right = "".join(_expand(trace, test)).lower().partition("==")
    negated = "not" in [word.lower() for word in written[1:3]]
    return (
        None if UNKNOWN in left or "shift" in trace.source.lower() else (left == right) != negated
    )


def _read(trace: Trace, text: str) -> None:
    piped = None
    lines = _lines(trace, text)
    for line in _reached(trace, list(lines)) if trace.file else lines:
        trace.at(line.number)
        for sign, target in line.redirections:
            if sign == "<":
                piped = trace.read(_paths(_expand(trace, target)))
        output = _run(trace, line.words, piped)
        for sign, target in line.redirections:
            if sign != "<" and target.lower() not in ("nul", "con"):
                how = How.APPEND if sign.endswith(">>") else How.PLAIN
                trace.write(_paths(_expand(trace, target)), output, how)
        trace.command = None
        piped = output if line.pipes else None


def _expand(trace: Trace, word: str) -> tuple[str, ...]:
    parts, end = [], 0
    word = _QUOTING.sub(lambda quoted: quoted[1] or quoted[2] or "", word)
    for found in _VARIABLE.finditer(word):
        trace.count(2)
        if found[3]:
            value = trace.use(trace.variables.get(found[3]) or literal(UNKNOWN))
            if found[0] == "%~dp0" and trace.file:
                value = literal(value.text.rpartition("/")[0] + "/")
        else:
            value = trace.environment((found[1] or found[2]).upper())
        parts += [literal(word[end : found.start()]), value]
        end = found.end()
    return trace.concat([*parts, literal(word[end:])]).texts


def _paths(words: tuple[str, ...] | list[str]) -> Value:
    return Value(tuple(word.replace("\\", "/") for word in words))


def _command_start(trace: Trace, words: list[str]) -> int:
    """Steps over `if`, `for`, `call` and `start`, to the command that they run."""
    at = 0
    while at < len(words):
        word = words[at].lower().lstrip("@")
        ahead = [following.lower() for following in words[at + 1 : at + 6]] + [""] * 5
        if word in ("call", "else", "do", ""):
            at += 1
        elif word == "if":
            skip = (ahead[0] == "/i") + ("not" in ahead[:2])
            test = ahead[skip]
            length = 2 if test in ("exist", "defined", "errorlevel") else 1 if "==" in test else 3
            at += 1 + skip + length
        elif word == "start":
            at += 2 if ahead[0].startswith('"') else 1
            while at < len(words) and words[at].startswith("/"):
                at += 2 if words[at].lower() == "/d" else 1
        elif word == "for":
            at = _loop(trace, words, at)
        else:
            break
    return at


def _loop(trace: Trace, words: list[str], start: int) -> int:
    end = next((at for at in range(start, len(words)) if words[at].lower() == "do"), len(words))
    head = [word.lower() for word in words[start:end]]
    if "in" in head:
        middle = start + head.index("in")
        items = [word.strip("()") for word in words[middle + 1 : end]]
        texts = tuple(text for item in items for text in _expand(trace, item))
        if "/f" in head:
            source = " ".join(items)
            if source[:1] in ("'", "`"):
                trace.run("cmd", literal(source.strip("'`")))
            texts = (UNKNOWN,)
        trace.variables[words[middle - 1][-1]] = Value(texts)
    return end


def _run(trace: Trace, written: list[str], piped: Value | None) -> Value:
    written = written[_command_start(trace, written) :]
    if written and written[0].startswith("(") and written[0].endswith(")"):
        written[0] = written[0][1:-1]
    words = [text for word in written for text in _expand(trace, word)]
    if not words:
        return NOTHING
    words[0] = words[0].lstrip("@")
    name, slash, attached = words[0].lower().partition("/")
    name = name.removesuffix(".exe").removesuffix(".")
    name = _ALIASES.get(name, name)
    if name not in _BUILTINS:
        return trace.launch(Value((*_paths(words[:1]).texts, *words[1:])), piped)
    args: list[str] = []
    flags: dict[str, tuple[str, ...]] = {}
    for word in [slash + attached] * bool(slash) + words[1:]:
        if name != "echo" and _SWITCHES.fullmatch(word):
            for switch in word.lower().split("/")[1:]:
                flag, _, value = switch.partition(":")
                flags[f"/{flag}"] = (value,) if value else ()
        else:
            args.append(word)
    text = " ".join(written)[:SHOWN]
    trace.command = Command(name, tuple(args), flags, text=text, words=tuple(words))
    trace.steps.append(Builtin(trace.command))
    return NOTHING if "/?" in flags else _builtin(trace, name, args, set(flags), piped)


def _builtin(
    trace: Trace, name: str, args: list[str], flags: set[str], piped: Value | None
) -> Value:
    match name:
        case "echo":
            return literal(" ".join(args))
        case "type":
            return trace.read(_paths(args))
        case "findstr":
            files = args if "/c" in flags else args[1:]
            return derived([trace.read(_paths(files)), piped or NOTHING])
        case "rd":
            trace.touch(Access.DELETE, _paths(args), recursive="/s" in flags)
        case "del":
            paths = _paths([path for arg in args for path in arg.split(",")])
            trace.touch(Access.DELETE, paths, recursive="/s" in flags)
        case "md":
            trace.touch(Access.WRITE, _paths(args), How.FOLDER)
        case "mklink":
            trace.link(_paths(args[:1]), _paths(args[1:2]))
        case "cd" if args:
            trace.steps.append(ChangeFolder(_paths(args).text))
        case "set" if "=" in " ".join(args):
            variable, _, value = " ".join(args).partition("=")
            trace.env[variable.upper()] = value
        case "copy" | "move" if args:
            sources, target = (args[:-1], args[-1:]) if len(args) > 1 else (args, ["."])
            recursive = bool(flags & {"/s", "/e"})
            trace.transfer(_paths(sources), _paths(target), name == "move", recursive)
        case "ren" if len(args) == 2:
            trace.transfer(_paths(args[:1]), _paths([f"{args[0]}/../{args[1]}"]), move=True)
        case "robocopy" if len(args) > 1 and "/l" not in flags:
            trace.transfer(_paths(args[:1]), _paths(args[1:2]), "/move" in flags, recursive=True)
            if flags & {"/mir", "/purge"}:
                trace.touch(Access.DELETE, _paths([args[1] + "/*"]), recursive=True)
    return NOTHING
