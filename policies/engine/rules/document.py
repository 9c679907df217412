"""YAML as a tree that remembers its lines.

Scalars stay text until a key asks for a type, so `no`, `0755` and `1.10` mean what was typed.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import TypeVar

import yaml

from policies.engine.rules.problems import BadPattern, PolicyError, Problem, suggestion

MAX_CHARACTERS = 4 * 2**20
MAX_DEPTH = 24
#: The most values in a file. Aliases count as written out, which defuses an alias bomb.
MAX_VALUES = 300_000

_T = TypeVar("_T")
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True)
class Node:
    line: int
    value: "str | list[Node] | dict[str, Node] | None"
    #: The key that it stands under, and that key's line, for messages.
    key: str = "the file"
    key_line: int = 1
    #: A scalar without quotes, which may stand for a number or a boolean.
    plain: bool = False

    def refuse(self, message: str) -> PolicyError:
        return PolicyError([Problem(self.line, message)])

    def text(self, limit: int = 2000) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            hint = " Put it in quotes if it holds `: `." if isinstance(self.value, dict) else ""
            raise self.refuse(f"`{self.key}` needs some text.{hint}")
        if len(self.value) > limit:
            raise self.refuse(f"`{self.key}` is longer than {limit:,} characters.")
        return self.value.strip()

    def choice(self, choices: Collection[str]) -> str:
        word = self.text().lower()
        if word not in choices:
            raise self.refuse(f"`{self.key}` cannot be `{word}`.{suggestion(word, choices)}")
        return word

    def boolean(self) -> bool:
        return _BOOLEANS[self.choice(_BOOLEANS)]

    def whole_number(self) -> int:
        text = self.text(18)
        if not text.isdecimal():
            raise self.refuse(f"`{self.key}` needs a whole number, not `{text}`.")
        return int(text)

    def compiled(self, build: Callable[[str], _T]) -> _T:
        try:
            return build(self.text())
        except BadPattern as error:
            raise self.refuse(f"`{self.key}`: {error}") from None

    def rows(self) -> "list[Node]":
        """The entries of a list without its blank rows. A lone value is a list of one."""
        rows = self.value if isinstance(self.value, list) else [self]
        return [row for row in rows if row.value is not None]

    def some(self) -> "list[Node]":
        if not (rows := self.rows()):
            raise self.refuse(f"`{self.key}` is empty. Give it a value or remove it.")
        return rows

    def entries(self) -> "dict[str, Node]":
        if not isinstance(self.value, dict):
            raise self.refuse(f"Expected `key: value` pairs in {self._name()}.")
        return self.value

    def fields(self, known: Collection[str], required: Collection[str] = ()) -> "dict[str, Node]":
        """The entries under their keywords, whatever their letter case."""
        fields: dict[str, Node] = {}
        problems = []
        for key, node in self.entries().items():
            keyword = key.strip().lower().replace("-", "_")
            if keyword not in known:
                message = f"Unknown key `{key}` in {self._name()}.{suggestion(keyword, known)}"
                problems.append(Problem(node.key_line, message))
            elif keyword in fields:
                problems.append(Problem(node.key_line, f"The key `{keyword}` is given twice."))
            fields[keyword] = node
        problems = problems or [
            Problem(self.line, f"`{key}` is missing.") for key in required if key not in fields
        ]
        if problems:
            raise PolicyError(problems)
        return fields

    def _name(self) -> str:
        return self.key if self.key == "the file" else f"`{self.key}`"


def given(fields: dict[str, Node]) -> dict[str, Node]:
    """Drop the optional keys that have no value, as if they were not there."""
    needed = ("name", "id", "effect", "match", "expect")
    return {key: node for key, node in fields.items() if node.value or key in needed}


def rows_of(fields: dict[str, Node], key: str) -> list[Node]:
    return fields[key].rows() if key in fields else []


def at_most(rows: list[Node], most: int) -> list[Node]:
    if len(rows) > most:
        raise rows[most].refuse(f"`{rows[most].key}` may have {most:,} entries at most.")
    return rows


def read_document(source: str) -> Node:
    if len(source) > MAX_CHARACTERS:
        raise _refusal(1, f"The file is longer than {MAX_CHARACTERS:,} characters.")
    try:
        documents = _Reader(source).documents()
    except yaml.MarkedYAMLError as error:
        mark, start = error.problem_mark, error.context_mark
        context = f" ({error.context} on line {start.line + 1})" if start else ""
        hint = (
            " Indent with spaces, and quote a value that starts with `*`, `!`, `@` or a backtick."
        )
        message = f"This is not valid YAML: {error.problem}{context}.{hint}"
        raise _refusal(mark.line + 1 if mark else 1, message) from None
    except yaml.reader.ReaderError as error:
        line = source.encode().count(b"\n", 0, error.position) + 1
        raise _refusal(line, f"This is not valid YAML: {error.reason}.") from None
    except UnicodeEncodeError as error:
        raise _refusal(source.count("\n", 0, error.start) + 1, "This is not UTF-8 text.") from None
    if not documents:
        raise _refusal(1, "The file is empty. A policy set needs a `name` and `rules`.")
    if len(documents) > 1:
        raise documents[1].refuse("A second YAML document starts here. Keep one set to a file.")
    return documents[0]


def _refusal(line: int, message: str) -> PolicyError:
    return PolicyError([Problem(line, message)])


class _Reader:
    """Builds from the parser's events: PyYAML's own composer has no limit on depth or aliases."""

    def __init__(self, source: str) -> None:
        self.events: Iterator[yaml.Event] = yaml.parse(source, Loader=yaml.CSafeLoader)
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.count = 0

    def documents(self) -> list[Node]:
        nodes = [
            self.node(event, "the file", 0)
            for event in self.events
            if isinstance(event, yaml.NodeEvent)
        ]
        return [node for node in nodes if node.value is not None]

    def children(self) -> Iterator[yaml.NodeEvent]:
        while isinstance(event := next(self.events), yaml.NodeEvent):
            yield event

    def node(self, event: yaml.NodeEvent, key: str, depth: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        node, before = Node(line, None, key), self.count
        if depth > MAX_DEPTH:
            raise node.refuse(f"Values are nested more than {MAX_DEPTH} deep.")
        if tag := getattr(event, "tag", None):
            raise node.refuse(f"YAML reads `{tag}` as a tag. Put the value in quotes.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise node.refuse(f"`*{event.anchor}` names no anchor. Put a pattern in quotes.")
            original, size = self.anchors[event.anchor]
            node.value, node.plain = original.value, original.plain
            self.count += size
        elif isinstance(event, yaml.ScalarEvent):
            node.value = None if not event.style and event.value in _NULLS else event.value
            node.plain = not event.style
            self.count += len(event.value) // 64
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = [self.node(child, key, depth + 1) for child in self.children()]
        else:
            node.value = self.mapping(depth + 1)
        self.count += 1
        if self.count > MAX_VALUES:
            raise node.refuse(
                f"With its aliases written out, the file passes {MAX_VALUES:,} values."
            )
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = node, self.count - before
        return node

    def mapping(self, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        entries: dict[str, Node] = {}
        children = self.children()
        for event in children:
            name = self.node(event, "a key", depth)
            key = name.text(200)
            value = self.node(next(children), key, depth)
            value.key_line = name.line
            if key == "<<":
                for row in value.rows():
                    merged = row.entries() | merged
            elif key in entries:
                first = entries[key].key_line
                raise name.refuse(f"The key `{key}` is given twice; the first is on line {first}.")
            else:
                entries[key] = value
        return merged | entries
