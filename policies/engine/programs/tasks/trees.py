"""JSON and YAML as trees with line numbers. A broken or cut text gives as much as it holds."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

import yaml

from policies.engine.programs.budget import Budget
from policies.engine.steps import MAX_DEPTH

_JSON_TOKEN = re.compile(r'"((?>[^"\\\n]++|\\.)*+)(")?([ \t]*+:)?|[][{}\n]|//[^\n]*+')
_TOKEN_WORK = 10


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node]" = ""
    line: int = 0

    def __getitem__(self, key: str) -> "Node":
        return self.entries.get(key) or Node()

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def entries(self) -> "dict[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def rows(self) -> "list[Node]":
        """A lone value is a list of one."""
        return self.value if isinstance(self.value, list) else [self] if self.value else []

    def add(self, key: str, node: "Node") -> None:
        if isinstance(self.value, list):
            self.value.append(node)
        elif isinstance(self.value, dict):
            self.value[key] = node


def read_json(text: str, budget: Budget) -> Node:
    """Keeps strings, lists and objects. Pairs that no known object encloses go to the top."""
    root = Node({}, 1)
    stack, key, line = [root], "", 1
    for token in _JSON_TOKEN.finditer(text):
        budget.spend(_TOKEN_WORK)
        sign = token[0][0]
        if sign == "\n":
            line += bool(line)
        elif token[3]:
            key = _unescaped(token[1])
        elif token[2]:
            stack[-1].add(key, Node(_unescaped(token[1]), line))
            key = ""
        elif sign in "[{":
            node = root if len(stack) == 1 and not key else Node([] if sign == "[" else {}, line)
            if sign == "{" and stack[-1][key].entries:
                node = stack[-1][key]
            elif node is not root:
                stack[-1].add(key, node)
            stack.append(node)
            key = ""
        elif sign in "]}" and len(stack) > 1:
            # What follows a whole document was added later, and its line is not known.
            line = 0 if stack.pop() is root else line
    return root


def _unescaped(text: str) -> str:
    if "\\" in text:
        with suppress(ValueError):
            return str(json.loads(f'"{text}"', strict=False)).encode(errors="replace").decode()
    return text


def read_yaml(text: str, budget: Budget) -> Node:
    document = Node([])
    stack: list[Node] = [document]
    keys: list[str | None] = [None]
    anchors: dict[str, Node] = {}
    with suppress(yaml.YAMLError, UnicodeError):
        for event in yaml.parse(text, Loader=yaml.CSafeLoader):
            budget.spend(3 * _TOKEN_WORK)
            if isinstance(event, yaml.CollectionEndEvent):
                del stack[-1], keys[-1]
            elif len(stack) > MAX_DEPTH:
                break
            elif isinstance(event, yaml.NodeEvent):
                node, key = _node_of(event, anchors), keys[-1]
                keys[-1] = node.text if key is None else None
                if key == "<<" and isinstance(stack[-1].value, dict):
                    budget.spend(len(node.entries))
                    stack[-1].value = node.entries | stack[-1].entries
                elif key is not None or isinstance(stack[-1].value, list):
                    stack[-1].add(key or "", node)
                if isinstance(event, yaml.CollectionStartEvent):
                    stack.append(node)
                    keys.append(None)
    return next(iter(document.rows), Node())


def _node_of(event: yaml.NodeEvent, anchors: dict[str, Node]) -> Node:
    if isinstance(event, yaml.AliasEvent):
        return anchors.get(event.anchor or "", Node())
    line = event.start_mark.line + 1 if event.start_mark else 0
    if isinstance(event, yaml.ScalarEvent):
        node = Node(event.value, line + (event.style in ("|", ">")))
    else:
        node = Node([] if isinstance(event, yaml.SequenceStartEvent) else {}, line)
    if event.anchor:
        anchors[event.anchor] = node
    return node
