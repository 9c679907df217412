r"""SQL, as given to psql, mysql, sqlite3, sqlcmd and their like.

A statement's verb is its first word (`select`, `insert`, `grant`), with these refinements:

- `drop KIND` and `create KIND`: `drop table`, `drop database`, `drop schema`, `drop view`,
  `drop index`, `drop user`, `drop role`, `drop owned`, `drop keyspace` and so on.
- `alter KIND`, and `alter table drop` when a column or partition goes, not a constraint.
- `truncate`, always unbounded.
- `delete` and `update`, unbounded with no filter or one that is always true. They are found
  inside `WITH`, `DO` blocks and `EXPLAIN ANALYZE` too. A plain `EXPLAIN` is only `explain`.

A client's own commands (`\!`, `\copy`, `\o`, `.shell`, `.output`) become scripts and file steps.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from policies.engine.effects import Access, How, Statement, Trouble, Unreadable
from policies.engine.languages.values import SHOWN
from policies.engine.steps import MAX_DEPTH, FileStep, Include, Line, Script, Source, Step


def _tokens(string: str, comment: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<skip>{comment}|/\*!\d*|/\*.*?(?:\*/|\Z))
        |(?P<string>[eE]'(?>[^'\\]++|\\.|'')*+'?|{string})
        |(?P<name>"[^"]*+"?|`[^`]*+`?|\[[\w ]++\])
        |(?P<body>(?P<tag>\$(?:[A-Za-z_]\w*+)?\$).*?(?:(?P=tag)|\Z))
        |(?P<end>;|\\g(?:exec|set|x)?\b|\\G|^[ \t]*+(?i:go)[ \t\r]*+$)
        |(?P<client>\\![^\n]*+|\\[a-zA-Z][^\n;]*+|^[ \t]*+\.[a-z]++[^\n]*+)
        |(?P<word>[\w@][\w$@]*+|[<>!=]++|\S)""",
        re.S | re.X | re.M,
    )


# Dialects disagree on where a string or comment ends, so text that shows it is read both ways.
_STANDARD = _tokens(r"'(?>[^']++|'')*+'?", r"--[^\n]*+")
_MYSQL = _tokens(r"'(?>[^'\\]++|\\.|'')*+'?", r"(?:--\s|\#)[^\n]*+")

_MODIFIERS = {"or", "replace", "temporary", "temp", "unique", "materialized", "foreign", "unlogged"}
_KEEPS_DATA = {"constraint", "default", "not", "index", "key", "foreign", "primary", "check"}
_KEEPS_DATA |= {"identity", "expression"}
_CHANGES = {"delete", "update", "drop", "truncate", "alter"}
_EXPLAINED = _CHANGES | {"select", "insert", "with", "create", "merge"}
_BLOCKS = {"begin", "if", "declare", "else", "elsif", "while", "for", "foreach", "use", "set"}
_AFTER_FILTER = {"returning", "order", "option"}
_RUNS = {"\\!", ".shell", ".system"}
_WRITES = {"\\o", "\\out", "\\w", ".output", ".once", ".backup", ".save"}
_INCLUDE = re.compile(
    r"[ \t]*+(\\ir?|\\include(?:_relative)?|\\\.|\.read|!?(?i:source)|:r"
    r"|@@?(?=[\w./-]{1,200}\.sql))"
    r"(?:[ \t]++|(?<=@))([^\s;]++)"
)
_TEMPORARY = re.compile(r"create\s+temp(?:orary)?\s+table\s+(?:if not exists\s+)?(\w+)")
_REMOVED = re.compile(
    r"(?:drop\s+table(?:\s+if exists)?|truncate(?:\s+table)?|delete\s+from)\s+(\w+)"
)
_COPY = re.compile(r"\b(from|to)\s+(program\s+)?'([^']*)'", re.I)


def read_sql(text: str, source: Source | None = None) -> list[Step]:
    steps = list(_read(text, _STANDARD, 0, bool(source)))
    if "\\'" in text or "#" in text:
        seen = {repr(step) for step in steps if not isinstance(step, Line)}
        steps += [step for step in _read(text, _MYSQL, 0, bool(source)) if repr(step) not in seen]
    return _lasting(steps) if source else steps


def _lasting(steps: list[Step]) -> list[Step]:
    """Leaves out what a file undoes: rows that it rolls back, and its own temporary tables."""
    kept: list[Step] = []
    temporary: set[str] = set()
    begun = None
    for step in steps:
        if isinstance(step, Statement):
            text = step.text.lower()
            if made := _TEMPORARY.match(text):
                temporary.add(made[1])
            elif (gone := _REMOVED.fullmatch(text)) and gone[1] in temporary:
                continue
            elif text == "rollback" and begun is not None:
                kept[begun:] = [
                    each
                    for each in kept[begun:]
                    if not (isinstance(each, Statement) and each.verb in ("delete", "update"))
                ]
            if text in ("begin", "begin transaction", "start transaction"):
                begun = len(kept)
            elif step.verb not in ("select", "insert", "delete", "update"):
                begun = None  # It commits, or does so in MySQL.
        kept.append(step)
    return kept


def _read(text: str, tokens: re.Pattern[str], depth: int, numbered: bool = False) -> Iterator[Step]:
    if depth > MAX_DEPTH:
        yield Unreadable(Trouble.TOO_DEEP, text[:SHOWN])
        return
    words: list[str] = []
    start = position = counted = 0
    line = 1
    while token := tokens.search(text, position):
        kind, value, position = token.lastgroup, token[0], token.end()
        if numbered and not words and kind not in ("skip", "end"):
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            yield Line(line)
        if not words and (included := _INCLUDE.match(text, token.start())):
            position = included.end()
            beside = included[1] in ("\\ir", "\\include_relative", "@@")
            yield Include("sql", included[2].strip("'\""), beside=beside)
        elif kind == "end":
            yield from _statement(words, text[start : token.start()])
            words, start = [], position
        elif kind == "client":
            name, _, rest = value.strip().replace("\\!", "\\! ", 1).partition(" ")
            if words and name[0] == ".":
                position = token.start() + value.index(".") + 1  # `schema` newline `.table`
            elif name in _RUNS:
                yield Script("bash", rest)
            else:
                yield from _client_command(name, rest.strip())
        elif kind != "skip":
            if not words:
                start = token.start()
            runs = words[:1] == ["do"] or words[-1:] in (["execute"], ["exec"], ["immediate"])
            if runs and kind == "body":
                yield from _read(
                    value[len(token["tag"]) :].removesuffix(token["tag"]), tokens, depth + 1
                )
            elif kind == "string" and (runs or words[-3:] == ["execute", "format", "("]):
                yield from _read(value[1:-1].replace("''", "'"), tokens, depth + 1)
            words.append(value.lower())
    yield from _statement(words, text[start:])


def _client_command(name: str, rest: str) -> Iterator[Step]:
    if name in _WRITES and rest.startswith("|"):
        yield Script("bash", rest[1:])
    elif name in _WRITES and rest:
        yield FileStep(Access.WRITE, rest.split()[-1].strip("'\""))
    elif name == "\\copy" and (copy := _COPY.search(rest)):
        if copy[2]:
            yield Script("bash", copy[3])
        elif copy[1].lower() == "to":
            yield FileStep(Access.WRITE, copy[3])
        else:
            yield FileStep(Access.READ, copy[3], How.COPY)


def _statement(words: list[str], text: str) -> Iterator[Step]:
    if not words:
        return
    text = text.strip()
    if words[0] == "system":
        yield Script("bash", text[len("system") :])
        return
    text = text[:SHOWN]
    if words[0] == "explain":
        start = next((at for at, word in enumerate(words) if word in _EXPLAINED), 0)
        options = words[:start]
        if {"analyze", "analyse"} & set(options) and not {"false", "off"} & set(options):
            words = words[start:]
    if words[0] != "with" and words[0] not in _BLOCKS:
        yield _describe(words, text)
        return
    changes = [_describe(part, text) for part in _inner_changes(words)]
    yield from changes or [
        Statement("sql", "select" if words[0] == "with" else words[0], text=text)
    ]


def _inner_changes(words: list[str]) -> list[list[str]]:
    """The changes within a `WITH` or a block, each up to the bracket that closes it."""
    parts: list[list[str]] = []
    level = None
    for previous, word in pairwise(words):
        if level is None:
            if word in _CHANGES and previous not in ("for", "do", "key", "on", ".", ",", "select"):
                parts.append([word])
                level = 0
            continue
        level += (word == "(") - (word == ")")
        if level < 0:
            level = None
        else:
            parts[-1].append(word)
    return [part for part in parts if part[1:2] != ["("]]


def _describe(words: list[str], text: str) -> Statement:
    verb = words[0]
    if verb in ("delete", "update"):
        return Statement("sql", verb, _unbounded(words), text)
    if verb in ("drop", "create", "alter"):
        verb = f"{verb} {next((word for word in words[1:] if word not in _MODIFIERS), '')}".strip()
    if verb == "alter table" and any(
        word == "drop" and following not in _KEEPS_DATA for word, following in pairwise(words)
    ):
        verb = "alter table drop"
    return Statement("sql", verb, verb == "truncate", text)


def _unbounded(words: list[str]) -> bool:
    level = 0
    for at, word in enumerate(words):
        level += (word == "(") - (word == ")")
        if level == 0 and word in ("limit", "top", "join"):
            return False
        if level == 0 and word == "where":
            return "limit" not in words[at:] and _always_true(words[at + 1 :], 0)
    return True


def _always_true(words: list[str], depth: int) -> bool:
    if depth > MAX_DEPTH:
        return True
    choices: list[list[list[str]]] = [[[]]]
    level = 0
    for word in words:
        level += (word == "(") - (word == ")")
        if level == 0 and word in _AFTER_FILTER:
            break
        if level == 0 and word == "or":
            choices.append([[]])
        elif level == 0 and word == "and":
            choices[-1].append([])
        else:
            choices[-1][-1].append(word)
    return any(all(_holds(test, depth) for test in tests) for tests in choices)


def _holds(test: list[str], depth: int) -> bool:
    match test:
        case ["(", *inner, ")"]:
            return _always_true(inner, depth + 1)
        case ["true"] | ["not", "false"] | [_, "like", "'%'"] | ["id", "is", "not", "null"]:
            return True
        case ["id", ">" | ">=", "0"]:  # the usual way round MySQL's safe-updates mode
            return True
        case [number]:
            return number.isdigit() and bool(number.strip("0"))
        case [left, "=" | "==" | ">=" | "<=", right] if left == right:
            return left not in ("?", "null")
        case [left, "<>" | "!=" | ">" | "<" as sign, right] if left.isdigit() and right.isdigit():
            first, second = (len(left), left), (len(right), right)
            return (
                first > second if sign == ">" else first < second if sign == "<" else left != right
            )
    return False
