"""The packages that installers and runners fetch, and the host that each comes from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from policies.engine.effects import UNKNOWN, Command, PackageEffect
from policies.engine.programs.budget import STEP
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import Run, host_of
from policies.engine.programs.syntax import Syntax, parse


@dataclass(frozen=True, slots=True)
class Ecosystem:
    #: The public registry's host, with `{0}` for the ecosystem's name. Empty where the machine's
    #: own settings choose the mirror.
    public: str = ""
    #: Variables that replace the registry, and those that add another.
    variables: tuple[str, ...] = ()
    extra_variables: tuple[str, ...] = ()
    #: Splits `name@1.2` and its like into a name and a version.
    spec: re.Pattern[str] = re.compile(r"(@?[^@]+)@?(.*)", re.S)


_COLON = re.compile(r"([^:=]+)[:=]?(.*)", re.S)
_EQUALS = re.compile(r"([^=<>~!\[; ]+)(?:\[[^\]]*\])? *(?:===?|=)?([^;]*).*", re.S)
_ECOSYSTEMS = {
    "npm": Ecosystem(
        "registry.{0}js.org",
        ("npm_config_registry", "yarn_registry", "yarn_npm_registry_server", "bun_config_registry"),
    ),
    "pypi": Ecosystem(
        "{0}.org",
        ("pip_index_url", "uv_index_url", "uv_default_index"),
        ("pip_extra_index_url", "pip_find_links", "uv_extra_index_url", "uv_index"),
        re.compile(r"([^=<>~!\[;@ ]+)(?:\[[^\]]*\])? *(?:===?|@)?([^;]*).*", re.S),
    ),
    "crates": Ecosystem("{0}.io", ("cargo_registry_default",)),
    "rubygems": Ecosystem("{0}.org", spec=_COLON),
    "go": Ecosystem("proxy.{0}lang.org", ("goproxy",)),
    "packagist": Ecosystem("{0}.org", spec=_COLON),
    "nuget": Ecosystem("api.{0}.org"),
    "powershell": Ecosystem("www.{0}gallery.com"),
    "conda": Ecosystem("{0}.ana{0}.org", ("conda_channel_alias",), spec=_EQUALS),
    "brew": Ecosystem("formulae.{0}.sh", ("homebrew_bottle_domain",)),
    **dict.fromkeys(("apt", "rpm", "apk"), Ecosystem(spec=_EQUALS)),
    **dict.fromkeys(("choco", "winget"), Ecosystem()),
}


@dataclass(frozen=True)
class Installer:
    """Each list of subcommands is parted by commas. An empty name is the program by itself."""

    ecosystem: str
    #: Subcommands whose operands are packages. With no operand, a lock file names them.
    installs: str | None = None
    #: Subcommands that fetch and run their first operand.
    runs: str | None = None
    #: Subcommands that install what a lock file names, whatever their operands.
    syncs: str | None = None
    #: As in `Syntax`. These canonical flags mean something here: `--registry`, `--extra-registry`,
    #: `--version`, `--git`, `--path`, `--requirement`, `--package` (in place of the operand) and
    #: `--with` (beside it).
    flags: str = ""

    @cached_property
    def verbs(self) -> dict[tuple[str, ...], str]:
        lists = {"install": self.installs, "run": self.runs, "sync": self.syncs}
        return {
            tuple(verb.split()): use
            for use, verbs in lists.items()
            if verbs is not None
            for verb in verbs.split(",")
        }

    @cached_property
    def signs(self) -> frozenset[str]:
        """A command without one of these words fetches nothing and names no registry."""
        return frozenset([*(verb[0] for verb in self.verbs if verb), *_SETTING_VERBS])

    @cached_property
    def syntax(self) -> Syntax:
        """A runner's flags end at its package, since the rest belong to that."""
        levels = {}
        for verb, use in self.verbs.items():
            if use == "run" and verb:
                last = Syntax(flags_end_at=1)
                levels[verb[0]] = Syntax(subcommands={verb[1]: last}) if verb[1:] else last
        alone = self.verbs.get(()) == "run"
        return Syntax(f"-h|--help {self.flags}", levels, flags_end_at=int(alone))


_SETTING_VERBS = ("config", "set", "env", "source", "sources")
_NPM = (
    "--registry= --package= --prefix= -C|--dir|--cwd= -F|--filter= --tag= --cache= --omit= "
    "--include= --loglevel= --userconfig= --save-prefix= --location= -c|--call= --before= "
    "--store-dir= --reporter= --network-timeout= --cache-folder= --no|--no-install"
)
_NPX = f"{_NPM} -p|--package= -w|--workspace="
_PIP = (
    "-i|--index-url|--default-index|--registry= -f|--find-links|--index|--extra-index-url|"
    "--extra-registry= -r|--requirements|--requirement= -e|--editable|--with= -c|--constraint= "
    "-t|--target= -d|--dest= --prefix= --root= --trusted-host= --proxy= --timeout= --retries= "
    "--cache-dir= --platform= --python-version= --only-binary= --no-binary= --upgrade-strategy= "
    "-C|--config-settings= --cert= --progress-bar= --log= -p|--python= --spec|--from|--package= "
    "--extra= -G|--group= --optional= --directory= --project= --pip-args= --suffix= -w|--with= "
    "--rev|--tag|--branch|--version= --index-strategy= --exclude-newer= --env-file="
)
_ADD = "install,i,add,a,update,up,upgrade"
_INSTALLERS = {
    "npm": Installer("npm", f"{_ADD},in,it", "exec,x", "ci,clean-install", f"{_NPM} -w="),
    "pnpm": Installer("npm", _ADD, "dlx", "fetch", _NPM),
    "yarn": Installer("npm", f",{_ADD},global add,workspace * add", "dlx", flags=_NPX),
    "bun": Installer("npm", _ADD, flags=_NPM),
    "npx pnpx bunx": Installer("npm", runs="", flags=_NPX),
    "pip pip3": Installer("pypi", "install,download,wheel", flags=_PIP),
    "uv": Installer("pypi", "add,pip install,tool install", "tool run,run", "sync,pip sync", _PIP),
    "uvx": Installer("pypi", runs="", flags=_PIP),
    "pipx": Installer("pypi", "install,inject *", "run", flags=_PIP),
    "pipenv pdm rye": Installer("pypi", "install,add,update", syncs="sync", flags=_PIP),
    "poetry": Installer(
        "pypi",
        "add,update",
        syncs="install,sync",
        flags="--source|--registry= -G|--group= -E|--extras= -C|--directory= --python=",
    ),
    "cargo": Installer(
        "crates",
        "install,add,binstall",
        syncs="fetch,update",
        flags="--index|--registry= --git= --path= --vers|--rev|--tag|--branch|--version= -p= "
        "--package|--member= -F|--features= --root= --bin= --target= --rename= --manifest-path= "
        "-j= --profile= --config=",
    ),
    "gem": Installer(
        "rubygems",
        "install,i,update,fetch",
        flags="-s|--source|--extra-registry= -v|--version= -i|--install-dir= -n|--bindir=",
    ),
    "bundle": Installer(
        "rubygems", ",add,install,update", flags="-s|--source|--registry= -v|--version= --git= -g="
    ),
    "go": Installer("go", "get,install", "run", "mod download,mod tidy", "-tags= -ldflags= -C="),
    "composer": Installer(
        "packagist", "require,update,global require", "create-project", "install", "-d="
    ),
    "dotnet": Installer(
        "nuget",
        "add package,add * package,package add,tool install,tool update",
        syncs="restore,tool restore",
        flags="-s|--source|--registry= --add-source|--extra-registry= -v|--version= "
        "-f|--framework= --tool-path= --project=",
    ),
    "nuget": Installer(
        "nuget",
        "install",
        syncs="restore",
        flags="-Source|-source|--registry= -Version|-version|--version= -OutputDirectory=",
    ),
    "conda mamba micromamba": Installer(
        "conda",
        "install,create,update",
        syncs="env create,env update",
        flags="-c|--channel= -n|--name= -p|--prefix= -f|--file|--requirement=",
    ),
    "brew": Installer("brew", "install,reinstall,upgrade", syncs="bundle"),
    "apt apt-get": Installer("apt", "install,reinstall", flags="-o= -t="),
    "dnf yum zypper": Installer("rpm", "install", flags="--enablerepo= --disablerepo="),
    "apk": Installer("apk", "add", flags="-X|--repository|--registry= -t|--virtual="),
    "choco": Installer("choco", "install,upgrade", flags="-s|--source|--registry= --version="),
    "winget": Installer(
        "winget", "install", flags="-s|--source|--registry= -v|--version= --id|--package="
    ),
}
INSTALLERS = {name: row for names, row in _INSTALLERS.items() for name in names.split()}
CMDLETS = {
    **dict.fromkeys(("install-module", "install-script", "install-psresource"), "powershell"),
    **dict.fromkeys(("save-module", "update-module"), "powershell"),
    "install-package": "nuget",
    **dict.fromkeys(("register-psrepository", "register-psresourcerepository"), "powershell"),
}

_ADDRESS = re.compile(r"(?!file:)[a-z+]+://|[\w.-]+@[\w.-]+:(?!\d)")
_NAMED_ADDRESS = re.compile(
    r"(@?[\w./-]+)(?:\[[^\]]*\])? *@ *((?:[a-z+]+://|git(?:hub|lab)?[@:]).*)", re.S
)
_LOCAL = re.compile(
    r"[./~]|[A-Za-z]:[/\\]|(?:.*@)?(?:file|link|workspace):|.*\.(?:whl|tgz|tar\.gz|gem|deb|rpm)$"
)
_CODE_HOST = re.compile(r"(?:(github|gitlab|bitbucket):)?[\w.-]+/[\w.-]+(?:#.*)?")
_REVISION = re.compile(r"/[^/@#]*(?:@([^#/]+)|#(?!egg=|subdirectory=)(.+))")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_REGISTRY_KEY = re.compile(
    r"(@[\w.-]+):registry|registry|npmregistryserver|(?:\w+\.)?index-url|goproxy|mirror\..+"
    r"|(?P<extra>(?:\w+\.)?extra-index-url|repo(?:sitories)?\..+|channels)"
)
_NPMRC = re.compile(r"^ *(?:(@[\w.-]+):)?registry *= *(\S+)", re.M)
_INDEX_LINE = re.compile(r"^ *(-i|--index-url|--extra-index-url)[ =]+(\S+)", re.M)
#: The key under which `Ledger.registries` keeps a registry that is searched beside the main one.
_EXTRA = "+"


def record(run: Run, installer: Installer) -> None:
    """Records what a run of an installer fetches, or the registry that it sets for later runs."""
    verbs = installer.verbs
    if () not in verbs and installer.signs.isdisjoint(run.words):
        return
    # `cargo +nightly install` names a toolchain before its subcommand.
    words = [word for word in map(plain, run.words) if word[:1] != "+"]
    command = parse("", words, installer.syntax)
    args, flags = command.args, command.flags
    if "--help" in flags or "--no-install" in flags or flags.get("--version") == ():
        return
    if args[:1] and (args[0] in _SETTING_VERBS or args[:3] == ("nuget", "add", "source")):
        _configure(run, installer.ecosystem, command)
        return
    verb = max((verb for verb in verbs if _starts(args, verb)), key=len, default=None)
    if verb is None or (not verb and args and verbs[verb] != "run"):
        return
    specs = {"install": args[len(verb) :], "run": args[len(verb) :][:1], "sync": ()}[verbs[verb]]
    if verb == ("run",) and installer is INSTALLERS["uv"]:
        specs, flags = (), {**flags, "--package": ()}  # it runs the project's own code
    specs = (*(flags.get("--package") or specs), *flags.get("--with", ()))
    if verbs[verb] == "run" and (
        not specs or (installer.ecosystem == "go" and "@" not in specs[0])
    ):
        return
    if not specs or "--requirement" in flags:
        specs += ("",)
    _add(run, installer.ecosystem, specs, command)


def record_cmdlet(run: Run, command: Command) -> None:
    def given(*names: str) -> tuple[str, ...]:
        return next((command.flags[name] for name in names if command.flags.get(name)), ())

    ecosystem, names = CMDLETS[command.program], given("-name") or command.args
    if command.program.startswith("register-"):
        for name, address in zip(names, given("-sourcelocation", "-uri"), strict=False):
            run.ledger.registries[ecosystem, name.lower()] = address
        return
    flags = {
        "--version": given("-requiredversion", "-version", "-minimumversion"),
        "--registry": tuple(r for r in given("-repository", "-source") if r.lower() != "psgallery"),
    }
    _add(run, ecosystem, names, Command("", flags=flags))


def _starts(args: Sequence[str], verb: tuple[str, ...]) -> bool:
    return len(args) >= len(verb) and all(w in ("*", a) for w, a in zip(verb, args, strict=False))


def _configure(run: Run, ecosystem: str, command: Command) -> None:
    """Notes a registry that `npm config set`, `go env -w`, `gem sources --add` or the like sets."""
    words = [part for arg in command.args for part in arg.split("=", 1)]
    address = next((word for word in words if _ADDRESS.match(word)), UNKNOWN * (UNKNOWN in words))
    if not address or {"-r", "--remove"} & command.flags.keys():
        return
    registries = run.ledger.registries
    if "source" in words or "sources" in words:
        registries[ecosystem, _EXTRA] = address
        registries[ecosystem, words[words.index(address) - 1].lower()] = address
    elif key := next(filter(None, (_REGISTRY_KEY.fullmatch(w.lower()) for w in words)), None):
        registries[ecosystem, _EXTRA if key["extra"] else key[1] or ""] = address


def _add(run: Run, ecosystem: str, specs: Sequence[str], command: Command) -> None:
    flags = command.flags
    main, extra, scoped = _registries(run, ecosystem, command)
    for spec in specs:
        name, version, source = _read_spec(ecosystem, spec)
        if flags.get("--git") or flags.get("--path"):
            source = "".join(map(host_of, flags.get("--git", ())[-1:]))
        sources = [scoped.get(name.partition("/")[0], main), *extra] if source is None else [source]
        version = version or "".join(flags.get("--version", ())[-1:])
        for host in dict.fromkeys(sources):
            run.ledger.budget.spend(STEP)
            run.ledger.effects.packages.append(
                PackageEffect(ecosystem, name, version, host, run.command)
            )


def _registries(
    run: Run, ecosystem: str, command: Command
) -> tuple[str, list[str], dict[str, str]]:
    """The main registry's host, those searched beside it, and those of npm's scopes."""
    row, flags = _ECOSYSTEMS[ecosystem], command.flags
    run.ledger.budget.spend(4 * (len(run.scope.env) + len(run.ledger.registries)))
    env = {name.lower(): plain(value) for name, value in run.scope.env.items()}
    known = dict(_from_files(run, ecosystem, flags.get("--requirement", ())))
    known |= {key: value for (of, key), value in run.ledger.registries.items() if of == ecosystem}
    for flag, values in flags.items():
        if flag.startswith("--@") and values:
            known[flag[2:].partition(":")[0]] = values[-1]

    def host(registry: str) -> str:
        """A registry may go by a name, which stands for its host unless the call defines it."""
        name = registry.lower()
        defined = known.get(name) or env.get(f"cargo_registries_{name.replace('-', '_')}_index")
        address = re.split("[,| ]", defined or registry)[0]
        # uv takes `name=address`.
        address = address.partition("=")[2] if re.match(r"[\w-]+=", address) else address
        return "" if _LOCAL.match(address) or address[:5] == "file:" else host_of(address)

    given = [known.get(""), *map(env.get, row.variables), *flags.get("--registry", ())]
    extra = list(filter(None, [known.get(_EXTRA), *map(env.get, row.extra_variables)]))
    extra += flags.get("--extra-registry", ())
    extra += [channel for channel in flags.get("--channel", ()) if "://" in channel]
    if extra and {"--clear-sources", "--override-channels", "--no-index"} & flags.keys():
        given.append(extra.pop())
    # A registry that is chosen by name is the only one that is asked.
    pinned = any(name.lower() in known for name in flags.get("--registry", ()))
    main = next(filter(None, reversed(given)), "")
    return (
        host(main) if main else row.public.format(ecosystem),
        [host(registry) for registry in extra if registry and not pinned],
        {scope: host(registry) for scope, registry in known.items() if scope[:1] == "@"},
    )


def _from_files(run: Run, ecosystem: str, requirements: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The registries named in settings or requirements that this same call has written."""
    for path in ("~/.npmrc", ".npmrc") if ecosystem == "npm" else requirements:
        text = run.written(path) or ""
        run.ledger.budget.spend(len(text))
        yield from _NPMRC.findall(plain(text))
        for flag, address in _INDEX_LINE.findall(plain(text)):
            yield _EXTRA if "extra" in flag else "", address


def _read_spec(ecosystem: str, spec: str) -> tuple[str, str, str | None]:
    """A package's name and version, and its source if that is not a registry."""
    name = ""
    if named := _NAMED_ADDRESS.fullmatch(spec):
        name, spec = named.groups()
    if ecosystem == "npm" and "@npm:" in spec:
        spec = spec.partition("@npm:")[2]  # an alias: what is fetched is the package after it
    if _LOCAL.match(spec) and "://" not in spec.removeprefix("file://"):
        return name, "", ""
    if ecosystem == "npm" and (short := _CODE_HOST.fullmatch(spec)):
        site = short[1] or "github"
        return name, spec.partition("#")[2], f"{site}.{'org' if site == 'bitbucket' else 'com'}"
    if _ADDRESS.match(spec):
        egg, revision = _EGG.search(spec), _REVISION.search(spec.split("://")[-1])
        version = revision[1] or revision[2] if revision else ""
        return name or (egg[1] if egg else ""), version, host_of(spec)
    parts = _ECOSYSTEMS[ecosystem].spec.fullmatch(spec)
    name, version = (parts[1], parts[2].strip()) if parts else (spec, "")
    if ecosystem == "pypi":
        name = re.sub(r"[-_.]+", "-", name).lower()
    return name, version, None
