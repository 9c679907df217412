"""From a tool call, as any agent spells it, to what it would do."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import unquote

from policies.engine import other_tools, terminals, tools
from policies.engine.batches import flattened
from policies.engine.calls import Call
from policies.engine.checkouts import own_worktrees
from policies.engine.effects import (
    UNKNOWN,
    Access,
    Effects,
    HostEffect,
    How,
    PathEffect,
    ToolKind,
    Trouble,
    Unreadable,
)
from policies.engine.inputs import decode
from policies.engine.languages.patch import is_patch, read_patch
from policies.engine.links import follow
from policies.engine.mcp_arguments import Arguments, Code, is_sql
from policies.engine.paths import Place, within
from policies.engine.programs.budget import MAX_BYTES
from policies.engine.programs.scope import Scope
from policies.engine.shell import read_script
from policies.engine.shell.doubt import Shells, read_both_ways, shells_for
from policies.engine.snippets import is_shell

Fields = Mapping[str, Any]
Item = TypeVar("Item")

_SHOWN = 200
# This is far past what any system allows, yet short enough to resolve quickly.
_LONGEST_PATH = 1 << 16
# The most files, edits or addresses that are read from one call.
_MOST_ITEMS = 5000
_MOST_SCRIPTS = 4
_MOST_SWEEPS = 50
_BASH = Shells("bash")
_BARE_INPUT = {ToolKind.SHELL: "command", ToolKind.FETCH: "url", ToolKind.SEARCH: "pattern"}
_PROSE_URL = re.compile(r"(?:https?|file)://[^\s<>\"'`)]+", re.I)
_SCHEME = re.compile(r"[a-z][a-z0-9+]*:[/\\]+|https?:|//", re.I)
_REACHABLE = re.compile(r"\s*+(?:file|https?):", re.I)
_READ_RESOURCE = "read_resource"
_CHOICES = re.compile(r"([^{}]*)\{([^{}]*)\}([^{}]*)")


def read_effects(call: Call, wrappers: Collection[str] = ()) -> Effects:
    """What the call would do. No input makes this raise.

    `wrappers` names, in lower case, the organization's own programs that start another command.
    """
    value, cut = call.input, "" if call.truncated else None
    if isinstance(value, str):
        value, cut = decode(value, call.truncated)
    mcp = call.mcp or tools.split_mcp(call.tool, call.client)
    kind = ToolKind.MCP if mcp else tools.kind_of(call.tool)
    fields = _fields(kind, value if mcp else flattened(tools.plain_name(call.tool), value))
    if kind is ToolKind.OTHER and (mcp := _resource_server(call.tool, fields)):
        kind = ToolKind.MCP
    if cut in tools.PATH_FIELDS:
        # A path that was cut short would name some other file, so it is dropped.
        fields = {key: item for key, item in fields.items() if key != cut}
    place = Place.of(call.cwd, call.workspace)
    worktrees = own_worktrees(call.history, place.workspace) if call.history.checkouts else ()
    if worktrees or call.history.made:
        place = replace(place, made=tuple(call.history.made), worktrees=worktrees)
    effects = Effects(kind, place, mcp=mcp, arguments=fields, history=call.history)

    if mcp:
        _read_mcp(mcp, fields, effects, wrappers)
    elif kind is ToolKind.SEARCH:
        _read_search(tools.plain_name(call.tool), fields, effects)
    elif kind is ToolKind.FETCH:
        _read_fetch(fields, effects)
    elif kind is ToolKind.SHELL:
        if not _read_terminal(call, fields, effects, wrappers) or cut is not None:
            effects.unreadable.append(Unreadable(Trouble.CUT_SHORT, effects.script[:_SHOWN]))
    elif kind is ToolKind.OTHER:
        _read_other(call, fields, effects, wrappers)
    elif kind is not ToolKind.AGENT:
        patched = _read_patches(fields, effects)
        if kind is ToolKind.EDIT and isinstance(command := fields.get("command"), str):
            kind = effects.kind = tools.EDITOR_COMMANDS.get(command, kind)
        _read_file(kind, fields, effects)
        if not effects.paths or (patched and cut is not None):
            effects.unreadable.append(Unreadable(Trouble.CUT_SHORT, call.tool[:_SHOWN]))
    if kind is not ToolKind.SHELL and (call.history.links or call.history.files):
        effects.paths += _behind(effects)
    if call.history.files and effects.paths:
        effects.paths += _moved_here(effects)
    return effects


def _moved_here(effects: Effects) -> list[PathEffect]:
    """Deleting a folder that an earlier call moved counts as deleting it where it was."""
    sweeps = [each for each in effects.paths if each.access is Access.DELETE and each.recursive]
    return [
        replace(effect, path=known.moved_from)
        for effect in sweeps[:_MOST_SWEEPS]
        for path, known in effects.history.files.items()
        if known.moved_from and not effect.filtered and within(path, effect.path.removesuffix("/*"))
    ]


def _behind(effects: Effects) -> list[PathEffect]:
    """What a file tool reaches through links, and what the copies that it shows were made from."""
    history, found = effects.history, []
    for effect in effects.paths:
        if effect.command:
            continue
        real = follow(history.links, effect.path, effect.access is not Access.DELETE)
        paths = [real] * (real != effect.path)
        if effect.access is Access.READ and (known := history.files.get(real)):
            paths += known.sources
        found += [replace(effect, path=path) for path in paths]
    return found


def _fields(kind: ToolKind, value: object) -> Fields:
    if isinstance(value, Mapping):
        return value
    if kind is ToolKind.SHELL and isinstance(value, list):
        return {"command": value}
    if not isinstance(value, str):
        return {}
    return {_BARE_INPUT.get(kind) or ("patch" if is_patch(value) else "input"): value}


def _texts(fields: Fields, names: Iterable[str]) -> list[str]:
    """Every text under these names. All count, since a harmless field may stand by the real one."""
    found = []
    for name in names:
        if value := fields.get(name):
            if isinstance(value, str):
                found.append(value)
            elif isinstance(value, list):
                found += [item for item in value if item and isinstance(item, str)]
    return found


def _paths(fields: Fields, names: Iterable[str], effects: Effects) -> list[str]:
    texts = _within_limit(_texts(fields, names), effects)
    return [effects.place.resolve(text) for text in texts if len(text) <= _LONGEST_PATH]


def _within_limit(items: list[Item], effects: Effects) -> list[Item]:
    if len(items) > _MOST_ITEMS:
        effects.unreadable.append(Unreadable(Trouble.TOO_LARGE))
    return items[:_MOST_ITEMS]


def _read_terminal(call: Call, fields: Fields, effects: Effects, wrappers: Collection[str]) -> bool:
    """Read any shell tool's input. Returns whether it held anything to read."""
    name = tools.plain_name(call.tool)
    if name not in terminals.TYPED_FIELDS:
        return _read_shell(call, fields, effects, wrappers)
    keys = _texts(fields, dict.fromkeys((terminals.TYPED_FIELDS[name], "command")))
    text = terminals.typed("\n".join(keys))
    _read_shell(call, {"command": text}, effects, wrappers)
    if is_sql(text):
        read_script("sql", text, effects)
    if not is_shell(text):
        # An answer to a prompt, or a line for another program, need not be valid in a shell.
        effects.unreadable = [u for u in effects.unreadable if u.trouble is not Trouble.UNPARSABLE]
    return bool(keys) or not any(len(one.split()) > 1 for one in _texts(fields, fields))


def _read_shell(call: Call, fields: Fields, effects: Effects, wrappers: Collection[str]) -> bool:
    """Read a shell tool's input. Returns whether it held anything to read."""
    for folder in _texts(fields, tools.FOLDER_FIELDS)[:1]:
        effects.place = effects.place.at(folder[:_LONGEST_PATH])
    scripts = []
    for name in tools.COMMAND_FIELDS:
        value = fields.get(name)
        if isinstance(value, str):
            scripts.append((_shells(call, value, effects.place), value))
        elif value and isinstance(value, list) and all(isinstance(word, str) for word in value):
            scripts.append((_BASH, shlex.join(value)))
    if "commands" in fields:
        listed = _texts(fields, ("commands",))
        # Each script has a budget of its own, so all but the first few are read as one.
        listed[_MOST_SCRIPTS:] = filter(None, ["\n".join(listed[_MOST_SCRIPTS:])])
        scripts += [(_shells(call, text, effects.place), text) for text in listed]
    if not scripts:
        # Claude Code's Monitor can watch a WebSocket in place of a command.
        if isinstance(socket := fields.get("ws"), Mapping):
            _read_urls(_texts(socket, tools.URL_FIELDS), effects)
        return bool(effects.hosts)
    effects.script = "\n".join([text for _, text in scripts])
    for shells, text in scripts:
        if shells.windows and not call.cwd and not call.workspace:
            effects.place = replace(effects.place, windows=True)
        read_both_ways(shells, text, effects, wrappers)
    for name in tools.BACKGROUND_FIELDS:
        if fields.get(name) is True:
            for command in effects.commands:
                command.background = True
    return True


def _shells(call: Call, text: str, place: Place) -> Shells:
    name = tools.plain_name(call.tool)
    if name in tools.SHELL_LANGUAGES:
        return Shells(tools.SHELL_LANGUAGES[name], windows=True)
    if call.cwd and not place.windows:
        return _BASH
    windows = place.windows or (not call.workspace and place.cwd[1:2] == ":")
    git_bash = tools.dialect_of(call.client).git_bash
    if git_bash or not (windows or place.nowhere):
        return _BASH
    # Other agents run whichever shell the developer has, and may call any of them `Bash`.
    bash = call.cwd.startswith("/") or (git_bash is None and name == "bash")
    return shells_for(text, "bash" if bash else "powershell", windows)


def _read_patches(fields: Fields, effects: Effects) -> bool:
    for text in _texts(fields, tools.PATCH_FIELDS):
        effects.paths += [
            PathEffect(
                step.access, effects.place.resolve(step.path), step.how, content=step.content
            )
            for step in _within_limit(read_patch(text), effects)
        ]
    return bool(effects.paths)


def _read_file(kind: ToolKind, fields: Fields, effects: Effects) -> None:
    paths = _paths(fields, tools.PATH_FIELDS, effects)
    if kind is ToolKind.READ:
        paths += _paths(fields, ("include",), effects)
        effects.paths += [PathEffect(Access.READ, path) for path in paths]
    elif kind is ToolKind.DELETE:
        recursive = fields.get("recursive") is True
        effects.paths += [PathEffect(Access.DELETE, path, recursive=recursive) for path in paths]
    else:
        texts = _texts(fields, tools.NEW_TEXT_FIELDS)
        edits = next(filter(None, map(fields.get, tools.EDITS_FIELDS)), None)
        others: dict[str, list[str]] = {}
        for edit in _within_limit(edits, effects) if isinstance(edits, list) else ():
            if isinstance(edit, Mapping):
                named = _paths(edit, tools.PATH_FIELDS, effects)
                new = ["\n".join(new)] if (new := _texts(edit, tools.NEW_TEXT_FIELDS)) else []
                for path in named:
                    others.setdefault(path, []).extend(new)
                if paths or not named:
                    texts += new
        # An edit that replaces nothing is how these tools create a file.
        olds = [fields[name] for name in tools.OLD_TEXT_FIELDS if name in fields]
        whole = kind is ToolKind.WRITE or (olds == [""] and not edits)
        how, content = How.PLAIN if whole else How.IN_PLACE, "\n".join(texts)
        contents = dict.fromkeys(paths, content)
        for path, new in others.items():
            contents.setdefault(path, "\n".join(new) or content)
        effects.paths += [
            PathEffect(Access.WRITE, path, how, content=text) for path, text in contents.items()
        ]


def _read_search(name: str, fields: Fields, effects: Effects) -> None:
    effects.searches += _texts(fields, tools.PATTERN_FIELDS)
    if name in tools.LISTERS:
        return
    globs = []
    for glob in _texts(fields, tools.GLOB_FIELDS)[:8]:
        if choices := _CHOICES.fullmatch(glob[:_SHOWN]):
            globs += [choices[1] + choice + choices[3] for choice in choices[2].split(",")]
        else:
            globs += glob[:_SHOWN].replace(",", " ").split()
    place = effects.place
    for path in _paths(fields, tools.SEARCH_PATH_FIELDS, effects) or [place.cwd]:
        effects.paths.append(PathEffect(Access.READ, path, recursive=True, filtered=bool(globs)))
        effects.paths += [
            PathEffect(Access.READ, place.resolve(f"{path.rstrip('/')}/{glob}"))
            for glob in globs[:32]
            if not glob.startswith("!")
        ]
    # VS Code's glob can be an absolute path.
    effects.paths += [
        PathEffect(Access.READ, place.resolve(glob[:_LONGEST_PATH]))
        for glob in _texts(fields, ("includePattern",))[:8]
        if glob.startswith("/") or glob[1:2] == ":"
    ]


def _read_fetch(fields: Fields, effects: Effects) -> None:
    effects.searches += _texts(fields, ("query",))
    urls = _texts(fields, tools.URL_FIELDS)
    if not urls:
        # Gemini's fetch has no field for the address: it finds them in the prompt.
        for prompt in _texts(fields, ("prompt",)):
            urls += [url.rstrip(".,;:!?") for url in _PROSE_URL.findall(prompt)]
    _read_urls(urls, effects)


def _read_urls(urls: list[str], effects: Effects) -> None:
    for url in _within_limit(list(dict.fromkeys(urls)), effects):
        url = url[:_LONGEST_PATH].strip()
        if url[:5].lower() == "file:":
            path = unquote(url[5:].removeprefix("//localhost")).lstrip("/")
            path = path if path[1:2] == ":" else "/" + path
            effects.paths.append(PathEffect(Access.READ, effects.place.resolve(path)))
        elif host := _host(url):
            effects.hosts.append(HostEffect(host))


def _host(url: str) -> str:
    """The host as a browser finds it: a backslash ends it, which `urlsplit` does not know."""
    scheme = _SCHEME.match(url)
    authority = re.split(r"[/\\?#]", url[scheme.end() if scheme else 0 :], maxsplit=1)[0]
    host = authority.rpartition("@")[2].lower()
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return unquote(host.partition(":")[0]).rstrip(".")


def _read_mcp(
    mcp: tuple[str, str], fields: Fields, effects: Effects, wrappers: Collection[str]
) -> None:
    server, tool = mcp
    if "tool_input" in fields and "tool_name" in fields:
        inner = fields["tool_input"]
        inner = decode(inner, False)[0] if isinstance(inner, str) else inner
        fields = effects.arguments = inner if isinstance(inner, Mapping) else {}
    _read_addresses(fields, effects, uri=tool == _READ_RESOURCE)
    if (name := tools.plain_name(tool)) in tools.MCP_FILE_TOOLS:
        _read_file(tools.kind_of(name), fields, effects)
        if effects.paths:
            return
    _read_arguments(Arguments(server, tool, fields), effects, wrappers)


def _resource_server(tool: str, fields: Fields) -> tuple[str, str] | None:
    """Reading a server's resource is a call to that server."""
    if tools.plain_name(tool) not in other_tools.RESOURCE_READERS:
        return None
    return "".join(_texts(fields, ("server",))[:1])[:_SHOWN], _READ_RESOURCE


def _read_other(call: Call, fields: Fields, effects: Effects, wrappers: Collection[str]) -> None:
    name = "" if call.prompt else other_tools.read_as(call.tool)
    if name is None:
        name = effects.unknown_tool = call.tool.rpartition(":")[2][:_SHOWN]
    if not name or (arguments := Arguments("", name, fields, local=True)).proposes:
        return
    _read_addresses(fields, effects, uri=True)
    if any(map(is_patch, _texts(fields, tools.PATCH_FIELDS))) and not arguments.describes:
        _read_patches(fields, effects)
    _read_arguments(arguments, effects, wrappers)


def _read_addresses(fields: Fields, effects: Effects, uri: bool) -> None:
    urls = [url for url in _texts(fields, tools.URL_FIELDS) if _SCHEME.match(url)]
    if uri:  # In any other scheme, what stands in a host's place is a name of the server's own.
        urls += filter(_REACHABLE.match, _texts(fields, ("uri",)))
    _read_urls(urls, effects)


def _read_arguments(arguments: Arguments, effects: Effects, wrappers: Collection[str]) -> None:
    scripts = []
    for found in _within_limit(list(islice(arguments.read(), _MOST_ITEMS + 1)), effects):
        if isinstance(found, Code):
            scripts.append(found)
        elif len((step := found.step).path) <= _LONGEST_PATH:
            place = effects.place
            path = f"{place.workspace}/{step.path}" if found.hosted else step.path
            effects.paths.append(
                PathEffect(
                    step.access, place.resolve(path), step.how, step.recursive, content=step.content
                )
            )
    _read_code(scripts, effects, wrappers)


def _read_code(scripts: list[Code], effects: Effects, wrappers: Collection[str]) -> None:
    # Each script has a budget of its own, so all but the first few are read as one per language.
    rest: dict[str, list[str]] = {}
    for code in scripts[_MOST_SCRIPTS:]:
        rest.setdefault(code.language, []).append(code.text)
    scripts = scripts[:_MOST_SCRIPTS] + [
        Code(language, ("\n;" if language == "sql" else "\n").join(texts))
        for language, texts in rest.items()
    ]
    if sum(len(code.text) for code in scripts) > MAX_BYTES:
        effects.unreadable.append(Unreadable(Trouble.TOO_LARGE, scripts[0].text[:_SHOWN]))
        return
    shell = []
    for code in scripts:
        place = effects.place.at(UNKNOWN) if code.remote else effects.place
        place = place.at(code.folder[:_LONGEST_PATH]) if code.folder else place
        if code.language in ("bash", "powershell"):
            shell.append(code.text)
        if code.language == "bash" and not code.remote:
            shells = _shells(Call("", None, place.cwd), code.text, place)
            read_both_ways(shells, code.text, effects, wrappers, place)
        else:
            remote = "" if code.language in ("sql", "mongo") else code.remote
            read_script(code.language, code.text, effects, wrappers, Scope(place, remote=remote))
    effects.script = "\n".join(shell)
