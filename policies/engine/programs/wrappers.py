"""Programs that start another command on this machine."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import Program, Run
from policies.engine.programs.syntax import Syntax

_ASSIGNMENT = re.compile(r"[A-Za-z_][\w.]*=")
#: What follows a package's name: `prisma@5`, `twine==6`, `ruff[all]`.
_VERSION = re.compile(r"(?<=.)[@=\[].*", re.S)
_TMUX_STARTS = ("new-session", "new", "new-window", "neww", "split-window", "splitw", "run-shell")
_WSL_ADMIN = ("--list", "-l", "--unregister", "--install", "--terminate", "--export", "--import")


@dataclass(frozen=True, slots=True)
class Wrapper:
    """Starts the command in its operands. `--chdir` sets its folder and `--command` is a script."""

    #: How many operands of its own come before the command, such as a duration or a lock file.
    skip: int = 0
    #: It takes `NAME=value` before the command.
    assigns: bool = False
    #: It joins the words and hands them to a shell.
    joins: bool = False
    #: With one of these flags it starts nothing.
    unless: tuple[str, ...] = ()
    #: With no command it is a shell that reads its input.
    shell: bool = False
    #: The first word names a package, perhaps with a version.
    package: bool = False
    background: bool = False

    def __call__(self, run: Run) -> str:
        if run.has(*self.unless):
            return UNKNOWN
        words, scope = list(run.args[self.skip :]), run.child(run.value("--chdir"))
        scope.background |= self.background
        if self.assigns:
            count = next((at for at, word in enumerate(words) if not _is_setting(word)), len(words))
            added = dict(plain(word).partition("=")[::2] for word in words[:count])
            run.ledger.budget.spend(len(scope.env))
            scope.env, words = {**scope.env, **added}, words[count:]
            words = words[words[:1] == ["--"] :]
        script = run.value("--command")
        if run.command:
            run.command.wrapper = bool(script or words)
        if script or (self.joins and words):
            return run.script("bash", " ".join([script, *words]), scope)
        if not words:
            reads = (self.shell or run.has("--shell", "--login")) and run.worth_reading(run.stdin)
            return run.script("bash", run.stdin, scope, "") if reads else UNKNOWN
        if self.package:
            words[0] = _VERSION.sub("", words[0])
        if run.has("--module"):
            words = ["python", "-m", *words]
        return run.start(words, scope)


def _is_setting(word: str) -> bool:
    # `env $(cat .env) npm test` has settings that cannot be known.
    return bool(_ASSIGNMENT.match(word)) or word == "-" or plain(word) == UNKNOWN


@dataclass(frozen=True, slots=True)
class Subcommands:
    """A program of which only some subcommands start a command."""

    wrappers: Mapping[str, Wrapper]
    #: It takes any other word as the name of an installed tool, as `yarn prisma` does.
    runs_tools: bool = False

    def __call__(self, run: Run) -> str:
        for count in (2, 1):
            if wrapper := self.wrappers.get(" ".join(run.args[:count])):
                run.args = run.args[count:]
                return wrapper(run)
        if self.runs_tools and run.args[:1] and run.args[0] in _PROJECT_TOOLS:
            return Wrapper()(run)
        return run.passed_on()


_PROJECT_TOOLS = {
    *("prisma", "rimraf", "del-cli", "shx", "knex", "sequelize", "typeorm", "drizzle-kit"),
    *("supabase", "wrangler", "vercel", "netlify", "firebase", "cdk", "sls", "serverless"),
    *("lerna", "changeset", "husky", "lefthook", "eslint", "prettier", "tsx", "ts-node", "node"),
    *("dotenv", "cross-env"),
}


def _sudo(run: Run) -> str:
    if not run.has("--edit"):
        return Wrapper(assigns=True, unless=("--list", "--validate"))(run)
    for path in run.args:
        run.touch(Access.WRITE, path, How.IN_PLACE)
    return ""


def _env(run: Run) -> str:
    output = Wrapper(assigns=True)(run)
    return output if run.command and run.command.wrapper else run.environment()


def _su(run: Run) -> str:
    # `runuser -u name -- command` takes a command; otherwise the operands name a user.
    return Wrapper(skip=0 if run.has("--user") else len(run.args), shell=True)(run)


def _chroot(run: Run) -> str:
    scope = run.child("/", wrapper=True)
    root = run.local(run.resolve("".join(run.args[:1])))
    scope.mounts = {"/": root} if root else {}
    return run.start(run.args[1:], scope)


def _tmux(run: Run) -> str:
    verb, *words = run.args or ("",)
    scope = run.child(run.value("-c"))
    scope.background = True
    if verb in ("send-keys", "send"):
        keys = ["\n" if word in ("Enter", "C-m") else word for word in words]
        run.script("bash", " ".join(keys), scope, "")
    elif verb in _TMUX_STARTS:
        run.start(words if len(words) > 1 else ["sh", "-c", *words], scope, "")
    return UNKNOWN


def _screen(run: Run) -> str:
    if run.has("-X"):
        return run.script("bash", "".join(run.args[1:2])) if run.args[:1] == ("stuff",) else UNKNOWN
    return Wrapper(background=True, unless=("-r", "-ls", "-x"))(run)


def _concurrently(run: Run) -> str:
    return "".join(run.script("bash", text, run.child(wrapper=True)) for text in run.args)


def _row(flags: str = "", wrapper: Wrapper | None = None) -> Program:
    wrapper = wrapper or Wrapper()
    return Program(wrapper, Syntax(flags, flags_end_at=wrapper.skip + 1))


def _runner(flags: str, wrappers: Mapping[str, Wrapper], runs_tools: bool = False) -> Program:
    """`wrappers` is keyed by subcommand, of one word or two."""
    rest = Syntax(flags_end_at=1)
    levels = {}
    for name, wrapper in wrappers.items():
        first, _, second = name.partition(" ")
        level = Syntax(flags_end_at=wrapper.skip + 1)
        levels[first] = Syntax(subcommands={second: level}) if second else level
    if runs_tools:
        levels |= dict.fromkeys(_PROJECT_TOOLS, rest)
    syntax = Syntax(flags, levels, flags_end_at=int(runs_tools))
    return Program(Subcommands(wrappers, runs_tools), syntax)


_PLAIN = Wrapper()
_PACKAGE = Wrapper(package=True)
_NPM = "-p|--package= -c|--call|--command= -w|--workspace= --prefix= --registry= --cache="
_UV = (
    "--directory|--chdir= --project= -p|--python= -w|--with= --with-requirements= --from= "
    "--extra= --group= --package= --env-file= --index= --index-url= -m|--module --spec="
)

PROGRAMS = {
    "sudo doas pkexec run0 gsudo": Program(
        _sudo,
        Syntax(
            "-u|--user= -g|--group= -h|--host= -p|--prompt= -C= -D|--chdir= -R= -T= -U= -r= -t= "
            "-s|--shell -i|--login -l|--list -v|--validate -e|--edit",
            flags_end_at=1,
        ),
    ),
    "su runuser": Program(_su, Syntax("-c|--command= -s= -g= -u|--user=")),
    "env": Program(
        _env, Syntax("-u|--unset= -C|--chdir= -S|--split-string|--command= -P=", flags_end_at=1)
    ),
    "cross-env": _row("", Wrapper(assigns=True)),
    "time": _row("-f|--format= -o|--output="),
    "timeout": _row("-s|--signal= -k|--kill-after=", Wrapper(skip=1)),
    "nohup setsid": _row("", Wrapper(background=True)),
    "nice ionice": _row("-n|--adjustment= -c|--class="),
    "stdbuf": _row("-i= -o= -e="),
    "exec": _row("-a="),
    "busybox toybox shx unbuffer chronic fakeroot proxychains proxychains4 torsocks winpty noglob "
    "nocorrect valgrind catchsegv eatmydata arch corepack firejail": _row(),
    "caffeinate": _row("-t= -w="),
    "sshpass": _row("-p= -f= -d= -P="),
    "strace ltrace": _row("-e= -o= -p= -s= -u= -E="),
    "xvfb-run": _row("-s|--server-args= -n= -f= -e="),
    "systemd-run": _row("-u|--unit= -p|--property= -E|--setenv= --uid="),
    "nsenter unshare": _row("-t|--target="),
    "taskset chrt gosu su-exec setuidgid faketime": _row("", Wrapper(skip=1)),
    "chroot": Program(_chroot, Syntax("--userspec=", flags_end_at=2)),
    "flock": _row("-w|--timeout= -E= -c|--command=", Wrapper(skip=1)),
    "script": Program(Wrapper(skip=1), Syntax("-c|--command=")),
    "sg": Program(Wrapper(skip=1, joins=True), Syntax("-c|--command=")),
    "watch": _row("-n|--interval=", Wrapper(joins=True)),
    "entr watchexec": _row("-e|--exts= -w|--watch=", Wrapper(joins=True)),
    "nix-shell": Program(Wrapper(skip=1 << 30), Syntax("--run|--command=")),
    "at batch": Program(Wrapper(skip=1 << 30, shell=True, background=True), Syntax("-f= -q=")),
    "wsl": _row(
        "-d|--distribution= -u|--user= --cd|--chdir=", Wrapper(shell=True, unless=_WSL_ADMIN)
    ),
    "dotenv": Program(
        lambda run: Subcommands({"run": _PLAIN})(run) if run.args[:1] == ("run",) else _PLAIN(run),
        Syntax("-e|-f|--env-file= -v= -c=?", {"run": Syntax(flags_end_at=1)}, flags_end_at=1),
    ),
    "tmux": Program(_tmux, Syntax("-s= -t= -n= -c= -L= -S= -x= -y= -e=", flags_end_at=2)),
    "screen": Program(_screen, Syntax("-S= -p= -t= -c= -ls", flags_end_at=1)),
    "concurrently": Program(_concurrently, Syntax("-n|--names= -c|--prefix-colors= -p|--prefix=")),
    "hyperfine": Program(_concurrently, Syntax("-w|--warmup= -r|--runs= -n|--command-name=")),
    "npx pnpx bunx": _row(_NPM, _PACKAGE),
    "uvx": _row(_UV, _PACKAGE),
    "npm": _runner(_NPM, {"exec": _PACKAGE, "x": _PACKAGE}),
    "pnpm yarn": _runner(
        "-C|--dir|--cwd|--chdir= -F|--filter= -p|--package=",
        {"exec": _PLAIN, "dlx": _PACKAGE},
        runs_tools=True,
    ),
    "uv": _runner(_UV, {"run": _PLAIN, "tool run": _PACKAGE}),
    "pipx": _runner(_UV, {"run": _PACKAGE}),
    "poetry pipenv pdm hatch rye pixi": _runner(
        "-C|--directory= -e|--environment=", {"run": _PLAIN}
    ),
    "conda mamba micromamba": _runner("-n|--name= -p|--prefix= --cwd|--chdir=", {"run": _PLAIN}),
    "bundle rbenv pyenv nodenv asdf composer": _runner("", {"exec": _PLAIN}),
    "direnv aws-vault": _runner("", {"exec": Wrapper(skip=1)}),
    "doppler op infisical dotenvx railway": _runner(
        "-p|--project= -c|--config= -e|--env= -f|--env-file=", {"run": _PLAIN}
    ),
}
