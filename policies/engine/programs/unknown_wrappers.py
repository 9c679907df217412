"""Finds the command that a program with no row in the tables starts, from its words alone."""

import re
from collections.abc import Sequence
from itertools import pairwise

from policies.engine.programs import containers, interpreters, tooling
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import Run
from policies.engine.programs.syntax import program_name

#: Programs whose names are seldom anything else, so that one starts a command wherever it stands.
DISTINCT = frozenset(
    " ".join([*containers.PROGRAMS, *interpreters.PROGRAMS, *tooling.SYNTAX]).split()
    + """
    git sudo doas curl wget scp rsync npx pnpx bunx uvx pip pip3 pipx python3 xargs chmod chown dd
    shred rimraf printenv mkfs.ext4 mkfs.xfs diskutil ufw
    """.split()  # noqa: SIM905
) - {"kill", "cmd", "swift"}
#: Programs whose names other tools use for subcommands, so that one counts only as first operand.
_COMMON = frozenset({"rm", "mv", "cp", "cat", "head", "tail", "grep", "find", "sed", "tee", "kill"})
_RECURSIVE_FORCE = ("-rf", "-fr", "-Rf", "-fR")
_VERBS = frozenset({"exec", "run", "x", "exec-env"})
_SCRIPT_FLAGS = ("-c", "-x", "--command", "--cmd", "--exec", "--run")
_FOLDERS = ("", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/")
_NAMES = frozenset(folder + name for folder in _FOLDERS for name in DISTINCT | _COMMON)
_SIGNS = _NAMES | _VERBS | {"--", "ssh", "env", "timeout"}

#: Programs that show, look up or install what their words name, or pass them to the project's code.
_START_NOTHING = frozenset(
    """
    man tldr tealdeer cheat navi howdoi explainshell whatis apropos whereis where info help type
    hash say espeak logger wall notify-send cowsay figlet banner pgrep pidof ps lsof stat file du
    tree code open xdg-open brew port apk pacman zypper dpkg rpm snap choco winget scoop pip pip3
    gem go dotnet swift zig make cmake ninja turbo nx pytest jest vitest mypy ruff tsc pre-commit
    claude codex gemini aider llm ollama history complete compgen getopt svn hg
    """.split()  # noqa: SIM905
)
#: Subcommands after which a program's name is only a name.
_NAMING = frozenset(
    """
    install uninstall reinstall add remove use upgrade update search info show help explain docs
    man which where list ls completion completions init new create plugin plugins enable disable
    logs status ask note say send
    """.split()  # noqa: SIM905
)
#: These run their command in a container, in a virtual machine or on a server.
_REMOTE = frozenset(
    """
    lxc incus multipass limactl colima vagrant minikube ddev lando sail devcontainer
    distrobox toolbox dokku kamal tsh crictl ctr pct
    """.split()  # noqa: SIM905
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PROGRAM = re.compile(r"(?:[\w.~/-]*/)?[A-Za-z][\w-]*(?:\.(?:sh|exe))?")
_SCRIPT = re.compile(r"run |[\w./~-]+\.(?:sh|bash|py|[cm]?js) ")
#: A script that yarn or pnpm runs without `run`. None of their subcommands looks like this.
_BARE_SCRIPT = re.compile(r"(?:env|with\w*|(?!(?:cross|upgrade|self|patch)-)\w+[:-][\w:-]+) ")
#: The flags that hold the command which these run on a server.
_REMOTE_FLAGS = {
    "ansible": ("-a", "--args"),
    **dict.fromkeys(("fly", "flyctl"), ("-C", "--command")),
}
_SHELL_MODULES = ("command", "shell", "raw")
RUNS_SCRIPTS = frozenset(
    {"sh", "bash", "zsh", "python", "python3", "node", "npm", "pnpm", "yarn", "vercel"}
    | _REMOTE_FLAGS.keys()
)
#: How many of a wrapper's own words can come before its command.
_REACH = 16


def follow(run: Run, program: str) -> str | None:
    """Reads the command that the program starts and gives its output. None if it shows none."""
    declared = program in run.ledger.wrappers
    if not declared and (
        program in _START_NOTHING
        or (_SIGNS.isdisjoint(run.words[1:_REACH]) and " " not in "".join(run.words[1:_REACH]))
    ):
        return None
    starts, certain = _starts(run.words[1 : 1 + _REACH], declared)
    if certain and run.command:
        run.command.wrapper = True
    return "".join([_run(run, program, start) for start in starts]) if starts else None


def follow_script(run: Run, program: str) -> None:
    """The same for a project's own script: `bash with-env.sh git push`, `npm run env -- …`."""
    if program in _REMOTE_FLAGS:
        _follow_remote(run, program)
    elif program == "vercel":
        if run.args[:2] == ("env", "run") and "--" in run.words[:-1]:
            _run(run, program, run.words.index("--"))
    elif not _NAMES.isdisjoint(run.args[1:]) and (
        _SCRIPT.match(script := " ".join(run.args[:2]))
        or (program in ("yarn", "pnpm") and _BARE_SCRIPT.match(script))
    ):
        first = run.words.index(run.args[script.startswith("run ")]) + 1
        for start in _starts(run.words[first : first + _REACH], declared=False)[0]:
            _run(run, program, first - 1 + start)


def _follow_remote(run: Run, program: str) -> None:
    words = run.words[: 4 * _REACH]
    given = dict(pairwise(words)) | dict(word.split("=", 1) for word in words if "=" in word)
    if program == "ansible":
        module = given.get("-m") or given.get("--module-name") or "command"
        if module.rpartition(".")[2] not in _SHELL_MODULES or {"-C", "--check"} & {*words}:
            return
    elif "console" not in words:
        return
    for flag in _REMOTE_FLAGS[program]:
        if flag in given:
            run.script("bash", given[flag], run.remote_child(program))


def _run(run: Run, program: str, start: int) -> str:
    words = run.words[1:]
    scope = run.remote_child(program) if program in _REMOTE else run.child()
    if added := [plain(word) for word in words[:start] if _ASSIGNMENT.match(word)]:
        run.ledger.budget.spend(len(scope.env))
        scope.env = {**scope.env, **dict(word.partition("=")[::2] for word in added)}
    if " " in words[start]:
        return run.script("bash", _script(words[start]), scope)
    return run.start(words[start:], scope)


def _script(word: str) -> str:
    return word.partition("=")[2] if word.startswith("--") else word


def _starts(words: Sequence[str], declared: bool) -> tuple[list[int], bool]:
    """Where the command may start, and whether starting it is surely all that the program does.

    In `opsctl purge --force -- acme` it is not, and `opsctl` is still judged by its own words.
    """
    operands: list[int] = []
    verb = None
    for at, word in enumerate(words):
        if word == "--":
            rest = (n for n in range(at + 1, len(words)) if not _ASSIGNMENT.match(words[n]))
            start = next(rest, None)
            if start is None or not _PROGRAM.fullmatch(words[start].partition(" ")[0]):
                return [], False
            return [start], declared or verb is not None or not words[:at]
        # A flag's value can be a program's name too: `mise exec --tool node -- …`.
        if words[at + 1 : at + 2] != ("--",):
            announced = declared or verb is not None
            if _is_command(words, at, announced, not operands):
                # In `mc rm a/b` and `tsh ssh web1` the word may be the program's own subcommand.
                return [at], announced or (not operands and program_name(word) in DISTINCT)
        if word == "--help":
            return [], False
        if word[:1] == "-" or _ASSIGNMENT.match(word):
            continue
        if verb is None and word in _NAMING and not declared:
            return [], False
        if verb is None and word in _VERBS and len(operands) < 2:
            verb, operands = at, []
        else:
            operands.append(at)
    if verb is None and not declared:
        return [], False
    names = [at for at in operands if _PROGRAM.fullmatch(words[at].partition(" ")[0])]
    if not declared:  # or in `deploy x x x …` each word would start the next
        names = [at for at in names if words[at] not in _VERBS]
    # What follows a flag may be its value, so an operand that follows none is more likely.
    likely = [at for at in names if not _may_be_value(words, at)][:1] or names[:1]
    if declared:
        return sorted({*names[:1], *likely}), bool(likely)
    # With no operand after it, the word names a task: `mise run build`.
    return [at for at in likely if at + 1 in operands], False


def _may_be_value(words: Sequence[str], at: int) -> bool:
    return at > 0 and words[at - 1][:1] == "-" and "=" not in words[at - 1]


def _is_command(words: Sequence[str], at: int, announced: bool, first: bool) -> bool:
    """Whether a known program's command line starts here. `announced` says that one is due."""
    word, following = words[at], words[at + 1 : at + 2]
    if " " in word:
        flag = word.partition("=")[0] if word[:1] == "-" else words[at - 1] if at else ""
        named = flag in _SCRIPT_FLAGS or (announced and flag[:1] != "-")
        program = _script(word).partition(" ")[0]
        return named and (program in _NAMES or program == "cd")
    if word in ("ssh", "env", "timeout"):
        return (at > 0 and words[at - 1] in _VERBS) or (word == "ssh" and first and bool(following))
    if word not in _NAMES or not following:
        return False
    if _may_be_value(words, at) and following[0] in _NAMES:
        return False
    return program_name(word) in DISTINCT or announced or first or following[0] in _RECURSIVE_FORCE
