"""Reads JSON that may have comments, and changes it without touching the rest of its text."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_TOKEN = re.compile(rf"{_STRING}|{_COMMENT}|[\[\]{{}}:,]|[^\s\[\]{{}}:,/]+")


def loads(text: str) -> Any:
    return json.loads(_blanked(text))


def is_empty(text: str) -> bool:
    return not _blanked(text).strip()


def comments(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token[0] == "/"]


def rewritten(text: str, value: Any) -> str:
    """The text, changed only where it differs from the value."""
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    editor = _Editor(text, "\r\n" if "\r\n" in text else "\n", indented[1] if indented else "  ")
    root = _parse(list(_TOKEN.finditer(_blanked(text)))[::-1])
    return text[: root.start] + editor.changed(root, loads(text), value, "") + text[root.end :]


def _blanked(text: str) -> str:
    """Replaces comments with spaces, so that every offset in the text stays the same."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"\S", " ", found[0])

    return re.sub(f"{_STRING}|{_COMMENT}", blank, text)


@dataclass
class _Node:
    start: int
    end: int
    #: The node's key in its parent object, and the offset at which that key starts.
    key: str = ""
    begins: int = 0
    #: The offset of the comma after the node, if there is one.
    comma: int | None = None
    children: list[_Node] = field(default_factory=list)


def _parse(rest: list[re.Match[str]]) -> _Node:
    """Take one value off the end of the reversed tokens, which are known to be valid."""
    first = rest.pop()
    node = _Node(first.start(), first.end())
    if first[0] in ("{", "["):
        while rest[-1][0] not in ("}", "]"):
            begins, key = rest[-1].start(), ""
            if first[0] == "{":
                key, _ = json.loads(rest.pop()[0]), rest.pop()
            child = _parse(rest)
            child.key, child.begins = key, begins
            child.comma = rest.pop().start() if rest[-1][0] == "," else None
            node.children.append(child)
        node.end = rest.pop().end()
    return node


@dataclass
class _Editor:
    text: str
    newline: str
    step: str

    def changed(self, node: _Node, old: Any, new: Any, indent: str) -> str:
        if old == new:
            return self.text[node.start : node.end]
        if type(old) is not type(new) or not isinstance(new, (dict, list)):
            return self._dumped(new, indent)
        inner = indent + self.step
        kept, added = _matched(node, old, new)
        commas = len(kept) + len(added) - 1
        out, at, owed = self.text[node.start], node.start + 1, False
        for index, child in enumerate(node.children):
            gap = self.text[at : child.begins]
            if index in kept:
                # A comment that ran to the end of its line must still end there.
                out += self.newline if owed and "\n" not in gap else ""
                out += gap + self.text[child.begins : child.start]
                out += self.changed(child, *kept[index], inner) + "," * (commas > 0)
                commas, owed = commas - 1, False
            elif comments := gap.rstrip():
                out, owed = out + self.newline * owed + comments, True
            at = child.end
            if child.comma is not None:
                between, at = self.text[child.end : child.comma], child.comma + 1
                out += between if between.strip() else ""

        tail = self.text[at : node.end - 1]
        out += (self.newline if owed and tail.strip() else "") + tail.rstrip()
        closing = tail[len(tail.rstrip()) :]
        items = [self.newline + inner + name + self._dumped(one, inner) for name, one in added]
        if (items or owed) and "\n" not in closing:
            closing = self.newline + indent
        return out + ",".join(items) + closing + self.text[node.end - 1]

    def _dumped(self, value: Any, indent: str) -> str:
        text = json.dumps(value, indent=self.step, ensure_ascii=False)
        return text.replace("\n", self.newline + indent)


def _matched(
    node: _Node, old: Any, new: Any
) -> tuple[dict[int, tuple[Any, Any]], list[tuple[str, Any]]]:
    """The old and new values of the children that stay, by index; and the children to add."""
    if isinstance(new, dict):
        places = {child.key: index for index, child in enumerate(node.children)}
        kept = {
            # Of a repeated key only the last counts, and the others stay as they are.
            index: (old[child.key], new[child.key]) if places[child.key] == index else (None, None)
            for index, child in enumerate(node.children)
            if child.key in new
        }
        return kept, [(f"{json.dumps(key)}: ", one) for key, one in new.items() if key not in old]
    kept, rest = {}, list(new)
    for index, one in enumerate(old):
        if rest and (one == rest[0] or rest[0] not in old[index:]):
            kept[index] = one, rest.pop(0)
    return kept, [("", one) for one in rest]
