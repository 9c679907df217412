"""The keys of `match` and `unless`, each read into a test."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from policies.engine.actions.sending import sends_only_generated
from policies.engine.calls import SessionView
from policies.engine.effects import (
    Access,
    Action,
    ActionEffect,
    Basis,
    Command,
    Content,
    Disclosure,
    HostEffect,
    How,
    PackageEffect,
    PathEffect,
    Statement,
    Target,
    ToolKind,
    Trouble,
    Unreadable,
)
from policies.engine.outbound import IN_FILES
from policies.engine.paths import Zone
from policies.engine.rules.command_patterns import CommandPattern, read_forms, switched_on
from policies.engine.rules.document import Node, rows_of
from policies.engine.rules.matching import (
    Clause,
    Part,
    Scene,
    Subject,
    Term,
    Test,
    command_of,
    count_recent,
    origin_of,
)
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.path_patterns import PathPattern, probe, spellings
from policies.engine.rules.patterns import (
    RegexSet,
    TextPattern,
    Words,
    checked,
    glob_source,
    mcp_name_source,
    mcp_source,
    tool_source,
)
from policies.engine.rules.problems import BadPattern
from policies.engine.rules.sites import SITE_KEYS, site_tests
from policies.engine.tools import kind_of

_T = TypeVar("_T")
_WORD = re.compile(r"[\w.-]+")
PACKAGE_FIELDS = ("ecosystem", "name", "version", "source")
EVENTS = ("tool", "prompt")
LANGUAGES = ("sql", "redis", "mongo")
_WRITING = {ToolKind.WRITE, ToolKind.EDIT}
_ACCESSES = {
    "writes": (Access.WRITE,),
    "deletes": (Access.DELETE,),
    "changes": (Access.WRITE, Access.DELETE),
    "reads": (Access.READ,),
    "path": tuple(Access),
}


def _any_of(node: Node, check: Callable[[str], object], build: Callable[[list[str]], _T]) -> _T:
    """Compile a list of patterns. Each is checked alone first, so a fault names its own line."""
    for row in node.some():
        row.compiled(lambda text: check(text.removeprefix("!")))
    try:
        return build([row.text() for row in node.some()])
    except BadPattern as error:
        raise node.refuse(f"`{node.key}`: {error}") from None


def _choices(texts: list[str]) -> list[str]:
    return [word.strip() for text in texts for word in text.lower().split("|")]


def read_words(node: Node) -> Words:
    return _any_of(node, glob_source, lambda texts: Words(_choices(texts)))


def _mcp_names(node: Node) -> str:
    return "|".join(map(mcp_name_source, _any_of(node, glob_source, _choices)))


def _text(node: Node) -> TextPattern:
    return _any_of(node, checked, TextPattern)


def read_paths(node: Node) -> PathPattern:
    return _any_of(node, spellings, PathPattern)


def _is(attribute: str) -> Callable[[Node], Test]:
    def read(node: Node) -> Test:
        wanted = node.boolean()
        return lambda subject, _: bool(getattr(subject, attribute)) is wanted

    return read


def _one_of(attribute: str, choices: Sequence[str]) -> Callable[[Node], Test]:
    def read(node: Node) -> Test:
        wanted = {row.choice(choices) for row in node.some()}
        return lambda subject, _: getattr(subject, attribute) in wanted

    return read


def _has_word(attribute: str) -> Callable[[Node], Test]:
    def read(node: Node) -> Test:
        words = read_words(node)

        def test(subject: object, scene: Scene) -> bool:
            given = getattr(subject, attribute)
            scene.meter.spend(STEP * len(given))
            return any(word.lower() in words for word in given)

        return test

    return read


def _values(value: object, names: Sequence[str], meter: Meter) -> Iterator[str]:
    """Each scalar at or under a dotted name, as text. Lists are looked through."""
    waiting = [(value, 0)]
    while waiting:
        value, depth = waiting.pop()
        meter.spend(STEP + (5 * len(value) if isinstance(value, list | dict) else 0))
        if isinstance(value, list):
            waiting += [(item, depth) for item in value]
        elif isinstance(value, Mapping):
            name = names[depth] if depth < len(names) else "*"
            waiting += [(item, depth + 1) for key, item in value.items() if name in ("*", key)]
        elif depth >= len(names):
            yield value if isinstance(value, str) else json.dumps(value)


def _argument_test(name: str, pattern: TextPattern, generous: bool) -> Test:
    def test(_: object, scene: Scene) -> bool:
        values = list(_values(scene.effects.arguments, name.split("."), scene.meter))
        found = (pattern.found_in(value, scene.meter) for value in values)
        return bool(values) and (any if generous else all)(found)

    return test


def _place(attribute: str) -> Callable[[Node], Test]:
    def read(node: Node) -> Test:
        pattern = read_paths(node)

        def test(_: object, scene: Scene) -> bool:
            folder = getattr(scene.effects.place, attribute)
            scene.meter.spend(5 * STEP + len(folder))
            return pattern.matches(probe(folder, scene.effects.place))

        return test

    return read


def _client(node: Node) -> Test:
    clients = read_words(node)
    return lambda call, _: call.client in clients


def _events(node: Node) -> set[str]:
    return {row.choice(EVENTS) for row in node.some()}


def _event(node: Node) -> Test:
    events = _events(node)
    return lambda call, _: ("prompt" if call.prompt else "tool") in events


def _contents(node: Node) -> frozenset[str]:
    rows = (replace(row, value=word) for row in node.some() for word in row.text().split("|"))
    return frozenset(row.choice(list(Content)) for row in rows)


def _contains(node: Node) -> Test:
    wanted = _contents(node)
    return lambda found, _: found.content in wanted or found.kind in wanted


def _script(node: Node) -> Test:
    """A subject is tested on the call's text, and on that of the files that it is in or runs."""
    pattern = _text(node)

    def found_in(text: str, scene: Scene) -> bool:
        if (pattern, text) not in scene.memo:
            scene.memo[pattern, text] = pattern.found_in(text, scene.meter)
        return bool(scene.memo[pattern, text])

    def test(subject: Subject | str, scene: Scene) -> bool:
        if isinstance(subject, str):
            return found_in(subject, scene)
        if not (files := scene.effects.scripts):
            return found_in(scene.effects.script, scene)
        scene.meter.spend(10 * len(files))
        origin, command = origin_of(subject), command_of(subject)
        return found_in(scene.effects.script, scene) or any(
            found_in(file.text, scene)
            for file in files
            if (command and file.command is command) or (origin and origin.path == file.origin.path)
        )

    return test


def _recent(node: Node) -> Test:
    windows = []
    for kind, window in node.entries().items():
        fields = window.fields(("at_least", "within"), required=("at_least", "within"))
        windows.append((kind, fields["at_least"].whole_number(), fields["within"].whole_number()))

    def test(session: SessionView, scene: Scene) -> bool:
        return all(
            count_recent(session, scene.meter, kind, seconds) >= least
            for kind, least, seconds in windows
        )

    return test


def _generated(node: Node) -> Test:
    wanted = node.boolean()

    def test(command: Command, scene: Scene) -> bool:
        scene.meter.spend(20 * STEP if scene.effects.history.files else 0)
        return sends_only_generated(command, scene.effects) is wanted

    return test


def _flags(node: Node) -> Test:
    flags = [row.text() for row in node.some()]

    def test(command: Command, scene: Scene) -> bool:
        scene.meter.spend(10 * len(flags))
        return any(switched_on(command.flags, flag) for flag in flags)

    return test


def _without_flags(node: Node) -> Test:
    has_one = _flags(node)
    return lambda command, scene: not has_one(command, scene)


def _env(node: Node) -> Test:
    wanted = [(Words([name.lower()]), read_words(value)) for name, value in node.entries().items()]

    def test(command: Command, scene: Scene) -> bool:
        # Many commands share one environment.
        if (key := (test, id(command.env))) not in scene.memo:
            scene.meter.spend(STEP * (1 + len(command.env) * len(wanted)))
            scene.memo[key] = any(
                name.lower() in names and value.lower() in values
                for name, value in command.env.items()
                for names, values in wanted
            )
        return bool(scene.memo[key])

    return test


def _operands(node: Node) -> Test:
    pattern = read_paths(node)

    def test(command: Command, scene: Scene) -> bool:
        scene.meter.spend(8 * STEP * len(command.args) + len(command.text))
        place = scene.effects.place
        if command.cwd not in ("", place.cwd):
            place = place.at(command.cwd)
        return any(pattern.matches(probe(place.resolve(arg), place)) for arg in command.args if arg)

    return test


def _zone(node: Node) -> Test:
    zones = {row.choice(list(Zone)) for row in node.some()}
    return lambda effect, scene: scene.zone(effect.path) in zones


def _existing(node: Node) -> Test:
    wanted = node.boolean()

    def test(effect: PathEffect, scene: Scene) -> bool:
        if "seen" not in scene.memo:
            read = [each.path for each in scene.effects.paths if each.access is Access.READ]
            scene.memo["seen"] = {path.lower() for path in (*scene.session.seen, *read)}
        implied = effect.access is not Access.WRITE or effect.how in (How.APPEND, How.IN_PLACE)
        return (implied or effect.path.lower() in scene.memo["seen"]) is wanted

    return test


def _content(node: Node) -> Test:
    pattern = _text(node)
    return lambda effect, scene: (
        bool(effect.content) and pattern.found_in(effect.content, scene.meter)
    )


def _statement(node: Node) -> Test:
    verbs = read_words(node)
    return lambda statement, _: statement.verb in verbs


def _mentions(node: Node) -> Test:
    words = read_words(node)

    def test(part: Unreadable, scene: Scene) -> bool:
        text = part.text or scene.effects.script
        scene.meter.spend(STEP + 5 * len(text))
        found = set(_WORD.findall(text.lower()))
        guarded = "guarded-program" in words.literals
        return any(word in words or (guarded and scene.guards(word)) for word in found)

    return test


def _package(node: Node) -> Test:
    """Each row is a glob for the name, or globs for any of a package's fields."""
    rows = [
        row.fields(PACKAGE_FIELDS) if isinstance(row.value, dict) else {"name": row}
        for row in node.some()
    ]
    if not all(rows):
        raise node.refuse('`package` has no keys. To match every package, use `package: "*"`.')
    wanted = [[(key, read_words(globs)) for key, globs in row.items()] for row in rows]

    def test(package: PackageEffect, scene: Scene) -> bool:
        scene.meter.spend(2 * STEP * len(wanted))
        return any(
            all(getattr(package, key).lower() in globs for key, globs in row) for row in wanted
        )

    return test


_Readers = Mapping[str, Callable[[Node], Test]]
_CALL: _Readers = {
    "event": _event,
    "client": _client,
    "cwd": _place("cwd"),
    "workspace": _place("workspace"),
}
_SESSION: _Readers = {"marks": _has_word("marks"), "recent": _recent}
_COMMAND: _Readers = {
    "args": _has_word("args"),
    "operands": _operands,
    "flags": _flags,
    "without_flags": _without_flags,
    "env": _env,
    "via": _has_word("via"),
    "remote": _is("remote"),
    "background": _is("background"),
    "captured": _is("captured"),
    "generated": _generated,
}
_MANNER: _Readers = {
    "recursive": _is("recursive"),
    "filtered": _is("filtered"),
    "how": _one_of("how", list(How)),
}
_PATH: _Readers = {
    **_MANNER,
    "zone": _zone,
    "existing": _existing,
    "content": _content,
}
_HOST: _Readers = {"sends": _is("sends"), "executed": _is("executed")}
_STATEMENT: _Readers = {
    "statement": _statement,
    "language": _one_of("language", LANGUAGES),
    "unbounded": _is("unbounded"),
}
_UNREADABLE: _Readers = {"unreadable": _one_of("trouble", list(Trouble)), "mentions": _mentions}
_ACTION: _Readers = {
    "action": _one_of("action", list(Action)),
    "target": _one_of("target", list(Target)),
    "basis": _one_of("basis", list(Basis)),
    "second_sign": _is("second_sign"),
}
_PACKAGE: _Readers = {"package": _package}
_DISCLOSURE: _Readers = {"contains": _contains, "credential": _is("credential")}
_OF_PROMPTS = (
    *("arguments", "content", "contains", "branch", "repo", "folder"),
    *(*_CALL, *_SESSION),
)
KEYS = (
    *("tool", "mcp", "arguments", "command", "host", "uploads", "script"),
    *(*_ACCESSES, *_CALL, *_SESSION, *_COMMAND, *_PATH, *_HOST, *_STATEMENT, *_UNREADABLE),
    *(*_ACTION, *_PACKAGE, *_DISCLOSURE, *SITE_KEYS),
)


def read_clauses(node: Node, *, generous: bool) -> tuple[Clause, ...]:
    """Read clauses. `generous` ones, which stop calls, also match what an effect only may touch."""
    clauses = []
    for row in node.some():
        try:
            clauses.append(_ClauseReader(row, generous).clause())
        except BadPattern as error:
            raise row.refuse(f"`{row.key}`: {error}") from None
    return tuple(clauses)


class _ClauseReader:
    def __init__(self, node: Node, generous: bool) -> None:
        self.fields = node.fields(KEYS)
        if not self.fields:
            raise node.refuse(f'`{node.key}` has no keys. To match every call, use `tool: "*"`.')
        self.generous = generous
        self.path_patterns: list[PathPattern] = []

    def tests(self, readers: _Readers) -> tuple[Test, ...]:
        return tuple(read(self.fields[key]) for key, read in readers.items() if key in self.fields)

    def clause(self) -> Clause:
        events = _events(self.fields["event"]) if "event" in self.fields else {"tool"}
        for key in self.fields.keys() - _OF_PROMPTS if events == {"prompt"} else ():
            raise self.fields[key].refuse(f"`{key}` never holds for a prompt.")
        tools = self.tool_sources()
        call_tests = (*map(_tool_test, tools), *self.argument_tests(), *self.tests(_CALL))
        command_tests = self.tests(_COMMAND)
        commands, rows = None, self.fields["command"].some() if "command" in self.fields else []
        if rows:
            commands = pattern = CommandPattern(f for row in rows for f in row.compiled(read_forms))
            command_tests = (
                lambda command, scene: pattern.matches(command, scene.meter),
                *command_tests,
            )
        parts = [*self.disclosure_parts(), *self.path_parts(), *self.host_parts()]
        for kind, readers in (
            (Statement, _STATEMENT),
            (Unreadable, _UNREADABLE),
            (PackageEffect, _PACKAGE),
        ):
            if tests := self.tests(readers):
                parts.append(Part(kind, tests))
        if tests := self.tests(_ACTION):
            named = self.fields["action"].some() if "action" in self.fields else ()
            actions = tuple(Action(row.choice(list(Action))) for row in named) or tuple(Action)
            parts.append(Part(ActionEffect, tests, actions=actions))
        return Clause(
            call_tests=call_tests,
            script=next(iter(self.tests({"script": _script})), None),
            session_tests=self.tests(_SESSION),
            command_tests=command_tests,
            parts=tuple(parts),
            commands=commands,
            tools=tools[0] if tools else "",
            path_patterns=tuple(self.path_patterns),
            names_env="env" in self.fields,
            programs_as_written=frozenset(row.text().split()[0] for row in rows),
            site_tests=site_tests(self.fields, self.generous),
            terms=tuple(self.terms()),
            sought=self.sought(),
            on_tools="tool" in events,
            on_prompts="prompt" in events,
        )

    def sought(self) -> frozenset[str]:
        if "contains" not in self.fields:
            return frozenset([Content.SECRET] * ("credential" in self.fields))
        return _contents(self.fields["contains"]) | set([IN_FILES] * self.is_about_writing())

    def is_about_writing(self) -> bool:
        kinds = {kind_of(row.text()) for row in rows_of(self.fields, "tool")}
        return bool(self.fields.keys() & {"writes", "changes"} or kinds & _WRITING)

    def disclosure_parts(self) -> list[Part]:
        """Beside `host` or `writes`, it is what goes to that very host or file."""
        if not (tests := self.tests(_DISCLOSURE)):
            return []
        if node := self.fields.get("writes") or self.fields.get("changes"):
            fits = _path_test(read_paths(node), self.generous)
            tests += (
                lambda found, scene: (
                    bool(found.path) and fits(PathEffect(Access.WRITE, found.path), scene)
                ),
            )
        elif not self.is_about_writing():
            tests += (lambda found, _: not found.path,)
        if "host" in self.fields:
            hosts, enough = read_words(self.fields["host"]), any if self.generous else all
            tests += (
                lambda found, _: bool(found.hosts) and enough(one in hosts for one in found.hosts),
            )
        return [Part(Disclosure, tests)]

    def terms(self) -> Iterator[Term]:
        for row in rows_of(self.fields, "marks"):
            yield from (Term("marks", mark, row.line) for mark in _choices([row.text()]) if mark)
        for row in rows_of(self.fields, "tool"):
            yield Term("tool", row.text(), row.line)
        for kind, window in (
            self.fields["recent"].entries().items() if "recent" in self.fields else ()
        ):
            yield Term("recent", kind, window.key_line)

    def tool_sources(self) -> list[str]:
        sources = []
        if node := self.fields.get("mcp"):
            sources.append("|".join(map(self.mcp_source, node.some())))
        if node := self.fields.get("tool"):
            sources.append("|".join(row.compiled(tool_source) for row in node.some()))
        return sources

    def mcp_source(self, row: Node) -> str:
        if not isinstance(row.value, dict):
            return row.compiled(mcp_source)
        fields = row.fields(("server", "tool"))
        server, tool = (_mcp_names(fields[k]) if k in fields else ".*" for k in ("server", "tool"))
        return f"mcp__(?:{server})__(?:{tool})"

    def argument_tests(self) -> list[Test]:
        wanted = dict(self.fields["arguments"].entries()) if "arguments" in self.fields else {}
        # An MCP call or a prompt writes no file that we know of: its content is its arguments.
        prompt = "event" in self.fields and "prompt" in _events(self.fields["event"])
        if (prompt or "mcp" in self.fields) and "content" in self.fields:
            wanted["*"] = self.fields.pop("content")
        return [_argument_test(name, _text(node), self.generous) for name, node in wanted.items()]

    def paths(self, key: str) -> PathPattern:
        self.path_patterns.append(read_paths(self.fields[key]))
        return self.path_patterns[-1]

    def path_parts(self) -> list[Part]:
        qualifiers = self.tests(_PATH)
        content = _text(self.fields["content"]).source if "content" in self.fields else ""
        any_path = Part(PathEffect, qualifiers, manner_tests=self.tests(_MANNER), content=content)
        parts = []
        for key, accesses in _ACCESSES.items():
            if key in self.fields:
                pattern = self.paths(key)
                # The index has already tried the pattern, so the other tests go first.
                tests = (*qualifiers, _path_test(pattern, self.generous))
                parts.append(replace(any_path, tests=tests, accesses=accesses, paths=pattern))
        if qualifiers and not parts:
            accesses = _ACCESSES["writes" if "content" in self.fields else "path"]
            parts.append(replace(any_path, accesses=accesses))
        return parts

    def host_parts(self) -> list[Part]:
        part = Part(HostEffect, self.tests(_HOST))
        if "uploads" in self.fields:
            test = _upload_test(self.paths("uploads"), self.generous)
            part = replace(part, tests=(*part.tests, test))
        if node := self.fields.get("host"):
            for row in node.some():
                if "/" in row.text() or row.text().count(":") == 1:
                    raise row.refuse("`host` takes a name alone, with no scheme, port or path.")
            hosts = read_words(node)
            tests = (lambda effect, _: effect.host in hosts, *part.tests)
            part = replace(part, tests=tests, hosts=hosts.source)
        return [part] if part.tests else []


def _tool_test(source: str) -> Test:
    tools = RegexSet([source])

    def test(_: object, scene: Scene) -> bool:
        names = scene.tool_names
        scene.meter.spend(len(names) * (STEP + len(scene.call.tool) // 8))
        return any(map(tools.matching, names))

    return test


def _path_test(pattern: PathPattern, generous: bool) -> Test:
    def test(effect: PathEffect, scene: Scene) -> bool:
        probes = scene.probes(effect, generous)
        scene.meter.spend(len(probes) * (3 * STEP + len(effect.path)))
        return any(map(pattern.matches, probes))

    return test


def _upload_test(pattern: PathPattern, generous: bool) -> Test:
    matches = _path_test(pattern, generous)

    def test(effect: HostEffect, scene: Scene) -> bool:
        scene.meter.spend(STEP * len(effect.uploads))
        reads = [PathEffect(Access.READ, path, recursive=True) for path in effect.uploads]
        return bool(reads) and (any if generous else all)(matches(read, scene) for read in reads)

    return test
