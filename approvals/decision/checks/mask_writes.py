"""`secrets.mask` before a tool: a mask must not be written where the real value belongs."""

from collections.abc import Iterator
from itertools import islice

import msgspec
import re2

from approvals.decision import signs
from approvals.decision.checks.run import CheckRun
from approvals.sessions.state import digest
from audit.redaction.masks import issued_masks
from policies.engine.effects import Access, Command, PathEffect, ToolKind
from policies.engine.rules import ActiveRule

_REASON = (
    "This would put a mask in the real value's place. The mask only stands for a secret that was"
    " hidden from you, so the secret would be lost."
)
_WRITERS = (ToolKind.SHELL, ToolKind.WRITE, ToolKind.EDIT, ToolKind.MCP, ToolKind.OTHER)
_DOCUMENTS = (".md", ".mdx", ".markdown", ".rst", ".adoc")
#: A mask as a model may retype it, or as the trail has it.
_LOOKALIKE = re2.compile(rb"\[(?:masked|redacted):[\w:-]+\]")
#: The start of a line, where a sentence runs up to the mask.
_PROSE = re2.compile(rb"(?:^|\s)[A-Za-z']+,? [A-Za-z']+[,:]? [`(]?\\?\[?\z")
_AS_VALUE = re2.compile(rb"(?i)(?:bearer|basic|login \S+ password) \[?\z")
_COMMENT = re2.compile(rb"\s*(?:#|//|/?\*|--|<!--)")
#: MCP tools that look something up, or that speak to people.
_NO_STORE = re2.compile(
    r"(?i)(?:^|[_-])(?:search|find|get|list|read|grep)(?:[_-]|$)"
    r"|comment|message|issue|reply|review|pull_?request|chat|think"
)
#: Programs that only show or look for their arguments.
_SHOWERS = frozenset(
    [
        "echo",
        "printf",
        "grep",
        "egrep",
        "rg",
        "cat",
        "tee",
        "head",
        "tail",
        "wc",
        "cd",
        "ls",
        "mkdir",
    ]
)
_TALKERS = {"git": ("commit", "grep", "log", "add"), "gh": ("issue", "pr")}
_LOOKED_AT = 1000


def keep_real_values(run: CheckRun, rule: ActiveRule) -> None:
    if run.effects.kind not in _WRITERS:
        return
    given = msgspec.json.encode(run.event.input)
    if b"masked:" not in given and not (run.session.masked_in and b"[redacted:" in given):
        return
    writes = [effect for effect in run.effects.paths if effect.access is Access.WRITE]
    if spoilt := [effect.path for effect in writes if _spoils(run, effect)]:
        run.add(rule, rule.hit(run.named(spoilt), _REASON))
    elif _stores_otherwise(run, writes):
        run.add(rule, rule.hit("", _REASON))


def _masks(run: CheckRun, text: str) -> list[bytes]:
    """For each real mask in the text, what stands before it on its line."""
    data = text.encode()
    return list(_lines_before(data, issued_masks(str(run.caller.org_id), data)))


def _lines_before(data: bytes, spans: Iterator[tuple[int, int]]) -> Iterator[bytes]:
    for start, _ in islice(spans, _LOOKED_AT):
        yield data[max(start - 200, 0) : start].rpartition(b"\n")[2]


def _is_prose(before: bytes) -> bool:
    return bool(_PROSE.search(before)) and not _AS_VALUE.search(before)


def _spoils(run: CheckRun, write: PathEffect) -> bool:
    masks = _masks(run, write.content)
    if digest(write.path) in run.session.masked_in:
        data = write.content.encode()
        retyped = _lines_before(data, (match.span() for match in _LOOKALIKE.finditer(data)))
        return bool(masks) or not all(map(_is_prose, retyped))
    if write.path.lower().endswith(_DOCUMENTS):
        return False
    plain = write.path.lower().endswith(".txt")
    return not all(_is_prose(one) and (plain or _COMMENT.match(one)) for one in masks)


def _stores_otherwise(run: CheckRun, writes: list[PathEffect]) -> bool:
    """Whether a mask goes into something other than a file whose new text is known."""
    effects = run.effects
    if effects.kind is not ToolKind.SHELL:
        if any(write.content for write in writes):
            return False
        if not (effects.mcp or writes) or (effects.mcp and _NO_STORE.search(effects.mcp[1])):
            return False
        return not all(map(_is_prose, _masks(run, signs.text_of(run.event.input, 1 << 25))))
    if len(_masks(run, effects.script)) <= sum(len(_masks(run, one.content)) for one in writes):
        return False
    unknown = [one.path for one in writes if not one.content and not one.path.startswith("/dev/")]
    return bool(unknown) or not all(map(_only_talks, effects.commands))


def _only_talks(command: Command) -> bool:
    subcommands = _TALKERS.get(command.program, ())
    return command.program in _SHOWERS or any(word in subcommands for word in command.args[:1])
