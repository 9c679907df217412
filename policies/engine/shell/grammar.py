"""Parses Bash: tree-sitter nests the outline, and the simple commands are put back into it."""

import threading
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import tree_sitter
import tree_sitter_bash

from policies.engine.effects import Origin
from policies.engine.programs.budget import Budget
from policies.engine.shell.nodes import (
    Background,
    Case,
    Chain,
    Compound,
    For,
    Function,
    If,
    Node,
    Not,
    Pipeline,
    Series,
    Simple,
    Unnested,
    While,
    Word,
)
from policies.engine.shell.outline import Outline, Outliner
from policies.engine.shell.words import Scanner

_LANGUAGE = tree_sitter.Language(tree_sitter_bash.language())
_LONGEST_REMEMBERED = 64

#: A construct's kind, the numbers of its first and last tokens, and what it holds.
_Shape = tuple[str, int, int, tuple["_Shape", ...]]
_STATEMENTS = {
    "command",
    "list",
    "subshell",
    "compound_statement",
    "if_statement",
    "for_statement",
    "while_statement",
    "case_statement",
    "function_definition",
}
_KEPT = {*_STATEMENTS, "elif_clause", "else_clause", "do_group", "case_item", "then", "&"}


class _Parsers(threading.local):
    def __init__(self) -> None:
        self.bash = tree_sitter.Parser(_LANGUAGE)


_parsers = _Parsers()


def parse(text: str, budget: Budget) -> tuple[Node, bool]:
    """The script, and whether any of it is in doubt. What is in doubt still gives its commands."""
    scanner = Scanner(text, budget, _statements)
    return _statements(scanner, False), scanner.in_doubt


def parse_file(text: str, budget: Budget, origin: Origin) -> tuple[Node, bool, set[int]]:
    """The same, with each command's place. Also gives the lines on which commands start."""
    scanner = Scanner(text, budget, _statements, origin)
    return _statements(scanner, False), scanner.in_doubt, scanner.starts


def _statements(scanner: Scanner, parenthesized: bool) -> Node:
    items = [_statement(outline, scanner) for outline in Outliner(scanner, parenthesized).read()]
    return items[0] if len(items) == 1 else Series(items)


def _statement(outline: Outline, scanner: Scanner) -> Node:
    tokens = tuple(outline.tokens)
    if tokens in (("c",), ("c", ";")) and not (outline.broken or outline.negated):
        return outline.command(0)
    nest = _remembered_shapes if len(tokens) <= _LONGEST_REMEMBERED else _shapes
    shapes = None if outline.broken else nest(tokens)
    if shapes is None:
        scanner.in_doubt = True
        return _flattened(outline)
    return _series(shapes, outline)


def _shapes(tokens: tuple[str, ...]) -> tuple[_Shape, ...] | None:
    """How the grammar nests an outline; None if it is not Bash."""
    root = _parsers.bash.parse(" ".join(tokens).encode() + b"\n").root_node
    if root.has_error:
        return None
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    numbers = {start: number for number, start in enumerate(starts)}
    found: list[int] = []

    def shape(node: tree_sitter.Node) -> _Shape:
        kind, first = node.type, numbers.get(node.start_byte, -1)
        if kind == "command":
            # A stray keyword is a command or an argument to the grammar, and an error to Bash.
            found.append(first if node.end_byte - node.start_byte == 1 else -1)
            return kind, first, first, ()
        if kind == "list":
            return kind, first, first, tuple(map(shape, _links(node)))
        children = node.children
        inner = tuple(shape(child) for child in children if child.type in _KEPT)
        return kind, first, numbers.get(children[-1].start_byte, -1) if children else -1, inner

    shapes = shape(root)[3]
    return shapes if found == [at for at, token in enumerate(tokens) if token == "c"] else None


# Scripts differ in their words far more than in their outlines.
_remembered_shapes = lru_cache(maxsize=2048)(_shapes)


def _links(node: tree_sitter.Node) -> list[tree_sitter.Node]:
    """The statements of an `&&` chain, which the grammar nests as deep as it is long."""
    links, waiting = [], [node]
    while waiting:
        node = waiting.pop()
        if node.type == "list":
            waiting += reversed(node.named_children)
        else:
            links.append(node)
    return links


def _series(shapes: Iterable[_Shape], outline: Outline) -> Series:
    items: list[Node] = []
    for shape in shapes:
        if shape[0] in _STATEMENTS:
            items.append(_build(shape, outline))
        elif shape[0] == "&" and items:
            items[-1] = Background(items[-1])
    return Series(items)


def _build(shape: _Shape, outline: Outline) -> Node:
    node = _construct(shape, outline)
    negated = outline.in_file and shape[1] in outline.negated and shape[0] != "list"
    return Not(node) if negated else node


def _clause(parts: tuple[_Shape, ...], outline: Outline) -> tuple[Series | None, Node]:
    kinds = [part[0] for part in parts]
    if "then" not in kinds:
        return None, _series(parts, outline)
    then = kinds.index("then")
    return _series(parts[:then], outline), _series(parts[then:], outline)


def _construct(shape: _Shape, outline: Outline) -> Node:
    kind, first, last, inner = shape
    leaves = outline.leaves
    body: Node
    match kind:
        case "command":
            return outline.command(first)
        case "list":
            return _chain([(link[1], _build(link, outline)) for link in inner], outline)
        case "function_definition":
            return Function(_name(leaves[first].words[0]), _series(inner, outline))
        case "if_statement":
            others = [part[3] for part in inner if part[0].endswith("_clause")]
            body = If([_clause(parts, outline) for parts in (inner, *others)])
        case "case_statement":
            arms: list[tuple[list[Word], Node]] = [
                (leaves[arm[1]].words[1:], _series(arm[3], outline)) for arm in inner
            ]
            body = Case(leaves[first].words[1], arms, outline.in_file and not outline.falls_through)
        case "for_statement":
            name, *words = leaves[first].words
            body = For(_name(name), words, _series(inner[-1][3], outline), outline.in_file)
            last = inner[-1][2]
        case "while_statement":
            test, rest = _series(inner, outline), _series(inner[-1][3], outline)
            body = While(test, rest, outline.tokens[first] == "until", outline.in_file)
            last = inner[-1][2]
        case _:
            body = _series(inner, outline)
    return Compound(body, leaves[last].redirects, subshell=kind == "subshell")


def _chain(links: list[tuple[int, Node]], outline: Outline) -> Node:
    """Statements joined by pipes, `&&` and `||`, each given with the number of its first token."""
    pipelines: list[tuple[str, list[Node]]] = []
    for first, node in links:
        joint = outline.joints.get(first - 1, "")
        if joint in ("|", "|&") and pipelines:
            pipelines[-1][1].append(node)
        else:
            pipelines.append((joint, [node]))
    joined = [(joint, Pipeline(nodes) if nodes[1:] else nodes[0]) for joint, nodes in pipelines]
    return Chain(joined, outline.in_file)


def _flattened(outline: Outline) -> Node:
    """Every command in order, for text whose nesting makes no sense."""
    links = [
        (at, _header(leaf) if outline.tokens[at] in ("for", "case", "v)") else outline.command(at))
        for at, leaf in outline.leaves.items()
    ]
    # Without its branches, no `exit` can be taken as sure.
    return Unnested([node for _, node in links]) if outline.in_file else _chain(links, outline)


def _header(leaf: Simple) -> Node:
    """Words after a variable's name, which are expanded and not run."""
    return For(_name(leaf.words[0]), leaf.words[1:], Simple())


def _name(word: Word) -> str:
    return "".join(part for part in word if isinstance(part, str))
