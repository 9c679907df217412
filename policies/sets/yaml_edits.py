"""Changes a policy file's text to hold other data, touching only the values that differ.

A round trip through a YAML library would lay the whole file out anew, and every line of it would
show in the diff. Here a comment stays where it is, or moves above the line if its value goes.
"""

import json
import re
import sys
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import Any

import yaml
from django.core.exceptions import ValidationError

from policies.engine.rules import PolicyError
from policies.engine.rules.document import MAX_DEPTH, Node, read_document

_COMMENT = re.compile("#.*")


class Plain(str):
    """Text without quotes, which can stand for a number or a boolean."""


def with_line_feeds(text: str) -> str:
    """Browsers send each line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def tidy(source: str) -> str:
    """Normalize line ends. CRLF would make every line differ from a file's."""
    source = with_line_feeds(source.removeprefix("\ufeff"))
    return source if source.endswith("\n") else source + "\n"


def data_of(source: str) -> dict[str, Any]:
    """The file as dictionaries, lists, texts and None. It need not be a sound policy."""

    def data(node: Node) -> Any:
        if isinstance(node.value, dict):
            return {key: data(item) for key, item in node.value.items()}
        if isinstance(node.value, list):
            return [data(item) for item in node.value]
        return Plain(node.value) if node.plain and node.value else node.value

    return {key: data(node) for key, node in read_document(source).entries().items()}


def keyword(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def value_of(mapping: Any, name: str) -> Any:
    """The mapping's value for a keyword, however the file spells it."""
    pairs = mapping.items() if isinstance(mapping, dict) else ()
    return next((value for key, value in pairs if keyword(key) == name), None)


def rows_of(value: Any) -> list[Any]:
    """The value as a list without blank rows. A lone value is a list of one."""
    return [row for row in (value if isinstance(value, list) else [value]) if row is not None]


def updated(mapping: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the mapping with new values for some keywords. None removes a keyword."""
    spelt = {keyword(key): key for key in mapping}
    changes = {spelt.get(name, name): value for name, value in changes.items()}
    merged = {**mapping, **changes}
    return {key: value for key, value in merged.items() if value is not None or key not in changes}


def rewritten(source: str, wanted: dict[str, Any]) -> str:
    source, wanted = tidy(source), _as_read(wanted)
    text = _Rewriter(source).rewrite(data_of(source), wanted)
    try:
        if data_of(text) == wanted:
            return text
    except PolicyError:
        pass
    raise ValidationError(
        "This cannot be changed without touching other parts of the file, as when an anchor shares"
        " it. Change it in the YAML."
    )


def written(data: dict[str, Any]) -> str:
    """The data as the text of a new policy file."""
    return "".join(f"{_entry(key, value, 0)}\n" for key, value in _as_read(data).items())


def _as_read(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValidationError(f"Values are nested more than {MAX_DEPTH} deep.")
    if isinstance(value, dict):
        return {key: _as_read(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_read(item, depth + 1) for item in value]
    return value if value is None or isinstance(value, str) else Plain(json.dumps(value))


class _Dumper(yaml.SafeDumper):
    def analyze_scalar(self, scalar: str) -> Any:
        """Only double quotes keep a text with line breaks on one line."""
        analysis = super().analyze_scalar(scalar)
        analysis.allow_single_quoted &= not analysis.multiline
        return analysis

    def represent_plain(self, text: Plain) -> yaml.Node:
        if re.fullmatch(r"-?[0-9][0-9.]*|(?i:true|false|yes|no|on|off)", text):
            return yaml.compose(str(text))  # type: ignore[return-value]
        return self.represent_str(str(text))


_Dumper.add_representer(Plain, _Dumper.represent_plain)


def _inline(value: Any) -> str:
    is_collection = isinstance(value, dict | list)
    text: str = yaml.dump(
        value if is_collection else [value],
        Dumper=_Dumper,
        default_flow_style=is_collection,
        sort_keys=False,
        allow_unicode=True,
        width=sys.maxsize,
    )
    return text.removesuffix("\n").removeprefix("- ")


def _is_simple(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) for item in value)
    return not (isinstance(value, dict) and value)


def _entry(key: str | None, value: Any, column: int) -> str:
    """A mapping's entry or, with no key, a list's. Its first line is not indented."""
    head = "-" if key is None else f"{_inline(key)}:"
    is_test = key is None and value_of(value, "expect") is not None
    if is_test or _is_simple(value):
        return f"{head} {_inline(value)}"
    pairs = value.items() if isinstance(value, dict) else [(None, item) for item in value]
    new_line = "\n" + " " * (column + 2)
    lines = new_line.join(_entry(name, item, column + 2) for name, item in pairs)
    return f"{head}{' ' if key is None else new_line}{lines}"


@dataclass
class _Span:
    start: int
    end: int
    #: Where its key or dash starts.
    head: int = 0
    #: The spans of a block collection's entries, by key or by index.
    entries: "dict[Any, _Span]" = field(default_factory=dict)


class _Rewriter:
    def __init__(self, source: str) -> None:
        self.source = source
        self.edits: list[tuple[int, int, str]] = []
        tokens = list(yaml.scan(source, yaml.CSafeLoader))
        self.dashes = [t.start_mark.index for t in tokens if isinstance(t, yaml.BlockEntryToken)]
        gaps = [(one.end_mark.index, after.start_mark.index) for one, after in pairwise(tokens)]
        gaps += [
            (token.start_mark.index, self.line_end(token.start_mark.index))
            for token in tokens
            if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">")
        ]
        self.comments = [found for gap in sorted(gaps) for found in _COMMENT.finditer(source, *gap)]
        self.events: Iterator[Any] = yaml.parse(source, yaml.CSafeLoader)

    def rewrite(self, old: dict[str, Any], new: dict[str, Any]) -> str:
        root = self.span(next(one for one in self.events if isinstance(one, yaml.NodeEvent)))
        if root.entries:
            self.mapping(root, old, new)
        elif old != new:
            self.cut(root.start, root.start, root.end, written(new).removesuffix("\n"))
        pieces, position = [], 0
        for start, end, text in sorted(self.edits, key=lambda edit: edit[:2]):
            pieces += [self.source[position:start], text]
            position = end
        return "".join([*pieces, self.source[position:]])

    def span(self, event: Any) -> _Span:
        start, end = event.start_mark.index, event.end_mark.index
        if not isinstance(event, yaml.CollectionStartEvent):
            return _Span(start, start + len(self.source[start:end].rstrip()))
        entries: dict[Any, _Span] = {}
        while isinstance(child := next(self.events), yaml.NodeEvent):
            last = self.span(child)
            if isinstance(event, yaml.MappingStartEvent):
                key, head, last = (
                    getattr(child, "value", ""),
                    last.start,
                    self.span(next(self.events)),
                )
                last.head, entries[key.strip()] = head, last
            elif not event.flow_style:
                last.head = self.dashes[bisect_left(self.dashes, last.start) - 1]
                entries[len(entries)] = last
        if event.flow_style:
            return _Span(start, child.end_mark.index)
        return _Span(start, last.end, entries=entries)

    def mapping(self, span: _Span, old: dict[str, Any], new: dict[str, Any]) -> None:
        for key in old.keys() & span.entries.keys() - new.keys():
            self.remove(span.entries[key])
        previous, waiting = None, []
        for key, value in new.items():
            if key in span.entries:
                previous = span.entries[key]
                self.change(previous, key, old[key], value)
            elif key in old and old[key] == value:  # it comes from a merge
                continue
            elif previous:
                self.add(previous, key, value)
            else:
                waiting.append(key)
        for key in waiting:
            self.add([*span.entries.values()][-1], key, new[key])

    def sequence(self, span: _Span, old: list[Any], new: list[Any]) -> None:
        matcher = SequenceMatcher(None, [*map(repr, old)], [*map(repr, new)], autojunk=False)
        for _, start, end, new_start, new_end in matcher.get_opcodes():
            for was, now in zip_longest(range(start, end), range(new_start, new_end)):
                if now is None:
                    self.remove(span.entries[was])
                elif was is not None:
                    self.change(span.entries[was], None, old[was], new[now])
                else:
                    self.add(span.entries[max(end - 1, 0)], None, new[now], before=end == 0)

    def change(self, span: _Span, key: str | None, old: Any, new: Any) -> None:
        if old == new:
            return
        if span.entries and new and isinstance(old, dict) and isinstance(new, dict):
            self.mapping(span, old, new)
        elif span.entries and new and isinstance(old, list) and isinstance(new, list):
            self.sequence(span, old, new)
        elif not span.entries and old and (_is_simple(new) or type(old) is type(new)):
            self.cut(span.head, span.start, span.end, _inline(new))
        else:
            self.cut(span.head, span.head, span.end, _entry(key, new, self.column(span)))

    def add(self, beside: _Span, key: str | None, value: Any, before: bool = False) -> None:
        at = self.line_start(beside.head) if before else self.line_end(beside.end) + 1
        column = self.column(beside)
        self.edits.append((at, at, f"{' ' * column}{_entry(key, value, column)}\n"))

    def remove(self, span: _Span) -> None:
        start, end = self.line_start(span.head), self.line_end(span.end)
        if self.source[start : span.head].strip():  # it shares its line with a dash
            self.cut(span.head, span.head - 1, end, "")
        else:
            self.cut(span.head, start, end + 1, "")

    def cut(self, head: int, start: int, end: int, text: str) -> None:
        above = self.line_start(head)
        before = self.source[above:head]
        indent = " " * (len(before) - len(before.lstrip()))
        lost = [f"{indent}{found[0]}\n" for found in self.comments if start <= found.start() < end]
        self.edits += [(above, above, "".join(lost)), (start, end, text)]

    def column(self, span: _Span) -> int:
        return span.head - self.line_start(span.head)

    def line_start(self, index: int) -> int:
        return self.source.rfind("\n", 0, index) + 1

    def line_end(self, index: int) -> int:
        return self.source.index("\n", index)
