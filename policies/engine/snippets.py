"""Code that a tool is given to run: which language it is in, and what surrounds it there."""

import re
from collections.abc import Iterator

from policies.engine.programs import knows_flags

_SEARCHED = 4096
_NODE = re.compile(
    r"\brequire\(|\b(?:const|let|var) [\w{\[]|\) ?=>|\bconsole\.log\(|\bfrom ['\"]|\bfs\.\w+\("
    r"|\bimport\(|\bfetch\("
)
_PYTHON = re.compile(
    r"^(?:import \w|from [\w.]{1,99} import |def \w|[!%]%?[a-z])"
    r"|\b(?:print|open|exec|__import__|(?:os|shutil|subprocess)\.\w{1,30})\(",
    re.M,
)
_SHELL_CELL = re.compile(r"\s*+%%(?:script +)?(?:bash|sh|zsh)\b.*")
_ESCAPE = re.compile(
    r"^([ \t]*+)(?:\w++ ?= ?)?(?:!(?![=\[])!?|%(?:sx|system) |"
    r"%(?=(?:pip|conda|rm|mv|cp|cat) ))(.*)",
    re.M,
)
#: Claude Code's REPL has its tools, and shorthands for them, as globals.
_REPL = "const {sh, gh, cat, put, chdir, Bash, Read, Write, Edit, WebFetch} = require('repl');"


def is_shell(text: str) -> bool:
    first = "".join(text.split(maxsplit=1)[:1])
    return first.startswith("#!") or knows_flags(first)


def language_of(text: str) -> str:
    """Empty if the text does not show it."""
    start = text[:_SEARCHED]
    if is_shell(start) and not start.lstrip().startswith("import "):
        return "bash"
    return "node" if _NODE.search(start) else "python" if _PYTHON.search(start) else ""


def pieces(language: str, text: str) -> Iterator[tuple[str, str]]:
    """The code as its readers take it. In Python, a notebook's `!` lines are the shell's."""
    if language == "repl":
        yield "node", _REPL + text
    elif language != "python":
        yield language, text
    elif cell := _SHELL_CELL.match(text):
        yield "bash", text[cell.end() :]
    elif lines := [line for _, line in _ESCAPE.findall(text)]:
        yield "bash", "\n".join(lines)
        yield "python", _ESCAPE.sub(r"\1pass", text)
    else:
        yield "python", text
