"""The texts that a call sends, and where each goes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from policies.engine import tools
from policies.engine.calls import Call
from policies.engine.effects import UNKNOWN, Command, Effects, HostEffect, ToolKind
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import host_of


class Route(Enum):
    """How a text travels, which says where in it a credential would stand."""

    REQUEST = auto()  # a client of the web, or a tool that fetches
    PROGRAM = auto()  # a service's own program or MCP tool
    CODE = auto()  # a script that makes requests
    LOGIN = auto()  # a shell on another machine
    STORE = auto()  # a store of secrets, or a command that signs in
    TEXT = auto()  # a prompt, a message or a file


@dataclass(slots=True)
class Sending:
    route: Route
    #: The program or the tool.
    by: str
    #: Each text, after the flag or the name of the field that it is given under.
    texts: list[tuple[str, str]]
    hosts: Sequence[str] = ()
    command: Command | None = None
    #: Set for text that is written to a file, and not sent.
    path: str = ""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: These send none of their words, unless they are seen to reach a host.
_LOCAL = _set("""
    npm pnpm yarn uv poetry java mvn gradle gradlew dotnet echo printf cat tee head tail less more
    grep egrep fgrep rg ag ack sed awk gawk cut tr sort uniq wc diff cmp comm jq jo yq base64 base32
    xxd od rev gzip gunzip zip unzip tar openssl gpg age sops md5sum sha1sum sha256sum shasum ls cd
    pwd find fd mkdir rm cp mv ln touch chmod chown stat file test [ [[ true false read export set
    unset declare local readonly typeset source . eval alias env printenv xargs sleep date which
    type envsubst bash sh zsh dash fish pwsh powershell cmd setx pytest jest vitest tsc eslint ruff
    mypy make cargo go docker podman docker-compose pbcopy xclip wl-copy notify-send gitleaks
    trufflehog detect-secrets ggshield bfg git-filter-repo psql pg_dump pg_restore mysql mariadb
    mysqldump sqlite3 sqlcmd mongo mongosh redis-cli write-host write-output set-content add-content
    out-file select-string set-item set-variable convertto-json convertto-securestring new-item
    findstr
""")
#: What these print is made from what they are given, in a way that the reading does not follow.
_ENCODERS = _set("base64 base32 xxd od gzip bzip2 xz zstd rev tr openssl jq jo sed awk cut fold")
_ENCODERS |= {"convertto-json"}
_BUILDERS = _set("jq jo")
_WEB = _set("curl curlie wget wget2 http https xh xhs invoke-webrequest invoke-restmethod")
_LOGINS = _set("ssh autossh scp sftp rsync ssh-copy-id")
_CODE = re.compile(r"python[\d.]*|py|node|deno|bun|tsx|ts-node|ruby|perl|php")
_SCRIPT = re.compile(r"[\w.-]{1,60}\.(?:py|[mc]?[jt]s|rb|pl|php)")
_SERVICES = _set("gh glab hub tea jira slackcat pastebinit kcat kafkacat ntfy apprise")
_MESSAGING = _set("""
    comment comments message messages msg post send reply note notes notify notification publish
    issue issues ticket tickets pr mr review chat say announce broadcast tweet toot mail email sms
    page alert incident paste gist snippet share upload submit report feedback produce pub search
    ask body text subject title description summary content payload data slack discord telegram
    teams to channel room topic recipient discussion webhook
""")
_STORING = _set("""
    secret secrets secretsmanager secretmanager keyvault vault ssm parameter credential credentials
    keychain keyring password env envs var vars variable variables config configure appsettings
    login signin auth authenticate
""")
_STORES = _set("vault bao op 1password onepassword bw bitwarden pass gopass doppler infisical")
_LOCAL_SERVERS = _set("filesystem fs files ide serena memory sequential-thinking")
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAME = re.compile(r"[\w:.-]{1,60}")
_ADDRESS = re.compile(r"(?:--[\w-]{1,40}=)?((?:https?|wss?|grpcs?)://|localhost:|127\.0\.0\.1:)")
#: A header or a user, perhaps after other flags and with its value attached: `-sH`, `-ume:…`.
_SHORT_FLAG = re.compile(r"-[sSLfikv]{0,6}([Hu])(?![a-z]+\Z)")
_LOOPBACK = re.compile(r"(?:.*\.)?localhost|127(?:\.\d+){3}|::1|0\.0\.0\.0")
_MOST_ENCODERS, _MOST_SUBCOMMANDS, _MOST_FLAGS = 8, 4, 50
#: What a text costs to list, in the meter's units.
_COST = 50


def sendings(call: Call, effects: Effects, spend: Callable[[int], None]) -> Iterator[Sending]:
    kind = effects.kind
    if call.prompt:
        yield Sending(Route.TEXT, "the model", _fields(effects.arguments, spend))
    elif effects.commands:
        yield from _of_commands(effects, spend)
    if kind is ToolKind.FETCH or (kind is ToolKind.SHELL and not effects.script):
        hosts = [one.host for one in effects.hosts]
        yield Sending(Route.REQUEST, call.tool, _fields(effects.arguments, spend), hosts)
    elif effects.mcp and not effects.script:
        if route := _mcp_route(*effects.mcp, effects):
            hosts = [one.host for one in effects.hosts]
            name = "/".join(filter(None, effects.mcp))
            yield Sending(route, name, _fields(effects.arguments, spend), hosts)
    elif kind is ToolKind.OTHER and _purpose(call.tool[:200]) is Route.PROGRAM:
        yield Sending(Route.PROGRAM, call.tool, _fields(effects.arguments, spend))


def may_send(effects: Effects) -> bool:
    """A cheap first test, which rules out most calls of a shell."""
    if effects.hosts or effects.library_calls or effects.mcp or not effects.script:
        return True
    for command in effects.commands:
        if command.program not in _LOCAL:
            return True
    return effects.kind is not ToolKind.SHELL


def writings(effects: Effects) -> Iterator[Sending]:
    for one in effects.paths:
        if one.content:
            yield Sending(Route.TEXT, one.path, [("", one.content)], (), one.command, one.path)


@lru_cache(maxsize=4096)
def _purpose(name: str) -> Route | None:
    """What the first word that tells says of a name such as `addComment` or `secrets:set`."""
    for word in map(str.lower, _NAME_PARTS.findall(name)):
        if word in _STORING or word in _MESSAGING:
            return Route.STORE if word in _STORING else Route.PROGRAM
    return None


def _mcp_route(server: str, tool: str, effects: Effects) -> Route | None:
    on_disk = tools.plain_name(tool) in tools.MCP_FILE_TOOLS and "branch" not in effects.arguments
    if on_disk or server.lower() in _LOCAL_SERVERS:
        return None
    purpose = _purpose(tool[:200])
    if purpose is Route.STORE or not _STORES.isdisjoint(re.split(r"[_-]", server[:200].lower())):
        return Route.STORE
    return Route.REQUEST if effects.hosts else Route.PROGRAM


def _fields(arguments: Mapping[str, object], spend: Callable[[int], None]) -> list[tuple[str, str]]:
    texts: list[tuple[str, str]] = []
    waiting: list[tuple[str, object]] = [("", arguments)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, Mapping):
            spend(_COST * len(value))
            waiting += [(str(key), item) for key, item in value.items()]
            texts += [("", key) for key in map(str, value) if len(key) > 10 or "@" in key]
        elif isinstance(value, list):
            spend(_COST * len(value))
            waiting += [(name, item) for item in value]
        elif isinstance(value, str) or type(value) is int:
            texts.append((name, str(value)))
    return texts


def _of_commands(effects: Effects, spend: Callable[[int], None]) -> Iterator[Sending]:
    reached: dict[Command | None, list[HostEffect]] = defaultdict(list)
    for host in effects.hosts:
        reached[host.command].append(host)
    calling = {one.command for one in effects.library_calls}
    for at, command in enumerate(effects.commands):
        hosts = reached.get(command, ())
        seen = bool(hosts) or command in calling
        if not seen and (command.program in _LOCAL or command.wrapper):
            continue
        spend(_COST * (2 + len(command.words)))
        names = [one.host for one in hosts]
        if command.program == "git" and not hosts:
            if command.args[:1] in (("commit",), ("tag",), ("notes",)):  # it leaves with a push
                said = [*command.flags.get("--message", ()), *command.flags.get("-m", ())]
                texts = [("", plain(text)) for text in (*said, command.stdin)]
                yield Sending(Route.TEXT, f"git {command.args[0]}", texts, (), command)
        elif route := _route(command, seen, hosts, names):
            texts = _words(command, route, _encoded_before(effects.commands, at))
            spend(_COST * (len(effects.scripts) + sum(len(one.uploads) for one in hosts)))
            texts += _files(command, route, hosts, effects)
            yield Sending(route, command.program, texts, names, command)


def _route(
    command: Command, seen: bool, hosts: Sequence[HostEffect], names: list[str]
) -> Route | None:
    """None if nothing says that it sends. `seen` means that it was read to make requests.

    The hosts that only its words name go into `names`.
    """
    program = command.program
    if program in _WEB:
        return Route.REQUEST
    if program in _LOGINS:
        return Route.LOGIN
    if _CODE.fullmatch(program):
        return Route.CODE if seen else _script_route(command)
    if any(one.sends for one in hosts):
        return Route.PROGRAM
    verbs = filter(_NAME.fullmatch, command.args[:_MOST_SUBCOMMANDS])
    purpose = next(filter(None, map(_purpose, (program[:200], *verbs))), None)
    if purpose is Route.STORE or program in _STORES:
        return Route.STORE
    if hosts:
        return Route.PROGRAM
    names += [host_of(w[at.start(1) :]) for w in command.words if (at := _ADDRESS.match(w))]
    if names:
        return None if all(map(_LOOPBACK.fullmatch, names)) else Route.PROGRAM
    flags = [flag[:60] for flag in list(command.flags)[:_MOST_FLAGS]]
    sends = (
        purpose
        or program in _SERVICES
        or Route.PROGRAM in map(_purpose, flags)
        or any(word.count(" ") > 1 for word in command.words)  # a sentence is meant for someone
    )
    return Route.PROGRAM if sends else None


def _script_route(command: Command) -> Route | None:
    """A script whose text is not known goes by its name, as `notify.py` does."""
    name = "".join(command.args[:1]).rpartition("/")[2]
    is_script = _SCRIPT.fullmatch(name) and "test" not in name
    return Route.PROGRAM if is_script and _purpose(name) is Route.PROGRAM else None


def _encoded_before(commands: Sequence[Command], at: int) -> str:
    """What went into the encoders that stand just before a command, as in `base64 | curl`."""
    given = []
    for command in reversed(commands[max(at - _MOST_ENCODERS, 0) : at]):
        if command.program not in _ENCODERS:
            break
        given += [plain(command.stdin), *(command.words if command.program in _BUILDERS else ())]
        given += [plain(text) for *_, text in command.tables]
    return " ".join(given).replace(UNKNOWN, "").strip()


def _words(command: Command, route: Route, encoded: str) -> list[tuple[str, str]]:
    texts, flag = [], ""
    for word in command.words[1:]:
        if route is Route.LOGIN and "@" in word and " " not in word:
            continue  # `user@host` is no email address
        if word.startswith("--") and "=" in word:
            flag, _, word = word.partition("=")
        elif route is Route.REQUEST and (short := _SHORT_FLAG.match(word)):
            flag, word = f"-{short[1]}", word[short.end() :]
            if not word:
                continue
        texts.append((flag, word))
        flag = word if word.startswith("-") and len(word) < 60 else ""
    if command.stdin:
        texts.append(("" if route is Route.REQUEST else "<", plain(command.stdin)))
    unknown = [at for at, (_, text) in enumerate(texts) if UNKNOWN in text] if encoded else []
    for at in unknown[-1:]:
        texts[at] = texts[at][0], encoded.join(texts[at][1].rsplit(UNKNOWN, 1))
    for flag, key, text in command.tables:
        texts.append((flag, f"{key}: {plain(text)}") if flag == "-headers" else (key, plain(text)))
    return texts


def _files(
    command: Command, route: Route, hosts: Sequence[HostEffect], effects: Effects
) -> list[tuple[str, str]]:
    """The script that it runs, and what the call has put into the files that it sends."""
    runs = effects.scripts if route is Route.CODE else ()
    texts = [file.text for file in runs if file.command is command]
    paths = dict.fromkeys(path for host in hosts for path in host.uploads)
    if effects.left and route is Route.PROGRAM:
        place = effects.place.at(command.cwd)
        named = (word.rpartition("=")[2].lstrip("@") for word in command.words[1:_MOST_FLAGS])
        paths |= dict.fromkeys(place.resolve(word) for word in named if 0 < len(word) < 500)
    texts += [effects.left[path].text for path in paths if path in effects.left]
    return [("", text) for text in texts]
