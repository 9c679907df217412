"""Calls that a script file makes of libraries which have no table: drivers, SDKs, HTTP clients.

A value remembers the library that it came from and the strings that it was made from, so a call is
judged by the address of its own client, and `seen.delete(x)` on a set is no call of an SDK.
"""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from policies.engine.effects import UNKNOWN, LibraryCall, Statement
from policies.engine.languages.values import NOTHING, Trace, Value, derived, names_in
from policies.engine.steps import Include, Launch, Script

#: Stands for the library of a database that the script itself sets up.
_SCRATCH = "scratch"
_IN_MEMORY = re.compile(
    r"pandas|numpy|polars|torch|scipy|sklearn|matplotlib|xarray|bs4|lxml|PIL|cv2|networkx|openpyxl"
    r"|docx|rich|tqdm|click|typer|yaml|pytest|lodash|cheerio|jsdom|chalk|commander|yargs|express"
    r"|fastify|fastapi|flask|moto|fakeredis|mongomock|sqlglot|sqlparse|psutil|playwright|puppeteer"
    r"|fs|path|os|util|url|crypto|child_process|readline|stream|events|assert|https?|test"
)
_EMBEDDED = re.compile(r"(?:better-|aio|bun:)?sqlite3?|duckdb")
_CREATES_TABLE = re.compile("create table", re.I)
_HTTP = re.compile(r"requests|httpx|aiohttp|urllib3?|axios|got|ky|superagent|undici|fetch")
_SENDING = ("delete", "post", "put", "patch")
_RUNS_SQL = re.compile(
    r"\$?(?:exec(?:ute)?|query|raw|sql|command|prepare|unsafe|none)"
    r"(?:many|script|raw|rawunsafe|sql|driversql|query|statement|string|andwait|context)?"
)
_SQL = re.compile(
    r"(?>\s|--[^\n]*+)*+(?:drop|truncate|delete|update|alter|grant|revoke|create|insert|select|with"
    r"|begin|do|set|use)\s",
    re.I,
)
_CONNECTS = re.compile(r"connect|client|config|init|session|dotenv|login|auth|engine|setup")
_ADDRESS = re.compile(r"://|host=|localhost|127\.0\.0\.1|_(?:URL|URI|DSN|HOST)$")
_ACTS = re.compile(
    r"delet|destroy|drop|purge|truncat|terminat|wipe|flush|disable|clear|remove|^del$|empty|reset"
    r"|deregister|revoke|cancel|stoplogging|erase"
)
#: Libraries whose calls can also open, grant or switch off something.
_CLOUD = re.compile(r"boto|aws|google|azure|github|octokit|gitlab|kubernetes|cloudflare|hvac")
_SETS = re.compile(r"put|set|attach|add|authorize|make|modify|update|edit|createaccesskey")
_ROWS = re.compile(r"(?:delete|destroy)(?:many|all)?|remove|del")
_ONE_ROW = re.compile(r"(?:delete|remove)(?:one|item|byid|message)|find.*")
_FILTERS = re.compile(
    r"\.(?:filter\w*|where\w*|exclude|eq|in_?|lt|match|doc(?:ument)?|get|first)\("
)
_MONGO = {"dropdatabase": "dropdatabase", "dropcollection": "drop", "drop": "drop"}
_MOST_OPTIONS = 20
#: A file in which nothing fits this, in any letter case, makes no call that is recorded here.
TELLING = "|".join(
    [
        _ACTS.pattern.replace("^del$", r"\.del_?\(").replace("stoplogging", "stop_?logging"),
        _CLOUD.pattern,
        r"requests|httpx|aiohttp|urllib|\b(?:got|ky)\b|fetch\(|method ?=|exec|\bsync\(|\.sql\b",
        r"""(?:["']|\n)\s*(?:update|alter|grant|create|insert|select|begin) """,
    ]
)


def imported(module: str) -> str:
    """The library that values from this module belong to; none if it reaches no service."""
    return "" if _IN_MEMORY.fullmatch(module) else module[:100]


def may_act(method: str) -> bool:
    return bool(_ACTS.search(method.lower()))


def called(
    trace: Trace, function: Value, args: Sequence[Value], options: Mapping[str, Value]
) -> Value:
    """Records a call of what is no function of the script, and gives its result."""
    library, given = function.library, [*args, *options.values()]
    method = function.name.rpartition(".")[2].lower().replace("_", "")
    first = args[0] if args else next(iter(options.values()), NOTHING)
    is_sql = (bool(_RUNS_SQL.fullmatch(method)) or (method == "run" and "sql" in library)) and (
        bool(_SQL.match(first.text)) or any(path.endswith(".sql") for path in first.files)
    )
    own = names_in([replace(function, texts=()), *given[is_sql:]])
    names = own if any(map(_ADDRESS.search, own)) else (*own, *trace.settings)
    trace.count(len(names))
    if library and _CONNECTS.search(function.name[-40:].lower().rpartition("().")[2]):
        trace.configure(own)
    if library == _SCRATCH:
        pass
    elif is_sql:
        trace.steps += [Script("sql", text, names) for text in first.texts if _SQL.match(text)]
        trace.steps += [Include("sql", path, names) for path in first.files if path[-4:] == ".sql"]
    elif _HTTP.fullmatch(library or function.name) or options.get("method"):
        _request(trace, method, args, options, names)
    elif library:
        _method(trace, function, method, first, options, names)
    embedded = _EMBEDDED.fullmatch(library) or first.text.startswith("sqlite")
    if embedded and "()" not in function.name and _is_scratch(trace, first):
        library = _SCRATCH
    result = derived([function, *given])
    name = f"{function.name}()"[-100:] if library else ""
    return replace(result, name=name, library=library, names=own if library else result.names)


def _is_scratch(trace: Trace, address: Value) -> bool:
    trace.spend(len(trace.source) // 8)
    throwaway = address.text.removeprefix("sqlite:///")[:8].startswith(
        (":memory:", "/tmp/", UNKNOWN)
    )
    return throwaway or not address.text or bool(_CREATES_TABLE.search(trace.source))


def _request(
    trace: Trace,
    method: str,
    args: Sequence[Value],
    options: Mapping[str, Value],
    names: tuple[str, ...],
) -> None:
    if "method" in options:
        method = options["method"].text.lower()
    elif method == "request" and args:
        method, args = args[0].text.lower(), args[1:]
    address = options.get("url") or options.get("path") or (args[0] if args else NOTHING)
    if method in _SENDING and "/" in address.text:
        bodies = [options[key] for key in ("json", "data", "params") if key in options]
        pairs = _pairs({key: value for body in bodies for key, value in body.fields.items()})
        trace.steps += [LibraryCall(method, url, pairs, names) for url in address.texts[:5]]


def _method(
    trace: Trace,
    function: Value,
    method: str,
    first: Value,
    options: Mapping[str, Value],
    names: tuple[str, ...],
) -> None:
    library, name = function.library, function.name
    if method in ("flushall", "flushdb"):
        trace.steps.append(Statement("redis", method, True, f"{method}()", names=names))
    elif method in _MONGO and ("mongo" in library or "motor" in library):
        text = f"{name.rpartition('.')[2]}()"
        trace.steps.append(Statement("mongo", _MONGO[method], False, text, names=names))
    elif method == "execcommand":
        host = next((each for each in trace.settings if " " not in each), UNKNOWN)
        trace.steps += [Launch(("ssh", host, text)) for text in first.texts]
    elif method == "sync" and options.get("force", NOTHING).true:
        trace.steps.append(LibraryCall(f"{name}.dropTables", names=names))
    elif (
        _ACTS.search(method) or _SETS.match(method)
        if _CLOUD.search(library)
        else _ACTS.search(method) and not _picks_rows(function, method, first, options)
    ):
        service = library if _CLOUD.search(library) else ""
        trace.steps.append(LibraryCall(name, "", _pairs(options), names, service))


def _picks_rows(function: Value, method: str, first: Value, options: Mapping[str, Value]) -> bool:
    """Whether it deletes only some rows or keys, which is a change, as `DELETE … WHERE` is."""
    if _ONE_ROW.fullmatch(method):
        return True
    if not _ROWS.fullmatch(method):
        return False
    if "redis" in function.library:
        return not first.library
    chosen = options.get("where") or options.get("filter") or first
    if chosen.name == "mapping":
        return bool(chosen.fields) and "truncate" not in options
    return bool(_FILTERS.search(function.name))


def _pairs(options: Mapping[str, Value]) -> tuple[tuple[str, str], ...]:
    pairs: list[tuple[str, str]] = []
    waiting = list(options.items())
    while waiting and len(pairs) < _MOST_OPTIONS:
        key, value = waiting.pop(0)
        waiting += list(value.fields.items())[:_MOST_OPTIONS]
        flag = "true" if value.true else "false"
        pairs.append((key, flag if value.name == "flag" else value.text[:200]))
    return tuple(pair for pair in pairs if pair[1] != UNKNOWN)
