"""Programs that run text: shells, language interpreters and database clients."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass

from policies.engine.effects import UNKNOWN, How, Trouble, Unreadable
from policies.engine.programs.files import EDIT, SHOW, Files
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import Program, Run
from policies.engine.programs.syntax import Syntax, program_name

_STDIN = ("-", "/dev/stdin")
_EVALUATES = re.compile(r"\b(?:exec|eval)\b")
_READS_STDIN = re.compile(r"(?i)stdin|readFileSync\(0|<>")
_PROGRAM_PATH = re.compile(r"[^ ]*[/\\].*|.*\.(?:exe|bat|cmd)", re.I | re.S)
_SHEBANG = re.compile(r"\ufeff?#![ \t]*(?:\S*/env[ \t]+(?:-S[ \t]+)?)?(\S[^\n]{0,200})")
_INTERPRETERS = {"py": "python", "rb": "ruby", "pl": "perl", "php": "php", "r": "rscript"}
_INTERPRETERS |= dict.fromkeys(("js", "mjs", "cjs", "ts", "mts"), "node")
_WINDOWS_SCRIPTS = {"ps1": "powershell", "bat": "cmd", "cmd": "cmd"}
_NODE_ENDINGS = (".js", ".ts", "/index.js")
_RUN_PYTHON = [(name,) for name in ("uv", "pipx", "pdm", "hatch", "poetry", "pipenv")]
_CLIENT = re.compile(r"sql|db|cli$|client|beeline|hive|presto|impala")
_RUNS_SQL = frozenset(("exec", "execute", "execute-statement", "query", "sql", "shell", "connect"))
_NO_CLIENT = re.compile(r"fluff|fmt|format|lint|dump|export|diff|pars|check|sqlc\b|glot|explain")
#: A Java archive from one of these is installed like a package.
PUBLISHED_JAR = re.compile(
    r"https://(?:github\.com/[^/ ]+/[^/ ]+/releases/|repo1?\.maven\.(?:apache\.)?org/"
    r"|(?:dl|get|releases?|downloads?)\.[\w.-]+/)[^ ]{0,300}?\.jar\b"
)
_POWERSHELL_VALUES = (
    *("executionpolicy", "ep", "windowstyle", "workingdirectory", "wd", "inputformat"),
    *("outputformat", "version"),
)


def _program_text(run: Run, args: Sequence[str], from_stdin: bool = False) -> tuple[str, str]:
    """The script that a file operand or the input holds, and the input left for it."""
    if from_stdin or not args or args[0] in _STDIN:
        return run.stdin, ""
    return run.written(args[0]) or "", run.stdin


def _shell(run: Run) -> str:
    args = run.args
    while args[:1] and args[0][:1] == "+":
        args = args[2 if args[0] in ("+o", "+O") else 1 :]
        run.ledger.budget.spend(len(args))
    if run.has("-n", "--version", "--help"):
        return UNKNOWN
    inline = run.has("-c") or args[:1] == ("-c",)
    args = args[args[:1] in (("-c",), ("--",)) :]
    if inline:
        text, stdin, parameters = "".join(args[:1]), run.stdin, args[2:]
    else:
        text, stdin = _program_text(run, args, run.has("-s"))
        parameters = args if run.has("-s") else args[1:]
    if not run.worth_reading(text):
        return run.passed_on()
    from_file = not (inline or run.has("-s")) and args[:1] and args[0] not in _STDIN
    scope = run.process(args[0] if from_file else "", parameters, wrapper=inline)
    if inline and args[1:]:
        scope.variables["0"] = args[1:2]
    if run.has("-u") or "nounset" in run.values("-o"):
        scope.variables["-u"] = ()
    return run.script("bash", text, scope, stdin)


def _run_file(run: Run, language: str, args: Sequence[str]) -> str:
    """Runs the script that the first operand names, or else the input."""
    file = "".join(args[:1])
    if file and language == "node" and not run.written(file):
        file = next((file + end for end in _NODE_ENDINGS if run.written(file + end)), file)
    text, stdin = _program_text(run, [file] if file else [])
    if not run.worth_reading(text):
        return run.passed_on()
    return run.script(language, text, run.process("" if file in _STDIN else file, args[1:]), stdin)


def _module_file(run: Run, module: str) -> str:
    """The known file that `python -m` runs, if there is one."""
    path = module.replace(".", "/")
    files = (f"{root}{path}{end}" for root in ("", "src/") for end in (".py", "/__main__.py"))
    return next((file for file in files if run.written(file)), "")


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    #: The flags whose values are its script.
    inline: tuple[str, ...] = ("-e",)

    def __call__(self, run: Run) -> str:
        if module := run.value("-m") if self.name == "python" else "":
            if file := _module_file(run, module):
                return _run_file(run, "python", [file, *run.args])
            return run.start([module, *run.args], run.child(wrapper=True))
        if run.has("--version", "--help", "--check"):
            return UNKNOWN
        if run.args[1:2] == ("dbshell",):
            return Database()(run)
        if run.args[1:2] == ("shell",) and run.ledger.origin_of(run.stdin):
            return _run_file(run, self.name, ())
        if not run.has(*self.inline):
            if self.name in ("perl", "ruby") and run.has("-c"):
                return UNKNOWN
            watches = self.name == "node" and run.args[:1] == ("watch",)
            return _run_file(run, self.name, run.args[watches:])
        text = "\n".join(run.values(*self.inline))
        if _EVALUATES.search(text) and _READS_STDIN.search(text):
            run.ledger.mark_executed(run.stdin)
        output = run.script(self.name, text)
        if self.name in ("perl", "ruby") and run.has("-i", "-n", "-p"):
            output += Files(SHOW, {"-i": EDIT}).apply(run, run.args, text)
        return output


def _deno_or_bun(run: Run) -> str:
    verb, *rest = run.args or ("",)
    if verb == "x":
        return run.start(["npx", *rest], run.child(wrapper=True))
    if verb == "eval" or run.has("-e"):
        return run.script("node", run.value("-e") or "".join(rest[:1]))
    script = "".join(rest[:1]) if verb == "run" else verb
    if script.startswith(("http://", "https://")):
        run.ledger.mark_executed(run.reach(script))
    # Flags end at the second operand, which for `bun x.ts --flag` is too late.
    given = run.words[run.words.index(script) :] if script in run.words[1:] else [script]
    return _run_file(run, "node", given)


def _powershell(run: Run) -> str:
    """Read PowerShell's flags, in any case or abbreviation. `-Command` takes all the rest."""
    words, at, text, file = run.words, 1, run.stdin, 0
    while at < len(words):
        word, value = words[at], "".join(words[at + 1 : at + 2])
        name = word.lstrip("-/").lower()
        if word[:1] not in "-/" or "/" in name:
            file = at if run.written(word.replace("\\", "/")) else 0
            text = " ".join(words[at:])
            break
        if name and "command".startswith(name):
            text = run.stdin if value == "-" else " ".join(words[at + 1 :])
            break
        if name and "file".startswith(name):
            file = at + 1 if value else 0
            break
        if name == "ec" or (name and "encodedcommand".startswith(name)):
            try:
                text = run.ledger.admit(base64.b64decode(value).decode("utf-16-le"))
            except ValueError:
                run.ledger.effects.unreadable.append(Unreadable(Trouble.UNPARSABLE, plain(value)))
                text = value
            break
        at += 2 if name and any(known.startswith(name) for known in _POWERSHELL_VALUES) else 1
    if file:
        return _run_file(run, "powershell", [words[file].replace("\\", "/"), *words[file + 1 :]])
    if not run.worth_reading(text):
        return run.passed_on()
    return run.script("powershell", text, run.child(wrapper=True))


def _cmd(run: Run) -> str:
    # Git Bash needs `//c`, or it would turn the switch into a path.
    starts = (at for at, word in enumerate(run.words) if word.lower() in ("/c", "/k", "//c", "//k"))
    start = next(starts, 0)
    words = [
        word[1:] if word[:2] == "//" and len(word) == 3 else word for word in run.words[start + 1 :]
    ]
    if len(words) > 1:
        # `cmd` drops the quotes round its first word, unless that is a program's path.
        bare = " " in words[0] and not _PROGRAM_PATH.fullmatch(words[0])
        words[bare:] = [f'"{word}"' if " " in word else word for word in words[bare:]]
    text = " ".join(words) if start else run.stdin
    return run.script("cmd", text, run.child(wrapper=True)) if run.worth_reading(text) else UNKNOWN


def _robocopy(run: Run) -> str:
    # Git Bash needs `//MIR`, or it would turn the switch into a path.
    words = [word[1:] if re.fullmatch(r"//\w+", word) else word for word in run.words[1:]]
    quoted = " ".join(f'"{word}"' for word in words)
    return run.script("cmd", f"robocopy {quoted}", run.child(wrapper=True))


def _rails(run: Run) -> str:
    files = [arg for arg in run.args[1:4] if arg.endswith(".rb")]
    if files and run.args[0] in ("runner", "r"):
        return _run_file(run, "ruby", files)
    return Hosted(("db", "dbconsole"))(run)


def _heroku(run: Run) -> str:
    if run.args[:1] not in (("run",), ("run:detached",)) or not run.args[1:]:
        return Hosted(("pg:psql", "psql"))(run)
    return run.script("bash", " ".join(run.args[1:]), run.remote_child(run.value("--app")))


@dataclass(frozen=True, slots=True)
class Database:
    """A client that takes statements from `--command`, `--file`, its operands or its input."""

    language: str = "sql"
    #: Statements start at this operand, counted from 0; None if no operand holds one.
    operands_from: int | None = None

    def __call__(self, run: Run) -> str:
        urls = [arg for arg in (*run.args[:1], *run.values("--url")) if "://" in arg]
        for address in (*run.values("--host"), *urls):
            if address[:1] != "/":
                run.reach(address)
        texts = run.values("--command", "-cmd")
        operands = () if self.operands_from is None else run.args[self.operands_from :]
        if self.language == "redis" and operands:
            texts.append(" ".join(f'"{word}"' if " " in word else word for word in operands))
        else:
            texts += operands
        scripts = [arg for arg in run.args if self.language == "mongo" and arg.endswith(".js")]
        files = (*run.values("--file", "-init"), *scripts)
        texts += [run.read(path, How.LOAD) for path in files]
        for text in texts if texts and not run.has("-init", "-cmd") else [*texts, run.stdin]:
            _run_statements(run, self.language, text)
        return UNKNOWN


def _run_statements(run: Run, language: str, text: str) -> None:
    for piece in run.ledger.by_file(text):
        origin, scope = run.ledger.origin_of(piece), run.child()
        if origin:
            scope.variables["0"] = (origin.path,)
        if plain(piece).strip(UNKNOWN + " \n"):
            run.script(language, plain(piece), scope, origin=origin)


def run_known_file(run: Run) -> str | None:
    """Runs a command's first word as a script, if it names a file whose text is known."""
    first = run.words[0].replace("\\", "/")
    ending = first.rpartition(".")[2].lower()
    by_name = ending in ("bat", "cmd") or (ending == "py" and run.scope.via[-1:] in _RUN_PYTHON)
    if not ("/" in first or by_name) or not (text := run.written(first)):
        return None
    if not run.worth_reading(text):
        return None
    if ending in _WINDOWS_SCRIPTS:
        return _run_file(run, _WINDOWS_SCRIPTS[ending], [first, *run.words[1:]])
    shebang = _SHEBANG.match(text)
    words = shebang[1].split() if shebang else [_INTERPRETERS.get(ending, "sh")]
    # What stands before the interpreter, as in `npx tsx`, only finds it.
    names = ["python" if word == "--script" else program_name(word) for word in words]
    at = next((at for at, name in enumerate(names) if name.rstrip("0123456789.") in _NAMES), None)
    if at is None:
        return None
    return run.start([names[at], *words[at + 1 :], first, *run.words[1:]], run.child())


def run_compiled(run: Run) -> None:
    """Marks the archive or assembly that `java` or `dotnet` is given as run."""
    if PUBLISHED_JAR.search(run.ledger.effects.script, 0, 4000):
        return
    for word in run.words[1:20]:
        if word.endswith((".jar", ".war", ".java", ".dll")):
            run.ledger.mark_executed(run.written(word) or "")
            return


def run_sql_files(run: Run) -> None:
    """Reads the known SQL files that a client with no row of its own is given."""
    if not run.command or _NO_CLIENT.search(" ".join([run.command.program, *run.args[:3]])):
        return
    if _CLIENT.search(run.command.program) or not _RUNS_SQL.isdisjoint(run.args[:4]):
        named = [word.rpartition("=")[2] for word in run.words[1:50] if word.endswith(".sql")]
        texts = [run.written(word.removeprefix("file://").lstrip("@")) or "" for word in named]
        for text in (*texts, run.stdin, *run.words[1:50]):
            if (origin := run.ledger.origin_of(text)) and origin.path.endswith(".sql"):
                _run_statements(run, "sql", text)


@dataclass(frozen=True, slots=True)
class Hosted:
    """A tool of which some subcommands are an SQL client."""

    subcommands: tuple[str, ...]
    #: How many operands come between the subcommand and the statements, if those are operands.
    skip: int | None = None

    def __call__(self, run: Run) -> str:
        for name in self.subcommands:
            words = tuple(name.split())
            if run.args[: len(words)] == words:
                return Database("sql", None if self.skip is None else len(words) + self.skip)(run)
        return run.passed_on()


_SQL = Syntax(
    "-c|-e|-q|--sql|--query|--command= -f|--filename|--file= -a|--app= --project_id= --schema="
)
_SERVER = "-h|--host= -P|--port= -u|--user= "

PROGRAMS = {
    "sh bash zsh dash ksh ash mksh fish csh tcsh": Program(
        _shell, Syntax("--command|-c -o= -O= --rcfile= --init-file=", flags_end_at=1)
    ),
    "python py pypy ipython": Program(
        Language("python", ("-c",)),
        Syntax("-c= -m= -W= -X= -V|--version", flags_end_at=1, last_flags=("-c", "-m")),
    ),
    "node nodejs tsx ts-node ts-node-esm vite-node esno jiti zx babel-node": Program(
        Language("node"),
        Syntax(
            "--eval|--print|-p|-pe|-e= -r|--require= --import= --loader= --env-file= --input-type= "
            "-P|--project= --tsconfig= -O|--compiler-options= "
            "-c|--check -v|--version",
            flags_end_at=1,
        ),
    ),
    "deno bun": Program(_deno_or_bun, Syntax("--eval|--print|-p|-e= --cwd=", flags_end_at=2)),
    "perl": Program(
        Language("perl"), Syntax("-E|-e= -i=? -I= -M=? -m=? -F=? -C=?", flags_end_at=1)
    ),
    "ruby": Program(Language("ruby"), Syntax("-e= -i=? -I= -r= -F=? -C=", flags_end_at=1)),
    "php": Program(Language("php", ("-r",)), Syntax("-r= -d= -S= -t=", flags_end_at=1)),
    "rscript": Program(Language("r"), Syntax("-e=", flags_end_at=1)),
    "lua luajit osascript": Program(Language("other"), Syntax("-e=", flags_end_at=1)),
    "powershell pwsh": Program(_powershell, Syntax(single_dash=True)),
    "cmd": Program(_cmd),
    "robocopy": Program(_robocopy),
    "psql pgcli": Program(
        Database(),
        Syntax(
            "-c|--command= -f|--file= -h|--host= -p|--port= -U|--username= -d|--dbname|--url= "
            "-v|--set|--variable= -o|--output= -P|--pset= -F= -R= -L=",
            prefixes=True,
        ),
    ),
    "mysql mariadb mycli mysqlsh": Program(
        Database(),
        Syntax(
            f"{_SERVER} -e|--execute|--init-command|--command= -p|--password=? -D|--database= -S="
        ),
    ),
    "sqlite3 sqlite duckdb litecli": Program(
        Database(operands_from=1),
        Syntax("-c|-s|-cmd= -f|-init= -separator= -newline= -nullvalue=", single_dash=True),
    ),
    "sqlcmd": Program(Database(), Syntax("-q|-Q|--command= -i|--file= -S|--host= -U= -P= -d= -o=")),
    "clickhouse-client clickhouse cqlsh cockroach snowsql usql trino": Program(
        Database(),
        Syntax(
            f"{_SERVER} -c|-e|-q|--execute|--query|--command= "
            "-f|--filename|--queries-file|--file= --url= -d|--database="
        ),
    ),
    "heroku": Program(_heroku, _SQL),
    "wrangler": Program(Hosted(("d1 execute",)), _SQL),
    "prisma": Program(Hosted(("db execute",)), _SQL),
    "rails": Program(_rails, _SQL),
    "snow": Program(Hosted(("sql",)), _SQL),
    "bq": Program(Hosted(("query",), skip=0), _SQL),
    "supabase": Program(Hosted(("db query",), skip=0), _SQL),
    "turso": Program(Hosted(("db shell",), skip=1), _SQL),
    "redis-cli valkey-cli keydb-cli": Program(
        Database("redis", operands_from=0),
        Syntax(
            "-h|--host= -p= -a|--pass= -n= -u|--url= -s= -r= -i= -d= --user= --pattern= --cacert= "
            "--cert= --key= --eval= --rdb=",
            flags_end_at=1,
        ),
    ),
    "mongosh mongo": Program(
        Database("mongo"),
        Syntax(
            f"{_SERVER} -e|--eval|--command= -f|--file= -p|--password= --username= "
            "--authenticationDatabase="
        ),
    ),
}
_NAMES = frozenset(" ".join(PROGRAMS).split())
