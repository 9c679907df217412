"""Programs whose output can be worked out, so that text and paths can be followed through them."""

import base64
import posixpath
import re
from contextlib import suppress

from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.programs.run import Program, Run
from policies.engine.programs.syntax import Syntax

_ESCAPE = re.compile(
    r"\\(?:(0?[0-7]{1,3})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U0000([0-9a-fA-F]{4})|(.))", re.S
)
_ESCAPED = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))
_ECHO_FLAGS = re.compile(r"-[neE]+")
_PLACEHOLDER = re.compile(r"(%[-+ #0-9.]{0,16}[a-zA-Z%])")


def unescape(text: str) -> str:
    """Backslash escapes, as `$'...'`, `printf` and `echo -e` read them."""

    def character(found: re.Match[str]) -> str:
        if found[5]:
            return _ESCAPED.get(found[5], found[0])
        code = int(found[1], 8) if found[1] else int(found[2] or found[3] or found[4], 16)
        return chr(code).encode(errors="replace").decode()

    return _ESCAPE.sub(character, text)


def _echo(run: Run) -> str:
    words = run.words[1:]
    if not run.flags:
        return " ".join(words) + "\n"
    count = next((at for at, w in enumerate(words) if not _ECHO_FLAGS.fullmatch(w)), len(words))
    flags, text = "".join(words[:count]), " ".join(words[count:])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _printf(run: Run) -> str:
    if not run.args:
        return ""
    pieces = _PLACEHOLDER.split(unescape(run.args[0]))
    values = list(reversed(run.args[1:]))
    output: list[str] = []
    while True:
        run.ledger.budget.spend(len(run.args[0]))
        before = len(values)
        for at, piece in enumerate(pieces):
            if at % 2:
                value = "%" if piece == "%%" else values.pop() if values else ""
                output.append(unescape(value) if piece[-1] == "b" else value)
            else:
                output.append(piece)
        if len(values) in (0, before):
            break
    if name := run.value("-v"):
        run.scope.variables[name] = ("".join(output),)
        return ""
    return "".join(output)


def _input(run: Run, files: tuple[str, ...]) -> str:
    return "".join(map(run.read, files)) if files else run.stdin


def _base64(run: Run) -> str:
    # `-i` names the input on macOS and is a switch elsewhere: either way the file is an operand.
    text = _input(run, run.args)
    output = run.ledger.derived(text)
    if run.has("--decode"):
        with suppress(ValueError):
            output = run.ledger.admit(base64.b64decode(text + "==").decode(errors="replace"))
    for target in run.values("--output"):
        run.write(target, output)
    return output


def _xxd(run: Run) -> str:
    text = _input(run, run.args[:1])
    output = run.ledger.derived(text)
    if run.has("-r"):
        with suppress(ValueError):
            output = run.ledger.admit(bytes.fromhex(text).decode(errors="replace"))
    for target in run.args[1:2]:
        run.write(target, output)
    return output


def _rev(run: Run) -> str:
    text = _input(run, run.args)
    if UNKNOWN in text:
        return run.ledger.derived(text)
    return "\n".join(line[::-1] for line in text.split("\n"))


def _tr(run: Run) -> str:
    """Follows only a change of separators, as between a list of paths and `xargs -0`."""
    sets = [unescape(arg) for arg in run.args]
    if len(sets) == 2 and len(sets[0]) == len(sets[1]) == 1 and not run.flags:
        return run.stdin.replace(sets[0], sets[1])
    return run.stdin if sets == ["\r"] else run.ledger.derived(run.stdin)


def _tee(run: Run) -> str:
    for target in run.args:
        run.write(target, run.stdin, How.APPEND if run.has("--append") else How.PLAIN)
    return run.stdin


def _dirname(run: Run) -> str:
    paths = (run.resolve(arg) if arg[:1] in ("~", UNKNOWN) else arg for arg in run.args)
    return "".join(
        f"{UNKNOWN if path == UNKNOWN else posixpath.dirname(path.rstrip('/') or '/') or '.'}\n"
        for path in paths
    )


def _basename(run: Run) -> str:
    path, suffix, *_ = (*run.args, "", "")
    path = run.resolve(path) if path == "~" else path
    return posixpath.basename(path.rstrip("/")).removesuffix(suffix) + "\n"


def _realpath(run: Run) -> str:
    return "".join(f"{run.resolve(arg)}\n" for arg in run.args)


def _mktemp(run: Run) -> str:
    template = run.args[0] if run.args else "tmp.XXXXXX"
    in_temporary = not run.args or run.has("-t", "--tmpdir")
    folder = run.value("-p", "--tmpdir") or ("/tmp" if in_temporary else ".")
    # The number keeps two temporary files of one call apart.
    return f"{posixpath.join(folder, template)}{len(run.ledger.effects.commands)}\n"


def _ls(run: Run) -> str:
    if run.has("-l"):
        return UNKNOWN
    if run.has("--directory") or any("*" in arg for arg in run.args):
        return "".join(f"{arg}\n" for arg in run.args)
    here = run.scope.place.cwd
    return "*\n" if all(run.resolve(arg) == here for arg in run.args) else UNKNOWN


def _printenv(run: Run) -> str:
    if run.args:
        return "".join(f"{' '.join(run.scope.lookup(name) or UNKNOWN)}\n" for name in run.args)
    return run.environment()


def _dd(run: Run) -> str:
    options = dict(arg.partition("=")[::2] for arg in run.args)
    target = options.get("of")
    text = run.read(options["if"], How.COPY if target else How.PLAIN) if "if" in options else None
    text = run.stdin if text is None else text
    if not target:
        return text
    run.touch(
        Access.WRITE,
        target,
        How.APPEND if "append" in options.get("oflag", "") else How.PLAIN,
        content=text,
    )
    return ""


PROGRAMS = {
    "echo": Program(_echo, Syntax(flags_end_at=1)),
    "printf": Program(_printf, Syntax("-v=", flags_end_at=1)),
    "cat": Program(lambda run: _input(run, run.args)),
    "base64": Program(_base64, Syntax("-D|-d|--decode -w|--wrap= -o|--output=", prefixes=True)),
    "xxd": Program(_xxd, Syntax("-l= -s= -c= -g=")),
    "rev": Program(_rev),
    "tr": Program(_tr),
    "tee sponge": Program(_tee, Syntax("-a|--append", prefixes=True)),
    "dd": Program(_dd),
    "dirname": Program(_dirname),
    "basename": Program(_basename),
    "realpath readlink cygpath": Program(_realpath),
    "pwd": Program(lambda run: f"{run.scope.place.cwd}\n"),
    "whoami logname": Program(lambda run: f"{run.scope.user}\n"),
    "which": Program(lambda run: "".join(f"{arg}\n" for arg in run.args)),
    "mktemp": Program(_mktemp, Syntax("-p= --tmpdir=? --suffix=")),
    "ls": Program(_ls, Syntax("-d|--directory -I|--ignore=")),
    "printenv": Program(_printenv),
    "true false sleep test [ [[ (( : exit return": Program(lambda run: "", Syntax(flags_end_at=1)),
}
