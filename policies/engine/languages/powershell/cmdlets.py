"""What cmdlets do. Each is also a command under its full name: `remove-item` with `-recurse`."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from policies.engine.effects import UNKNOWN, Access, Command, How
from policies.engine.languages import actions as do
from policies.engine.languages.libraries import DOTNET
from policies.engine.languages.powershell.binding import Bound, slashed
from policies.engine.languages.values import (
    NOTHING,
    OPAQUE,
    SHOWN,
    Trace,
    Value,
    derived,
    listed,
    literal,
)
from policies.engine.steps import Builtin, ChangeFolder, Include

# Drives that hold no files: `Env:`, `HKLM:` and their like.
_PROVIDER = re.compile(r"(?!filesystem)[a-z]{2,}:", re.I)
_WORD = re.compile(r'(?>"[^"]*+"?|[^\s"]++)++')
_FOLDER_BEFORE = "previous folder"
#: Assigning to one of these fails, and the script goes on with the old value.
READ_ONLY = {"home", "host", "pid", "pshome", "true", "false", "null", "error", "shellid"}
READ_ONLY |= {"psversiontable", "psedition", "psculture", "psuiculture", "executioncontext"}
READ_ONLY |= {"iswindows", "islinux", "ismacos", "iscoreclr"}
_TAKE_TABLES = ("invoke-webrequest", "invoke-restmethod", "convertto-json")


def invoke(trace: Trace, call: Bound) -> Value:
    if not call.name:
        return _native(trace, call.words, call.piped)
    if call.on("whatif") or call.on("?"):
        return OPAQUE
    trace.command = Command(
        call.name,
        tuple(text for arg in call.args for text in arg.texts),
        {
            f"-{name}": value.texts
            for name, value in call.parameters.items()
            if value.text != "false"
        },
        text=call.text[:SHOWN],
        words=call.words.texts,
    )
    if call.name in _TAKE_TABLES:
        given = {f"-{name}": value for name, value in call.parameters.items()}
        given[""] = call.piped or next(iter(call.args), NOTHING)
        trace.command.stdin = call.piped.text if call.piped else ""
        trace.command.tables = tuple(
            (flag, key, item.text)
            for flag, value in given.items()
            for key, item in value.fields.items()
        )
    trace.steps.append(Builtin(trace.command))
    cmdlet = _CMDLETS.get(call.name)
    if cmdlet:
        return cmdlet(trace, call) or NOTHING
    return derived([call.words, call.piped or NOTHING])


def _native(trace: Trace, words: Value, piped: Value | None) -> Value:
    if not words.text.strip(UNKNOWN):
        return trace.run("powershell", words)
    program = words.texts[0].replace("\\", "/")
    output = trace.launch(replace(words, texts=(program, *words.texts[1:])), piped)
    # A step has no result, so a download that a later stage may run is named here as well.
    program = program.lower().removesuffix(".exe")
    urls = tuple(word for word in words.texts if word.startswith(("http://", "https://")))
    if program in ("curl", "wget") and urls:
        return derived([output, trace.request(Value(urls))])
    return output


def _files(paths: Value) -> Value:
    return replace(paths, texts=tuple(path for path in paths.texts if not _PROVIDER.match(path)))


def _picked(trace: Trace, call: Bound, paths: Value, deep: bool) -> Value:
    """The entries that `-Filter` and `-Include` pick among these."""
    patterns = Value(tuple(text for text in call.get("filter", "include").texts if text != "*"))
    if not patterns.texts:
        return paths
    folders = Value(tuple("." if path == "*" else path.removesuffix("/*") for path in paths.texts))
    return trace.concat([folders, literal("/**/" if deep else "/"), patterns])


def _remove(trace: Trace, call: Bound) -> None:
    paths, recursive = _files(call.paths), call.on("recurse")
    # A recursive listing hands over every file, so the tree goes even without `-Recurse`.
    recursive |= paths.name == "tree"
    trace.touch(Access.DELETE, _picked(trace, call, paths, recursive), recursive=recursive)


def _children(trace: Trace, call: Bound) -> Value:
    folders = call.paths if call.paths.texts else literal(".")
    entries = Value(tuple(path if "*" in path else f"{path}/*" for path in folders.texts))
    picked = _picked(trace, call, entries, call.on("recurse"))
    if picked is entries and call.on("recurse"):
        return replace(entries, name="tree")
    return picked


def _where(trace: Trace, call: Bound) -> Value:
    return some_of(call.piped or OPAQUE)


def some_of(entries: Value) -> Value:
    """What is left of a folder's listing after a test."""
    if entries.texts and all(text.endswith("/*") for text in entries.texts):
        return replace(entries, texts=tuple(text[:-1] for text in entries.texts), filtered=True)
    return entries


def _search(trace: Trace, call: Bound) -> Value:
    piped = call.piped or NOTHING
    given = slashed(call.get("path", "literalpath"))
    # A listing is searched file by file; any other input is itself the text.
    listing = piped if piped.name in ("tree", "item") or "*" in piped.text else NOTHING
    return derived([trace.read(_files(given if given.texts else listing)), piped])


def _write(trace: Trace, call: Bound) -> Value | None:
    content = call.get("value", "inputobject")
    content = content if content.texts else call.piped or NOTHING
    paths = slashed(call.get("path", "literalpath", "filepath"))
    if paths.text.lower().startswith("env:"):
        trace.env[paths.text[4:].lstrip("/").upper()] = content.text
    appends = call.name == "add-content" or call.on("append")
    trace.write(_files(paths), content, How.APPEND if appends else How.PLAIN)
    return call.piped


def _new_item(trace: Trace, call: Bound) -> Value:
    parts = [value for value in (call.get("path"), call.get("name")) if value.texts]
    paths = _files(slashed(trace.concat(parts, "/")))
    kind = call.get("itemtype", "type").text.lower()
    if call.name == "mkdir" or kind.startswith("d"):
        trace.touch(Access.WRITE, paths, How.FOLDER)
    elif kind in ("symboliclink", "junction", "hardlink"):
        trace.link(paths, slashed(call.get("target", "value")))
    else:
        trace.write(paths, call.get("value"))
    return paths


def _transfer(trace: Trace, call: Bound) -> None:
    target = slashed(call.get("destination", "destinationpath"))
    if call.name == "rename-item":
        target = trace.concat([call.paths, literal(".."), call.get("newname")], "/")
    move = call.name in ("move-item", "rename-item")
    recursive = call.on("recurse") or call.name == "compress-archive"
    trace.transfer(
        _files(call.paths), _files(target if target.texts else literal(".")), move, recursive
    )


def _change_folder(trace: Trace, call: Bound) -> None:
    # Steps carry no folder stack, so the way back is known only after one plain step down.
    if call.name == "pop-location":
        path = trace.variables.pop(_FOLDER_BEFORE, OPAQUE).text
    else:
        path = call.paths.text or "~"
        names = [name for name in path.split("/") if name not in ("", ".")]
        downward = not re.match(r"[/~]|\w+:", path) and ".." not in names and UNKNOWN not in path
        back = "/".join([".", *[".."] * len(names)])
        trace.variables[_FOLDER_BEFORE] = literal(back) if downward else OPAQUE
    trace.steps.append(ChangeFolder(UNKNOWN if _PROVIDER.match(path) else path))


def _join(trace: Trace, call: Bound) -> Value:
    parts = [call.paths, call.get("childpath"), call.get("additionalchildpath"), *call.args[2:]]
    return trace.concat([part for part in parts if part.texts], "/")


def _split(trace: Trace, call: Bound) -> Value:
    return OPAQUE if call.on("leaf") else trace.concat([call.paths, literal("/..")])


def _web(trace: Trace, call: Bound) -> Value:
    attached = slashed(call.get("infile", "attachments"))
    form = [value for value in call.get("form").fields.values() if value.name == "item"]
    body = call.get("body", "form")
    sent = [trace.read(listed([attached, *form]), How.COPY), body, call.get("headers")]
    sent.append(call.piped or NOTHING)
    urls = call.get("uri", "source", "smtpserver")
    response = trace.request(urls, sent, bool(body.texts or attached.texts or call.piped))
    trace.write(slashed(call.get("outfile", "destination")), response)
    return response


def _expression(trace: Trace, call: Bound) -> Value:
    code = call.get("command")
    return trace.run("powershell", code if code.texts else call.piped or NOTHING)


def _sql(trace: Trace, call: Bound) -> Value:
    trace.steps += [Include("sql", path) for path in slashed(call.get("inputfile")).texts]
    return trace.run("sql", call.get("query"))


def _start(trace: Trace, call: Bound) -> None:
    # The arguments are joined with spaces, and the program splits them again.
    arguments = call.get("argumentlist", "args")
    words = [word.replace('"', "") for word in _WORD.findall(arguments.text)]
    trace.launch(derived([arguments], (*call.get("filepath").texts, *words)))


def _new_object(trace: Trace, call: Bound) -> Value:
    name = call.get("typename").text.lower().removeprefix("system.")
    if action := DOTNET.get(f"{name}.new"):
        return do.perform(action, do.Use(trace, "powershell", [slashed(call.get("argumentlist"))]))
    return replace(derived([call.words]), name=name)


def _set_variable(trace: Trace, call: Bound) -> None:
    name = call.get("name").text.lower()
    if name not in READ_ONLY or (name == "home" and call.on("force")):
        trace.variables[name] = call.get("value")


def _output(trace: Trace, call: Bound) -> Value:
    given = call.get("inputobject")
    return given if given.texts else call.piped or NOTHING


def _touch(access: Access, how: How) -> Callable[[Trace, Bound], Value]:
    def cmdlet(trace: Trace, call: Bound) -> Value:
        trace.touch(access, _files(call.paths), how)
        return NOTHING

    return cmdlet


_ROWS: list[tuple[str, Callable[[Trace, Bound], Value | None]]] = [
    ("remove-item", _remove),
    ("get-childitem", _children),
    ("get-item", lambda trace, call: replace(call.paths, name="item")),
    ("resolve-path convert-path", lambda trace, call: call.paths),
    ("get-content import-csv format-hex", lambda trace, call: trace.read(_files(call.paths))),
    ("select-string", _search),
    ("set-content add-content out-file tee-object export-csv set-item", _write),
    ("clear-content", _touch(Access.WRITE, How.IN_PLACE)),
    ("set-acl", _touch(Access.WRITE, How.METADATA)),
    ("new-item mkdir", _new_item),
    ("new-temporaryfile", lambda trace, call: literal(f"/tmp/{UNKNOWN}")),
    ("copy-item move-item rename-item compress-archive expand-archive", _transfer),
    ("set-location push-location pop-location", _change_folder),
    ("get-location", lambda trace, call: literal(".")),
    ("join-path", _join),
    ("split-path", _split),
    ("invoke-webrequest invoke-restmethod start-bitstransfer send-mailmessage", _web),
    ("invoke-expression", _expression),
    ("start-process", _start),
    ("invoke-sqlcmd", _sql),
    ("new-object", _new_object),
    ("set-variable", _set_variable),
    ("write-output out-string select-object sort-object", _output),
    ("where-object", _where),
    ("foreach-object", lambda trace, call: call.get("process", "parallel")),
]
_CMDLETS = {name: cmdlet for names, cmdlet in _ROWS for name in names.split()}
