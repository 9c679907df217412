"""The hosts and environments in a file of settings, whatever its format.

An entry is `section/key=value`. Only keys that name a place are kept, with their values made bare.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from policies.engine.actions import vocabulary as words
from policies.engine.actions.standing import documents, names

#: How much of a file is read, and how many entries are kept of it.
LONGEST, MOST_ENTRIES = 16 * 1024, 40
_VARIABLES = re.compile(
    r"(?:^|/)(?:\.env(?:[.-][\w.-]+)?|[\w.-]+\.env|\.envrc|[\w.-]*openrc[\w.-]*)$"
)
_SETTINGS = re.compile(
    r"(?:\.(?:ya?ml|jsonc?|toml|ini|cfg|conf|cnf|properties|tfvars|hcl|prisma|exs)|rc|config|cfg"
    r"|(?:config|knexfile|data-source)\.[cm]?[jt]s|config\.(?:php|xml)"
    r"|/(?:backend|providers?|main)\.tf|/settings\.py|\.terraform/environment)$"
)
_NOT_SETTINGS = re.compile(
    r"(?:/package|lock|/tsconfig[\w.]*|/composer|openapi|swagger|compose[\w.-]*)\.\w+$"
    r"|/\.github/|/node_modules/|\.(?:example|sample|template|dist)(?:\.\w+)?$|/src$"
)
_SECTION = re.compile(r"\[+([^\]=]{1,100})\]+")
_PAIR = re.compile(
    r"""(?:export |set |\$env:)?["']?([A-Za-z_][\w.:-]{0,60}?(?: [A-Za-z]{1,20}){0,2})["']?"""
    r"(?: {0,40}=>? {0,40}|: {1,80}|:$|:(?=[\"{\[])| {2,80}| \.{2,80} | (?=\{))(.*)"
)
_DEFINE = re.compile(r"""^define\( ?["'](\w{1,60})["'], ?""")
_ELEMENT = re.compile(
    r'<(\w{1,60})>([^<]+)</|<add key="(\w{1,60})" value=("[^"]*")'
    r'|<add name="[^"]*" (connectionString)=("[^"]*")'
)
_QUOTED = re.compile(r"""["'`]([^"'`]*)["'`]""")
_BRACES = re.compile(r"""("[^"\n]*"|'[^'\n]*'|\$\{[^}\n]*\})|([{},])""")
_OPENS_BRACE = re.compile(r"[\w=:(\"] ?\{[ \r]{0,9}$", re.M)
_BOM = "\ufeff"
_ONE_WORD = re.compile(rf"{_BOM}?[A-Za-z][\w-]{{0,30}}\s*")
_BLOCK = re.compile(r'\w{1,40} "([\w-]{1,60})" ?\{')
_OF_DATABASE = frozenset(("database", "databases", "db", "datasource", "connection", "repo"))
_FALLBACK = re.compile(r"\$\{\w+:-?([^}]*)\}")
_SELECTS = frozenset(("default", "current", "active", "selected"))
_NAMED_ALONE = names.ENVIRONMENTS - {"stage"}
_DATABASE_FILE = re.compile(r"(?:[\w.][\w./-]{0,200}|/tmp/[\w./-]{1,200})\.(?:sqlite3?|db|duckdb)")
#: The value that is kept for a setting such as `mode: truncate` or `drop_existing: true`.
DESTRUCTIVE = "destructive"
_MODES = names.word_set("mode disposition strategy exists action operation op method policy")
_REPLACES = names.word_set(
    "truncate drop delete purge wipe overwrite replace recreate destroy prune"
)
_SOURCES = names.word_set("source src from input")
_SINKS = names.word_set("sink destination dest to output target")
_DEFAULTS = ("default", "development", "dev")
#: Addresses that a tool does not work on.
_ASIDE = names.word_set(
    "schema docs doc site redirect callback homepage image proxy public cors origin issuer smtp "
    "mail sentry shadow help support listen bind"
)


def is_settings(path: str) -> bool:
    path = path[-200:].lower()
    return bool(_VARIABLES.search(path) or _SETTINGS.search(path)) and not _NOT_SETTINGS.search(
        path
    )


def is_database_file(path: str) -> bool:
    """Whether it is an embedded database in the project, or a temporary one."""
    return bool(_DATABASE_FILE.fullmatch(path))


def holds_variables(path: str) -> bool:
    return bool(_VARIABLES.search(path[-200:].lower()))


def read(text: str) -> tuple[str, ...]:
    if len(text) < 60 and names.has_environment(text) and _ONE_WORD.fullmatch(text):
        return (f"environment={text.strip().removeprefix(_BOM)}",)
    opens = documents.opened_by(text[:LONGEST])
    entries: dict[str, str] = {documents.OPENS: opens.value} if opens else {}
    for path, value in _pairs(text[:LONGEST].removeprefix(_BOM)):
        if len(entries) >= MOST_ENTRIES:
            break
        if kept := _kept(path, value):
            entries["/".join(path)] = kept
    return tuple(f"{key}={value}" for key, value in entries.items())


def split(entries: Sequence[str]) -> dict[str, str]:
    return dict(entry.partition("=")[::2] for entry in entries)


def _kept(path: Sequence[str], value: str) -> str:
    said = words.split(path[-1])
    noun = noun_of(path)
    if names.is_secret(path[-1]):
        return names.mode_of_key(value)
    if any(map(names.is_secret, path)) and noun not in names.ADDRESSES | {"database"}:
        return ""  # as under `password: {default: ...}`
    if not _ASIDE.isdisjoint(words.split(" ".join(path[-2:]))) or not said:
        return ""
    if is_database_file(value):
        return names.bare(f"sqlite:{value}")
    if _replaces_data(said, value.lower()):
        return DESTRUCTIVE
    if said[-1] in ("bucket", "registry"):
        return names.bare(value) if names.has_environment(value) else ""
    if noun or _is_selector(said) or said[-1] == "port" or path[-1] in names.ENVIRONMENTS:
        bare = "".join(names.bare_names([value]))
        if noun in ("host", "hostname") and bare and not names.is_address(bare):
            return bare if bare.startswith("/") else f"tcp://{bare}"
        return "" if bare.lower() in ("true", "false", "null") else bare
    return names.bare(value) if "://" in value and names.is_address(value) else ""


def _replaces_data(key: Sequence[str], value: str) -> bool:
    if not words.TRIVIAL.isdisjoint(key):
        return False
    if (key[-1], value) == ("state", "absent"):
        return True
    if value in words.ON - {"1"}:
        return not _REPLACES.isdisjoint(key) and words.NEGATIONS.isdisjoint(key)
    return key[-1] in _MODES and not _REPLACES.isdisjoint(words.split(value[:60]))


def noun_of(path: Sequence[str]) -> str:
    """The kind of place that a key names."""
    key = path[-1]
    said = words.split(key[2:] if key.startswith("PG") else key)
    if said in (["name"], ["arn"]) and len(path) == 1:
        return "app"
    if len(path) > 1 and (path[-2] in ("projects", "ConnectionStrings") or said == ["name"]):
        return names.noun_of(words.split(path[-2])[:1]) if path[-2][-1:] != "-" else ""
    return names.noun_of(said)


def _is_selector(said: Sequence[str]) -> bool:
    chooses = not _SELECTS.isdisjoint(said[:1]) and (len(said) == 1 or bool(names.noun_of(said)))
    return chooses or (
        len(said) == 1 and names.noun_of(said) in ("target", "context", "profile", "environment")
    )


def _pairs(text: str) -> Iterator[tuple[list[str], str]]:
    """Each value with the sections that it is in, by headings, braces or indents."""
    braced = bool(_OPENS_BRACE.search(text)) or (text.lstrip()[:1] in "{[" and '":' in text)
    if braced:
        text = _BRACES.sub(lambda m: m[1] or {"{": "{\n", "}": "\n}\n", ",": "\n"}[m[2]], text)
    heading: list[str] = []
    #: The open sections, each with its indent. An item of a list is filled in once it has a name.
    stack: list[tuple[int, list[str]]] = []
    found: list[tuple[list[list[str]], str]] = []
    for raw in text.splitlines()[:1000]:
        line = _DEFINE.sub(r"\1 = ", raw.strip()[:500])
        if element := line[:1] == "<" and _ELEMENT.match(line):
            line = " = ".join(filter(None, element.groups()))
        if not line or line.startswith(("#", ";", "//")):
            continue
        if not braced and (section := _SECTION.fullmatch(line)):
            heading, stack = re.findall(r"[\w-]+", section[1])[:4], []
            continue
        indent = len(raw) - len(raw.lstrip())
        if braced and line == "}":
            stack = stack[:-1]
        while not braced and stack and stack[-1][0] >= indent + line.startswith("- "):
            stack.pop()
        if not braced and line.startswith("- "):
            stack.append((indent + 1, []))
            line, indent = line[2:], indent + 2
        pair = _PAIR.fullmatch(f"{block[1]} {{" if (block := _BLOCK.fullmatch(line)) else line)
        key, value = (pair[1].replace(" ", "_"), pair[2].strip()) if pair else ("", "")
        if line.endswith("{") if braced else (pair and (not value or value[0] == "&")):
            stack.append((indent, [key] if key.isidentifier() or names.bare(key) else []))
        elif key == "name" and stack and not stack[-1][1] and not braced:
            stack[-1][1].extend(names.bare_names([_value(value)]))
        elif pair and len(stack) < 8:
            found.append(([heading, *(name for _, name in stack), [key]], _value(value)))
    for sections, value in found:
        yield [name.replace("/", ":") for section in sections for name in section], value


def _value(text: str) -> str:
    quoted = _QUOTED.findall(text)
    value = quoted[-1] if quoted else text.partition(" #")[0].partition("  ")[0].rstrip(",; ")
    if fallback := _FALLBACK.fullmatch(value):
        return str(fallback[1])
    # `env("DATABASE_URL")` gives a variable's name.
    return (
        ""
        if quoted and re.search(r"(?i)env\W", text) and value.isupper()
        else value.partition(" (")[0]
    )


def in_force(entries: Sequence[str], picks: Collection[str] = ()) -> list[tuple[str, str]]:
    """The kind and name of each place that a tool would use, given the sections that a call picks.

    Of several environments it is the picked one, else the file's own choice, else none.
    """
    rows = [(key.split("/"), value) for key, value in split(entries).items()]
    rows = [(path, value) for path, value in rows if words.split(path[-1])[-1:] != ["port"]]
    rows = [row for row in rows if row[1] != DESTRUCTIVE and row[0] != [documents.OPENS]]
    sections = {name for path, _ in rows for name in _sections(path)}
    chosen = [name for name in picks if name in sections]
    selectors = [
        value
        for path, value in rows
        if _is_selector(words.split(path[-1])) and names.ENVIRONMENTS.isdisjoint(_sections(path))
    ]
    chosen = chosen or [
        name for value in selectors if (name := value.replace("/", ":")) in sections
    ]
    if not chosen and names.ENVIRONMENTS.isdisjoint(picks):
        chosen = [name for name in _DEFAULTS if name in sections][:1]
    if chosen:
        found = [(path, value) for path, value in rows if chosen[0] in _sections(path)]
        # A context names its cluster, which has the address.
        linked = {value for path, value in found if noun_of(path) == "cluster"}
        if servers := [row for row in rows if linked.intersection(row[0][:-1])]:
            found = [row for row in found if row[1] not in linked] + servers
        # Beside an address, a key such as `dev` holds a spare one.
        found = [row for row in found if row[0][-1] not in _NAMED_ALONE] or found
        return [("section", chosen[0]), *((noun_of(path), value) for path, value in found)]
    rows = [row for row in rows if names.ENVIRONMENTS.isdisjoint(_sections(row[0]))]
    if any(not _SINKS.isdisjoint(path[:-1]) for path, _ in rows):
        rows = [row for row in rows if _SOURCES.isdisjoint(row[0][:-1])]  # It is only read.
    shapes = [(len(path), path[-1]) for path, _ in rows]
    return [
        (noun_of(path), value)
        for (path, value), shape in zip(rows, shapes, strict=True)
        if shapes.count(shape) == 1 or not _SINKS.isdisjoint(path[:-1])
    ]


def _sections(path: Sequence[str]) -> Sequence[str]:
    """In `{"projects": {"staging": "acme-1"}}`, the key itself is the section."""
    return path if path[-1] in _NAMED_ALONE or path[-2:-1] == ["projects"] else path[:-1]


def of_database(entries: Sequence[str]) -> Sequence[str]:
    """An app's settings also name its mail server and cache, which say nothing of its data."""
    keys = (words.split(entry.partition("=")[0].rpartition("/")[0]) for entry in entries)
    own = [e for e, key in zip(entries, keys, strict=True) if not _OF_DATABASE.isdisjoint(key)]
    return own or entries
